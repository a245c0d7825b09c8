"""What RViz shows of the site: keyframes, the floor that they cover, and the occupancy map."""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Vector3
from nav_msgs.msg import OccupancyGrid
from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from appearance_loc.arrays import Floats
from appearance_loc.map.map import COVERED, Map
from appearance_loc.ros.messages import LATCHED, point_message
from appearance_loc.ros.worker import every

PERIOD = 0.25
# Messages are slow to build, so a large map is drawn over several ticks.
POSITIONS_PER_TICK = 1000
CELL = 0.25
STEPS = range(-math.ceil(COVERED / CELL), math.ceil(COVERED / CELL) + 1)
NEIGHBOURS = np.array(list(itertools.product(STEPS, STEPS)))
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
        self.show(None)
        every(node, PERIOD, self._tick)

    def show(self, map: Map | None) -> None:
        """Replace what is drawn."""
        self._undrawn_keyframes: deque[Floats] = _batches(map.poses) if map else deque()
        self._undrawn_viewpoints: deque[Floats] = _batches(map.viewpoints) if map else deque()
        self._keyframes: list[Point] = []
        self._cells: dict[tuple[int, int], Point] = {}

    def add(self, position: Sequence[float]) -> None:
        """A recorded frame. How far it reaches to the sides is known only once the map is built."""
        batch = np.array([position[:2]])
        self._undrawn_keyframes.append(batch)
        self._undrawn_viewpoints.append(batch)

    def _note_jump(self, _: Any) -> None:
        self._jumped_back = True

    def _tick(self) -> None:
        again, self._jumped_back = self._jumped_back, False
        self._relay_grid(again)
        topics = (self._keyframe_topic, self._coverage_topic)
        undrawn = self._undrawn_keyframes or self._undrawn_viewpoints
        if (undrawn or again) and any(topic.get_subscription_count() for topic in topics):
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
        self._keyframes += [point_message(x, y) for x, y in _next_batch(self._undrawn_keyframes)]
        for column, row in _covered_cells(_next_batch(self._undrawn_viewpoints)):
            if (column, row) not in self._cells:
                self._cells[column, row] = point_message(column * CELL, row * CELL)
        cells = list(self._cells.values())
        self._keyframe_topic.publish(self._squares(self._keyframes, DOT, BLUE, KEYFRAME_HEIGHT))
        self._coverage_topic.publish(self._squares(cells, CELL, GREEN, COVERAGE_HEIGHT))

    def _squares(self, points: list[Point], side: float, colour: ColorRGBA, z: float) -> Marker:
        """Unlike cubes, RViz draws these in their full colour."""
        marker = Marker(header=Header(frame_id=self._frame), type=Marker.POINTS, color=colour)
        marker.scale, marker.pose.position.z = Vector3(x=side, y=side), z
        marker.points.extend(points)  # Assigning would check every point's type again.
        return marker


def _batches(positions: Floats) -> deque[Floats]:
    """(n, 2) views of the array. An object for each position would take 15 MB in a large map."""
    starts = range(0, len(positions), POSITIONS_PER_TICK)
    return deque(positions[start : start + POSITIONS_PER_TICK, :2] for start in starts)


def _next_batch(batches: deque[Floats]) -> Floats:
    """(n, 2) x and y for one tick, taken out of `batches`."""
    taken, count = [np.zeros((0, 2))], 0
    while batches and count < POSITIONS_PER_TICK:
        taken.append(batches.popleft())
        count += len(taken[-1])
    return np.vstack(taken)


def _covered_cells(viewpoints: Floats) -> list[list[int]]:
    """The columns and rows of those whose centres `Map.covers`."""
    cells = np.rint(viewpoints / CELL).astype(int)[:, None] + NEIGHBOURS
    return cells[np.linalg.norm(cells * CELL - viewpoints[:, None], axis=2) < COVERED].tolist()
