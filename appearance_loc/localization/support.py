"""Support: how much of what makes a view distinctive a frame shows too, from 0 to 1.

Every decision about a match is made from it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.compiled import HALF, ZERO, add_products, kernel
from appearance_loc.panorama.alignment import CELL, POINTS, Alignment, DepthPoints
from appearance_loc.panorama.projection import arctan2, as_motion, moved, pixels

SECTORS = 8
UNRELATED, AGREEING = 0.42, 0.82  # correlations between which a cell counts in part
# Floors and ceilings repeat all over a building. What stands around eye level tells places apart.
EYE_LEVEL, EYE_LEVEL_WEIGHT = np.tan(np.radians([-20, 30])), 2.0
DISTANT = 7.0  # metres; up to there, farther things count more, since near ones get moved
OVERHEAD, FAR_OFF = (1.3, 1.8), (2.5, 4.0)  # metres from the camera, at which furniture ends
POOLED_QUANTILE = 0.8


@dataclass(frozen=True)
class Landmarks:
    """The cells of a view: their (4, cells) middle points, and (cells,) weights of mean one.

    A straight edge agrees anywhere along a corridor, so a cell counts by its corners: the smaller
    eigenvalue of its structure tensor (Shi and Tomasi, 1994).
    """

    points: Floats
    weights: Floats

    @classmethod
    def of(cls, cells: DepthPoints, contrast: Floats) -> Landmarks:
        """`cells` were cut from every second pixel of `contrast`."""
        points = cells.points.reshape(4, POINTS, -1)[:, (POINTS + CELL) // 2].copy()
        return cls(points, _weights(points, _corners(contrast), cells.numbers))

    @cached_property
    def fixed(self) -> Floats:
        """(cells,) from 0 to 1: how surely each is a part of the building, and never moved."""
        ranges = 1 / np.maximum(self.points[3], 1 / DISTANT)
        high = np.interp(ranges * self.points[2], OVERHEAD, (0, 1))
        return np.maximum(high, np.interp(ranges, FAR_OFF, (0, 1)))


@dataclass(frozen=True)
class Support:
    """For each sector of the horizon: the weight of its landmarks, and the share that agrees."""

    weights: Floats
    shares: Floats

    @classmethod
    def of(
        cls, landmarks: Landmarks, yaw: float, alignment: Alignment, seen: Mask, top: float
    ) -> Support:
        """Of the landmarks that fall on `seen` pixels. `yaw` is the heading of their view."""
        places = pixels(moved(landmarks.points, as_motion(alignment.camera)), top, seen.shape[1])
        return cls(
            *_by_sector(landmarks.points, landmarks.weights, alignment.agreement, yaw, places, seen)
        )

    @classmethod
    def pooled(cls, recent: Sequence[Support]) -> Support:
        """People hide different sectors in different frames, so agreement is pooled over them."""
        ranked = np.sort([each.shares for each in recent], axis=0)  # np.percentile is far slower.
        rank, part = divmod(POOLED_QUANTILE * (len(recent) - 1), 1)
        shares = (1 - part) * ranked[int(rank)] + part * ranked[math.ceil(rank + part)]
        return cls(np.mean([each.weights for each in recent], axis=0), shares)

    @cached_property
    def score(self) -> float:
        """The mean of the whole horizon's share and its worst half's.

        Other light weakens a match all round, whereas a look-alike fits on one side only.
        """
        whole, worst_half = _shares(self.weights, self.shares)
        return (whole + worst_half) / 2


@kernel
def _corners(contrast: Floats) -> Floats:
    """(cells,) for all cells of a view, row by row."""
    (rows, columns), side = contrast.shape, 2 * CELL
    corners = np.empty((rows // side, columns // side), np.float32)
    across, down = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
    for top in range(len(corners)):
        tensor = np.zeros((3, columns), np.float32)
        for row in range(top * side, (top + 1) * side):
            upper, lower = contrast[min(row, rows - 2)], contrast[min(row, rows - 2) + 1]
            for i in range(columns - 1):
                falling, rising = lower[i + 1] - upper[i], upper[i + 1] - lower[i]
                across[i], down[i] = falling + rising, falling - rising
            across[-1], down[-1] = across[-2], down[-2]
            add_products(tensor[0], across, across)
            add_products(tensor[1], down, down)
            add_products(tensor[2], across, down)
        for left in range(corners.shape[1]):
            xx, yy, xy = ZERO, ZERO, ZERO
            for i in range(left * side, (left + 1) * side):
                xx, yy, xy = xx + tensor[0, i], yy + tensor[1, i], xy + tensor[2, i]
            corners[top, left] = max((xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy**2), 0)
    return corners.reshape(corners.size)


@kernel
def _weights(points: Floats, corners: Floats, numbers: Integers) -> Floats:
    weights, total = np.empty(len(numbers)), 1e-9
    for cell, number in enumerate(numbers):
        level = EYE_LEVEL_WEIGHT if EYE_LEVEL[0] < points[2, cell] < EYE_LEVEL[1] else 1.0
        weights[cell] = level * corners[number] / np.sqrt(points[3, cell] + 1 / DISTANT)
        total += weights[cell]
    for cell in range(len(weights)):
        weights[cell] *= len(weights) / total
    return weights


@kernel
def _by_sector(
    points: Floats, counts: Floats, agreement: Floats, yaw: float, places: Floats, seen: Mask
) -> tuple[Floats, Floats]:
    rows, columns = seen.shape
    # One cell's worth of doubt keeps a sector without texture from agreeing by chance.
    weights, shares = np.ones(SECTORS), np.zeros(SECTORS)
    for cell in range(len(agreement)):
        row, column = places[0, cell] + HALF, places[1, cell] + HALF
        if 0 <= row < rows and 0 <= column < columns and seen[int(row), int(column)]:
            azimuth = arctan2(points[1, cell], points[0, cell]) + yaw
            sector = math.floor(azimuth * SECTORS / (2 * math.pi)) % SECTORS
            part = (agreement[cell] - UNRELATED) / (AGREEING - UNRELATED)
            weights[sector] += counts[cell]
            shares[sector] += counts[cell] * min(max(part, 0.0), 1.0)
    for sector in range(SECTORS):
        shares[sector] /= weights[sector]
    return weights, shares


@kernel
def _shares(weights: Floats, shares: Floats) -> tuple[float, float]:
    """The agreeing share of the whole horizon, and of its worst half."""
    all_agreeing, all_weight, worst = 0.0, 0.0, 1.0
    for first in range(SECTORS):
        agreeing, weight = 0.0, 0.0
        for sector in range(first, first + SECTORS // 2):
            agreeing += weights[sector % SECTORS] * shares[sector % SECTORS]
            weight += weights[sector % SECTORS]
        all_agreeing, all_weight = all_agreeing + agreeing, all_weight + weight
        worst = min(worst, agreeing / weight)
    return all_agreeing / all_weight, worst
