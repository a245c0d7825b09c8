"""Included by common.launch.xml: plays the bag, and ends the launch if the replay fails.

This is Python because Humble's XML cannot react to a process that exits.
"""

from pathlib import Path

import rosbag2_py
from launch.actions import ExecuteProcess, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnProcessExit, OnProcessIO
from launch_ros.actions import Node

from appearance_loc.errors import InputError
from appearance_loc.ros.replay import number_argument, player_command
from launch import LaunchDescription

OWN_PROGRAMS = ("localization_node", "mapping_node", "when_ready")


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([OpaqueFunction(function=replay)])


def replay(context) -> list:
    given = context.launch_configurations
    bag = str(Path(given["bag"]).expanduser())
    rate = number_argument("bag_rate", given["bag_rate"])
    delay = number_argument("bag_delay", given["bag_delay"], allow_zero=True)
    command = player_command(bag, topics_in(bag), rate, given["namespace"], given["recorded"])
    player = ExecuteProcess(cmd=command, name="player", output="screen")
    starter = Node(
        package="appearance_loc",
        executable="when_ready",
        arguments=[given["name"], str(delay)],
        output="screen",
    )
    return [*stop_on_failure(player), player, starter]


def topics_in(bag: str) -> set[str]:
    try:
        topics = rosbag2_py.Info().read_metadata(bag, "").topics_with_message_count
    except RuntimeError as error:
        raise InputError(f"cannot replay bag:={bag}: {error}") from error
    return {each.topic_metadata.name for each in topics if each.message_count}


def stop_on_failure(player: ExecuteProcess) -> list[RegisterEventHandler]:
    """Only an exception makes `ros2 launch` exit with 1. It repeats the process's last line."""
    last_output = {}

    def remember(event) -> None:
        last_output[event.action] = event.text.decode(errors="replace")

    def check(event, context) -> None:
        needed = event.action is player or Path(event.cmd[0]).name in OWN_PROGRAMS
        if needed and event.returncode and not context.is_shutdown:
            line = last_output.get(event.action, "").strip().rpartition("\n")[2]
            raise InputError(f"{event.process_name} failed: {line}")

    handlers = OnProcessIO(on_stderr=remember), OnProcessExit(on_exit=check)
    return [RegisterEventHandler(handler) for handler in handlers]
