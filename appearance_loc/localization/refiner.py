"""Refinement by parallax across keyframes: from a rough pose to a match."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.localization.match import Match
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.edge_search import STEP

FULL_REACH = 0.5  # metres of one edge search
SEARCHES, RIM = 2, 0.7  # one that ends beyond this share of its reach is run again from there
FAR = 0.6  # metres from a keyframe, beyond which its neighbours are aligned with too
BASELINE, MOST_APART = 0.5, 12  # of those neighbours: metres, and keyframes
AROUND = Pose(0.35, 0), Pose(-0.35, 0), Pose(0, 0.35), Pose(0, -0.35)
NEAREST = 4  # keyframes that the best match is tried with
CACHED_VIEWS = 32

KeyframeAt = Callable[[Pose3D], int]  # the keyframe to align with at a pose
Position = tuple[float, float]


class Refiner:
    """Unpacks keyframes as they are needed, and keeps the latest."""

    def __init__(self, map: Map) -> None:
        self._map = map
        self._reference = lru_cache(CACHED_VIEWS)(self._unpacked)

    def search(self, live: Appearance, keyframe_at: KeyframeAt, at: Pose3D, reach: float) -> Pose3D:
        """A rough pose within about `reach` metres of `at`."""
        for _ in range(SEARCHES):
            start, at = at, self._reference(keyframe_at(at)).search(live, at, reach)
            if reach < FULL_REACH or start.planar.distance_to(at.planar) < RIM * reach:
                break
        return at

    def refine(
        self, live: Appearance, keyframe_at: KeyframeAt, start: Pose3D, interpolated: Position
    ) -> Match:
        """Align, and again with a nearer keyframe for as long as that explains more."""
        match = self.aligned(live, keyframe_at(start), start, interpolated)
        while match.pose.distance_to(start.planar) > STEP / 2:
            start = match.camera
            if (keyframe := keyframe_at(start)) == match.reference.keyframe:
                break
            again = self.aligned(live, keyframe, start, interpolated)
            if again.support <= match.support:
                break
            match = again
        return match

    def aligned(
        self, live: Appearance, keyframe: int, start: Pose3D, interpolated: Position | None = None
    ) -> Match:
        reference = self._reference(keyframe)
        return Match(live, reference, reference.align(live, start), interpolated or start[:2])

    def shifted(self, match: Match, reach: float) -> Match:
        """The better of a match, and what a search finds within `reach` metres of it."""
        found = match.reference.search(match.live, match.camera, reach)
        other = self.aligned(match.live, match.reference.keyframe, found)
        return other if other.support > match.support else match

    def best_keyframe(self, match: Match) -> Match:
        """The best of a match and the same pose with the keyframes around it."""
        best = match
        for keyframe in self._map.keyframes_beside(match.pose)[:NEAREST].tolist():
            if keyframe != match.reference.keyframe or not match.alignment.settled:
                reference = self._reference(keyframe)
                alignment = reference.align_finely(match.live, best.camera)
                other = Match(match.live, reference, alignment, match.position)
                best = other if other.support > best.support else best
        return best

    def unshifted(self, match: Match) -> Match:
        """The best of a match and those just around it.

        A repeating wall may have caught it, or a person who stayed in its keyframe.
        """
        best = match
        for step in AROUND:
            start = match.camera.placed_at(match.pose.compose(step))
            reference = self._reference(self._map.keyframe_for(start.planar))
            rough = reference.align_coarsely(match.live, start)
            if rough.planar.distance_to(match.pose) > STEP:
                alignment = reference.align_finely(match.live, rough)
                other = Match(match.live, reference, alignment, match.position)
                if other.support > best.support and other.pose.distance_to(match.pose) > STEP / 2:
                    best = other
        return best

    def climbed(self, match: Match) -> Match:
        """Along the drive to the most alike keyframe, for maps where parallax says little."""
        while True:
            others = []
            for each in self._neighbours(match.reference.keyframe, BASELINE / 2):
                start = match.camera._replace(x=each.camera.x, y=each.camera.y)
                others.append(self.aligned(match.live, each.keyframe, start))
            best = max([match, *others], key=lambda each: each.support)
            if best is match:
                return match
            match = best

    def touch_up(self, live: Appearance, start: Pose3D) -> Match:
        """Align from a pose that is all but right."""
        reference = self._reference(self._map.keyframe_for(start.planar))
        return Match(live, reference, reference.touch_up(live, start), start[:2])

    def polish(self, match: Match) -> Match:
        """The same match, with its pose and covariance from all pixels.

        Far from a keyframe, the errors of its ranges decide. Those of its neighbours differ.
        """
        others = self._neighbours(match.reference.keyframe, BASELINE) if match.offset > FAR else []
        fine = match.reference.polish(match.live, match.alignment, others)
        alignment = replace(match.alignment, camera=fine.camera, covariance=fine.covariance)
        return replace(match, alignment=alignment)

    def _neighbours(self, keyframe: int, metres: float) -> list[ReferenceView]:
        """The keyframes about `metres` before and after this one."""
        positions, found = self._map.poses[:, :2], set()
        for direction in (-1, 1):
            along = (keyframe + direction * np.arange(MOST_APART)).clip(0, len(positions) - 1)
            distances = np.hypot(*(positions[along] - positions[keyframe]).T)
            found.add(int(along[np.abs(distances - metres).argmin()]))
        return [self._reference(each) for each in sorted(found - {keyframe})]

    def _unpacked(self, number: int) -> ReferenceView:
        return ReferenceView.of(self._map.keyframes[number], self._map.mask, number)
