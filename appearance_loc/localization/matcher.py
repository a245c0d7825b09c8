"""Finds a frame in the map: candidates, hypothesize and test, interpolate, refine by parallax."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial

import numpy as np

from appearance_loc.arrays import Integers
from appearance_loc.geometry import LEVEL, Pose, Pose3D
from appearance_loc.localization.candidates import Candidate, Index, Window
from appearance_loc.localization.match import Match, distinct, same_place
from appearance_loc.localization.refiner import FULL_REACH, Refiner
from appearance_loc.localization.region_model import RegionModel
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.edge_search import STEP
from appearance_loc.settings.localization import LocalizationSettings
from appearance_loc.subspace.hypotheses import Hypothesis

CANDIDATES = 12
SECTORS, SECTOR_WIDTH, CANDIDATES_PER_SECTOR = 8, 0.3, 3  # the width is a share of the horizon
REFINED = 10  # of the hypotheses with the shortest descriptions
WEAKEST_HYPOTHESIS = 0.5  # of the best one's bits
# The better a match, the more alike a candidate must be to stand a chance against it: the shares
# of the best likeness beside a match that is far from plausible, plausible, and clear.
RIVAL_LIKENESSES, FAR_FROM_PLAUSIBLE = (0.6, 0.85, 1.0), 0.6
CACHED_REGIONS = 24

Proposals = dict[Candidate, Appearance]  # each with the part of the frame that proposed it


class Matcher:
    """Finds the places in a map that explain a frame.

    A match whose support is `clear` ends a search, since only a twin could do as well. One that
    is `plausible` shortens it. Each search returns the distinct places, best first,
    with those that were `found` before it.
    """

    def __init__(
        self,
        map: Map,
        settings: LocalizationSettings,
        clear: float,
        plausible: float | None = None,
    ) -> None:
        self.refiner = Refiner(map)
        self._map, self._settings, self._clear = map, settings, clear
        self._plausible = min(plausible or clear, clear)
        self._use(Index(map))

    def matches(
        self,
        live: Appearance,
        window: Window | None = None,
        attitude: Pose3D = LEVEL,
        found: Sequence[Match] = (),
        most: int = CANDIDATES,
    ) -> list[Match]:
        """Those that look like the frame as a whole, among the `most` likeliest candidates.

        The search starts from the height and tilt of the window's camera, or else of `attitude`.
        """
        count = 1 if window is not None and window.reach <= FULL_REACH else most
        candidates = self.index.candidates(live.descriptor(), window, count)
        matches = self._tried(live, dict.fromkeys(candidates[:1], live), window, attitude, found)
        top = candidates[0].likeness if candidates else 0.0
        return self._tried(
            live, dict.fromkeys(candidates[1:], live), window, attitude, matches, top
        )

    def partial_matches(
        self,
        live: Appearance,
        attitude: Pose3D = LEVEL,
        found: Sequence[Match] = (),
        sectors: Iterable[int] = range(SECTORS),
        most: int = SECTORS * CANDIDATES_PER_SECTOR,
    ) -> list[Match]:
        """Likewise for a frame that is mostly hidden, from `sectors` of its horizon. Slower."""
        if not self._settings.hypothesize_and_test:
            return list(found)
        parts = [live.sector(number / SECTORS, SECTOR_WIDTH) for number in sectors]
        proposals = {
            candidate: part
            for part in parts
            for candidate in self.index.candidates(part.descriptor(), None, CANDIDATES_PER_SECTOR)
        }
        top = max((each.likeness for each in proposals), default=0.0)
        return self._tried(live, _distinct(proposals, most), None, attitude, found, top)

    def _tried(
        self,
        live: Appearance,
        proposals: Proposals,
        window: Window | None,
        attitude: Pose3D,
        found: Sequence[Match],
        top: float = 0.0,
    ) -> list[Match]:
        """The steps of the method, for each candidate whose likeness rivals the `top` one."""
        matches = list(found)

        def may_win(candidate: Candidate) -> bool:
            best = max(matches, key=lambda match: match.support, default=None)
            return best is None or candidate.likeness > top * self._least_likeness(best.support)

        for hypothesis, candidate in self._hypothesize_and_test(live, filter(may_win, proposals)):
            if not may_win(candidate):
                continue
            region = self._region(candidate.region)
            interpolate = region.interpolate if self._settings.interpolation else region.snap
            x, y = interpolate(hypothesis, candidate).tolist()

            keyframe_at = partial(region.keyframe_at, hypothesis)
            start, reach = _search_area(Pose(x, y, candidate.pose.yaw), window, attitude)
            rough = self.refiner.search(proposals[candidate], keyframe_at, start, reach)
            if not any(same_place(rough.planar, match.pose, STEP) for match in matches):
                match = self.refiner.refine(live, keyframe_at, rough, (x, y))
                matches.append(self.in_best_drive(match))
        return distinct(matches)

    def aligned(self, live: Appearance, start: Pose3D, fallback: int) -> Match:
        """With the keyframe for `start`, or with the `fallback` if that one is hidden."""
        keyframe = self._map.keyframe_for(start.planar)
        return self.refiner.aligned(
            live, fallback if self.index.hidden[keyframe] else keyframe, start
        )

    def in_best_drive(self, match: Match) -> Match:
        """Where several drives saw the place, with the view that is most as it looks now."""
        map, own = self._map, match.reference.keyframe
        if len(map.drives) < 2 or match.support > self._clear:
            return match
        beside = map.keyframes_beside(map.keyframes[own].pose)
        others = ~self.index.hidden[beside] & (map.drive_of[beside] != map.drive_of[own])
        for keyframe in map.first_of_each_drive(beside[others]).tolist():
            other = self.refiner.aligned(match.live, keyframe, match.camera, match.position)
            match = other if other.support > match.support else match
        return match

    def without(self, keyframes: Integers) -> Matcher:
        """A matcher whose searches cannot find `keyframes`."""
        matcher = copy.copy(self)
        matcher._use(self.index.without(keyframes))
        return matcher

    def _hypothesize_and_test(
        self, live: Appearance, candidates: Iterable[Candidate]
    ) -> list[tuple[Hypothesis, Candidate]]:
        """The candidates whose robust coefficients describe the frame most briefly."""
        robustly = self._settings.hypothesize_and_test
        tested = [
            (self._region(each.region).hypothesize(live, each, robustly), each)
            for each in candidates
        ]
        tested.sort(key=lambda pair: -pair[0].bits)
        return [
            pair
            for pair in tested[:REFINED]
            if pair[0].bits >= WEAKEST_HYPOTHESIS * tested[0][0].bits
        ]

    def _least_likeness(self, support: float) -> float:
        supports = FAR_FROM_PLAUSIBLE * self._plausible, self._plausible, self._clear
        return float(np.interp(support, supports, RIVAL_LIKENESSES, left=0))

    def _use(self, index: Index) -> None:
        self.index, map = index, self._map
        self._region = lru_cache(CACHED_REGIONS)(
            lambda number: RegionModel(map, map.regions[number], index.hidden)
        )


def _search_area(
    interpolated: Pose, window: Window | None, attitude: Pose3D
) -> tuple[Pose3D, float]:
    """Around where, and how many metres far, parallax searches."""
    if window is None:
        return attitude.placed_at(interpolated), FULL_REACH
    if window.reach < FULL_REACH:
        return window.camera._replace(yaw=interpolated.yaw), window.reach
    return window.camera.placed_at(interpolated), FULL_REACH


def _distinct(proposals: Proposals, most: int) -> Proposals:
    kept: Proposals = {}
    for candidate in sorted(proposals, key=lambda each: -each.likeness):
        if len(kept) < most and not any(same_place(candidate.pose, each.pose) for each in kept):
            kept[candidate] = proposals[candidate]
    return kept
