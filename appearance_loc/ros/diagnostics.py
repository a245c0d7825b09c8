"""What a node says about itself once a second, on /diagnostics and, when it changes, in the log."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

PERIOD = 1.0
WARMING_UP = "warming up"
# Discovery and a bag's start take seconds, so a problem is logged only if it lasts longer.
REPORTS_BEFORE_LOGGING = 8


class Summary(NamedTuple):
    """A node's state. Any problem raises its `level` to a warning."""

    level: bytes
    state: str
    problems: Sequence[str] = ()
    values: Mapping[str, float | str] = {}

    def message(self, node: Node) -> DiagnosticStatus:
        texts = {
            key: value if isinstance(value, str) else str(round(value, 3))
            for key, value in {"state": self.state, **self.values}.items()
        }
        return DiagnosticStatus(
            level=max(self.level, DiagnosticStatus.WARN) if self.problems else self.level,
            name=node.get_fully_qualified_name().lstrip("/"),
            message="; ".join([self.state, *self.problems]),
            hardware_id="appearance_loc",
            values=[KeyValue(key=key, value=text) for key, text in texts.items()],
        )


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._ages: dict[str, int] = {}

    def report(self, summary: Summary) -> None:
        header = Header(stamp=self._node.get_clock().now().to_msg())
        status = summary.message(self._node)
        self._publisher.publish(DiagnosticArray(header=header, status=[status]))
        self._log_lasting(summary.problems)

    def _log_lasting(self, problems: Sequence[str]) -> None:
        by_kind = {kind_of(problem): problem for problem in problems}
        self._ages = {kind: self._ages.get(kind, 0) + 1 for kind in by_kind}
        for kind, age in self._ages.items():
            if age == REPORTS_BEFORE_LOGGING:
                self._node.get_logger().warning(by_kind[kind])


def kind_of(line: str) -> str:
    """Lines that differ only in their numbers count as the same one."""
    return re.sub(r"[-+]?[\d.]+", "", line)
