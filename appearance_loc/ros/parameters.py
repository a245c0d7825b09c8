"""The settings, as ROS parameters."""

from __future__ import annotations

import itertools
import os
import sys
from pathlib import Path

import yaml
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from appearance_loc.settings import Settings, declared, setting_named
from appearance_loc.settings.foreign import ROS_OWN, is_foreign
from appearance_loc.settings.schema import AUTO

# With these, a node sees the parameters that it was given but does not know.
NODE_OPTIONS = {"automatically_declare_parameters_from_overrides": True}
LAUNCH_ARGUMENTS = ("map_file", "image_topic", "extend")
NODE_DEFAULTS = {
    "image_topic": "image",
    "global_frame_id": "map",
    "odom_frame_id": "odom",
}


def given_settings(node: Node, *groups: str) -> Settings:
    """The settings of `groups` that the node was started with. Raises InputError for a bad one."""
    wanted = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
    wanted |= _launch_arguments()
    names = [setting.name for setting in declared(*groups)]
    values = Settings.from_values({name: wanted[name] for name in names if name in wanted}).values()
    for name, default in NODE_DEFAULTS.items():
        values[name] = values[name] or default
        if name.endswith("_frame_id"):
            values[name] = values[name].lstrip("/")
    return Settings.from_values(values)


def declare_settings(node: Node, *groups: str) -> Settings:
    """Declare the settings of `groups`. Raises InputError for a bad value or a mistyped name."""
    given = node.get_parameters_by_prefix("")
    _check_names(node, [name for name in given if not name.startswith(ROS_OWN)])
    settings = given_settings(node, *groups)
    values = settings.values()
    for setting in declared(*groups):
        if setting.name in given:
            node.undeclare_parameter(setting.name)
        value = AUTO if values[setting.name] is None else values[setting.name]
        descriptor = ParameterDescriptor(
            description=setting.help, read_only=setting.name != "map_file"
        )
        node.declare_parameter(setting.name, value, descriptor, ignore_override=True)
    return settings


def map_path(map_file: str) -> Path:
    return Path(os.path.expanduser(map_file))  # noqa: PTH111 (Path's raises for "~site.alm")


def _launch_arguments() -> dict[str, object]:
    """Those given with `-p`. In ROS, a file's section for this node overrides them."""
    rules = (rule.partition(":=") for flag, rule in itertools.pairwise(sys.argv) if flag == "-p")
    return {name: yaml.safe_load(value) for name, _, value in rules if name in LAUNCH_ARGUMENTS}


def _check_names(node: Node, given: list[str]) -> None:
    """Refuses a name close to a setting's. Others may be AMCL's, or meant for another node."""
    foreign = sorted(filter(is_foreign, given))
    for name in set(given).difference(foreign):
        setting_named(name)  # Raises for a typo.
    if foreign:
        node.get_logger().info(f"These parameters have no effect here: {', '.join(foreign)}")
