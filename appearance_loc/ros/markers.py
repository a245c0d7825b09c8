"""Keyframes and the floor that they cover, for RViz."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterable, Sequence

from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from appearance_loc.ros.messages import LATCHED, point_message
from appearance_loc.ros.worker import every

PERIOD = 0.25
# Messages are slow to build, so a large map is drawn over several ticks.
KEYFRAMES_PER_TICK = 1000
CELL = 0.25
COVERAGE_RADIUS = 0.5
STEPS = range(-round(COVERAGE_RADIUS / CELL), round(COVERAGE_RADIUS / CELL) + 1)
DISC = [s for s in itertools.product(STEPS, STEPS) if math.hypot(*s) * CELL <= COVERAGE_RADIUS]


class MapMarkers:
    """Publishes `<prefix>/keyframes` and `<prefix>/coverage`. Draws nothing until they are read."""

    def __init__(self, node: Node, prefix: str, frame: str) -> None:
        self._frame = frame
        self._keyframe_topic = node.create_publisher(Marker, f"{prefix}/keyframes", LATCHED)
        self._coverage_topic = node.create_publisher(Marker, f"{prefix}/coverage", LATCHED)
        self.show([])
        every(node, PERIOD, self._draw)

    def show(self, positions: Iterable[Sequence[float]]) -> None:
        """Replace the keyframes. Each of `positions` starts with x and y."""
        self._undrawn = deque(positions)
        self._keyframes: list[Point] = []
        self._cells: dict[tuple[int, int], Point] = {}

    def add(self, position: Sequence[float]) -> None:
        self._undrawn.append(position)

    def _draw(self) -> None:
        topics = (self._keyframe_topic, self._coverage_topic)
        if not self._undrawn or not any(topic.get_subscription_count() for topic in topics):
            return
        for _ in range(min(len(self._undrawn), KEYFRAMES_PER_TICK)):
            self._draw_keyframe(*self._undrawn.popleft()[:2])
        blue, green = ColorRGBA(r=0.1, g=0.3, b=0.9, a=1.0), ColorRGBA(r=0.2, g=0.8, b=0.4, a=0.3)
        dot, tile = Vector3(x=0.05, y=0.05, z=0.05), Vector3(x=CELL, y=CELL, z=0.01)
        cells = list(self._cells.values())
        self._keyframe_topic.publish(self._marker(Marker.SPHERE_LIST, dot, blue, self._keyframes))
        self._coverage_topic.publish(self._marker(Marker.CUBE_LIST, tile, green, cells))

    def _draw_keyframe(self, x: float, y: float) -> None:
        self._keyframes.append(point_message(x, y))
        column, row = round(x / CELL), round(y / CELL)
        for cell in ((column + across, row + along) for across, along in DISC):
            if cell not in self._cells:
                self._cells[cell] = point_message(cell[0] * CELL, cell[1] * CELL)

    def _marker(self, shape: int, scale: Vector3, colour: ColorRGBA, points: list[Point]) -> Marker:
        marker = Marker(header=Header(frame_id=self._frame), type=shape, scale=scale, color=colour)
        marker.points.extend(points)  # Assigning would check every point's type again.
        return marker
