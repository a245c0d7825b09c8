"""The caller of `save_map` or `load_map` always gets a reply."""

import pytest
import rclpy
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from std_srvs.srv import Trigger

from appearance_loc.errors import InputError
from appearance_loc.ros.trigger import serve_trigger


@pytest.mark.parametrize(
    ("error", "message"),
    [(InputError("no map"), "no map"), (MemoryError(), "internal error: MemoryError()")],
)
def test_an_exception_after_an_await_is_replied(robot, error, message):
    async def job():
        pause = rclpy.Future()
        timer = robot.node.create_timer(0.01, lambda: pause.done() or pause.set_result(None))
        await pause
        timer.cancel()
        raise error

    serve_trigger(robot.node, "job", job, MutuallyExclusiveCallbackGroup())
    for _ in range(2):
        assert robot.call(Trigger, "job") == Trigger.Response(success=False, message=message)
