"""Holds a replay back until its node takes frames. A first start, or a large map, takes long."""

import math
import sys
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.task import Future
from rosbag2_interfaces.srv import Resume

from appearance_loc.errors import InputError
from appearance_loc.ros.diagnostics import WARMING_UP
from appearance_loc.ros.worker import every

STARTING = ("unconfigured", "inactive", WARMING_UP)
DIAGNOSTICS_TIMEOUT = 60.0  # seconds; the node's diagnostics then go elsewhere
RESUME_PERIOD = 0.25


class ReplayStarter(Node):
    """Resumes the paused player `delay` seconds after the node `name` is ready, and exits."""

    def __init__(self, name: str, delay: float) -> None:
        super().__init__("when_ready")
        self._awaited = f"{self.get_namespace().rstrip('/')}/{name}"
        self._delay = delay
        self._resume_at = math.inf
        self._requests: list[Future] = []
        self._player = self.create_client(Resume, "/rosbag2_player/resume")
        self._timeout = every(self, DIAGNOSTICS_TIMEOUT, self._give_up)
        every(self, RESUME_PERIOD, self._resume)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._check, 10)
        self.get_logger().info(f"Waiting until {self._awaited} is ready.")

    def _check(self, report: DiagnosticArray) -> None:
        for status in report.status:
            if f"/{status.name}" != self._awaited:
                continue
            self._timeout.reset()
            if not status.message.startswith(STARTING):
                self._start_delay()
            elif status.level == DiagnosticStatus.ERROR:
                raise InputError(f"{self._awaited} cannot start: {status.message}")

    def _give_up(self) -> None:
        self.get_logger().warning(f"{self._awaited} is silent on /diagnostics; waiting no longer.")
        self._start_delay()

    def _start_delay(self) -> None:
        self._resume_at = min(self._resume_at, time.monotonic() + self._delay)

    def _resume(self) -> None:
        """Asks until it has a reply, since one can be lost right after discovery."""
        if any(request.done() for request in self._requests):
            sys.exit()
        if time.monotonic() >= self._resume_at and self._player.service_is_ready():
            self._requests.append(self._player.call_async(Resume.Request()))
