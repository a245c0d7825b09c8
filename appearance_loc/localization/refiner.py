"""Refinement by parallax across keyframes: from a rough pose to a match."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from appearance_loc.geometry import Pose
from appearance_loc.localization.match import Match
from appearance_loc.localization.parallax import SEARCH_STEP, ReferenceView
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance

SIDEWAYS = 0.5  # metres that a full search reaches
CLIMBS, RIM = 2, 0.7
CACHED_VIEWS = 32

ReferenceAt = Callable[[Pose], int]  # the keyframe to align with at a pose
Position = tuple[float, float]


class Refiner:
    """Unpacks keyframes as they are needed, and keeps the latest."""

    def __init__(self, map: Map) -> None:
        self._reference = lru_cache(CACHED_VIEWS)(
            lambda number: ReferenceView(map.keyframes[number], map.mask)
        )

    def search(self, live: Appearance, reference_at: ReferenceAt, pose: Pose, reach: float) -> Pose:
        """A rough pose. A full search goes on from the nearest keyframe if it ends at its rim."""
        for _ in range(CLIMBS if reach else 0):
            start, pose = pose, self._reference(reference_at(pose)).search(live, pose, reach)
            if reach < SIDEWAYS or start.distance_to(pose) < RIM * reach:
                break
        return pose

    def refine(
        self, live: Appearance, reference_at: ReferenceAt, start: Pose, interpolated: Position
    ) -> Match:
        """Align, and again with a nearer keyframe for as long as that explains more."""
        match = self._aligned(live, reference_at(start), start, interpolated)
        while match.pose.distance_to(start) > SEARCH_STEP / 2:
            start = match.pose
            if (keyframe := reference_at(start)) == match.keyframe:
                break
            again = self._aligned(live, keyframe, start, interpolated)
            if again.bits <= match.bits:
                break
            match = again
        return match

    def touch_up(self, live: Appearance, keyframe: int, start: Pose) -> Match:
        """Align from a pose that is all but right."""
        reference = self._reference(keyframe)
        return Match(live, keyframe, reference, reference.touch_up(live, start), start[:2])

    def _aligned(
        self, live: Appearance, keyframe: int, start: Pose, interpolated: Position
    ) -> Match:
        reference = self._reference(keyframe)
        return Match(live, keyframe, reference, reference.align(live, start), interpolated)
