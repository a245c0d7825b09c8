"""What the arrival of images says about the camera's clock."""

import pytest

from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Reason
from appearance_loc.ros.localization.camera_clock import CameraClock


def after(offsets, delay=0.0, node_offset=0.0):
    """The clock, and how often it stepped, after images stamped so far ahead of the odometry."""
    clock = CameraClock()
    steps = sum(
        clock.update(time + offset, delay, (time + node_offset, time))
        for time, offset in enumerate(offsets, 1000)
    )
    return clock, steps


def test_a_lead_is_taken_once_despite_jitter_and_dropped_when_the_clock_is_set():
    jittery = [2.0, 1.9, 2.05, 1.85, 1.95] * 4
    clock, steps = after(jittery)
    assert (clock.lead, steps) == (pytest.approx(2.0), 1)

    clock, steps = after([*jittery, *[-0.1] * 5])
    assert (clock.lead, steps, clock.problem()) == (0, 2, "")


@pytest.mark.parametrize(
    ("offsets", "options"),
    [
        ([0, 0, 5, 0, -5, 0], {}),
        ([0] * 5, {"node_offset": -3.0}),
        ([0] * 5, {"node_offset": 3.0}),
        ([-3] * 5, {"delay": -3.0}),
        ([-0.2] * 5, {"delay": 0.3}),
    ],
    ids=["wild stamps", "node behind", "node ahead", "a known offset", "a known delay"],
)
def test_the_camera_is_not_blamed(offsets, options):
    clock, steps = after(offsets, **options)
    assert (steps, clock.problem()) == (0, "")


def test_old_stamps_are_doubted_until_a_change_of_speed_has_tested_them():
    clock, _ = after([-2.0] * 5)
    assert [clock.doubt(motion, None) for motion in (None, Pose(1.0), Pose(1.0))] == [0, 1, 1]
    assert clock.doubt(Pose(0.5), None) == clock.doubt(Pose(1.0), Reason.DARK) == 0
    assert clock.doubt(Pose(1.0), Reason.SLIPPING) == 1

    assert after([-0.1] * 5)[0].doubt(Pose(1.0), None) == 0
