"""Support: how much of what makes a view distinctive a frame shows too, from 0 to 1.

Every decision about a match is made from it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.compiled import HALF, kernel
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
        down, across = np.diff(contrast, axis=0), np.diff(contrast, axis=1)
        down, across = down[:, 1:] + down[:, :-1], across[1:] + across[:-1]
        products = cv2.merge([across * across, down * down, across * down])
        size = contrast.shape[1] // (2 * CELL), contrast.shape[0] // (2 * CELL)
        padded = cv2.copyMakeBorder(products, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
        xx, yy, xy = cv2.split(cv2.resize(padded, size, interpolation=cv2.INTER_AREA))
        corners = ((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)).take(cells.numbers)
        points = cells.points.reshape(4, POINTS, -1)[:, (POINTS + CELL) // 2].copy()
        at_eye_level = (EYE_LEVEL[0] < points[2]) & (points[2] < EYE_LEVEL[1])
        weights = np.maximum(corners, 0) * np.where(at_eye_level, EYE_LEVEL_WEIGHT, 1.0)
        weights /= np.sqrt(points[3] + 1 / DISTANT)
        return cls(points, weights * len(weights) / (weights.sum() + 1e-9))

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
