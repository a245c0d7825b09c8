"""Loop closure: the places that a drive sees again, found with the localizer's own search.

Buildings repeat themselves, so looks are not enough. A place is sought only as far as the path may
have drifted. Then both passes are followed side by side, and a twin gives itself away where they
still overlap but no longer look alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.camera.calibration import Calibration
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.localization.match import Match
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.refiner import Refiner
from appearance_loc.map.keyframe import Keyframe, Source
from appearance_loc.map.map import REACH, Map
from appearance_loc.mapping.poses.survey import CAUTIOUS, Sighting, Survey, metres_driven, within
from appearance_loc.mapping.regions import RegionPlan
from appearance_loc.settings.localization import LocalizationSettings
from appearance_loc.settings.mapping import MappingSettings

SHORTEST_LOOP = 4.0  # metres of driving
PROBE_EVERY = 3  # references
LEAST_DRIFT = 0.5  # metres
AS_GOOD = 0.85  # of the best match's support; among such twins, the nearest is taken
FEWEST_SIGHTINGS = 3
# So many views in a row that do not match end a loop. If all of them lay within OVERLAP metres of
# the earlier pass, they contradict it.
MOST_MISSES, OVERLAP = 4, 0.6
NEAREST_TWIN = 1.5  # metres; a contradiction counts only against a loop that corrects by more
NOTICEABLE = 0.2  # metres of correction, after which the graph is solved again at once

Solver = Callable[[Sequence[Sighting]], Floats]  # the (n, 6) cameras, given these loops


@dataclass(frozen=True)
class LoopFinder:
    """Attributes:
    cameras: (n, 6), right in each part of the drive, but drifting.
    levels: The ranges of each strip that is a reference.
    drift: (n,) rising: how many metres the path may have drifted by each strip.
    most_drift: Metres that it cannot exceed.
    """

    survey: Survey
    calibration: Calibration
    cameras: Floats
    levels: dict[int, Floats]
    drift: Floats
    most_drift: float

    def find(self, solved: Solver) -> list[list[Sighting]]:
        """The sightings of each loop, in the order of the drive."""
        numbers, loops = self._numbers, []
        poses, drift, followed = self.cameras[numbers, :3], self.drift[numbers], -1
        closed = -drift  # plus a place's drift: the most that lies between it and each earlier one
        probes = range(0, len(numbers), PROBE_EVERY)
        for place in self.survey.progress(probes, "Closing loops", len(probes)):
            doubt = LEAST_DRIFT + np.minimum(closed + drift[place], self.most_drift)
            possible = self._driven < self._driven[place] - SHORTEST_LOOP
            possible &= np.hypot(*(poses[:, :2] - poses[place, :2]).T) < doubt + REACH
            if place <= followed or not possible.any():
                continue
            match, correction = self._recognized(place, possible, poses, doubt)
            loop = self._followed(place, match, correction > NEAREST_TWIN) if match else []
            if match and len(loop) >= FEWEST_SIGHTINGS:
                loops.append(loop)
                followed = int(np.searchsorted(numbers, max(each.edge.end for each in loop)))
                across = np.abs(drift - drift[match.reference.keyframe]) - drift[followed]
                closed = np.where(np.arange(len(drift)) < place, np.minimum(closed, across), closed)
                if correction > NOTICEABLE:
                    poses = solved([each for loop in loops for each in loop])[numbers, :3]
        return loops

    def _recognized(
        self, place: int, possible: Mask, poses: Floats, doubt: Floats
    ) -> tuple[Match | None, float]:
        """The match among the `possible` references, and the metres that it would correct."""
        matcher = self._matcher(possible)
        matches, options = matcher.matches(self.survey.view(self._numbers[place])), []
        for match in matches:
            earlier = match.reference.keyframe
            seen = match.reference.camera.planar.motion_to(match.pose)
            correction = Pose(*poses[earlier]).compose(seen).distance_to(Pose(*poses[place]))
            convincing = CAUTIOUS.as_if_mapped(match) > CAUTIOUS.convincing
            if (
                convincing
                and match.support > AS_GOOD * matches[0].support
                and correction < doubt[earlier]
            ):
                options.append((match, correction))
        return min(options, key=lambda each: each[1], default=(None, 0.0))

    def _followed(self, place: int, match: Match, may_be_twin: bool) -> list[Sighting]:
        """The sightings in both directions from a match, or none if the passes contradict it."""
        loop = [self._sighting(match, place)]
        for direction in (-1, 1):
            missed: list[float] = []
            for other, found in self._alongside(place, match, direction):
                if found.support > CAUTIOUS.wrong:
                    loop.append(self._sighting(found, other))
                    missed = []
                else:
                    missed.append(
                        np.hypot(*np.subtract(found.position, found.reference.camera[:2]))
                    )
                if len(missed) == MOST_MISSES:
                    if may_be_twin and max(missed) < OVERLAP:
                        return []
                    break
        return loop

    def _alongside(self, place: int, match: Match, direction: int) -> Iterator[tuple[int, Match]]:
        """Each further reference, aligned where the last good match puts it, until they part."""
        other, positions = place + direction, self._map.poses[:, :2]
        while 0 <= other < len(self._numbers):
            keyframes = self._map.keyframes
            start = match.camera.compose(keyframes[place].camera.motion_to(keyframes[other].camera))
            near = within(self._driven, match.reference.keyframe, REACH)
            distances = np.hypot(*(positions[near] - start[:2]).T)
            nearest = int(near[distances.argmin()])
            if (
                distances.min() > REACH
                or self._driven[other] - self._driven[nearest] < SHORTEST_LOOP
            ):
                return
            live = self.survey.view(self._numbers[other])
            found = self._refiner.aligned(live, nearest, start)
            yield other, found
            if found.support > CAUTIOUS.look_alike:
                place, match = other, found
            other += direction

    def _sighting(self, match: Match, place: int) -> Sighting:
        start, end = self._numbers[[match.reference.keyframe, place]].tolist()
        return Sighting.of(self._refiner.polish(match), start, end, loop=True)

    @cached_property
    def _numbers(self) -> Integers:
        """The strips that are references. A `place` is a number into these."""
        return np.array(sorted(self.levels), int)

    @cached_property
    def _driven(self) -> Floats:
        return metres_driven(self.cameras)[self._numbers]

    @cached_property
    def _map(self) -> Map:
        """A plain map of the references, which is made only if the path comes near itself."""
        mask, settings = self.survey.mask, replace(MappingSettings(), robust_learning=False)
        keyframes = tuple(
            Keyframe.pack(
                Source(number, 0, None, None),
                Pose3D(*self.cameras[number].tolist()),
                self.survey.view(number).grey,
                self.levels[number],
                np.zeros_like(mask.descriptor),
            )
            for number in self._numbers.tolist()
        )
        return Map(self.calibration, settings, (), keyframes, ())

    @cached_property
    def _regions(self) -> RegionPlan:
        return RegionPlan(self._map.keyframes, self.survey.mask, self._map.settings)

    @cached_property
    def _refiner(self) -> Refiner:
        return Refiner(self._map)

    def _matcher(self, possible: Mask) -> Matcher:
        """Among the `possible` references. Most of a drive never is, and needs no eigenspace."""
        map = replace(self._map, regions=self._regions.learnt(self._regions.drawn_from(possible)))
        matcher = Matcher(map, LocalizationSettings(), CAUTIOUS.clear)
        return matcher.without(np.flatnonzero(~possible))
