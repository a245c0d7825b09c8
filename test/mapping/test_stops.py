"""Which frames of a drive are mapped, and which of them form a pause."""

import numpy as np

from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.mapping.stops import MOST_PAUSE_FRAMES, stops

SPACING, PERIOD, HELD = 0.08, 0.25, 8  # metres, seconds, frames between nudges
LIGHTS = np.random.default_rng(0).normal(size=(2, 50))


def thinned(xs, wheels=None, lights=None):
    """The stops of a drive along x. A frame's name is its number."""
    frames = [
        Frame(None, str(number), number * PERIOD, Pose(x), None if wheels is None else Pose(turned))
        for number, (x, turned) in enumerate(zip(xs, xs if wheels is None else wheels, strict=True))
    ]

    def shading(frame, yaw):
        return LIGHTS[0 if lights is None else lights[int(frame.name)]]

    return list(stops([(frame.pose, frame) for frame in frames], SPACING, shading))


def to_and_fro(nudges):
    return np.repeat(0.02 * (np.arange(nudges) % 2), HELD)


def test_while_the_wheels_stand_a_wandering_pose_is_one_pause_sampled_to_its_end():
    xs = np.repeat(0.02 * np.arange(100), HELD)
    (pause,) = thinned(xs, wheels=np.zeros_like(xs))

    assert pause.pose == Pose()
    assert len(pause.frames) <= MOST_PAUSE_FRAMES
    assert int(pause.frames[-1].name) > 0.95 * len(xs)


def test_a_robot_that_really_creeps_mixes_no_poses_and_pauses_once_for_each_place():
    xs = np.repeat(0.03 * np.arange(9), HELD)
    found = thinned(xs, wheels=xs)

    assert np.allclose([stop.pose.x for stop in found], [0, 0.09, 0.18])
    assert all(frame.pose == stop.pose for stop in found for frame in stop.frames)


def test_without_wheels_a_nudged_pause_counts_again_only_under_another_light():
    lights = np.repeat([0, 1, 0], 10 * HELD)
    found = thinned(to_and_fro(30), lights=lights)

    assert [int(stop.frames[0].name) for stop in found] == [0, 10 * HELD]


def test_a_place_counts_again_once_the_robot_has_been_away():
    found = thinned([0.0] * HELD + [0.1, 0.2, 0.1] + [0.0] * HELD)

    assert [len(stop.frames) for stop in found] == [HELD, 1, 1, 1, HELD]


def test_odometry_that_is_stuck_swallows_neither_a_drive_nor_pauses_elsewhere():
    xs = [0.0] * HELD + list(0.05 * np.arange(1, 9)) + [1.0] * HELD + [2.0] * HELD
    found = thinned(xs, wheels=np.zeros(len(xs)))

    assert np.allclose([stop.pose.x for stop in found], [0, 0.1, 0.2, 0.3, 0.4, 1, 2])
