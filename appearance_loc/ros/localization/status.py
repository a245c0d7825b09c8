"""Whether the robot is localized, and why not: for programs, for RViz and for the log."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Estimate, Status
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.ros.diagnostics import Summary, kind_of
from appearance_loc.ros.messages import point_message

LEVELS = {
    Status.OK: DiagnosticStatus.OK,
    Status.UNCERTAIN: DiagnosticStatus.WARN,
    Status.LOST: DiagnosticStatus.ERROR,
}
KEYS = ("reason", "advice", "time since fix", "distance since fix", "notes")
DEPTH = 10
TEXT_HEIGHT, ABOVE_FLOOR = 0.5, 1.0  # metres
ORANGE, RED = ColorRGBA(r=1.0, g=0.5, a=1.0), ColorRGBA(r=1.0, g=0.1, b=0.1, a=1.0)


def summary_of(estimate: Estimate | None, cause: str, problems: Sequence[str]) -> Summary:
    """`estimate` is the last frame's. If there is none, `cause` may say why."""
    values: dict[str, float | str] = dict.fromkeys(KEYS, "")
    if estimate is None:
        values["reason"] = cause
        return Summary(LEVELS[Status.LOST], Status.LOST.value, problems, values)
    values["notes"] = " ".join(estimate.notes)
    if estimate.since_fix:
        values["time since fix"], values["distance since fix"] = estimate.since_fix
    if reason := estimate.reason:
        values["reason"], values["advice"] = reason.value, reason.advice
        problems = [f"{reason.value}: {reason.advice.removesuffix('.')}", *problems]
    return Summary(LEVELS[estimate.status], estimate.status.value, problems, values)


class StatusOutputs:
    """Attributes:
    place: Where RViz shows the text.
    """

    def __init__(self, node: Node, frame: str) -> None:
        self.place = Pose()
        self._node = node
        self._frame = frame
        self._status = node.create_publisher(DiagnosticStatus, "localization/status", DEPTH)
        self._text = node.create_publisher(Marker, "localization/status_text", 1)
        self._logged: set[str] = set()

    def publish(self, summary: Summary, stamp: Time) -> None:
        """One frame's. The message has no header, so its stamp is among the values."""
        message = summary.message(self._node)
        message.values.append(KeyValue(key="stamp", value=f"{stamp_of(stamp):.6f}"))
        self._status.publish(message)
        self.show(summary)

    def show(self, summary: Summary) -> None:
        """The state and its reason at the robot, or no text while it is ok."""
        if not self._text.get_subscription_count():
            return
        marker = Marker(
            header=Header(frame_id=self._frame),
            type=Marker.TEXT_VIEW_FACING,
            action=Marker.DELETE if summary.state == Status.OK.value else Marker.ADD,
            text=f"{summary.state}\n{summary.values.get('reason', '')}".strip(),
            scale=Vector3(z=TEXT_HEIGHT),
            color=RED if summary.level == DiagnosticStatus.ERROR else ORANGE,
        )
        marker.pose.position = point_message(self.place.x, self.place.y)
        marker.pose.position.z = ABOVE_FLOOR
        self._text.publish(marker)

    def log_new(self, notes: Iterable[str]) -> None:
        for note in notes:
            if kind_of(note) not in self._logged:
                self._logged.add(kind_of(note))
                self._node.get_logger().warning(note)
