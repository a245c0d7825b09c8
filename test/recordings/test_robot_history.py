import math

import pytest
from sample_messages import link, pose_message, tf
from scipy.spatial.transform import Rotation

from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.settings.recording import RecordingSettings

OPTICAL = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5])


def history_with(**settings):
    return RobotHistory(RecordingSettings(**settings), span=60)


@pytest.mark.parametrize("yaw", [0.0, 2.0, -math.pi / 2])
@pytest.mark.parametrize(
    "attitude",
    [
        Rotation.from_euler("x", 0),
        Rotation.from_euler("x", math.pi),
        Rotation.from_euler("y", 0.2),
        Rotation.from_euler("y", -math.pi / 2),
        Rotation.from_euler("y", math.pi / 2),
        OPTICAL,
        Rotation.from_euler("x", math.pi) * OPTICAL,
    ],
    ids=["body", "upside down", "tilted", "up", "down", "optical", "optical upside down"],
)
def test_the_mount_heads_where_the_camera_faces(attitude, yaw):
    history, rotation = history_with(), Rotation.from_euler("z", yaw) * attitude
    history.add_tf(tf(link(0, "base_link", "eye", (0.3, -0.1), 1.2, rotation.as_quat())), True)
    assert history.mount("/eye", 5.0) == pytest.approx((0.3, -0.1, yaw), abs=1e-9)


def test_an_upward_optical_frame_turns_with_the_camera():
    headings = []
    for yaw in (0.0, 0.7):
        history = history_with()
        rotation = Rotation.from_euler("ZY", [yaw, -math.pi / 2]) * OPTICAL
        history.add_tf(tf(link(0, "base_link", "eye", rotation=rotation.as_quat())), True)
        headings.append(history.mount("eye").yaw)
    assert headings[1] - headings[0] == pytest.approx(0.7)


def test_a_mount_sent_once_on_tf_holds():
    history = history_with()
    history.add_tf(tf(link(1, "base_link", "eye", (0.3, 0, 0))))
    assert history.mount("eye", 30.0).x == 0.3


@pytest.mark.parametrize("kind", ["Odometry", "PoseStamped", "PoseWithCovarianceStamped"])
def test_pose_topics_are_interpolated(kind):
    history = history_with(pose_topic="pose")
    with pytest.raises(MissingTransformError, match="pose has not been received"):
        history.pose()
    history.add_pose(pose_message(kind, 1.2, "map", (2, 4, -3.0)))
    history.add_pose(pose_message(kind, 1.0, "map", (0, 0, 3.0)))
    assert not history.add_pose(pose_message(kind, 1.1, "map", (math.nan, 0, 0)))
    assert history.pose(1.05) == pytest.approx((0.5, 1, 3 + (math.tau - 6) / 4))


def test_odometry_of_a_sensor_is_moved_to_the_base():
    history = history_with(odom_topic="odom")
    history.add_tf(tf(link(0, "base_link", "imu", (1, 0, 0))), static=True)
    history.add_odometry(pose_message("Odometry", 1, "odom", (5, 1, math.pi / 2), child="imu"))
    assert history.odometry(1) == pytest.approx((5, 0, math.pi / 2))


def test_odometry_bridges_sparse_poses():
    history = history_with(pose_topic="amcl_pose")
    for stamp in range(1, 12):  # Parked until the last second.
        history.add_tf(tf(link(stamp, "odom", "base_link", (0.25 * (stamp == 11), 0, 0))))
    history.add_pose(pose_message("PoseStamped", 1, "map", (3, 0, 0)))
    history.add_pose(pose_message("PoseStamped", 11, "map", (3.25, 0, 0)))
    assert [history.pose(stamp).x for stamp in (6, 10.5)] == pytest.approx([3, 3.125])


@pytest.mark.parametrize("world", ["map", "world"])
def test_odometry_never_goes_by_way_of_the_true_pose(world):
    history = history_with()
    history.add_tf(tf(link(1, world, "odom"), link(1, world, "base_link", (9, 9, 0))))
    with pytest.raises(MissingTransformError, match=f"by way of '{world}'"):
        history.odometry(1)


def test_odometry_does_not_wait_for_the_map():
    history = history_with()
    history.add_tf(tf(link(1, "map", "odom", (9, 9, 0)), link(5, "odom", "base_link", (1, 0, 0))))
    assert history.odometry(5) == (1, 0, 0)


def test_a_stray_parent_does_not_lead_odometry_through_the_map():
    history = history_with()
    history.add_tf(tf(link(0, "map", "odom")), static=True)
    for stamp, parent in enumerate(["odom", "map", "odom"], start=1):
        history.add_tf(tf(link(stamp, parent, "base_link", (stamp, 0, 0))))
    assert history.odometry(3).x == 3
    with pytest.raises(MissingTransformError, match="by way of 'map'"):
        history.odometry(2)


def test_images_without_a_frame_id_name_the_setting():
    with pytest.raises(MissingTransformError, match=r"empty frame_id.*camera_frame_id"):
        history_with().mount("")
