"""Which initial poses are taken, and how."""

import pytest
from ros_robot import initial_pose, link, time_message
from tf2_msgs.msg import TFMessage

from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.ros.localization.hints import hint_from
from appearance_loc.settings import Settings


@pytest.fixture
def history():
    return RobotHistory(Settings().recording, span=30.0)


def test_a_hint_moves_on_by_the_odometry_since_its_stamp(history):
    links = [link(stamp, "odom", "base_footprint", Pose(stamp)) for stamp in (1.0, 2.0)]
    history.add_tf(TFMessage(transforms=links))
    message = initial_pose(Pose(5.0, 5.0, 0.0), 0.04, "/map")
    message.header.stamp = time_message(1.5)

    assert hint_from(message, history, False).moved_to(Pose(2.0)) == pytest.approx((5.5, 5.0, 0.0))


@pytest.mark.parametrize(
    ("message", "tracking", "reason"),
    [
        (initial_pose(Pose()), False, "placeholder"),
        (initial_pose(Pose(1.0)), True, "already localized"),
        (initial_pose(Pose(1.0), 0.25, "odom"), False, "frame 'odom'"),
        (initial_pose(Pose(float("nan")), 0.25), False, "NaN"),
        (initial_pose(Pose(1e300), 0.25), False, "huge"),
    ],
)
def test_meaningless_hints_are_refused(history, message, tracking, reason):
    with pytest.raises(InputError, match=reason):
        hint_from(message, history, tracking)
