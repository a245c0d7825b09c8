"""One place where a frame may have been taken, and the evidence for it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.estimate import Comparison
from appearance_loc.localization.parallax import Anchor
from appearance_loc.localization.support import AGREEING, Support
from appearance_loc.panorama.alignment import Alignment
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, Appearance
from appearance_loc.panorama.filters import enlarged, neighbourhood_mean
from appearance_loc.panorama.projection import moved, pixels
from appearance_loc.panorama.relief import rays

ELSEWHERE, OTHER_HEADING = 0.4, math.radians(15)
CLOSE_RIVAL = 0.72  # of the best match
BLOB, UNRELATED, FAINT = 9, 0.65, 0.15  # pixels; share of the energy; squared contrast


@dataclass(frozen=True)
class Match:
    """A frame, aligned with one keyframe. Poses are the camera's.

    Attributes:
        position: Interpolated in the embedding.
    """

    live: Appearance
    keyframe: int
    anchor: Anchor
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
        return self.anchor.pose.compose(Pose(*self.alignment.motion[:3].tolist()))

    @property
    def interpolated(self) -> Pose:
        return Pose(*self.position, self.pose.yaw)

    @cached_property
    def support(self) -> Support:
        return Support.of(self.anchor.relief, self.alignment.agreement, self.anchor.pose.yaw)

    @cached_property
    def covariance(self) -> Floats:
        """(3, 3) in the map frame, as alignment claims it. `Confidence` calibrates it."""
        cos, sin = math.cos(self.anchor.pose.yaw), math.sin(self.anchor.pose.yaw)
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
        grid = self.live.field.grid
        back = np.array([*self.pose.motion_to(self.anchor.pose), 0, 0], np.float32)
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

        ranges = np.ascontiguousarray(enlarged(self.anchor.inverse_ranges, DESCRIPTOR_SHRINK))
        for _ in range(2):  # The ranges are the keyframe's, so finding them needs them.
            points[3] = looked_up(ranges).ravel()
        expected = Appearance(looked_up(self.anchor.view.grey), self.live.field)
        seen = self.live.field.fine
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
    return (
        first.distance_to(second) < within
        and abs(wrap_angle(first.yaw - second.yaw)) < OTHER_HEADING
    )


def distinct(matches: Iterable[Match]) -> list[Match]:
    """The best match of each place, best first."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda each: -each.bits):
        if not any(same_place(match.pose, other.pose) for other in kept):
            kept.append(match)
    return kept
