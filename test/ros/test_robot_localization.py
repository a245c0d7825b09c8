"""What robot_localization needs of the node, where its filter owns map->odom."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from ros_robot import covered, pose_of

from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.ros.messages import planar_covariance

ELSEWHERE = Pose(30.0, -20.0, 1.0)


def test_the_filter_gets_honest_poses_and_its_own_output_is_not_read_back(
    robot, map_file, second_drive
):
    robot.start("localization_node", map_file=map_file, use_sim_time=True, tf_broadcast=False)
    robot.plug_in()
    frames = [*second_drive[:10], *map(covered, second_drive[10:50]), *second_drive[50:56]]
    truth = {}
    for frame in frames:
        robot.tf.publish(robot.tree(robot.time + 0.25, ("map", "odom", ELSEWHERE)))
        truth[robot.show([frame])[0]] = frame.pose
    robot.pose_at(robot.time)

    # The filter drops a stamp that steps back, and takes a variance of zero as certainty.
    stamps = [stamp_of(each.header.stamp) for each in robot.poses]
    assert stamps == sorted(set(stamps))
    for stamp, message in zip(stamps, robot.poses, strict=True):
        assert np.linalg.eigvalsh(planar_covariance(message.pose.covariance)).min() > 1e-9
        assert pose_of(message).distance_to(truth[stamp]) < 0.5

    # The poses hold the odometry already: it carries them while the lens is covered.
    blind = list(truth)[10:50]
    variances = [
        m.pose.covariance[0] for s, m in zip(stamps, robot.poses, strict=True) if s in blind
    ]
    assert 5 < len(variances) < len(blind) and variances == sorted(variances)

    assert {round(pose_of(each).x) for each in robot.corrections} == {ELSEWHERE.x}
    report = robot.diagnosis(meanwhile=lambda: robot.send(frames[-1]))
    assert report["level"] == DiagnosticStatus.OK
