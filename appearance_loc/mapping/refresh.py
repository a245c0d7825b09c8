"""What a later drive adds to a map, and which of the map's views it shows to be outdated.

At each place, the views of every earlier drive compete with the new drive's own in explaining the
new frames. People hide as much from one as from the other, so they outdate nothing.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.geometry import Pose3D
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.match import Match
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.map.map import SAME_LANE
from appearance_loc.mapping.poses.survey import metres_driven, within
from appearance_loc.mapping.strips import Strips
from appearance_loc.mapping.viewpoints import free_ranges, in_sight
from appearance_loc.panorama.appearance import Appearance, change_of_light
from appearance_loc.panorama.filters import BLACK_LEVEL, neighbourhood_mean
from appearance_loc.parallel import Progress

# Shares of the support that the drive's own views get. Under the same light, a view that gets less
# than the first is outdated. Another light is added unless some view gets the second.
STILL_GOOD, AS_GOOD = 0.6, 0.8
SHORTEST_BASELINE = 0.4  # metres to the own view, so that people have moved on meanwhile
POOLED = 0.8  # metres of driving to each side, over which a place is judged
NO_WALL = 0.5  # metres; two cameras that are closer are in the same room
SLID = 0.15  # metres; a view that fits best farther from the truth misleads
SAME_LIGHT = 0.04  # of log brightness
MOST_DRIVES = 3  # at one place


class Score(NamedTuple):
    """How one earlier drive's view explains a frame.

    Attributes:
        support, own: At the frame's pose: that view's, and that of the new drive's own view.
        light: The change of light, in what both show.
        misleads: The share of the frames that the view fits better at a wrong pose.
    """

    support: float
    own: float
    light: float
    misleads: float

    @property
    def good(self) -> bool:
        return self.support >= STILL_GOOD * self.own

    @property
    def outdated(self) -> bool:
        return not self.good and (self.light < SAME_LIGHT or self.misleads > 0.5)


@dataclass(frozen=True)
class Refresh:
    """Attributes:
    new_ground: How many of the `added` views show places that the map lacked.
    outdated, surplus: Numbers of keyframes whose scene has changed, and that must make room.
    """

    added: list[Keyframe]
    new_ground: int = 0
    outdated: set[int] = field(default_factory=set)
    surplus: set[int] = field(default_factory=set)

    @property
    def removed(self) -> Integers:
        return np.array(sorted(self.outdated | self.surplus), int)

    @property
    def summary(self) -> str:
        counts = {
            "added {} of new ground": self.new_ground,
            "added {} of another light or scene": len(self.added) - self.new_ground,
            "removed {} whose scene has changed": len(self.outdated),
            "removed {} to make room": len(self.surplus - self.outdated),
        }
        done = [text.format(count) for text, count in counts.items() if count]
        return f"Views: {'; '.join(done) or 'the map had all of them, and is as it was'}."


def compare_views(
    localizer: Localizer,
    strips: Strips,
    revisited: Mask,
    chosen: Integers,
    views: Sequence[Keyframe],
    progress: Progress,
) -> Refresh:
    """`views` are the keyframes that the `chosen` strips would make. See `revisited_strips`."""
    map, driven = localizer.map, metres_driven(strips.poses)[chosen]
    beside = _beside(localizer, views)
    scores = [
        _scores(localizer, strips, chosen[number], _own_views(views, driven, number), old)
        for number, old in enumerate(progress(beside, "Comparing views", len(views)))
    ]
    new_ground = ~revisited[chosen] | [not len(each) for each in beside]
    refresh = Refresh([], int(new_ground.sum()))
    for number, nearest in enumerate(_shared_out(localizer, views, beside)):
        around = [scores[each] for each in within(driven, number, POOLED)]
        pooled = {drive: _pooled(around, drive) for drive in scores[number]}
        needed, outdated, surplus = _judged(pooled, localizer.likelihood.convincing)
        if needed or new_ground[number]:
            refresh.added.append(views[number])
        refresh.outdated.update(nearest[np.isin(map.drive_of[nearest], outdated)].tolist())
        refresh.surplus.update(nearest[np.isin(map.drive_of[nearest], surplus)].tolist())
    return refresh


def _judged(scores: dict[int, Score], convincing: float) -> tuple[bool, list[int], list[int]]:
    """At one place: whether the new view is needed, the outdated drives, and those that make room.

    A view of another light is not outdated by this drive, unless it misleads.
    """
    if not scores or min(each.own for each in scores.values()) < convincing:
        return False, [], []
    outdated = [drive for drive, each in scores.items() if each.outdated]
    as_lit = any(each.good and each.light < SAME_LIGHT for each in scores.values())
    as_good = any(each.support > AS_GOOD * each.own for each in scores.values())
    if as_lit or (as_good and not outdated):
        return False, outdated, []
    least_alike = sorted(scores.keys() - outdated, key=lambda drive: -scores[drive].light)
    return True, outdated, least_alike[MOST_DRIVES - 1 :]


def _beside(localizer: Localizer, views: Sequence[Keyframe]) -> list[Integers]:
    """For each view, the map's keyframes in its lane that no wall parts it from, nearest first."""
    map = localizer.map
    lanes = [map.keyframes_beside(view.pose) for view in views]
    old = np.unique(np.concatenate(lanes))
    keyframes = [*views, *(map.keyframes[each] for each in old)]
    poses, ranges = np.array([each.pose for each in keyframes]), free_ranges(keyframes, map.mask)

    def visible(number: int, lane: Integers) -> Integers:
        others, own = len(views) + np.searchsorted(old, lane), np.full(len(lane), number)
        near = np.hypot(*(poses[others, :2] - poses[number, :2]).T) < NO_WALL
        sees, seen = (
            in_sight(poses, ranges, eyes, poses[places, :2])
            for eyes, places in ((own, others), (others, own))
        )
        return lane[near | sees | seen]

    return [visible(number, lane) for number, lane in enumerate(lanes)]


def _shared_out(
    localizer: Localizer, views: Sequence[Keyframe], beside: Sequence[Integers]
) -> list[Integers]:
    """For each view, the keyframes `beside` it that have no nearer view to be judged by."""
    nearest: dict[int, tuple[float, int]] = defaultdict(lambda: (math.inf, 0))
    for number, (view, keyframes) in enumerate(zip(views, beside, strict=True)):
        for each in keyframes.tolist():
            distance = view.pose.distance_to(localizer.map.keyframes[each].pose)
            nearest[each] = min(nearest[each], (distance, number))
    return [
        np.array([each for each in keyframes.tolist() if nearest[each][1] == number], int)
        for number, keyframes in enumerate(beside)
    ]


def _own_views(views: Sequence[Keyframe], driven: Floats, number: int) -> list[Keyframe]:
    """The drive's other views nearby."""
    return [views[each] for each in within(driven, number, 2 * SAME_LANE) if each != number]


def _scores(
    localizer: Localizer, strips: Strips, strip: int, own: Sequence[Keyframe], old: Integers
) -> dict[int, Score]:
    """For each earlier drive among the `old` keyframes."""
    map, refiner = localizer.map, localizer.matcher.refiner
    live, camera = Appearance(strips.pixels[strip], map.mask), Pose3D(*strips.poses[strip].tolist())
    scores = {}
    distances = np.array([camera.planar.distance_to(each.pose) for each in own])
    for keyframe in map.first_of_each_drive(old).tolist():
        baseline = max(camera.planar.distance_to(map.keyframes[keyframe].pose), SHORTEST_BASELINE)
        if distances.max(initial=0) < baseline:  # A view from nearer by would win unfairly.
            continue
        match = refiner.aligned(live, keyframe, camera)
        reference = ReferenceView.of(own[np.abs(distances - baseline).argmin()], map.mask)
        own_support = Match(live, reference, reference.align(live, camera), camera[:2]).support
        support = match.support if camera.planar.distance_to(match.pose) < SLID else 0.0
        misleads = support < STILL_GOOD * own_support and _misleads(localizer, match, camera)
        scores[int(map.drive_of[keyframe])] = Score(support, own_support, _light(match), misleads)
    return scores


def _pooled(scores: Sequence[dict[int, Score]], drive: int) -> Score:
    return Score(*np.mean([each[drive] for each in scores if drive in each], axis=0))


def _misleads(localizer: Localizer, match: Match, truth: Pose3D) -> bool:
    best = localizer.matcher.refiner.shifted(match, SAME_LANE)
    elsewhere = truth.planar.distance_to(best.pose) > SLID
    return elsewhere and best.support > localizer.likelihood.look_alike


def _light(match: Match) -> float:
    """Its `change_of_light`, but without parallax, and without what has moved."""
    seen = match.compare()
    same = match.live.mask.fine & ~seen.outliers
    live, mapped = (
        np.log(neighbourhood_mean(each, 5)[same] + BLACK_LEVEL)[::7]
        for each in (seen.live, seen.reconstruction)
    )
    return float(change_of_light(live, mapped)) if len(live) else math.inf
