"""Refinement by parallax: the pose from which a keyframe's view, with its ranges, is the frame."""

from __future__ import annotations

import math
from functools import cache, cached_property

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import HALF, kernel
from appearance_loc.geometry import Pose
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.panorama.alignment import Alignment, DepthPoints, align, rays
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, Appearance, ViewMask
from appearance_loc.panorama.filters import enlarged, halved
from appearance_loc.panorama.projection import moved, pixels

SEARCH_STEP = 0.12  # metres; alignment reaches farther than half of it
SEARCH_POINTS = 640  # the strongest edges
COARSE_ROUNDS, FINE_ROUNDS = 2, 5


REACH = 4  # columns of edge energy that each motion is also turned by, to each side
TURNS = 2 * REACH + 1


class ReferenceView:
    """A keyframe, unpacked for frames to be aligned with it."""

    def __init__(self, keyframe: Keyframe, mask: ViewMask) -> None:
        self.pose = keyframe.pose
        self.view = Appearance(keyframe.view, mask)
        self.inverse_ranges = keyframe.inverse_ranges
        self._grid = mask.grid
        self._ranges = enlarged(self.inverse_ranges, 2)
        self._usable = mask.coarse & (enlarged(keyframe.outliers, 2) < 0.5)

    def search(self, live: Appearance, around: Pose, reach: float) -> Pose:
        """The pose whose edge energy fits best, on a grid within `reach` metres of `around`.

        It keeps outliers: parallax makes them of the nearest things, which tell most.
        """
        motions = _offsets(round(reach / SEARCH_STEP)) + self._motion_to(around)
        return self.pose.compose(best_motion(live.edges, self._grid.top, *self._edges, motions))

    def align(self, live: Appearance, start: Pose) -> Alignment:
        rough = align(self._coarse, live.coarse, self._motion_to(start), COARSE_ROUNDS)
        return align(self.points, live.fine, rough.motion, FINE_ROUNDS)

    def touch_up(self, live: Appearance, start: Pose) -> Alignment:
        """Like `align`, but without the coarse level if the fine one settles by itself."""
        fine = align(self.points, live.fine, self._motion_to(start), FINE_ROUNDS)
        return fine if fine.settled else self.align(live, start)

    def _motion_to(self, pose: Pose) -> Floats:
        return np.array([*self.pose.motion_to(pose), 0, 0], np.float32)

    @cached_property
    def _coarse(self) -> DepthPoints:
        return DepthPoints.of(self.view.coarse, self._grid.shrunk(2), self._ranges, self._usable)

    @cached_property
    def points(self) -> DepthPoints:
        return DepthPoints.of(self.view.fine, self._grid, self._ranges, self._usable)

    @cached_property
    def _edges(self) -> tuple[Floats, Floats]:
        """(4, n) points and their (n, 2) edge energy."""
        values = halved(self.view.edges).reshape(-1, 2)
        strengths = values[:, 0] ** 2 + values[:, 1] ** 2
        strongest = np.sort(np.argpartition(-strengths, SEARCH_POINTS)[:SEARCH_POINTS])
        directions = rays(self._grid.shrunk(DESCRIPTOR_SHRINK))
        points = np.concatenate([directions, self.inverse_ranges[None]]).reshape(4, -1)
        return points.take(strongest, axis=1), values.take(strongest, axis=0)


@cache
def _offsets(steps: int) -> Floats:
    """(n, 5) motions to the grid points within `steps` of the origin, nearest first."""
    span = range(-steps, steps + 1)
    inside = [(x, y) for x in span for y in span if math.hypot(x, y) <= steps + 0.3]
    inside.sort(key=lambda offset: math.hypot(*offset))
    return SEARCH_STEP * np.array([(x, y, 0, 0, 0) for x, y in inside], np.float32)


def best_motion(edges: Floats, top: float, points: Floats, values: Floats, motions: Floats) -> Pose:
    """Which of (m, 5) `motions`, and with what turn, fits best.

    `edges` is the frame's (rows, columns, 2) edge energy, and `values` the (n, 2) of the `points`.
    """
    padded = cv2.copyMakeBorder(edges, 1, 0, REACH, REACH + 1, cv2.BORDER_WRAP)
    padded[0] = 0
    fits = _fits(padded, top, points, values, motions)
    number, turn = divmod(int(fits.argmax()), TURNS)
    x, y, yaw = motions[number, :3].tolist()
    return Pose(x, y, yaw + (turn - REACH) * math.tau / edges.shape[1])


@kernel
def _fits(padded: Floats, top: float, points: Floats, values: Floats, motions: Floats) -> Floats:
    """(motions, TURNS) sums of the products of the two edge energies."""
    rows, columns = len(padded) - 1, padded.shape[1] - TURNS
    flat, fits = padded.ravel(), np.empty((len(motions), TURNS), np.float32)
    for number in range(len(motions)):
        starts = _starts(pixels(moved(points, motions[number]), top, columns), rows, columns)
        fit = np.zeros(TURNS, np.float32)
        for i in range(len(values)):
            for turn in range(TURNS):
                upright = flat[starts[i] + np.uintp(2 * turn)]
                diagonal = flat[starts[i] + np.uintp(2 * turn + 1)]
                fit[turn] += values[i, 0] * upright + values[i, 1] * diagonal
        for turn in range(TURNS):
            fits[number, turn] = fit[turn]
    return fits


@kernel
def _starts(places: Floats, rows: int, columns: int) -> Integers:
    """Where each place's turns begin in the flat padded edges. Outside lies the blank row."""
    starts = np.empty(places.shape[1], np.uint32)
    for i in range(len(starts)):
        row, column = places[0, i] + HALF, places[1, i] + HALF
        inside = (
            (row >= 0)
            & (row < np.float32(rows))
            & (column >= 0)
            & (column < np.float32(columns + 1))
        )
        start = (np.int32(row) + 1) * (columns + TURNS) + np.int32(column)
        starts[i] = 2 * start if inside else 0
    return starts
