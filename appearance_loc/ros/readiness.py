"""Holds a replay back until its node takes frames. A first start, or a large map, takes long."""

import sys

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from appearance_loc.ros.diagnostics import WARMING_UP
from appearance_loc.ros.worker import every

STARTING = ("unconfigured", "inactive", WARMING_UP)
LONGEST_SILENCE = 60.0  # seconds; the node has then died, or its diagnostics go elsewhere


class Waiter(Node):
    """Exits once a node whose full name ends in the first argument has started."""

    def __init__(self) -> None:
        super().__init__("when_ready")
        self._awaited = sys.argv[1]
        self._silence = every(self, LONGEST_SILENCE, self._give_up)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._hear, 10)
        self.get_logger().info(f"Waiting until {self._awaited} is ready.")

    def _hear(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if f"/{status.name}".endswith(self._awaited):
                self._silence.reset()
                if not status.message.startswith(STARTING):
                    sys.exit()

    def _give_up(self) -> None:
        self.get_logger().warning(f"{self._awaited} is silent on /diagnostics; waiting no longer.")
        sys.exit()
