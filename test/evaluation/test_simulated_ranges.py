"""True ranges, against the geometry of the plan."""

import numpy as np
import pytest

from appearance_loc.evaluation.simulation import Building, SimulatedDrive
from appearance_loc.geometry import Pose
from appearance_loc.panorama.grid import STRIP, StripGrid

RING = Building(0, loop=True, origin=(5.0, -7.0))
HALL = np.array([(*RING.plan.rooms[0].centre + RING.origin, 0.4)])


@pytest.mark.parametrize("height", [0.4, 1.5])
def test_the_floor_is_as_far_as_the_cameras_height_makes_it(height):
    ranges = SimulatedDrive(RING, HALL, camera_height=height, tilt=0).true_ranges(0)
    assert ranges.shape == STRIP.shape
    assert ranges[-1] == pytest.approx(height / np.tan(-STRIP.elevations[-1]), abs=0.011)


def test_the_ranges_of_a_swaying_camera_end_on_walls_and_furniture():
    drive = SimulatedDrive(RING, HALL, sway=3, lean=(2, -1), mount=Pose(0.2, 0.1, 1.0))
    horizon = StripGrid(rows=4, columns=256, top=2 * STRIP.step)
    position, rotation = drive.true_camera(0)
    rays = horizon.directions() @ rotation.T
    rays /= np.linalg.norm(rays[..., :2], axis=2, keepdims=True)
    ranges = drive.true_ranges(0, horizon)[..., None]
    assert np.percentile(RING.clearance((position + ranges * rays)[..., :2]), 98) < 0.01
    assert np.median(RING.clearance((position + 0.7 * ranges * rays)[..., :2])) > 0.5


def test_people_stand_in_front_of_the_building():
    empty, busy = (SimulatedDrive(RING, HALL, people=n, people_within=2) for n in (0, 5))
    hidden = busy.true_ranges(0) < empty.true_ranges(0)
    assert hidden.mean() > 0.05
    assert busy.true_ranges(0)[hidden].max() < 2.3
