"""What a node says about itself once a second, on /diagnostics and, when it changes, in the log."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

PERIOD = 1.0
WARMING_UP = "warming up"
# Discovery and a bag's start take seconds, so a problem is logged only if it lasts longer.
REPORTS_BEFORE_LOGGING = 8


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._ages: dict[str, int] = {}

    def report(
        self, level: bytes, state: str, problems: Sequence[str], values: Mapping[str, float]
    ) -> None:
        texts = {"state": state} | {key: str(round(value, 3)) for key, value in values.items()}
        status = DiagnosticStatus(
            level=max(level, DiagnosticStatus.WARN) if problems else level,
            name=self._node.get_fully_qualified_name().lstrip("/"),
            message="; ".join([state, *problems]),
            hardware_id="appearance_loc",
            values=[KeyValue(key=key, value=text) for key, text in texts.items()],
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=[status]))
        self._log_lasting(problems)

    def _log_lasting(self, problems: Sequence[str]) -> None:
        """Problems that differ only in their numbers count as the same one."""
        by_kind = {re.sub(r"[\d.]+", "", problem): problem for problem in problems}
        self._ages = {kind: self._ages.get(kind, 0) + 1 for kind in by_kind}
        for kind, age in self._ages.items():
            if age == REPORTS_BEFORE_LOGGING:
                self._node.get_logger().warning(by_kind[kind])
