"""Finds a frame in the map: candidates, hypothesize and test, interpolate, refine by parallax."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial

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
NEARLY_CLEAR, CLOSE_BY = 0.8, 1.2  # of a clear match's support; metres
MOST_TWINS, TWIN_LIKENESS, TWIN_DISTANCE = 5, 0.7, 0.75  # of the place's own likeness; metres
CACHED_REGIONS = 24

Proposals = dict[Candidate, Appearance]  # each with the part of the frame that proposed it


class Matcher:
    """Finds the places in a map that explain a frame.

    A match whose support is `clear` ends a search, since only a twin could do as well.
    """

    def __init__(self, map: Map, settings: LocalizationSettings, clear: float = math.inf) -> None:
        self.refiner = Refiner(map)
        self._map, self._settings, self._clear = map, settings, clear
        self._use(Index(map))

    def matches(
        self, live: Appearance, window: Window | None = None, attitude: Pose3D = LEVEL
    ) -> list[Match]:
        """The distinct places, best first, that look like the frame as a whole.

        The search starts from the height and tilt of the window's camera, or else of `attitude`.
        """
        count = 1 if window is not None and window.reach <= FULL_REACH else CANDIDATES
        candidates = self.index.candidates(live.descriptor(), window, count)
        found = self.match_candidates(live, dict.fromkeys(candidates[:1], live), window, attitude)
        others = [each for each in candidates[1:] if self._may_beat(each, found)]
        return self.match_candidates(live, dict.fromkeys(others, live), window, attitude, found)

    def partial_matches(self, live: Appearance, attitude: Pose3D = LEVEL) -> list[Match]:
        """Likewise for a frame that is mostly hidden, from each part of its horizon. Slower."""
        if not self._settings.hypothesize_and_test:
            return []
        parts = [live.sector(number / SECTORS, SECTOR_WIDTH) for number in range(SECTORS)]
        proposals = {
            candidate: part
            for part in parts
            for candidate in self.index.candidates(part.descriptor(), None, CANDIDATES_PER_SECTOR)
        }
        return self.match_candidates(live, _distinct(proposals), None, attitude)

    def twin_matches(self, match: Match) -> list[Match]:
        """The frame, tried in the places that look like the one it matched.

        They are found with the keyframe's clean view, so a twin that people or parallax kept
        off the frame's own candidates is not missed.
        """
        home = match.reference.camera.planar
        alike = self.index.look_alikes(match.reference.view.descriptor(), CANDIDATES)
        twins = [
            match.camera.placed_at(each.pose.compose(home.motion_to(match.pose)))
            for each in alike
            if each.likeness > TWIN_LIKENESS * alike[0].likeness
            and not same_place(each.pose, home, TWIN_DISTANCE)
        ]
        windows = [Window(camera, FULL_REACH / 2, 0.0) for camera in twins[:MOST_TWINS]]
        return [found for window in windows for found in self.matches(match.live, window)]

    def match_candidates(
        self,
        live: Appearance,
        proposals: Proposals,
        window: Window | None,
        attitude: Pose3D,
        found: Iterable[Match] = (),
    ) -> list[Match]:
        """The steps of the method, for each candidate that may still beat what is `found`."""
        matches = list(found)
        for hypothesis, candidate in self._hypothesize_and_test(live, proposals):
            if not self._may_beat(candidate, matches):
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

    def in_best_drive(self, match: Match) -> Match:
        """Where several drives saw the place, with the view that is most as it looks now."""
        map, own = self._map, match.reference.keyframe
        if len(map.drives) < 2 or match.support > self._clear:
            return match
        beside = map.keyframes_beside(map.keyframes[own].pose)
        others = ~self.index.hidden[beside] & (map.drive_of[beside] != map.drive_of[own])
        for keyframe in map.first_of_each_drive(beside[others]).tolist():
            other = self.refiner.aligned(match.live, keyframe, match.camera)
            if other.support > match.support:
                match = replace(other, position=match.position)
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

    def _may_beat(self, candidate: Candidate, found: list[Match]) -> bool:
        best = max(found, key=lambda match: match.support, default=None)
        if best is None or best.support <= NEARLY_CLEAR * self._clear:
            return True
        # The place is right, but a repeating wall may have shifted the match, so try close by.
        return best.support <= self._clear and candidate.pose.distance_to(best.pose) < CLOSE_BY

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


def _distinct(proposals: Proposals) -> Proposals:
    kept: Proposals = {}
    for candidate in sorted(proposals, key=lambda each: -each.likeness):
        if not any(same_place(candidate.pose, other.pose) for other in kept):
            kept[candidate] = proposals[candidate]
    return kept
