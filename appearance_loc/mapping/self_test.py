"""A new map localizes its own frames, which tells how far it can be trusted."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Drive, Frame
from appearance_loc.geometry import Pose, Pose3D, difference, wrap_angle
from appearance_loc.localization.error_model import NEAR_MISS, TRUSTED_RADIUS
from appearance_loc.localization.localizer import DEFAULTS, Localizer
from appearance_loc.localization.match import same_place
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.refiner import Refiner
from appearance_loc.map.map import MOST_KEYFRAMES, TRIAL, Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.parallel import Progress, silently

HELD_OUT = 0.25  # metres around the frame: about as far as a robot strays from its path
GAP, WHOLE_PLACE = 1.0, 3.0  # metres: likewise, as past the end of the map, and far from it
CLEAR = 0.5  # a support that ends a search, in a map that is not yet calibrated
FEWEST_TRIALS, TRIAL_EVERY = 120, 20  # the latter in keyframes, for a large map
LEAST_PLACED = 0.5
SPARSE, NOT_METRES = 0.5, 5.0  # metres between keyframes; they only choose the message

SAMPLES = 16
# A look-alike misplaces a few frames. Another map frame misplaces nearly all that are recognized.
FEWEST_MISPLACED, MISPLACED_PER_PLACED = 3, 3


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
        matches += others.twin_matches(matches[0])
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
        *_across_a_gap(map, matcher.refiner, live, map.keyframes[number].camera),
    )


def _across_a_gap(
    map: Map, refiner: Refiner, live: Appearance, truth: Pose3D
) -> tuple[float, float]:
    """The error and support with a keyframe GAP away: from the truth, or from there if better."""
    near = map.keyframes_within(truth.planar, 2 * GAP)
    distances = np.hypot(*(map.poses[near, :2] - truth[:2]).T)
    if not (beyond := distances > GAP).any():
        return 0.0, 0.0
    keyframe = int(near[beyond][distances[beyond].argmin()])
    x, y, _ = map.keyframes[keyframe].pose
    matches = [refiner.aligned(live, keyframe, each) for each in (truth, truth._replace(x=x, y=y))]
    best = max(matches, key=lambda each: each.support)
    return truth.planar.distance_to(best.pose), best.support


def _upside_down(live: Appearance) -> Appearance:
    """A place that is nowhere in the building, yet has all of its textures."""
    rows = np.flatnonzero(live.mask.fine.any(axis=1))
    strip = live.grey.copy()
    strip[rows] = strip[rows[::-1]]
    return Appearance(strip, live.mask)


def compare_drives(
    map: Map,
    drives: Sequence[Drive],
    first_keyframes: Sequence[int],
    refuse: bool,
    progress: Progress,
) -> list[str]:
    """Drives must share the map's frame, so each is localized in the keyframes before its own.

    A drive that disagrees raises InputError, or only gets a note if not `refuse`.
    """
    later = [(drive, first) for drive, first in zip(drives, first_keyframes, strict=True) if first]
    if not later:
        return []
    localizer, notes = Localizer(map), []
    for drive, first in progress(later, "Comparing drives", len(later)):
        if fault := _disagreement(localizer.before(first), drive):
            if refuse:
                raise InputError(fault)
            notes.append(f"WARNING: {fault}.")
    return notes


def _disagreement(earlier: Localizer, drive: Drive) -> str | None:
    """What is wrong, if `earlier` recognizes the drive's frames away from their own poses."""
    placed, misplaced = 0, []
    for frame, stated, found in _recognized(earlier, drive):
        if math.isnan(stated.yaw):
            stated = stated._replace(yaw=found[0].yaw)
        if any(same_place(stated, pose) for pose in found):
            placed += 1
        else:
            misplaced.append((frame.name, stated, found[0]))
    if len(misplaced) < max(FEWEST_MISPLACED, MISPLACED_PER_PLACED * placed):
        return None
    name, stated, seen = misplaced[len(misplaced) // 2]
    gap, turn = stated.distance_to(seen), abs(math.degrees(wrap_angle(seen.yaw - stated.yaw)))
    return (
        f"{drive.name} seems to have another map frame or camera mount than the drives before it: "
        f"frame {name} is posed at ({stated.x:.2f}, {stated.y:.2f}), but shows "
        f"({seen.x:.2f}, {seen.y:.2f}), {gap:.1f} m and {turn:.0f} degrees away"
    )


def _recognized(earlier: Localizer, drive: Drive) -> Iterator[tuple[Frame, Pose, list[Pose]]]:
    """Of an even sample, the frames that match convincingly: their poses, stated and found."""
    frames = drive.frames(earlier.map.calibration.delay)
    for frame in islice(frames, 0, None, max(len(drive) // SAMPLES, 1)):
        if frame.pose is None:
            continue
        try:
            matches = earlier.matcher.matches(earlier.camera.look(frame))
        except UnreadableImageError:
            continue
        mount = earlier.camera.mount(frame)
        convincing = [each for each in matches if each.support > earlier.likelihood.convincing]
        if found := [earlier.measure(each).pose.compose(mount.inverse()) for each in convincing]:
            yield frame, frame.pose, found
