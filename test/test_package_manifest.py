"""rosdep installs all that the nodes and launch files use, on every distribution."""

import re
from pathlib import Path
from xml.etree import ElementTree

CHECKOUT = Path(__file__).resolve().parents[1]
CONDITIONS = {
    each.text: each.get("condition")
    for each in ElementTree.parse(CHECKOUT / "package.xml").iter("exec_depend")
}
ROS_IMPORT = (
    r"^\s*(?:from|import) (\w+_(?:msgs|srvs|interfaces|py)|rclpy|launch\w*|bond|cv_bridge)\b"
)


def found(pattern, files):
    texts = (file.read_text() for file in CHECKOUT.glob(files))
    return {name for text in texts for name in re.findall(pattern, text, re.MULTILINE)}


def test_every_ros_package_that_is_used_is_declared():
    used = found(ROS_IMPORT, "appearance_loc/ros/**/*.py") | found(ROS_IMPORT, "launch/*.py")
    used |= found(r'pkg="(\w+)"', "launch/*.xml") | found(
        r'which\("(\w+)"', "appearance_loc/ros/*.py"
    )

    assert {"rviz2", "rclpy", "rosbag2_py"} <= used
    assert used - set(CONDITIONS) == {"appearance_loc"}


def test_rolling_does_not_ask_for_nav2():
    nav2 = {condition for name, condition in CONDITIONS.items() if name.startswith("nav2_")}
    assert nav2 == {"$ROS_DISTRO != rolling"}
