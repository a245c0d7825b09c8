"""Whatever the launch, parameter and RViz files name exists in the running nodes."""

import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from ros_peer import CHECKOUT
from ros_robot import Robot

from appearance_loc.ros.replay import player_command

LAUNCHED = ("mapping", "localization")
DISPLAYED = {
    "Map": "nav_msgs/msg/OccupancyGrid",
    "Marker": "visualization_msgs/msg/Marker",
    "Path": "nav_msgs/msg/Path",
    "PoseArray": "geometry_msgs/msg/PoseArray",
    "PoseWithCovariance": "geometry_msgs/msg/PoseWithCovarianceStamped",
    "Image": "sensor_msgs/msg/Image",
}


def launch_file(name):
    return ElementTree.parse(CHECKOUT / f"launch/{name}.launch.xml").getroot()


def values_of(robot, node, names):
    """None for a parameter that the node has not declared."""
    answers = [robot.call(GetParameters, f"{node}/get_parameters", names=[n]) for n in names]
    return [parameter_value_to_python(a.values[0]) if a.values else None for a in answers]


@pytest.fixture(scope="module")
def both(map_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("both")
    (folder / "map.alm").symlink_to(map_file)
    with Robot(folder) as robot:
        robot.start("mapping_node")
        robot.start("localization_node", relay_recorded_tf=True)
        yield robot


@pytest.mark.parametrize("name", [*LAUNCHED, "nav2"])
def test_arguments_are_declared_and_included_files_exist(name):
    root = launch_file(name)
    arguments = {each.get("name") for each in root.findall("arg")}
    shared = {"map", "image_topic", "params_file", "namespace", "use_sim_time", "rviz", "bag"}
    assert arguments >= shared

    roots = [root] if name == "nav2" else [root, launch_file("common")]
    text = "".join(ElementTree.tostring(each, "unicode") for each in roots)
    declared = set(re.findall(r'<(?:arg|let) name="(\w+)"', text))
    assert set(re.findall(r"\$\(var (\w+)\)", text)) <= declared
    if name != "nav2":
        replay = (CHECKOUT / "launch/replay.launch.py").read_text()
        assert set(re.findall(r'given\["(\w+)"\]', replay)) <= declared
    for file in re.findall(r"\$\(find-pkg-share appearance_loc\)/([\w./]+)", text):
        assert (Path(sys.prefix) / "share/appearance_loc" / file).is_file()


def test_nav2_s_packages_are_looked_up_before_anything_starts():
    root = launch_file("nav2")
    needed = {each.get("pkg") for each in root.iter("node")} - {"appearance_loc"}
    before = list(root)[: list(root).index(root.find("group"))]
    assert {f"$(find-pkg-prefix {each})" for each in needed} <= {e.get("value") for e in before}


@pytest.mark.parametrize("name", LAUNCHED)
def test_executables_and_parameters_exist(both, name):
    (node,) = launch_file(name).iter("node")
    for each in (node, *launch_file("common").iter("node")):
        assert os.access(Path(sys.prefix, "lib", each.get("pkg"), each.get("exec")), os.X_OK)
    elements = [*node.iter("param"), *launch_file("common").iter("set_parameter")]
    assert None not in values_of(both, name, [each.get("name") for each in elements])


@pytest.mark.parametrize("name", LAUNCHED)
def test_the_parameter_files_hold_the_defaults(both, name):
    file = yaml.safe_load((CHECKOUT / f"config/{name}.yaml").read_text())["/**"]["ros__parameters"]
    assert values_of(both, name, file) == list(file.values())


def test_launch_arguments_beat_the_parameter_file(robot):
    file = robot.folder / "both.yaml"
    sections = {"/**": {"odom_frame_id": "odom"}, "/**/mapping": {"map_file": "file.alm"}}
    file.write_text(yaml.safe_dump({k: {"ros__parameters": v} for k, v in sections.items()}))
    robot.start("mapping_node", ["--params-file", file, "-p", "map_file:=argument.alm"])

    assert values_of(robot, "mapping", ["map_file"]) == ["argument.alm"]


def test_the_replay_is_remapped_to_topics_that_the_node_reads_or_replaces(both):
    recorded = launch_file("localization").find(".//let[@name='recorded']").get("value")
    command = " ".join(player_command("bag", set(), 1.0, "", recorded))
    topics = set(re.findall(rf":={recorded}(/\w+)", command))
    assert {"/tf", "/tf_static", "/amcl_pose"} <= topics

    def publishers(topic):
        return both.node.get_publishers_info_by_topic(both.namespace + topic)

    both.wait(lambda: all("localization" in [p.node_name for p in publishers(t)] for t in topics))
    for topic in ("/tf", "/tf_static"):
        both.wait(
            lambda topic=topic: both.node.count_subscribers(both.namespace + recorded + topic)
        )


def test_rviz_reads_what_the_nodes_publish(both):
    manager = yaml.safe_load((CHECKOUT / "config/appearance_loc.rviz").read_text())
    manager = manager["Visualization Manager"]
    by_class = [(each["Class"].split("/"), each.get("Topic")) for each in manager["Displays"]]
    assert {package for (package, _), _ in by_class} == {"rviz_default_plugins"}

    for (_, kind), topic in by_class:
        if kind == "Grid":
            continue
        name = f"{both.namespace}/{topic['Value']}"
        (publisher,) = both.wait(lambda name=name: both.node.get_publishers_info_by_topic(name))
        assert publisher.topic_type == DISPLAYED[kind]
        assert publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE
        latched = publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
        assert latched == (topic["Durability Policy"] == "Transient Local")

    (tool,) = (each for each in manager["Tools"] if each["Class"].endswith("SetInitialPose"))
    both.wait(lambda: both.node.count_subscribers(f"{both.namespace}/{tool['Topic']['Value']}"))
