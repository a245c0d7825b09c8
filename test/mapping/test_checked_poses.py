import re
from functools import cache

import numpy as np
import pytest
from camera_scenes import BUILDING, rendered, weaving_frames

from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Band
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import Building, routes
from appearance_loc.geometry import wrap_angle
from appearance_loc.mapping.poses.settle import checked_poses
from appearance_loc.panorama.grid import STRIP

UNWRAPPER = Unwrapper(Camera(Band((512, 256))), STRIP)


def arrays(frames):
    strips = np.rint([UNWRAPPER.unwrap(frame.image) for frame in frames]).astype(np.uint8)
    return strips, np.array([frame.pose for frame in frames])


@cache
def weave():
    return arrays(weaving_frames())


@cache
def loop():
    """Out along the weave, and back along the tour to the start."""
    tour = routes.tour(BUILDING)
    end = np.argmin(np.hypot(*(tour[:, :2] - weave()[1][-1, :2]).T))
    back = rendered(routes.backwards(tour[:end]), people=2, seed=1, width=256)
    return arrays(weaving_frames() + back)


def check(strips, poses, **options):
    names = [f"{index}.jpg" for index in range(len(poses))]
    return checked_poses(strips, UNWRAPPER.valid, poses, names, **options)


def with_drift(poses, radians_per_step):
    twist = radians_per_step * np.arange(len(poses))
    places = np.cumsum(np.diff(poses[:, :2] @ [1, 1j], prepend=0) * np.exp(1j * twist))
    return np.column_stack([places.real, places.imag, poses[:, 2] + twist])


@pytest.mark.parametrize("noise", [0, 0.02])
def test_right_poses_pass_unchanged(noise):
    strips, poses = loop()
    poses = poses + np.random.default_rng(0).normal(0, noise, poses.shape) + (5e5, 5.4e6, 0)
    checked, notes = check(strips, poses)
    assert np.array_equal(checked, poses)
    assert notes == []


def test_a_few_headings_that_are_some_degrees_off_are_neither_jump_nor_drift():
    strips, poses = loop()
    rough = poses.copy()
    rough[[123, 131, 157], 2] += np.radians(8)
    assert check(strips, rough)[1] == []


def test_slight_drift_is_reported_but_not_refused():
    strips, poses = loop()
    slid = poses + np.outer(np.clip(np.arange(len(poses)) - 90, 0, 15) / 15, (0.2, 0.2, 0))
    for drifted in (slid, with_drift(poses, np.radians(0.06))):
        (note,) = check(strips, drifted)[1]
        assert re.match(r"WARNING: frame \d+.jpg at .* like frame \d+.jpg .* m", note)


def test_a_crowd_that_circles_the_robot_is_no_jump():
    building = Building(6, rooms=3)
    frames = rendered(routes.tour(building)[:32], building, people=8, people_within=2, tilt=1)
    assert check(*arrays(frames[20:27] + frames[28:]))[1] == []


def test_missing_frames_are_no_jump():
    strips, poses = weave()
    for gap in range(2, 20, 3):
        kept = np.arange(len(poses)) % (gap + 12) < 12
        assert check(strips[kept], poses[kept])[1] == []


def test_identical_corridors_are_no_drift():
    building = Building(1, rooms=4, twin_corridors=True)
    assert check(*arrays(rendered(routes.tour(building, 0.2), building, width=256)))[1] == []


def test_a_far_copy_of_a_place_is_no_drift():
    strips, poses = weave()
    assert check(np.r_[strips, strips], np.r_[poses, np.add(poses, (40, 0, 0))])[1] == []


def test_degrees_are_refused():
    strips, poses = weave()
    with pytest.raises(InputError, match="radians, not degrees"):
        check(strips, poses * (1, 1, 180 / np.pi))


def test_a_stabilizer_is_not_blamed_on_slam():
    strips, poses = arrays(rendered(routes.wide(BUILDING)[:70], width=256))
    shifts = np.rint(poses[:, 2] / STRIP.step).astype(int)
    locked = np.array([np.roll(*each, axis=1) for each in zip(strips, -shifts, strict=True)])
    with pytest.raises(InputError, match="stabilizer holds") as refusal:
        check(locked, poses)
    assert "SLAM" not in str(refusal.value)


@pytest.mark.parametrize("jump", [(0.5, -0.5, 0), (0, 0, 0.4), (30, 2, -2)])
def test_a_jump_is_refused_with_its_place(jump):
    strips, poses = weave()
    jumped = poses + np.outer(np.arange(len(poses)) >= 40, jump)
    with pytest.raises(InputError, match=rf"frame 40.jpg at \({jumped[40, 0]:.2f}.*jump"):
        check(strips, jumped)
    assert "frame 40.jpg" in check(strips, jumped, refuse=False)[1][0]


@pytest.mark.parametrize("degrees_per_step", [0.1, -0.2])
def test_drift_around_a_loop_is_refused_with_both_places(degrees_per_step):
    strips, poses = loop()
    with pytest.raises(InputError, match=r"frame \d+.jpg at .* like frame \d+.jpg at .*drifted"):
        check(strips, with_drift(poses, np.radians(degrees_per_step)))


@pytest.mark.parametrize(("noise", "limit"), [(0, 1), (0.03, 3)])
def test_missing_yaw_comes_from_travel_and_compass(noise, limit):
    strips, poses = weave()
    rough = poses * (1, 1, np.nan) + np.random.default_rng(1).normal(0, noise, poses.shape)
    filled, notes = check(np.roll(strips, 64, axis=2), rough, mount_yaw=np.pi / 2)
    assert np.median(np.abs(wrap_angle(filled[:, 2] - poses[:, 2] - np.pi / 2))) < np.radians(limit)
    assert "direction of travel" in notes[0]


def test_reversing_does_not_turn_the_heading_around():
    strips, poses = weave()
    order = np.r_[:60, 58:40:-1, 42:90]
    filled, _ = check(strips[order], poses[order] * (1, 1, np.nan))
    assert np.abs(wrap_angle(filled[:, 2] - poses[order, 2])).max() < np.radians(10)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_the_shortest_drives_get_headings(count):
    strips, poses = weave()
    assert np.isfinite(check(strips[:count], poses[:count] * (1, 1, np.nan))[0]).all()
