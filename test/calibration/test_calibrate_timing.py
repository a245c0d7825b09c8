import dataclasses

import numpy as np
import pytest
from camera_scenes import calibrated, weaving_frames, with_poses

from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import Pose
from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive


def stabilized(share):
    """In each frame, the picture's heading catches up `share` of its lag behind the robot's."""
    frames, heading = [], weaving_frames()[0].pose.yaw
    yaws = np.unwrap([frame.pose.yaw for frame in weaving_frames()])
    for frame, yaw in zip(weaving_frames(), yaws, strict=True):
        heading += share * (yaw - heading)
        picture = convert.turned(np.degrees(heading - yaw))(frame.image.pixels)
        frames.append(dataclasses.replace(frame, image=ArrayImage(picture)))
    return frames


@pytest.mark.parametrize(("late", "mirrored"), [(-5, False), (1.5, True), (3.33, False), (5, True)])
def test_a_clock_offset_of_seconds_is_found(late, mirrored):
    flips = [convert.mirrored] * mirrored
    found = calibrated(ConvertedDrive(weaving_frames(), *flips, late=late))
    assert found.delay == pytest.approx(late, abs=0.016)
    assert (found.camera.mirrored, found.mount) == (mirrored, Pose())


def test_a_longer_offset_gets_a_warning():
    found = calibrated(ConvertedDrive(weaving_frames(), late=7))
    assert found.delay == 0
    assert any(note.startswith("WARNING: no camera delay") for note in found.notes)


@pytest.mark.parametrize(("share", "flips"), [(0, []), (0.2, []), (0.1, [convert.mirrored])])
def test_a_stabilizer_is_named(share, flips):
    with pytest.raises(InputError, match="stabilizer"):
        calibrated(ConvertedDrive(stabilized(share), *flips))


def test_a_stabilizer_that_is_let_through_is_no_delay():
    found = calibrated(ConvertedDrive(stabilized(0.2)), check_poses=False)
    assert found.delay == 0
    assert any("WARNING" in note and "stabilizer" in note for note in found.notes)


def test_a_late_camera_ahead_of_the_axle_is_no_stabilizer():
    frames = with_poses(
        weaving_frames(), lambda poses: np.array([Pose(*p).compose(Pose(-0.2)) for p in poses])
    )
    assert calibrated(ConvertedDrive(frames, late=0.5)).delay == pytest.approx(0.5, abs=0.016)


def test_yaw_in_degrees_is_neither_stabilizer_nor_delay():
    frames = with_poses(weaving_frames(), lambda poses: poses * (1, 1, 180 / np.pi))
    assert calibrated(ConvertedDrive(frames)).delay == 0
