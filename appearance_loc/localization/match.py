"""One place where a frame may have been taken, and the evidence for it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose, Pose3D, turned_covariance
from appearance_loc.localization.estimate import Comparison
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.localization.support import Support
from appearance_loc.panorama.alignment import Alignment
from appearance_loc.panorama.appearance import Appearance, change_of_light
from appearance_loc.panorama.synthesis import synthesize

ELSEWHERE, OTHER_HEADING = 0.4, math.radians(15)
INLIER = 0.5  # correlation of a cell; low enough to hold under any lamps


@dataclass(frozen=True, eq=False)
class Match:
    """A frame, aligned with one reference view. Poses are the camera's.

    Attributes:
        position: Interpolated in the embedding, before parallax.
        twin_support: What the best match's keyframe gets here, if this place is a twin of that one.
    """

    live: Appearance
    reference: ReferenceView
    alignment: Alignment
    position: tuple[float, float]
    twin_support: float = 0.0

    @cached_property
    def camera(self) -> Pose3D:
        return self.reference.camera.compose(self.alignment.camera)

    @cached_property
    def pose(self) -> Pose:
        return self.camera.planar

    @property
    def interpolated(self) -> Pose:
        return Pose(*self.position, self.pose.yaw)

    @property
    def offset(self) -> float:
        """Metres from the reference."""
        x, y, _, z, _, _ = self.alignment.camera
        return math.hypot(x, y, z)

    @property
    def covariance(self) -> Floats:
        """(3, 3) in the map frame, as alignment claims it. `ErrorModel` calibrates it."""
        return turned_covariance(self.alignment.covariance, self.reference.camera.yaw)

    @cached_property
    def sectors(self) -> Support:
        landmarks, yaw, mask = self.reference.landmarks, self.reference.camera.yaw, self.live.mask
        return Support.of(landmarks, yaw, self.alignment, mask.fine, mask.grid.top)

    @property
    def support(self) -> float:
        return self.sectors.score

    @cached_property
    def change_of_light(self) -> float:
        """Between the reference and the frame, in log brightness."""
        mapped = Appearance(self.reference.view.grey, self.live.mask).shading()
        return float(change_of_light(self.live.shading(self.alignment.camera.yaw), mapped))

    @property
    def inliers(self) -> float:
        """The share of the reference's textured pixels that the frame shows too."""
        agreement = self.alignment.agreement
        return float(np.count_nonzero(agreement > INLIER) / max(len(agreement), 1))

    def compare(self) -> Comparison:
        """The frame beside the reference, as it would look from the frame's pose."""
        view, ranges = self.reference.view, self.reference.inverse_ranges
        expected, _ = synthesize(view, ranges, self.alignment.camera)
        return Comparison.of(self.live, Appearance(expected, self.live.mask))


def same_place(first: Pose, second: Pose, within: float = ELSEWHERE) -> bool:
    return first.is_near(second, within, OTHER_HEADING)


def distinct(matches: Iterable[Match]) -> list[Match]:
    """The best match of each place, best first."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda each: -each.support):
        if not any(same_place(match.pose, other.pose) for other in kept):
            kept.append(match)
    return kept
