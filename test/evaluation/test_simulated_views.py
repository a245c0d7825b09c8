"""The renderer's geometry is the ground truth of many other tests."""

import math

import cv2
import numpy as np
import pytest

from appearance_loc.evaluation.simulation import EVENING, Building, SimulatedDrive, routes
from appearance_loc.evaluation.simulation.raycast import cast
from appearance_loc.evaluation.simulation.sensor import tilted
from appearance_loc.evaluation.simulation.solids import Textures, cylinder
from appearance_loc.evaluation.simulation.textures import flat
from appearance_loc.geometry import Pose
from appearance_loc.panorama.grid import StripGrid

BUILDING = Building(3, rooms=1)
SPHERE = StripGrid(128, 256, math.pi / 2)
ABOVE_DECK = slice(0, 80)


def view(pose, building=BUILDING, **options):
    options = {"width": 256, "tilt": 0, "noise": 0} | options
    return SimulatedDrive(building, np.array([pose]), **options).render(0)[ABOVE_DECK].astype(float)


def beacon(position, yaw):
    textures = Textures()
    x, y, z = position
    solid = cylinder((x, y), 0.1, z - 0.1, z + 0.1, textures.add(flat(1.0)))._replace(day_glow=1)
    light = np.ones((2, 2, 2), np.float32)
    return cast(np.array([solid]), np.array(textures), light, 0.0, np.array([0, 0, 0, yaw]), 128)


def direction_of(brightness):
    mean = np.tensordot(brightness, SPHERE.directions(), 2)
    return mean / np.linalg.norm(mean)


@pytest.mark.parametrize("position", [(3, 0, 0), (1, 2, 1), (-2, -1, -1)])
def test_a_beacon_is_drawn_in_its_direction(position):
    seen = direction_of(beacon(position, yaw=0.4)[..., 0].T)
    expected = np.array([*Pose(yaw=0.4).motion_to(Pose(*position[:2]))[:2], position[2]])
    assert seen == pytest.approx(expected / np.linalg.norm(expected), abs=0.003)


def test_tilt_is_a_rotation():
    position, tilt = np.array([1.0, 2.0, 1.0]), np.radians([1.5, -1.2])
    brightness = tilted(beacon(position, 0), *tilt.tolist())[..., 0]
    expected = cv2.Rodrigues(np.append(tilt, 0))[0].T @ position / np.linalg.norm(position)
    assert direction_of(brightness) == pytest.approx(expected, abs=0.003)


def test_a_mounted_camera_sees_from_its_own_pose():
    base, mount = Pose(2.5, 2.0, 0.3), Pose(0.1, -0.05, 1.0)
    assert np.abs(view(base, mount=mount) - view(base.compose(mount))).max() <= 1


def test_twin_corridors_look_alike_and_other_buildings_do_not():
    twins = Building(1, twin_corridors=True)
    first, second = ((*twins.plan.rooms[index].centre, 0) for index in (1, 3))
    assert np.abs(view(first, twins) - view(second, twins)).mean() < 0.5
    assert np.abs(view((2, 2, 0), Building(1)) - view((2, 2, 0), Building(2))).mean() > 10


def test_the_corridors_of_a_loop_differ_only_in_what_their_doors_show():
    ring = Building(1, loop=True)
    first, *others = (view((*ring.plan.rooms[index].centre, 0), ring) for index in (1, 2, 4, 5))
    assert max(np.mean(np.abs(other - first) > 10) for other in others) < 0.05


def test_evening_is_more_than_a_change_of_exposure():
    day, evening = (view((2.5, 2, 0), light=light).mean(axis=2) for light in (0, EVENING))
    assert np.std(np.log((evening + 1) / (day + 1))) > 0.1


def test_a_crowd_hides_much_of_the_horizon():
    crowded = view((2.5, 2, 0), people=14, people_within=2)[64] / view((2.5, 2, 0))[64]
    assert np.mean(np.abs(crowded / np.median(crowded) - 1).max(axis=1) > 0.1) > 0.3


def test_frames_repeat_exactly_in_any_order():
    drive = SimulatedDrive(BUILDING, routes.tour(BUILDING)[:3], people=3, width=128)
    frames = list(drive.frames())
    assert np.array_equal(frames[2].image.pixels, drive.render(2))
    assert frames[0].image.grey(2).shape == (32, 64)
