import cv2
import numpy as np
import pytest
from camera_scenes import BUILDING, calibrated, rendered, straight_frames, weaving_frames

from appearance_loc.camera.calibration import mount_of
from appearance_loc.camera.camera import UPRIGHT, Camera
from appearance_loc.camera.models import Band
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import routes
from appearance_loc.geometry import Pose
from appearance_loc.panorama.filters import turned
from appearance_loc.panorama.grid import STRIP, StripGrid, to_angles
from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive

pytestmark = pytest.mark.slow


def rotated(*degrees):
    """The camera is turned on its mast by this rotation vector."""
    sphere, rotation = StripGrid(256, 512, np.pi / 2), cv2.Rodrigues(np.radians(degrees))[0]
    azimuths, elevations = to_angles(sphere.directions() @ rotation.T)
    x, y = np.float32([np.pi - azimuths, np.pi / 2 - elevations]) / np.float32(sphere.step) - 0.5
    y = y.clip(0, 255)
    return lambda picture: cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def likeness_to_upright(drive, found):
    """Of one frame, unwrapped and turned to the robot's heading, to the upright camera's."""
    image = list(drive.frames())[20].image
    strip = turned(Unwrapper(found.camera, STRIP).unwrap(image), found.mount.yaw)
    truth = Unwrapper(Camera(Band((512, 256))), STRIP).unwrap(weaving_frames()[20].image)
    return np.corrcoef(strip.ravel(), truth.ravel())[0, 1]


@pytest.mark.parametrize(
    "conversions",
    [
        [rotated(90, 0, 0)],
        [rotated(-90, 0, 0), convert.mirrored],
        [rotated(60, -90, 50)],
        [rotated(160, 20, 0)],
        [rotated(0, 4, 0)],
        [rotated(0, 70, 0), convert.dual_fisheye()],
    ],
)
def test_any_mount_is_levelled(conversions):
    drive = ConvertedDrive(weaving_frames(), *conversions)
    found = calibrated(drive)
    assert likeness_to_upright(drive, found) > 0.98
    assert found.camera.mirrored == (convert.mirrored in conversions)
    assert found.unknown == ()


def test_a_camera_on_its_side_is_not_called_upside_down_and_keeps_its_own_yaw():
    for roll in (90, -90):
        found = calibrated(ConvertedDrive(weaving_frames()[:50], rotated(roll, 0, 0)))
        assert found.camera.up == pytest.approx((0, np.sign(roll), 0), abs=0.02)
        assert not found.camera.upside_down
        assert mount_of(found, Pose(0.2, 0, np.pi / 2)) == pytest.approx((0.2, 0, 0), abs=0.02)


def test_a_straight_drive_states_its_assumption_and_obeys_the_setting():
    drive = ConvertedDrive(straight_frames(), rotated(90, 0, 0))
    assert any("Tilt: none, assumed" in note for note in calibrated(drive).notes)
    found = calibrated(drive, camera_up=(0, 1, 0))
    assert (found.camera.up, found.camera.upside_down) == ((0, 1, 0), False)


def gently_weaving(**options):
    route = routes.line(BUILDING)[::7].copy()
    route[:, 2] += np.radians(7) * np.sin(np.arange(len(route)) / 3)
    return rendered(route, **options)


@pytest.mark.parametrize("roll", [90, -90])
def test_gentle_weaving_shows_a_camera_on_its_side(roll):
    found = calibrated(ConvertedDrive(gently_weaving(), rotated(roll, 0, 0)))
    assert np.abs(found.camera.up) == pytest.approx((0, 1, 0), abs=0.04)
    assert not found.camera.mirrored


def test_rocking_while_gently_weaving_is_no_tilt():
    assert calibrated(ConvertedDrive(gently_weaving(sway=6, width=256))).camera.up == UPRIGHT


def test_rocking_on_a_straight_drive_is_no_axis_of_turning():
    frames = rendered(routes.line(BUILDING)[::7], sway=6, width=256)
    assert calibrated(ConvertedDrive(frames)).camera.up == UPRIGHT


@pytest.mark.parametrize("conversion", [convert.ring(), convert.strip()])
def test_a_mirror_or_strip_on_its_side_is_refused(conversion):
    with pytest.raises(InputError, match="axis upright"):
        calibrated(ConvertedDrive(weaving_frames(), rotated(90, 0, 0), conversion))
