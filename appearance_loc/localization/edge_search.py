"""A grid search for the motion that carries a keyframe's strongest edges onto the frame's."""

import math

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import HALF, kernel
from appearance_loc.geometry import Pose
from appearance_loc.panorama.projection import moved, pixels

REACH = 4  # columns of edge energy that each motion is also turned by, to each side
TURNS = 2 * REACH + 1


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
