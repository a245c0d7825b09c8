"""A new map localizes its own frames, which tells how far it can be trusted."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from appearance_loc.errors import InputError
from appearance_loc.frames import Drive
from appearance_loc.localization.confidence import NEAR_MISS, difference
from appearance_loc.localization.drive_check import disagreement
from appearance_loc.localization.index import Window
from appearance_loc.localization.localizer import DEFAULTS, Localizer
from appearance_loc.localization.match import same_place
from appearance_loc.localization.matcher import Matcher
from appearance_loc.mapping.builder import build_map
from appearance_loc.mapping.map import TRIAL, Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.progress import Progress, silently
from appearance_loc.settings import Settings

HELD_OUT = 0.25  # metres around the frame: about as far as a robot strays from its path
WHOLE_PLACE = 2.0  # metres
TRIALS, TRIAL_EVERY = 120, 20  # at least; keyframes, in a large map


def build_tested_map(
    drives: Sequence[Drive],
    settings: Settings,
    progress: Progress = silently,
    base: Map | None = None,
) -> Map:
    """A map of `drives`, added to `base` if given, that is ready to localize in."""
    map, firsts = build_map(drives, settings, progress, base)
    map = tested(map, progress)
    later = [(drive, first) for drive, first in zip(drives, firsts, strict=True) if first]
    if not later:
        return map
    localizer = Localizer(map)
    for drive, first in progress(later, "Comparing drives", len(later)):
        if fault := disagreement(localizer.before(first), drive):
            if settings.camera.check_poses:
                raise InputError(f"{fault} (or set check_poses to false)")
            map = dataclasses.replace(map, notes=(*map.notes, f"WARNING: {fault}."))
    return map


def tested(map: Map, progress: Progress = silently) -> Map:
    """The map with its trials, spread evenly over the keyframes."""
    matcher, total = Matcher(map, DEFAULTS), len(map.keyframes)
    count = min(max(TRIALS, total // TRIAL_EVERY), total)
    numbers = progress((each * total // count for each in range(count)), "Testing the map", count)
    rows = [row for number in numbers if (row := _trial(map, matcher, number))]
    return dataclasses.replace(map, trials=np.array(rows, TRIAL))


def _trial(map: Map, matcher: Matcher, number: int) -> tuple[Any, ...] | None:
    """A row of `TRIAL`, unless nothing is left to match."""
    truth, live = map.keyframes[number].pose, Appearance(map.keyframes[number].view, map.seen)
    places = matcher.index.places
    held_out, place = places.within(truth, HELD_OUT), places.within(truth, WHOLE_PLACE)
    others = matcher.without(held_out)
    if not (matches := others.matches(live)):
        return None
    if not same_place(matches[0].pose, truth):
        at_home = others.matches(live, Window(truth, HELD_OUT, 0.0))
        matches += [each for each in at_home if each.bits < matches[0].bits]  # outshone by a twin
    # Twins are the tracker's business. The errors wanted here are those of the right place.
    best = next((each for each in matches if same_place(each.pose, truth)), matches[0])
    elsewhere = matcher.without(place).matches(live)
    rival = next((each for each in elsewhere if not same_place(each.pose, truth, NEAR_MISS)), None)
    impostors = matcher.matches(_upside_down(live))
    return (
        number,
        np.delete(np.hypot(*(map.poses[:, :2] - truth[:2]).T), held_out).min(),
        difference(truth, best.pose),
        best.covariance,
        difference(truth, best.interpolated)[:2],
        best.support.score,
        best.bits,
        *((rival.keyframe, rival.support.score, rival.bits) if rival else (-1, 0.0, 0.0)),
        max((each.support.score for each in impostors), default=0.0),
    )


def _upside_down(live: Appearance) -> Appearance:
    """A place that is nowhere in the building, yet has all of its textures."""
    rows = np.flatnonzero(live.field.fine.any(axis=1))
    strip = live.grey.copy()
    strip[rows] = strip[rows[::-1]]
    return Appearance(strip, live.field)
