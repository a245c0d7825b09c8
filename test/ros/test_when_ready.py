"""A launched replay waits for its node."""

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from ros_peer import Executable


def waiting_player(robot, node):
    player = ["sh", "-c", "touch played; exec sleep 600"]
    remap = ["--ros-args", "-r", f"/diagnostics:={robot.namespace}/diagnostics"]
    waiter = Executable(
        ["when_ready", f"{robot.namespace}/{node}", *remap, "--", *player], robot.folder
    )
    robot.executables.append(waiter)
    robot.wait(lambda: "when_ready" in listeners(robot))
    return waiter


def change(robot, transition):
    robot.call(ChangeState, "localization/change_state", transition=Transition(id=transition))


def listeners(robot):
    found = robot.node.get_subscriptions_info_by_topic(f"{robot.namespace}/diagnostics")
    return [each.node_name for each in found]


def test_the_player_starts_once_its_own_node_is_active_and_warm(robot, map_file):
    robot.start("mapping_node")
    robot.start("localization_node", map_file=map_file, autostart=False)
    change(robot, Transition.TRANSITION_CONFIGURE)
    waiting_player(robot, "localization")
    for _ in range(3):
        robot.explanation("inactive")
    assert not (robot.folder / "played").exists()

    change(robot, Transition.TRANSITION_ACTIVATE)
    robot.wait((robot.folder / "played").exists)


def test_an_interrupted_wait_plays_nothing(robot):
    assert waiting_player(robot, "absent").interrupt() == 0
    assert not (robot.folder / "played").exists()
