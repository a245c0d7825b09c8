"""A lifecycle node that can start by itself, and its bond with Nav2's manager."""

import uuid

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.node import Node

from appearance_loc.ros.parameters import NODE_OPTIONS
from appearance_loc.ros.worker import every


class ManagedNode(LifecycleNode):
    """rclpy has no public way to read the state or to check a request, hence its private names."""

    def __init__(self, name: str) -> None:
        super().__init__(name, **NODE_OPTIONS)
        self._started_itself = False
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._handle_transition

    @property
    def state(self) -> str:
        return self._state_machine.current_state[1]

    def start(self) -> bool:
        """Configure and activate. Returns whether that worked."""
        steps = (self.trigger_configure, self.trigger_activate)
        self._started_itself = all(step() == TransitionCallbackReturn.SUCCESS for step in steps)
        return self._started_itself

    def _handle_transition(
        self, request: ChangeState.Request, response: ChangeState.Response
    ) -> ChangeState.Response:
        """A manager begins with `configure`, so a node that started itself first steps back."""
        asked = request.transition
        configure = asked.label == "configure" or asked.id == Transition.TRANSITION_CONFIGURE
        if configure and self._started_itself:
            self.get_logger().info("A lifecycle manager takes over.")
            self.trigger_deactivate()
            self.trigger_cleanup()

        # rclpy raises on an invalid transition, which would end the process.
        available = {transition[0] for transition in self._state_machine.available_transitions}
        if asked.label or asked.id in available:
            response = self._change_state(request, response)
        self._started_itself &= self.state == "active"
        return response


try:
    from bond.msg import Status
except ImportError:
    Status = None

HEARTBEAT_TIMEOUT = 4.0


class Bond:
    """One end of a bond. Like Nav2's own servers, it carries on if the manager falls silent."""

    def __init__(self, node: Node, period: float) -> None:
        self._node = node
        self._period = period
        self._instance = ""
        if Status is None:
            node.get_logger().info("The package bond is missing, so there is no heartbeat.")
        elif period > 0:
            self._publisher = node.create_publisher(Status, "bond", 10)
            every(node, period, self._send_heartbeat)

    def form(self) -> None:
        if Status is not None and self._period > 0:
            self._instance = str(uuid.uuid4())
            self._send_heartbeat()

    def dissolve(self) -> None:
        self._send_heartbeat(active=False)
        self._instance = ""

    def _send_heartbeat(self, active: bool = True) -> None:
        if not self._instance:
            return
        status = Status(id=self._node.get_name(), instance_id=self._instance, active=active)
        status.header.stamp = self._node.get_clock().now().to_msg()
        status.heartbeat_period, status.heartbeat_timeout = self._period, HEARTBEAT_TIMEOUT
        self._publisher.publish(status)
