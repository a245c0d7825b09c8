"""How much of the map's view a frame confirms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import kernel
from appearance_loc.panorama.projection import arctan2
from appearance_loc.panorama.relief import POINTS, Relief

SECTORS = 8
AGREEING = 0.5  # correlation of a cell; low enough to hold under any lamps
# Floors and ceilings repeat all over a building. What stands around eye level tells places apart.
EYE_LEVEL, EYE_LEVEL_WEIGHT = (math.tan(math.radians(-20)), math.tan(math.radians(30))), 3.0
GLIMPSE = 80  # percentile over frames that counts as having seen a sector


@dataclass(frozen=True)
class Support:
    """For each sector of the map frame's horizon: its texture, and the share that agrees."""

    weights: Floats
    shares: Floats

    @classmethod
    def of(cls, relief: Relief, agreement: Floats, yaw: float) -> Support:
        """`agreement` is (cells,), and `yaw` is the heading of the relief's keyframe."""
        return cls(*_by_sector(relief.points, agreement, yaw))

    @classmethod
    def over_time(cls, recent: Sequence[Support]) -> Support:
        """People move on, so each sector is glimpsed in turn. In a wrong place some never agree."""
        shares = np.percentile([each.shares for each in recent], GLIMPSE, axis=0)
        return cls(recent[-1].weights, shares)

    @cached_property
    def score(self) -> float:
        """From 0 to 1: the mean of the whole horizon's share and its worst half's.

        Other light weakens a match all round, whereas a look-alike fits on one side only.
        """
        whole, worst_half = _shares(self.weights, self.shares)
        return (whole + worst_half) / 2


@kernel
def _by_sector(points: Floats, agreement: Floats, yaw: float) -> tuple[Floats, Floats]:
    weights, shares = np.zeros(SECTORS), np.zeros(SECTORS)
    for cell in range(len(agreement)):
        middle = POINTS // 2 * len(agreement) + cell
        azimuth = arctan2(points[1, middle], points[0, middle]) + yaw
        sector = math.floor(azimuth * SECTORS / (2 * math.pi)) % SECTORS
        weight = EYE_LEVEL_WEIGHT if EYE_LEVEL[0] < points[2, middle] < EYE_LEVEL[1] else 1.0
        weights[sector] += weight
        shares[sector] += weight * (agreement[cell] > AGREEING)
    for sector in range(SECTORS):
        # One cell's worth of doubt keeps a sector without texture from agreeing by chance.
        weights[sector] += 1.0
        shares[sector] /= weights[sector]
    return weights, shares


@kernel
def _shares(weights: Floats, shares: Floats) -> tuple[float, float]:
    """Those that agree of the whole horizon, and of its worst half."""
    all_agreeing, all_weight, worst = 0.0, 0.0, 1.0
    for first in range(SECTORS):
        agreeing, weight = 0.0, 0.0
        for sector in range(first, first + SECTORS // 2):
            agreeing += weights[sector % SECTORS] * shares[sector % SECTORS]
            weight += weights[sector % SECTORS]
        all_agreeing, all_weight = all_agreeing + agreeing, all_weight + weight
        worst = min(worst, agreeing / weight)
    return all_agreeing / all_weight, worst
