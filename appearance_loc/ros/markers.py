"""What RViz shows of the site: keyframes, the floor that they cover, and the occupancy map."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from geometry_msgs.msg import Point, Vector3
from nav_msgs.msg import OccupancyGrid
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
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
# Opaque, to stand out both on RViz's dark background and on a light occupancy map.
BLUE, GREEN = ColorRGBA(r=0.1, g=0.3, b=0.9, a=1.0), ColorRGBA(r=0.3, g=0.8, b=0.45, a=1.0)
DOT = 0.08
# Below the floor, so that the path and the pose lie on top.
KEYFRAME_HEIGHT, COVERAGE_HEIGHT = -0.02, -0.04
ANY_JUMP_BACK = JumpThreshold(min_forward=None, min_backward=Duration(nanoseconds=-1))


class MapMarkers:
    """Publishes `<prefix>/keyframes`, `coverage` and `occupancy_map`, but only while they are read.

    RViz empties its displays when the clock steps back, as in a looping bag, so all three are then
    sent again. That is why it is given a copy of `map`, which map_server sends only once.
    """

    def __init__(self, node: Node, prefix: str, frame: str) -> None:
        self._node = node
        self._frame = frame
        self._keyframe_topic = node.create_publisher(Marker, f"{prefix}/keyframes", LATCHED)
        self._coverage_topic = node.create_publisher(Marker, f"{prefix}/coverage", LATCHED)
        self._grid_topic = node.create_publisher(OccupancyGrid, f"{prefix}/occupancy_map", LATCHED)
        self._grid_source: Any = None
        self._jumped_back = False
        clock = node.get_clock()
        self._jumps = clock.create_jump_callback(ANY_JUMP_BACK, post_callback=self._note_jump)
        self.show([])
        every(node, PERIOD, self._tick)

    def show(self, positions: Iterable[Sequence[float]]) -> None:
        """Replace the keyframes. Each of `positions` starts with x and y."""
        self._undrawn = deque(positions)
        self._keyframes: list[Point] = []
        self._cells: dict[tuple[int, int], Point] = {}

    def add(self, position: Sequence[float]) -> None:
        self._undrawn.append(position)

    def _note_jump(self, _: Any) -> None:
        self._jumped_back = True

    def _tick(self) -> None:
        again, self._jumped_back = self._jumped_back, False
        self._relay_grid(again)
        topics = (self._keyframe_topic, self._coverage_topic)
        if (self._undrawn or again) and any(topic.get_subscription_count() for topic in topics):
            self._draw()

    def _relay_grid(self, again: bool) -> None:
        """A new subscription gets the latched map anew."""
        wanted = self._grid_topic.get_subscription_count() > 0
        if self._grid_source is not None and (again or not wanted):
            self._node.destroy_subscription(self._grid_source)
            self._grid_source = None
        if self._grid_source is None and wanted:
            self._grid_source = self._node.create_subscription(
                OccupancyGrid, "map", lambda data: self._grid_topic.publish(data), LATCHED, raw=True
            )

    def _draw(self) -> None:
        for _ in range(min(len(self._undrawn), KEYFRAMES_PER_TICK)):
            self._draw_keyframe(*self._undrawn.popleft()[:2])
        cells = list(self._cells.values())
        self._keyframe_topic.publish(self._squares(self._keyframes, DOT, BLUE, KEYFRAME_HEIGHT))
        self._coverage_topic.publish(self._squares(cells, CELL, GREEN, COVERAGE_HEIGHT))

    def _draw_keyframe(self, x: float, y: float) -> None:
        self._keyframes.append(point_message(x, y))
        column, row = round(x / CELL), round(y / CELL)
        for cell in ((column + across, row + along) for across, along in DISC):
            if cell not in self._cells:
                self._cells[cell] = point_message(cell[0] * CELL, cell[1] * CELL)

    def _squares(self, points: list[Point], side: float, colour: ColorRGBA, z: float) -> Marker:
        """Unlike cubes, RViz draws these in their full colour."""
        marker = Marker(header=Header(frame_id=self._frame), type=Marker.POINTS, color=colour)
        marker.scale, marker.pose.position.z = Vector3(x=side, y=side), z
        marker.points.extend(points)  # Assigning would check every point's type again.
        return marker
