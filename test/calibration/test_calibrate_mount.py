import dataclasses
import json
import math

import numpy as np
import pytest
from camera_scenes import (
    BUILDING,
    calibrated,
    rendered,
    straight_frames,
    weaving_frames,
    with_poses,
)
from shared_data import shared

from appearance_loc.camera.calibration import Calibration
from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import EVENING, Building, routes
from appearance_loc.geometry import Pose
from appearance_loc.recordings import open_recording
from appearance_loc.settings.recording import RecordingSettings
from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive

pytestmark = pytest.mark.slow


def test_a_camera_that_is_right_is_left_exactly_alone():
    found = calibrated(ConvertedDrive(weaving_frames()))
    assert (found.camera.mirrored, found.camera.upside_down) == (False, False)
    assert (found.mount, found.delay, found.unknown) == (Pose(), 0.0, ())
    stored = Calibration.from_dict(json.loads(json.dumps(found.to_dict())))
    assert stored.to_dict() == found.to_dict()


@pytest.mark.parametrize(
    ("flip", "flags", "degrees", "late"),
    [
        (convert.mirrored, (True, False), -37.3, 0.13),
        (convert.upside_down, (False, True), 90, 0.5),
        (convert.flipped, (True, True), 2, -0.1),
    ],
)
def test_everything_wrong_at_once_is_found(flip, flags, degrees, late):
    found = calibrated(ConvertedDrive(weaving_frames(), convert.turned(degrees), flip, late=late))
    assert (found.camera.mirrored, found.camera.upside_down) == flags
    assert math.degrees(found.mount.yaw) == pytest.approx(degrees, abs=0.5)
    assert found.delay == pytest.approx(late, abs=0.011)


def test_positions_alone_are_enough():
    frames = with_poses(weaving_frames(), lambda poses: poses * (1, 1, np.nan))
    found = calibrated(ConvertedDrive(frames, convert.turned(90), convert.mirrored))
    assert found.camera.mirrored
    assert math.degrees(found.mount.yaw) == pytest.approx(90, abs=1)


def test_noise_in_the_poses_is_no_delay():
    noise = np.random.default_rng(2).normal(0, 0.01, (len(weaving_frames()), 3))
    found = calibrated(ConvertedDrive(with_poses(weaving_frames(), noise.__add__)))
    assert (found.mount, found.delay) == (Pose(), 0.0)


def test_a_crowd_is_no_delay():
    building, crowd = Building(7), {"people": 14, "people_within": 2}
    frames = rendered(routes.tour(building), building, light=EVENING, tilt=2, noise=4, **crowd)
    assert calibrated(ConvertedDrive(frames)).delay == 0.0


@pytest.mark.parametrize(("tf_yaw", "expected"), [(0.502, 0.502), (0.0, 0.5)])
def test_tf_stands_unless_the_images_contradict_it(tf_yaw, expected):
    route, mount = routes.repeat(BUILDING, step=0.1)[:60], Pose(0.3, -0.1, 0.5)
    tf_mount = mount._replace(yaw=tf_yaw)
    frames = rendered(route, mount=mount, width=384)
    found = calibrated(ConvertedDrive([dataclasses.replace(f, mount=tf_mount) for f in frames]))
    assert found.tf_mount == tf_mount
    assert found.mount == pytest.approx((0.3, -0.1, expected), abs=0 if tf_yaw else 0.01)


@pytest.mark.parametrize("mount", [Pose(0.3, 0, 0), Pose(-0.15, 0, 1.0)])
def test_without_tf_the_turns_measure_the_lever_arm(mount):
    frames = rendered(routes.repeat(BUILDING, step=0.1)[:60], mount=mount, width=384)
    found = calibrated(ConvertedDrive(frames, late=0.25))
    assert found.mount == pytest.approx(mount, abs=0.02)
    assert any("measured from the turns" in note for note in found.notes)


def test_turns_on_the_spot_also_measure_an_offset_to_the_side():
    frames = rendered(routes.wide(BUILDING)[:70], mount=Pose(0.1, -0.2), width=384)
    assert calibrated(ConvertedDrive(frames)).mount == pytest.approx((0.1, -0.2, 0), abs=0.03)


def test_a_straight_drive_says_that_the_camera_is_assumed_over_the_base():
    found = calibrated(ConvertedDrive(straight_frames()))
    assert "mount_position" in found.unknown
    assert any("no transform to the camera" in note for note in found.notes)
    assert calibrated(ConvertedDrive(straight_frames()), mount_position=(0.3, 0)).mount.x == 0.3


@pytest.mark.parametrize("height", [1.3, 1.6, 1.9])
def test_a_camera_nearer_the_ceiling_than_the_floor_is_upright(height):
    frames = rendered(routes.tour(BUILDING)[:90], camera_height=height, width=256)
    without_deck = convert.strip(40, -40, (384, 85))
    camera = calibrated(ConvertedDrive(frames, without_deck)).camera
    assert (camera.mirrored, camera.upside_down) == (False, False)


def test_settings_are_never_overruled():
    drive = ConvertedDrive(weaving_frames(), convert.mirrored, late=0.25)
    found = calibrated(drive, mirrored=False, upside_down=False, mount_yaw=10, camera_delay=0.1)
    assert (found.camera.mirrored, found.mount.yaw) == (False, pytest.approx(math.radians(10)))
    assert found.delay == 0.1
    assert any("opposite way" in note for note in found.notes)


def test_clockwise_yaw_is_not_taken_for_a_mirror():
    frames = with_poses(weaving_frames(), lambda poses: poses * (1, 1, -1))
    with pytest.raises(InputError, match="counter-clockwise"):
        calibrated(ConvertedDrive(frames))


def test_a_straight_drive_says_what_it_cannot_tell():
    found = calibrated(ConvertedDrive(straight_frames(), late=0.25))
    assert set(found.unknown) >= {"mirrored", "camera_delay", "mask_file"}
    assert "mount_yaw" not in found.unknown
    assert sum("cannot tell" in note for note in found.notes) == len(found.unknown)


def test_a_constant_rate_of_turn_cannot_tell_the_delay():
    angles = np.arange(50) * 0.15
    x, y, _ = routes.line(BUILDING)[125]
    circle = np.column_stack([x + 0.6 * np.sin(angles), y - 0.6 * np.cos(angles), angles])
    found = calibrated(ConvertedDrive(rendered(circle, width=256), late=0.25))
    assert "camera_delay" in found.unknown
    assert "mirrored" not in found.unknown


def test_a_standing_camera_tells_nothing():
    frames = rendered(routes.line(BUILDING)[[0] * 20], people=3, width=256)
    found = calibrated(ConvertedDrive(frames))
    assert set(found.unknown) == {
        "mirrored",
        "upside_down",
        "camera_up",
        "mount_position",
        "mount_yaw",
        "camera_delay",
        "mask_file",
    }


def test_the_real_woodland_drive_is_mirrored():
    found = calibrated(open_recording(shared("sussex/teach"), RecordingSettings()))
    assert (found.camera.model, found.camera.mirrored) == ("strip", True)
    assert (found.camera.upside_down, found.delay) == (False, 0.0)


def test_a_grid_cannot_tell_the_delay():
    found = calibrated(open_recording(shared("house/grid"), RecordingSettings()))
    assert (found.unknown, found.mount) == (("camera_delay",), Pose())
