"""The camera's height, lean and sway."""

import math

import cv2
import numpy as np
import pytest

from appearance_loc.evaluation.simulation import Building, SimulatedDrive
from appearance_loc.geometry import Pose

BUILDING = Building(3, rooms=1)
BASE = (2.5, 2.0, math.pi / 2)


def standing(frames=1, **options):
    options = {"width": 256, "tilt": 0, "noise": 0} | options
    return SimulatedDrive(BUILDING, np.tile(BASE, (frames, 1)), **options)


def test_a_leaning_mast_displaces_the_camera_unless_it_pivots_there():
    cos, sin = math.cos(math.radians(10)), math.sin(math.radians(10))
    position, rotation = standing(camera_height=1.5, lean=(0, 10)).true_camera(0)
    assert position == pytest.approx([2.5, 2 + 1.5 * sin, 1.5 * cos])
    assert rotation[:, 0] == pytest.approx([0, cos, -sin])
    position, same = standing(camera_height=1.5, lean=(0, 10), pivot_at_camera=True).true_camera(0)
    assert position == pytest.approx([2.5, 2, 1.5])
    assert same == pytest.approx(rotation)


def test_lean_is_about_the_axes_of_the_base_however_the_camera_is_mounted():
    _, rotation = standing(lean=(30, 0), mount=Pose(yaw=1.0)).true_camera(0)
    assert rotation[:, 2] == pytest.approx([0.5, 0, math.sqrt(0.75)])


def test_sway_is_smooth_and_leaves_the_pose_alone():
    drive = standing(200, sway=3, sway_period=2, period=0.05, camera_height=1.5)
    offsets = np.array([drive.true_camera(index)[0][:2] for index in range(200)]) - BASE[:2]
    reach = 1.5 * math.radians(3)
    assert offsets.max(axis=0) == pytest.approx([reach, reach], rel=0.02)
    assert offsets.min(axis=0) == pytest.approx([-reach, -reach], rel=0.02)
    assert np.abs(np.diff(offsets, axis=0)).max() == pytest.approx(reach * math.tau / 40, rel=0.02)
    assert all(frame.pose == pytest.approx(BASE) for frame in drive.frames())


def test_a_camera_pitched_down_sees_what_is_ahead_higher_up():
    level = standing().render(0)[20:70, 126:130]
    pitched = standing(lean=(0, 8 * 360 / 256), pivot_at_camera=True).render(0)[12:62, 126:130]
    assert cv2.matchTemplate(level, pitched, cv2.TM_CCOEFF_NORMED).item() > 0.99


@pytest.mark.parametrize("height", [0, 2.5])
def test_a_camera_that_cannot_pass_a_door_is_refused(height):
    with pytest.raises(ValueError, match="camera_height"):
        standing(camera_height=height)
