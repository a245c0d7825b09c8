"""What the mapping node records."""

from array import array
from dataclasses import replace

import pytest
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from ros_robot import BEST_EFFORT, header, link
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from appearance_loc.geometry import Pose
from appearance_loc.recordings import open_recording
from appearance_loc.ros.messages import pose_message
from appearance_loc.settings import Settings


def recorded(robot, count):
    robot.diagnosis(lambda report: int(report["frames"]) >= count)
    (folder,) = robot.folder.glob("drive-*")
    return list(open_recording(folder, Settings().recording).frames())


def test_poses_from_tf_are_interpolated_at_the_stamp_whichever_comes_first(robot, first_drive):
    robot.slash = "/"
    robot.start("mapping_node")
    robot.plug_in(CompressedImage, mount=Pose(0.2, 0.1, 1.0))
    pixels = first_drive[0].image.pixels

    def move(stamp, x):
        odometry = ("odom", "base_footprint", Pose(x, 0.0, 0.0))
        robot.tf.publish(robot.tree(stamp, ("map", "odom", Pose(0.0, 5.0, 0.0)), odometry))

    move(10.0, 0.0)
    move(10.5, 1.0)
    robot.camera.publish(robot.image(pixels, 10.125))
    robot.camera.publish(robot.image(pixels, 10.75))
    assert len(recorded(robot, 1)) == 1
    move(11.0, 3.0)

    before, after = recorded(robot, 2)
    assert before.pose == pytest.approx((0.25, 5.0, 0.0))
    assert after.pose == pytest.approx((2.0, 5.0, 0.0))
    assert after.odometry == pytest.approx((2.0, 0.0, 0.0))
    assert after.mount == pytest.approx((0.2, 0.1, 1.0))


@pytest.mark.parametrize("kind", [Odometry, PoseStamped, PoseWithCovarianceStamped])
def test_poses_from_a_topic(robot, first_drive, kind):
    robot.start("mapping_node", pose_topic="pose")
    poses = robot.node.create_publisher(kind, "pose", 100)
    robot.plug_in()
    robot.wait(poses.get_subscription_count)
    for index, frame in enumerate(first_drive[:4]):
        message = kind(header=header(frame.stamp, "map"))
        (message if kind is PoseStamped else message.pose).pose = pose_message(frame.pose)
        both = [(poses, message), (robot.camera, robot.image(frame.image.pixels, frame.stamp))]
        for publisher, each in both[:: 1 if index % 2 else -1]:
            publisher.publish(each)

    for frame, sent in zip(recorded(robot, 4), first_drive[:4], strict=True):
        assert frame.pose == pytest.approx(sent.pose)


def test_slam_that_starts_late_and_jumps_is_recorded_as_it_is(robot, first_drive):
    mapper = robot.start("mapping_node", use_sim_time=True)
    keyframes = robot.listen(Marker, "mapping/keyframes")
    robot.plug_in()
    for frame in first_drive[:5]:
        robot.send(frame)
    report = robot.diagnosis(lambda report: report["frames"] == "5")
    assert report["pose source"] == "odometry (odom -> base_footprint) alone"
    assert "no pose" not in report["message"]
    robot.wait(lambda: keyframes and len(keyframes[-1].points) == 5)

    jumped = [replace(each, pose=Pose(3.0, 0.0, 0.5).compose(each.pose)) for each in first_drive]
    posed = first_drive[5:8] + jumped[8:11]
    for frame in posed:
        robot.send(frame, mapped=True)

    frames = recorded(robot, 11)
    assert [each.pose for each in frames] == [None] * 5 + [pytest.approx(f.pose) for f in posed]
    assert [each.odometry for each in frames] == [
        pytest.approx(each.odometry) for each in first_drive[:11]
    ]
    source = "outside poses (map -> base_footprint) and odometry (odom -> base_footprint)"
    assert robot.diagnosis()["pose source"] == source
    assert f"Poses come from {source}." in mapper.log
    robot.wait(lambda: len(keyframes[-1].points) == len(posed))

    robot.explanation("images have no pose: the transform map ->", lambda: robot.send(posed[-1]))


def test_a_silent_pose_topic_is_named_and_not_replaced_by_odometry(robot, first_drive):
    robot.start("mapping_node", pose_topic="pose")
    robot.plug_in()
    for frame in first_drive[:6]:
        robot.send(frame)
    assert all(frame.odometry for frame in recorded(robot, 6))
    robot.explanation(f"no publisher on {robot.namespace}/pose")

    robot.node.create_publisher(PoseStamped, "pose", 1)
    report = robot.diagnosis(lambda report: f"{robot.namespace}/pose" not in report["message"])
    assert "the pose on pose has not been received" in report["message"]
    answer = robot.call(Trigger, "mapping/save_map")
    assert not answer.success
    assert answer.message.startswith("no frame has a pose from pose")
    assert "appearance-loc map" in answer.message


def test_slam_on_another_clock_is_named_and_not_replaced_by_odometry(robot, first_drive):
    robot.start("mapping_node")
    robot.plug_in()
    robot.tf.publish(robot.tree(5.0, ("map", "odom", Pose())))
    for frame in first_drive[:6]:
        robot.send(frame)
    recorded(robot, 6)

    answer = robot.call(Trigger, "mapping/save_map")
    assert not answer.success
    assert answer.message.startswith("no frame has a pose from map -> base_footprint")
    assert "map -> odom is unknown at" in answer.message


def test_a_robot_with_neither_poses_nor_odometry_is_told_both(robot, first_drive):
    robot.start("mapping_node")
    robot.plug_in()
    blind = replace(first_drive[0], odometry=None)
    report = robot.explanation("no odometry", lambda: robot.send(blind))
    assert (report["state"], report["pose source"]) == ("not recording", "none")

    answer = robot.call(Trigger, "mapping/save_map")
    assert not answer.success
    assert "tf has no frame 'map'" in answer.message and "tf has no frame 'odom'" in answer.message


def test_a_looping_bag_is_recorded_and_shown_once(robot, first_drive):
    robot.start("mapping_node", use_sim_time=True)
    keyframes = robot.listen(Marker, "mapping/keyframes")
    coverage = robot.listen(Marker, "mapping/coverage")
    robot.plug_in()
    for end in (20, 20, 21):
        for frame in first_drive[:end]:
            robot.send(frame, frame.stamp, mapped=True)
        frames = recorded(robot, end)

    assert [frame.stamp for frame in frames] == [frame.stamp for frame in first_drive[:21]]
    robot.wait(lambda: keyframes and len(keyframes[-1].points) == 21 and coverage)
    assert keyframes[-1].points[-1].x == pytest.approx(first_drive[20].pose.x)


def test_stamps_slightly_out_of_order_lose_nothing(robot, first_drive):
    robot.start("mapping_node")
    robot.plug_in()
    for index in (0, 2, 1, 4, 3, 5):
        robot.send(first_drive[index], first_drive[index].stamp, mapped=True)

    poses = {frame.stamp: frame.pose for frame in recorded(robot, 6)}
    assert poses == {frame.stamp: pytest.approx(frame.pose) for frame in first_drive[:6]}


def test_a_zero_stamp_takes_the_newest_pose(robot, first_drive):
    robot.start("mapping_node")
    robot.plug_in()
    robot.send(first_drive[0], mapped=True)
    recorded(robot, 1)
    robot.tf.publish(robot.tree(robot.tick(), ("map", "base_footprint", Pose(7.0, 8.0, 0.5))))
    robot.diagnosis()
    robot.camera.publish(robot.image(first_drive[1].image.pixels, 0.0))

    robot.explanation("zero stamps")
    assert recorded(robot, 2)[1].pose == pytest.approx((7.0, 8.0, 0.5))


def test_bad_poses_and_images_are_left_out(robot, first_drive):
    robot.start("mapping_node")
    robot.plug_in()
    pixels = first_drive[0].image.pixels
    unturned = link(1.2, "map", "base_footprint", Pose())
    unturned.transform.rotation.w = 0.0
    robot.tf.publish(robot.tree(1.0, ("map", "base_footprint", Pose(1.0))))
    robot.tf.publish(TFMessage(transforms=[unturned]))
    for stamp, x in ((1.4, float("nan")), (1.6, 1e300), (2.0, 2.0)):
        robot.tf.publish(robot.tree(stamp, ("map", "base_footprint", Pose(x))))
    truncated = robot.image(pixels, 1.1)
    truncated.data = array("B", truncated.data[:1000])
    robot.camera.publish(truncated)
    for stamp in (1.2, 1.4, 1.6):
        robot.camera.publish(robot.image(pixels, stamp))

    assert [frame.pose.x for frame in recorded(robot, 3)] == pytest.approx([1.2, 1.4, 1.6])
    assert robot.diagnosis()["frames not written"] == "1"


def test_the_subscription_is_as_reliable_as_the_cameras_allow(robot, first_drive):
    robot.start("mapping_node")
    robot.plug_in()

    def reliabilities():
        found = robot.node.get_subscriptions_info_by_topic(f"{robot.namespace}/image")
        return [each.qos_profile.reliability.name for each in found]

    assert robot.wait(reliabilities) == ["RELIABLE"]
    lossy = robot.node.create_publisher(Image, "image", BEST_EFFORT)
    robot.wait(lambda: reliabilities() == ["BEST_EFFORT"])
    robot.camera = lossy
    robot.diagnosis(lambda r: r["frames"] != "0", lambda: robot.send(first_drive[0], mapped=True))
    robot.node.destroy_publisher(lossy)
    robot.wait(lambda: reliabilities() == ["RELIABLE"])
