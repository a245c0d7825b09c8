import cv2
import numpy as np
import pytest
from camera_scenes import calibrated, rendered, weaving_frames

from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import Building, routes
from appearance_loc.panorama.grid import STRIP
from benchmarks.camera_conversions import ConvertedDrive

pytestmark = pytest.mark.slow

PARTS = np.zeros((256, 512), np.uint8)
PARTS[:, 100:104] = 40
PARTS[70:, 400:426] = 200
PARTS[150:, 200:300] = 50 + 60 * (np.arange(100) % 9 < 4)
PARTS[186:] = 70
ON_STRIP = cv2.resize(PARTS, (256, 128), interpolation=cv2.INTER_NEAREST)[16:96] > 0
ABOVE_DECK = STRIP.elevations > np.radians(-35)


def with_parts(picture):
    exposure = 0.8 + picture.sum() % 41 / 100
    return np.where(PARTS > 0, PARTS * exposure, picture).astype(np.uint8)


def test_masts_and_decks_are_masked_and_little_else():
    mask = calibrated(ConvertedDrive(weaving_frames(), with_parts)).mask
    assert mask[ON_STRIP].mean() < 0.02
    assert mask[~ON_STRIP].mean() > 0.88


def test_a_plain_ceiling_is_not_the_robot():
    def with_plain_ceiling(picture):
        blend = np.clip((np.arange(256)[:, None] - 60) / 30, 0, 1)
        return (blend * picture + (1 - blend) * 160).astype(np.uint8)

    found = calibrated(ConvertedDrive(weaving_frames(), with_plain_ceiling))
    assert found.mask[ABOVE_DECK].all()


def test_a_corridor_is_not_the_robot():
    building = Building(1, rooms=4, twin_corridors=True)
    found = calibrated(ConvertedDrive(rendered(routes.tour(building)[38:130], building, width=256)))
    assert "mask_file" not in found.unknown
    assert found.mask[ABOVE_DECK].mean() > 0.995


@pytest.mark.parametrize(("seed", "passes"), [(3, 1), (3, 3), (4, 3)])
def test_the_ceilings_edges_on_a_nearly_straight_drive_are_not_the_robot(seed, passes):
    building = Building(seed, rooms=4, twin_corridors=True)
    corridor = next(room for room in building.plan.rooms if room.is_corridor)
    tour = routes.tour(building)
    x, y, yaw = tour[np.argmin(np.hypot(*(tour[:, :2] - corridor.centre - building.origin).T))]
    yaws = round(yaw / (np.pi / 2)) * np.pi / 2 + np.radians(13) * np.sin(np.arange(41) * np.pi / 4)
    places = np.cumsum(0.1 * np.exp(1j * yaws))
    places += complex(x, y) - places.mean()
    route = np.column_stack([places.real, places.imag, yaws])
    there = rendered(route, building, camera_height=1.5, width=384)
    frames = there if passes == 1 else (there + there[-2:0:-1]) * passes
    found = calibrated(ConvertedDrive(frames))
    assert found.mask[STRIP.elevations > 0].all()
    assert not found.camera.upside_down


def test_a_round_deck_is_masked_although_no_turn_moves_it():
    def with_round_deck(picture):
        return np.vstack([picture[:165], np.full((91, 512), 30, np.uint8)])

    mask = calibrated(ConvertedDrive(weaving_frames(), with_round_deck)).mask
    assert not mask[STRIP.elevations < np.radians(-27)].any()


def test_a_drawn_mask_replaces_the_search(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), cv2.resize(255 * np.uint8(PARTS == 0), (1024, 512)))
    found = calibrated(ConvertedDrive(weaving_frames()[:20]), mask_file=str(tmp_path / "mask.png"))
    assert np.mean(found.mask == ON_STRIP) < 0.02


def test_a_drawn_mask_of_another_shape_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.full((480, 640), 255, np.uint8))
    with pytest.raises(InputError, match="640x480"):
        calibrated(ConvertedDrive(weaving_frames()[:5]), mask_file=str(tmp_path / "mask.png"))
