"""Slow jobs as Trigger services."""

from __future__ import annotations

import traceback
from collections.abc import Awaitable, Callable

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from std_srvs.srv import Trigger

from appearance_loc.errors import InputError


def serve_trigger(
    node: Node, name: str, job: Callable[[], Awaitable[str]], group: CallbackGroup
) -> None:
    """Replies with what `job` returns, or why it failed. On an exception, rclpy sends no reply."""

    async def reply(_: Trigger.Request, __: Trigger.Response) -> Trigger.Response:
        try:
            return Trigger.Response(success=True, message=await job())
        except (InputError, OSError) as error:
            cause = str(error)
        except Exception as error:
            node.get_logger().error(traceback.format_exc())
            cause = f"internal error: {error!r}"
        node.get_logger().error(f"{name.removeprefix('~/')} failed: {cause}")
        return Trigger.Response(success=False, message=cause)

    node.create_service(Trigger, name, reply, callback_group=group)
