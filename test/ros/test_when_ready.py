"""A launched replay waits for its node."""

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from ros_peer import Executable
from rosbag2_interfaces.srv import Resume


@pytest.fixture
def resumed(robot):
    """The requests that a paused player has had."""
    requests = []

    def resume(request, response):
        requests.append(request)
        return response

    robot.node.create_service(Resume, "resume", resume)
    return requests


def waiting(robot, node, delay="0"):
    rules = (
        f"__ns:={robot.namespace}",
        "/diagnostics:=diagnostics",
        "/rosbag2_player/resume:=resume",
    )
    remaps = [word for rule in rules for word in ("-r", rule)]
    starter = Executable(["when_ready", node, delay, "--ros-args", *remaps], robot.folder)
    robot.executables.append(starter)
    robot.wait(lambda: "when_ready" in listeners(robot))
    return starter


def change(robot, transition):
    robot.call(ChangeState, "localization/change_state", transition=Transition(id=transition))


def listeners(robot):
    found = robot.node.get_subscriptions_info_by_topic(f"{robot.namespace}/diagnostics")
    return [each.node_name for each in found]


def start_inactive(robot, map_file):
    robot.start("localization_node", map_file=map_file, autostart=False)
    change(robot, Transition.TRANSITION_CONFIGURE)


def test_the_player_resumes_once_its_own_node_is_active_and_warm(robot, map_file, resumed):
    robot.start("mapping_node")
    start_inactive(robot, map_file)
    activate = robot.node.create_client(ChangeState, "localization/change_state")
    starter = waiting(robot, "localization")
    for _ in range(3):
        robot.explanation("inactive")
    assert resumed == []

    activate.call_async(ChangeState.Request(transition=Transition(label="activate")))
    assert robot.exit_code_of(starter) == 0
    assert resumed


def test_the_delay_holds_the_player_and_an_interrupted_wait_plays_nothing(robot, resumed):
    robot.start("mapping_node")
    starter = waiting(robot, "mapping", delay="3600")
    for _ in range(3):
        robot.diagnosis()

    assert starter.interrupt() == 0
    assert resumed == []


def test_a_map_that_a_manager_cannot_load_ends_the_replay(robot, resumed):
    start_inactive(robot, "absent.alm")
    starter = waiting(robot, "localization")

    assert robot.exit_code_of(starter) == 1
    assert "absent.alm" in starter.log.splitlines()[-1]
    assert resumed == []
