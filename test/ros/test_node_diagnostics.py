"""A node that is silent says why."""

import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from ros_robot import BEST_EFFORT
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from appearance_loc.ros.localization.node import LocalizationNode
from appearance_loc.ros.mapping.node import MappingNode


def test_a_working_node_reports_its_figures(localized, second_drive):
    report = localized.diagnosis(meanwhile=lambda: localized.send(second_drive[4]))

    assert (report["level"], report["message"]) == (DiagnosticStatus.OK, "ok")
    assert float(report["rate"]) > 0
    assert 0.5 < float(report["inliers"]) <= 1
    assert float(report["latency"]) < 5


def test_no_publisher_a_wrong_type_and_a_qos_mismatch(robot, map_file):
    node = robot.start("localization_node", map_file=map_file, image_reliability="reliable")
    robot.node.create_publisher(CompressedImage, "image/compressed", 1)
    report = robot.explanation(f"{robot.namespace}/image/compressed")
    assert f"no publisher on {robot.namespace}/image;" in report["message"]
    assert "comparison" not in report["message"]
    assert report["level"] == DiagnosticStatus.ERROR
    robot.wait(lambda: "no publisher on" in node.log)

    wrong = robot.node.create_publisher(String, "image", 1)
    robot.explanation("carries std_msgs/msg/String")
    robot.node.destroy_publisher(wrong)
    robot.node.create_publisher(Image, "image", BEST_EFFORT)
    robot.explanation("QoS mismatch")


def test_missing_transforms_and_sim_time_left_off(robot, map_file, second_drive):
    robot.start("localization_node", map_file=map_file, odom_frame_id="wheels")
    robot.plug_in(mount=None)
    report = robot.explanation("base_footprint -> camera", lambda: robot.send(second_drive[0]))

    assert "no transform wheels -> base_footprint" in report["message"]
    assert "/clock is published, but use_sim_time is false" in report["message"]


def test_sim_time_left_on(robot, second_drive):
    robot.start("mapping_node", use_sim_time=True)
    robot.plug_in()
    pixels = second_drive[0].image.pixels

    def send():
        robot.camera.publish(robot.image(pixels, time.time()))

    robot.explanation("the camera does not follow /clock", send)
    robot.explanation("images have no pose: no transform map -> base_footprint", send)
    robot.node.destroy_publisher(robot.clock)
    robot.explanation("use_sim_time is true, but nothing publishes /clock")


@pytest.mark.parametrize(
    ("executable", "parameters", "cause"),
    [
        ("localization_node", {"map_file": "absent.alm"}, "absent.alm"),
        ("localization_node", {"map_file": "~absent.alm"}, "~absent.alm"),
        ("localization_node", {"transform_tolerance": -1.0}, "transform_tolerance"),
        ("mapping_node", {"image_topik": "camera"}, "the nearest is 'image_topic'"),
        ("mapping_node", {"back_image_topic": "image"}, "both the front and the back"),
        ("mapping_node", {"map_file": "."}, "it is a folder"),
        ("mapping_node", {"image_topic": "a b"}, "no valid topic name"),
    ],
)
def test_a_bad_start_is_one_line_and_exit_1(robot, executable, parameters, cause):
    node = robot.start(executable, **parameters)

    assert node.exit_code() == 1
    (line,) = (each for each in node.log.splitlines() if "[rmw_" not in each)
    assert cause in line
    assert list(robot.folder.glob("drive-*")) == []


@pytest.mark.parametrize("kind", [LocalizationNode, MappingNode])
def test_a_half_built_node_can_be_destroyed(robot, kind):
    """From Kilted on, rclpy does that at shutdown."""
    node = kind.__new__(kind)
    kind.__base__.__init__(node, "half_built")
    node.destroy_node()

    assert list(node.publishers) == []
