"""The pipeline for one frame: candidates, hypothesize and test, interpolate, refine by parallax."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from functools import lru_cache, partial

from appearance_loc.arrays import Integers
from appearance_loc.geometry import Pose
from appearance_loc.localization.candidates import Candidate, Index, Window
from appearance_loc.localization.match import Match, distinct, same_place
from appearance_loc.localization.parallax import SEARCH_STEP
from appearance_loc.localization.refiner import SIDEWAYS, Refiner
from appearance_loc.localization.region_model import RegionModel
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.settings.localization import LocalizationSettings
from appearance_loc.subspace.hypotheses import Hypothesis

CANDIDATES = 8
SUBSETS, SUBSET_WIDTH, CANDIDATES_PER_SUBSET = 8, 0.3, 3
NEARLY_CLEAR, STEP_ASIDE = 0.8, 1.2  # of the early exit's support; metres
REFINED = 8  # of the hypotheses with the shortest descriptions
WEAKEST_HYPOTHESIS = 0.5  # of the best one's bits
MOST_TWINS, TWIN_LIKENESS, TWIN_DISTANCE = 3, 0.7, 0.75  # of the place's own likeness; metres
CACHED_REGIONS = 24

Proposals = dict[Candidate, Appearance]  # each with the part of the frame that proposed it


class Matcher:
    """Finds the places in a map that explain a frame."""

    def __init__(self, map: Map, settings: LocalizationSettings) -> None:
        self._map, self._settings = map, settings
        self._refiner = Refiner(map)
        self._use(Index(map))

    def matches(
        self, live: Appearance, window: Window | None = None, early_exit: float = math.inf
    ) -> list[Match]:
        """The distinct places, best first, that look like the frame as a whole.

        The most alike candidate goes first, and ends the search if its support is `early_exit`.
        """
        count = 1 if window is not None and window.reach <= SIDEWAYS else CANDIDATES
        candidates = self.index.candidates(live.descriptor(), window, count)
        found = self.match_candidates(live, dict.fromkeys(candidates[:1], live), window)
        others = [each for each in candidates[1:] if self._worth_trying(each, found, early_exit)]
        return self.match_candidates(live, dict.fromkeys(others, live), window, found, early_exit)

    def match_at(self, live: Appearance, pose: Pose) -> Match:
        """Parallax alone, for a frame whose pose is all but known."""
        return self._refiner.touch_up(live, self._map.nearest_keyframe(pose), pose)

    def partial_matches(self, live: Appearance, early_exit: float = math.inf) -> list[Match]:
        """Likewise for a frame that is mostly hidden, from each part of its horizon. Slower."""
        if not self._settings.hypothesize_and_test:
            return []
        parts = [live.sector(number / SUBSETS, SUBSET_WIDTH) for number in range(SUBSETS)]
        proposals = {
            candidate: part
            for part in parts
            for candidate in self.index.candidates(part.descriptor(), None, CANDIDATES_PER_SUBSET)
        }
        return self.match_candidates(live, self._distinct(proposals), early_exit=early_exit)

    def twin_matches(self, match: Match) -> list[Match]:
        """The frame, tried in the places that look like the one it matched.

        They are found with the keyframe's clean view, so a twin that people or parallax kept
        off the frame's own candidates is not missed.
        """
        reference, twins = match.reference, []
        alike = self.index.look_alikes(reference.view.descriptor(), CANDIDATES)
        for candidate in alike:
            there = self._pose_of(candidate)
            if candidate.likeness > TWIN_LIKENESS * alike[0].likeness and not same_place(
                there, reference.pose, TWIN_DISTANCE
            ):
                twins.append(there.compose(reference.pose.motion_to(match.pose)))
        windows = [Window(pose, SIDEWAYS / 2, 0.0) for pose in twins[:MOST_TWINS]]
        return [found for window in windows for found in self.matches(match.live, window)]

    def without(self, keyframes: Integers) -> Matcher:
        """A matcher whose searches cannot find `keyframes`."""
        matcher = copy.copy(self)
        matcher._use(self.index.without(keyframes))
        return matcher

    def match_candidates(
        self,
        live: Appearance,
        proposals: Proposals,
        window: Window | None = None,
        found: Iterable[Match] = (),
        early_exit: float = math.inf,
    ) -> list[Match]:
        """Steps 2 to 4 of the method for each candidate that is still worth trying."""
        matches = list(found)
        for hypothesis, candidate in self._hypothesize(live, proposals):
            if not self._worth_trying(candidate, matches, early_exit):
                continue
            region = self._region(candidate.region)
            locate = region.interpolate if self._settings.interpolation else region.snap
            x, y = locate(hypothesis, candidate).tolist()

            reference_at = partial(region.reference, hypothesis)
            start, reach = self._start(Pose(x, y, candidate.yaw), candidate, window, matches)
            rough = self._refiner.search(proposals[candidate], reference_at, start, reach)
            if any(same_place(rough, match.pose, SEARCH_STEP) for match in matches):
                continue
            matches.append(self._refiner.refine(live, reference_at, rough, (x, y)))
        return distinct(matches)

    def _worth_trying(self, candidate: Candidate, found: list[Match], early_exit: float) -> bool:
        best = max(found, key=lambda match: match.support.score, default=None)
        if best is None or best.support.score <= NEARLY_CLEAR * early_exit:
            return True
        # The place is right, but a repeating wall may have shifted the match, so try close by.
        near = self._pose_of(candidate).distance_to(best.pose) < STEP_ASIDE
        return near and best.support.score <= early_exit

    def _hypothesize(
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

    def _start(
        self, interpolated: Pose, candidate: Candidate, window: Window | None, found: list[Match]
    ) -> tuple[Pose, float]:
        """Around where, and how far, parallax searches."""
        if window is not None and window.tight:
            return window.pose, 0.0
        if window is not None and window.reach < SIDEWAYS:
            return window.pose._replace(yaw=candidate.yaw), window.reach
        if any(same_place(interpolated, match.interpolated, SIDEWAYS / 2) for match in found):
            return self._pose_of(candidate), SIDEWAYS
        return interpolated, SIDEWAYS

    def _pose_of(self, candidate: Candidate) -> Pose:
        return self._map.keyframes[candidate.keyframe].pose._replace(yaw=candidate.yaw)

    def _distinct(self, proposals: Proposals) -> Proposals:
        kept: dict[Candidate, Pose] = {}
        for candidate in sorted(proposals, key=lambda each: -each.likeness):
            pose = self._pose_of(candidate)
            if not any(map(partial(same_place, pose), kept.values())):
                kept[candidate] = pose
        return {candidate: proposals[candidate] for candidate in kept}

    def _use(self, index: Index) -> None:
        self.index, map = index, self._map
        self._region = lru_cache(CACHED_REGIONS)(
            lambda number: RegionModel(map, map.regions[number], index.hidden)
        )
