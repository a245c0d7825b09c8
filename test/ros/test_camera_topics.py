"""The nodes take the camera's settings, and a camera that has a topic for each lens."""

import numpy as np
import pytest
from ros_robot import pose_of
from sensor_msgs.msg import Image

from appearance_loc.geometry import wrap_angle
from appearance_loc.recordings import open_recording
from appearance_loc.settings import Settings


@pytest.fixture
def two_lenses(robot):
    """Starts a node. Its `send` publishes a frame's halves, the back one stamped `skew` late."""

    def start(name, **parameters):
        robot.start(name, back_image_topic="back", use_sim_time=True, **parameters)
        back = robot.node.create_publisher(Image, "back", 100)
        robot.plug_in()
        robot.wait(back.get_subscription_count)

        def send(frame, skew=0.0):
            stamp, correction = robot.tick(), frame.pose.compose(frame.odometry.inverse())
            links = [("map", "odom", correction)] * (name == "mapping_node")
            robot.tf.publish(robot.tree(stamp, *links, ("odom", "base_footprint", frame.odometry)))
            left, right = map(np.ascontiguousarray, np.hsplit(frame.image.pixels, 2))
            robot.camera.publish(robot.image(left, stamp))
            if skew is not None:
                back.publish(robot.image(right, stamp + skew))
            return stamp

        return send

    return start


def test_localization_joins_two_lenses_or_says_why_not(robot, two_lenses, map_file, second_drive):
    send = two_lenses("localization_node", map_file=map_file)
    for frame in second_drive[:5]:
        robot.wait_until_seen(send(frame))
    assert pose_of(robot.pose_at(robot.time)).distance_to(frame.pose) < 0.2

    report = robot.explanation("/back has a publisher, but nothing", lambda: send(frame, None))
    assert report["state"] == "lost"
    robot.explanation("the two lenses' stamps", lambda: send(frame, 0.12))
    robot.diagnosis(lambda report: report["message"] == "ok", lambda: send(frame, 0.02))


def test_mapping_records_two_lenses_side_by_side(robot, two_lenses, first_drive):
    send = two_lenses("mapping_node")
    for frame in first_drive[:4]:
        send(frame)
    robot.diagnosis(lambda report: report["frames"] == "4")

    (folder,) = robot.folder.glob("drive-*")
    recorded = open_recording(folder, Settings().recording).frames()
    for frame, sent in zip(recorded, first_drive[:4], strict=True):
        assert np.abs(frame.image.grey().astype(int) - sent.image.grey()).mean() < 3


def test_localization_takes_the_cameras_settings(robot, map_file, second_drive):
    settings = {"camera_delay": 3.0, "mount_yaw": 90.0}
    robot.start("localization_node", map_file=map_file, use_sim_time=True, **settings)
    robot.plug_in()
    parked = second_drive[0]
    statuses = robot.drive([parked] * 5, lambda time: time + 3.0)

    assert statuses[-1]["message"] == "ok"
    yaw = pose_of(robot.pose_at(robot.time)).yaw
    assert wrap_angle(parked.pose.yaw - yaw) == pytest.approx(np.pi / 2, abs=0.05)
