"""A new map localizes its own frames, which tells how far it can be trusted."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose3D, difference
from appearance_loc.localization.error_model import NEAR_MISS, TRUSTED_RADIUS
from appearance_loc.localization.localizer import DEFAULTS
from appearance_loc.localization.match import same_place
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.refiner import Refiner
from appearance_loc.localization.twins import with_twins
from appearance_loc.map.map import MOST_KEYFRAMES, TRIAL, Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.parallel import Progress, silently

HELD_OUT = 0.25  # metres around the frame: about as far as a robot strays from its path
GAP, WHOLE_PLACE = 1.0, 3.0  # metres: likewise, as past the end of the map, and far from it
CLEAR = 0.5  # a support that ends a search, in a map that is not yet calibrated
FEWEST_TRIALS, TRIAL_EVERY = 120, 20  # the latter in keyframes, for a large map
LEAST_PLACED = 0.5
SPARSE, NOT_METRES = 0.5, 5.0  # metres between keyframes; they only choose the message


def self_test(
    map: Map, progress: Progress = silently, first: int = 0, most: int = MOST_KEYFRAMES
) -> Floats:
    """Rows of `TRIAL`, spread evenly. The map's own rows serve for the keyframes before `first`."""
    matcher, total = Matcher(map, DEFAULTS, CLEAR), len(map.keyframes)
    count = min(max(FEWEST_TRIALS, total // TRIAL_EVERY), total, most)
    known = _spread(map.trials, count * first // total)
    numbers = _spread(np.arange(first, total), count - count * first // total)
    untried = np.setdiff1d(np.arange(first), known["keyframe"])
    lacking = min(count, FEWEST_TRIALS) - len(known) - len(numbers)
    numbers = np.append(_spread(untried, lacking), numbers)
    todo = progress(numbers.tolist(), "Testing the map", len(numbers))
    rows = [row for number in todo if (row := _trial(map, matcher, number))]
    return np.sort(np.append(known, np.array(rows, TRIAL)), order="keyframe")


def _spread(rows: Floats, most: int) -> Floats:
    count = max(min(most, len(rows)), 0)
    return rows[np.arange(count) * len(rows) // max(count, 1)]


def require_passed(map: Map) -> None:
    """Raises InputError, with the likely cause, for a map that cannot place its own frames."""
    placed = np.hypot(*map.trials["error"][:, :2].T) < TRUSTED_RADIUS
    if not len(placed) or placed.mean() >= LEAST_PLACED:
        return
    positions = map.poses[:, :2]
    spacing = float(np.median(cKDTree(positions).query(positions, [2])[0]))
    if spacing > NOT_METRES:
        cause = f"the frames are {spacing:,.0f} m apart; give x and y in metres"
    elif spacing > SPARSE:
        cause = (
            f"its keyframes are {spacing:.1f} m apart; record a frame every 0.1 to 0.3 m, and"
            " give x and y in metres"
        )
    else:
        cause = (
            "the pictures do not fit their poses, or show too little; check the poses, and the"
            " unwrapping with `appearance-loc camera`"
        )
    raise InputError(f"the map placed only {placed.mean():.0%} of its own frames: {cause}")


def _trial(map: Map, matcher: Matcher, number: int) -> tuple[Any, ...] | None:
    """A row of `TRIAL`, unless nothing is left to match."""
    truth, live = map.keyframes[number].pose, Appearance(map.keyframes[number].view, map.mask)
    others = matcher.without(map.keyframes_within(truth, HELD_OUT))
    if not (matches := others.matches(live)):
        return None
    if not same_place(matches[0].pose, truth):
        matches = with_twins(others, matches)
    # Twins are the tracker's business. The errors wanted here are those of the right place.
    best = next((each for each in matches if same_place(each.pose, truth)), matches[0])
    best = matcher.refiner.polish(best)
    elsewhere = matcher.without(map.keyframes_within(truth, WHOLE_PLACE)).matches(live)
    rival = next((each for each in elsewhere if not same_place(each.pose, truth, NEAR_MISS)), None)
    impostors = matcher.matches(_upside_down(live))
    return (
        number,
        difference(truth, best.pose),
        best.covariance,
        difference(truth, best.interpolated)[:2],
        best.support,
        *((rival.reference.keyframe, rival.support) if rival else (-1, 0.0)),
        max((each.support for each in impostors), default=0.0),
        _miss_support(map, matcher.refiner, live, map.keyframes[number].camera),
    )


def _miss_support(map: Map, refiner: Refiner, live: Appearance, truth: Pose3D) -> float:
    """What the frame gets at a keyframe GAP away, unless alignment finds its way from there."""
    near = map.keyframes_within(truth.planar, 2 * GAP)
    distances = np.hypot(*(map.poses[near, :2] - truth[:2]).T)
    if not (beyond := distances > GAP).any():
        return 0.0
    keyframe = int(near[beyond][distances[beyond].argmin()])
    x, y, _ = map.keyframes[keyframe].pose
    match = refiner.aligned(live, keyframe, truth._replace(x=x, y=y))
    return match.support if truth.planar.distance_to(match.pose) > TRUSTED_RADIUS else 0.0


def _upside_down(live: Appearance) -> Appearance:
    """A place that is nowhere in the building, yet has all of its textures."""
    rows = np.flatnonzero(live.mask.fine.any(axis=1))
    strip = live.grey.copy()
    strip[rows] = strip[rows[::-1]]
    return Appearance(strip, live.mask)
