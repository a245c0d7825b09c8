"""Twins: the places that look like the one which a frame matched."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.localization.candidates import Window
from appearance_loc.localization.furniture import DOUBTFUL, by_the_building, lead
from appearance_loc.localization.match import Match, distinct, same_place
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.localization.refiner import FULL_REACH

MOST_TWINS, TWIN_LIKENESS = 5, 0.7  # the latter of the place's own likeness
TWIN_DISTANCE, FAR_APART = 0.75, 3.0  # metres, at least; and between those that are tried first


def with_twins(matcher: Matcher, matches: Sequence[Match]) -> list[Match]:
    """The `matches`, best first, and the frame in each twin of the best one.

    They are found, and their `twin_support` measured, with that one's keyframe. Its view is clean,
    so no twin is missed for people, parallax or the night.
    """
    best, found = matches[0], list(matches)
    home = best.reference.camera.planar
    for twin in _twins(matcher, best.reference):
        start = best.camera.placed_at(twin.pose.compose(home.motion_to(best.pose)))
        found = _with_twin(matcher, found, start, twin.reference.keyframe, twin.support)
    return distinct(found)


def with_slide(matcher: Matcher, matches: list[Match], typical: float) -> list[Match]:
    """Likewise with the pose that the building tells, if the best one has followed the furniture.

    That is a twin of the `typical` support if it explains as much of the building.
    """
    best = matches[0]
    if (camera := by_the_building(best)) is None or (share := lead(camera, best)) < DOUBTFUL:
        return matches
    return distinct(_with_twin(matcher, matches, camera, best.reference.keyframe, share * typical))


def _with_twin(
    matcher: Matcher, matches: list[Match], start: Pose3D, keyframe: int, support: float
) -> list[Match]:
    known = [each for each in matches if same_place(start.planar, each.pose)]
    there = known[0] if known else matcher.aligned(matches[0].live, start, keyframe)
    return [*(each for each in matches if each not in known), replace(there, twin_support=support)]


def _twins(matcher: Matcher, reference: ReferenceView) -> list[Match]:
    """The keyframe's own view, matched in other places."""
    home, alike = reference.camera, matcher.index.look_alikes(reference.view.descriptor())
    places = [
        each.pose
        for each in alike
        if each.likeness > TWIN_LIKENESS * alike[0].likeness
        and not same_place(each.pose, home.planar, TWIN_DISTANCE)
    ]
    found: list[Match] = []
    for place in _far_apart_first(places, home.planar)[:MOST_TWINS]:
        found += matcher.matches(reference.view, Window(home.placed_at(place), FULL_REACH / 2, 0.0))
    return [each for each in distinct(found) if not same_place(each.pose, home.planar)]


def _far_apart_first(places: list[Pose], home: Pose) -> list[Pose]:
    """A corridor looks like itself all along, which must not crowd out its copies."""
    apart = [home]
    for place in places:
        if not any(same_place(place, other, FAR_APART) for other in apart):
            apart.append(place)
    return sorted(places, key=lambda each: each not in apart)
