"""One place where a frame may have been taken, and the evidence for it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.compiled import kernel
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Comparison
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.panorama.alignment import POINTS, Alignment, DepthPoints, rays
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, Appearance
from appearance_loc.panorama.filters import enlarged, neighbourhood_mean
from appearance_loc.panorama.projection import arctan2, moved, pixels

ELSEWHERE, OTHER_HEADING = 0.4, math.radians(15)
CLOSE_RIVAL = 0.72  # of the best match
BLOB, UNRELATED, FAINT = 9, 0.65, 0.15  # pixels; share of the energy; squared contrast


SECTORS = 8
AGREEING = 0.5  # correlation of a cell; low enough to hold under any lamps
# Floors and ceilings repeat all over a building. What stands around eye level tells places apart.
EYE_LEVEL, EYE_LEVEL_WEIGHT = (math.tan(math.radians(-20)), math.tan(math.radians(30))), 3.0
GLIMPSE = 80  # percentile over frames that counts as having seen a sector


@dataclass(frozen=True)
class Match:
    """A frame, aligned with one keyframe. Poses are the camera's.

    Attributes:
        position: Interpolated in the embedding.
    """

    live: Appearance
    keyframe: int
    reference: ReferenceView
    alignment: Alignment
    position: tuple[float, float]

    @property
    def bits(self) -> float:
        return self.alignment.bits

    @property
    def inliers(self) -> float:
        """The share of the keyframe's textured pixels that the frame shows too."""
        agreement = self.alignment.agreement
        return float(np.count_nonzero(agreement > AGREEING) / max(len(agreement), 1))

    @cached_property
    def pose(self) -> Pose:
        return self.reference.pose.compose(Pose(*self.alignment.motion[:3].tolist()))

    @property
    def interpolated(self) -> Pose:
        return Pose(*self.position, self.pose.yaw)

    @cached_property
    def support(self) -> Support:
        return Support.of(self.reference.points, self.alignment.agreement, self.reference.pose.yaw)

    @cached_property
    def covariance(self) -> Floats:
        """(3, 3) in the map frame, as alignment claims it. `Confidence` calibrates it."""
        cos, sin = math.cos(self.reference.pose.yaw), math.sin(self.reference.pose.yaw)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        return turn @ self.alignment.covariance @ turn.T

    def rivals(self, best: Match) -> bool:
        """Whether it is nearly as good by either measure; a poor keyframe costs mostly bits."""
        return (
            self.bits >= CLOSE_RIVAL * best.bits
            or self.support.score >= CLOSE_RIVAL * best.support.score
        )

    def compare(self) -> Comparison:
        """The frame beside the keyframe's view, as it would look from the frame's pose."""
        grid = self.live.mask.grid
        back = np.array([*self.pose.motion_to(self.reference.pose), 0, 0], np.float32)
        points = np.zeros((4, grid.rows * grid.columns), np.float32)
        points[:3] = rays(grid).reshape(3, -1)

        def looked_up(strip: Floats) -> Floats:
            row, column = pixels(moved(points, back), grid.top, grid.columns).reshape(
                2, *grid.shape
            )
            return cv2.remap(
                strip,
                column,
                row.clip(0, grid.rows - 1),
                cv2.INTER_LINEAR,
                borderMode=cv2.BORDER_WRAP,
            )

        ranges = np.ascontiguousarray(enlarged(self.reference.inverse_ranges, DESCRIPTOR_SHRINK))
        for _ in range(2):  # The ranges are the keyframe's, so finding them needs them.
            points[3] = looked_up(ranges).ravel()
        expected = Appearance(looked_up(self.reference.view.grey), self.live.mask)
        seen = self.live.mask.fine
        live, reconstruction = (
            (each.grey * seen).astype(np.uint8) for each in (self.live, expected)
        )
        return Comparison(live, reconstruction, seen & _disagreement(self.live.fine, expected.fine))


def _disagreement(live: Floats, expected: Floats) -> Mask:
    """Where two strips of local contrast show different things."""
    residual = neighbourhood_mean((live - expected) ** 2, BLOB)
    energy = neighbourhood_mean(live**2 + expected**2, BLOB)
    return residual > UNRELATED * energy + FAINT


def same_place(first: Pose, second: Pose, within: float = ELSEWHERE) -> bool:
    return first.is_near(second, within, OTHER_HEADING)


def distinct(matches: Iterable[Match]) -> list[Match]:
    """The best match of each place, best first."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda each: -each.bits):
        if not any(same_place(match.pose, other.pose) for other in kept):
            kept.append(match)
    return kept


@dataclass(frozen=True)
class Support:
    """For each sector of the map frame's horizon: its texture, and the share that agrees."""

    weights: Floats
    shares: Floats

    @classmethod
    def of(cls, points: DepthPoints, agreement: Floats, yaw: float) -> Support:
        """`agreement` is (cells,), and `yaw` is the heading of the points's keyframe."""
        return cls(*_by_sector(points.points, agreement, yaw))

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
