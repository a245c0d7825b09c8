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
from appearance_loc.compiled import HALF, TINY, ZERO, dot, kernel
from appearance_loc.geometry import Pose3D
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, Appearance
from appearance_loc.panorama.filters import halved
from appearance_loc.panorama.projection import as_motion, moved, pixels, points_of

STEP, TILT_STEP = 0.12, math.radians(2.5)  # alignment reaches farther than half of either
STRONGEST = 640  # edges of the view that are used
# Each pose is also turned by whole columns of edge energy: as many as a 64-bit word has bytes.
TURNS, SHIFT = 8, 4  # the latter is the number of the turn by zero
LOUDEST = np.float32(10)  # times the root mean square of the energy: the most that a byte holds
MOST_ROUNDS = 5
# A step in height or tilt must fit this much better, or noise would tilt a level camera.
LEAST_GAIN = 1.03
ATTITUDE_STEPS = np.array(
    [(0, 0, 0, *steps) for steps in itertools.product((0, -1, 1), repeat=3)], np.float32
) * as_motion(Pose3D(z=STEP, roll=TILT_STEP, pitch=TILT_STEP))


@dataclass(frozen=True)
class EdgePoints:
    """A view's strongest edges: (4, n) `points`, their (2, n) energy, and the strips' `top`."""

    points: Floats
    values: Floats
    top: float

    @classmethod
    def of(cls, view: Appearance, inverse_ranges: Floats) -> EdgePoints:
        grid, values = view.mask.grid, halved(view.edges).reshape(-1, 2)
        strengths = values[:, 0] ** 2 + values[:, 1] ** 2
        strongest = np.sort(np.argpartition(-strengths, STRONGEST)[:STRONGEST])
        points = points_of(grid.shrunk(DESCRIPTOR_SHRINK), inverse_ranges)
        return cls(points.take(strongest, axis=1), values[strongest].T.copy(), grid.top)


def climb(view: EdgePoints, edges: Floats, start: Pose3D, reach: float) -> Pose3D:
    """Coordinate ascent: over the floor within `reach` metres, then in height and tilt.

    `edges` is the strip's (rows, columns, 2) edge energy. Poses are in the view's frame.
    """
    words = _words(cv2.copyMakeBorder(edges, 0, 0, SHIFT, TURNS - SHIFT, cv2.BORDER_WRAP))

    def best(motion: Floats, steps: Floats, least_gain: float) -> tuple[Floats, bool]:
        """Where the best of the `steps` leads, and whether that is not the first, of zero."""
        fits = _fits(words, view.top, view.points, view.values, motion + steps)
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
def _words(padded: Floats) -> Integers:
    """(2, rows + 1, columns + 1) int64: at each pixel, its energy under all turns, a byte each.

    So one load fetches them all. Outside the strip lies the last row, which is blank.
    """
    rows, width, _ = padded.shape
    words, flat = np.zeros((2, rows + 1, width - TURNS + 1), np.int64), padded.ravel()
    scale = np.float32(127) / (np.sqrt(dot(flat, flat) / len(flat)) * LOUDEST + TINY)
    levels = np.empty(width, np.int64)
    for channel in range(2):
        for row in range(rows):
            for column in range(width):
                level = np.rint(min(max(scale * padded[row, column, channel], -127), 127))
                levels[column] = np.int64(level) & 0xFF
            for column in range(words.shape[2]):
                for turn in range(TURNS):
                    words[channel, row, column] |= levels[column + turn] << 8 * turn
    return words


@kernel
def _fits(words: Integers, top: float, points: Floats, values: Floats, motions: Floats) -> Floats:
    """(motions, TURNS) sums of the products of the two edge energies, up to a common factor."""
    rows, columns, count = words.shape[1] - 1, words.shape[2] - 1, points.shape[1]
    flat, fits = words.reshape(2, -1), np.empty((len(motions), TURNS), np.float32)
    seen, weights = np.empty(2 * count, np.int64), values.ravel()
    for number in range(len(motions)):
        at = _nearest(pixels(moved(points, motions[number]), top, columns), rows, columns)
        for i in range(count):
            seen[i], seen[count + i] = flat[0, at[i]], flat[1, at[i]]
        for turn in range(TURNS):
            fit = ZERO
            for i in range(len(seen)):
                fit += weights[i] * np.float32(np.int8(seen[i] >> 8 * turn))
            fits[number, turn] = fit
    return fits


@kernel
def _nearest(places: Floats, rows: int, columns: int) -> Integers:
    """The number of each place's word."""
    numbers, width = np.empty(places.shape[1], np.uint32), np.int32(columns + 1)
    for i in range(len(numbers)):
        row, column = places[0, i] + HALF, places[1, i] + HALF
        inside = (row >= 0) & (row < np.float32(rows))
        inside &= (column >= 0) & (column < np.float32(width))
        numbers[i] = np.int32(row) * width + np.int32(column) if inside else rows * width
    return numbers
