"""A search for the camera pose at which a view's edge energy, moved by its ranges, fits a strip's.

It converges from much farther than direct alignment does, and ends within alignment's reach.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import HALF, kernel
from appearance_loc.geometry import Pose3D
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, Appearance
from appearance_loc.panorama.filters import halved
from appearance_loc.panorama.projection import as_motion, moved, pixels, points_of

STEP, TILT_STEP = 0.12, math.radians(2.5)  # alignment reaches farther than half of either
STRONGEST = 640  # edges of the view that are used
SHIFT = 4  # columns of edge energy that each pose is also turned by, to each side
TURNS = 2 * SHIFT + 1
MOST_ROUNDS = 5
# A step in height or tilt must fit this much better, or noise would tilt a level camera.
LEAST_GAIN = 1.03
ATTITUDE_STEPS = np.array(
    [(0, 0, 0, *steps) for steps in itertools.product((0, -1, 1), repeat=3)], np.float32
) * as_motion(Pose3D(z=STEP, roll=TILT_STEP, pitch=TILT_STEP))


@dataclass(frozen=True)
class EdgePoints:
    """A view's strongest edges: (4, n) `points`, their (n, 2) energy, and the strips' `top`."""

    points: Floats
    values: Floats
    top: float

    @classmethod
    def of(cls, view: Appearance, inverse_ranges: Floats) -> EdgePoints:
        grid, values = view.mask.grid, halved(view.edges).reshape(-1, 2)
        strengths = values[:, 0] ** 2 + values[:, 1] ** 2
        strongest = np.sort(np.argpartition(-strengths, STRONGEST)[:STRONGEST])
        points = points_of(grid.shrunk(DESCRIPTOR_SHRINK), inverse_ranges)
        return cls(points.take(strongest, axis=1), values.take(strongest, axis=0), grid.top)


def climb(view: EdgePoints, edges: Floats, start: Pose3D, reach: float) -> Pose3D:
    """Coordinate ascent: over the floor within `reach` metres, then in height and tilt.

    `edges` is the strip's (rows, columns, 2) edge energy. Poses are in the view's frame.
    """
    padded = cv2.copyMakeBorder(edges, 1, 0, SHIFT, SHIFT + 1, cv2.BORDER_WRAP)
    padded[0] = 0

    def best(motion: Floats, steps: Floats, least_gain: float) -> tuple[Floats, bool]:
        """Where the best of the `steps` leads, and whether that is not the first, of zero."""
        fits = _fits(padded, view.top, view.points, view.values, motion + steps)
        fits[0] *= least_gain
        number, turn = divmod(int(fits.argmax()), TURNS)
        motion = motion + steps[number]
        motion[2] += (turn - SHIFT) * math.tau / edges.shape[1]
        return motion, number > 0

    motion, _ = best(as_motion(start), _floor_steps(round(reach / STEP)), 1.0)
    for _ in range(MOST_ROUNDS):
        motion, improved = best(motion, ATTITUDE_STEPS, LEAST_GAIN)
        if not improved:
            break
        motion, _ = best(motion, _floor_steps(2), 1.0)
    return Pose3D(*motion.tolist())


@cache
def _floor_steps(steps: int) -> Floats:
    """(n, 6) motions to the grid points within `steps` of the origin, nearest first."""
    span = range(-steps, steps + 1)
    inside = [(x, y) for x in span for y in span if math.hypot(x, y) <= steps + 0.3]
    inside.sort(key=lambda offset: math.hypot(*offset))
    return STEP * np.array([Pose3D(x, y) for x, y in inside], np.float32)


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
