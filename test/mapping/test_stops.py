"""Which frames of a drive are mapped, and which of them form a pause."""

import numpy as np

from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.mapping.stops import MOST_PAUSE_FRAMES, stops

SPACING, PERIOD, HELD = 0.08, 0.25, 8  # metres, seconds, frames between nudges
LIGHTS = np.random.default_rng(0).normal(size=(2, 50))


def thinned(xs, lights=None):
    """The stops of a drive along x. A frame's name is its number."""
    frames = [Frame(None, str(number), number * PERIOD, Pose(x)) for number, x in enumerate(xs)]

    def shading(frame, yaw):
        return LIGHTS[0 if lights is None else lights[int(frame.name)]]

    return list(stops([(frame.pose, frame) for frame in frames], SPACING, shading))


def pauses(found):
    return [stop for stop in found if len(stop.frames) > 1]


def test_a_long_pause_is_sampled_to_its_end():
    (pause,) = thinned(np.zeros(1000))

    assert len(pause.frames) <= MOST_PAUSE_FRAMES
    assert int(pause.frames[-1].name) > 950


def test_a_nudged_pause_counts_again_only_under_another_light():
    xs, lights = np.repeat([0, 0.02] * 15, HELD), np.repeat([0, 1, 0], 10 * HELD)

    assert [int(stop.frames[0].name) for stop in thinned(xs, lights)] == [0, 10 * HELD]


def test_a_robot_that_creeps_mixes_no_poses_and_pauses_once_for_each_place():
    found = pauses(thinned(np.repeat(0.03 * np.arange(9), HELD)))

    assert np.allclose([stop.pose.x for stop in found], [0, 0.09, 0.18])
    assert all(frame.pose == stop.pose for stop in found for frame in stop.frames)


def test_nudges_through_known_places_do_not_add_up_to_a_jump():
    found = thinned(np.repeat(0.02 * np.array([*range(10), *range(10, -10, -1)]), HELD))

    assert np.abs(np.diff([stop.pose.x for stop in found])).max() < SPACING


def test_a_place_counts_again_once_the_robot_has_been_away():
    found = thinned([0.0] * HELD + [0.1, 0.2, 0.1] + [0.0] * HELD)

    assert [len(stop.frames) for stop in found] == [HELD, 1, 1, 1, HELD]
