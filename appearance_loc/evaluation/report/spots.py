"""The places where localization will be weak, each with its cause and a remedy."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.evaluation.metrics import WRONG_HEADING, is_wrong
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report.health import CROWDED, Health
from appearance_loc.evaluation.tally import advice_for, listed
from appearance_loc.localization.estimate import Status
from appearance_loc.map.map import COVERED
from appearance_loc.recordings.trajectory_file import reason_of

CELL = 0.5  # metres
SAME_SPOT = 6  # cells between findings that make one spot


@dataclass(frozen=True)
class Spot:
    """`position` is the middle of its (n, 2) `places`, which may be strung along the route."""

    position: Floats
    places: Floats
    problem: str
    remedy: str


def weak_spots(health: Health, outcome: Outcome | None) -> list[Spot]:
    """The kinds take turns, each with its largest spot first, so that none crowds out another."""
    kinds = [_gaps(health), _look_alikes(health), _imprecise(health), _faint(health)]
    kinds += [_without_parallax(health), _crowded(health)]
    if outcome:
        kinds = [_wrong_poses(outcome), *kinds, _misses(outcome)]
    return [spot for turn in zip_longest(*kinds) for spot in turn if spot]


def place(position: ArrayLike) -> str:
    # Adding zero drops the sign of -0.0.
    return "{:.1f}, {:.1f}".format(*np.asarray(position).round(1) + 0.0)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def _wrong_poses(outcome: Outcome) -> Iterator[Spot]:
    positions, errors, turns = outcome.truths[:, :2], outcome.errors, outcome.heading_errors
    for middle, group in _groups(positions, outcome.having(Status.OK) & is_wrong(errors, turns)):
        # A turn or a delay takes some driving to measure, and is no fault of the map's.
        known = max(len(outcome.results[each].estimate.notes) for each in group)
        yield Spot(
            positions[middle],
            positions[group],
            f"Wrong, but reported as ok: {counted(len(group), 'frame')}, "
            f"{_at_worst(errors[group], turns[group])}.",
            "They came before the camera's fault, noted above, was measured. Mend that."
            if known < len(outcome.log.tally.notes)
            else "Check this drive's true poses. If they are right, map this place again.",
        )


def _misses(outcome: Outcome) -> Iterator[Spot]:
    positions, wrong = outcome.truths[:, :2], is_wrong(outcome.errors, outcome.heading_errors)
    missed = outcome.having(Status.LOST) | (outcome.having(Status.UNCERTAIN) & wrong)
    for middle, group in _groups(positions, missed):
        reasons = Counter(reason_of(outcome.results[each].estimate) for each in group)
        yield Spot(
            positions[middle],
            positions[group],
            f"Could not place {counted(len(group), 'frame')} of this drive, and said so: "
            f"{listed(reasons)}.",
            advice_for(reasons.most_common(1)[0][0]),
        )


def _at_worst(metres: Floats, degrees: Floats) -> str:
    """The heading is named only where it is wrong."""
    turned = degrees[degrees > WRONG_HEADING]
    heading = f" and {turned.max():.0f} degrees" if len(turned) else ""
    return f"up to {metres.max():.2f} m{heading} off"


def _gaps(health: Health) -> Iterator[Spot]:
    widths = np.linalg.norm(health.gaps[:, 0] - health.gaps[:, 1], axis=1) - 2 * COVERED
    for gap in np.argsort(-widths):
        yield Spot(
            health.gaps[gap].mean(axis=0),
            health.gaps[gap],
            f"A gap of {max(widths[gap], 0.1):.1f} m that the map does not cover.",
            "If the robot will pass here, drive through and add that with map --extend.",
        )


def _look_alikes(health: Health) -> Iterator[Spot]:
    for middle, group in _groups(health.tested, health.ambiguous):
        yield Spot(
            health.tested[middle],
            health.tested[group],
            f"Looks like the place at {place(health.rivals[middle])}, over about "
            f"{max(np.hypot(*np.ptp(health.tested[group], axis=0)), 1):.0f} m. "
            "A robot that starts here may stay uncertain until it has driven on.",
            "Start elsewhere, or put up something large in one of the two and map again.",
        )


def _imprecise(health: Health) -> Iterator[Spot]:
    for middle, group in _groups(health.tested, health.imprecise):
        worst = _at_worst(health.errors[group], health.turns[group])
        yield Spot(
            health.tested[middle],
            health.tested[group],
            f"Imprecise: {worst} in {counted(len(group), 'test')}.",
            "Check the mapping poses here, or drive through again and add that with map --extend.",
        )


def _faint(health: Health) -> Iterator[Spot]:
    for middle, group in _groups(health.tested, ~health.convincing & ~health.imprecise):
        yield Spot(
            health.tested[middle],
            health.tested[group],
            f"Too little to recognise in {counted(len(group), 'test')}: expect uncertain here.",
            "Map with more light, or put up something to see.",
        )


def _without_parallax(health: Health) -> Iterator[Spot]:
    for middle, group in _groups(health.keyframes, health.flat):
        yield Spot(
            health.keyframes[middle],
            health.keyframes[group],
            f"No parallax in {counted(len(group), 'keyframe')}: poses will snap onto the route.",
            "Map with frames closer together, and where there is something nearby to see.",
        )


def _crowded(health: Health) -> Iterator[Spot]:
    for middle, group in _groups(health.keyframes, health.hidden > CROWDED):
        yield Spot(
            health.keyframes[middle],
            health.keyframes[group],
            f"Moving things hid over {CROWDED:.0%} of {counted(len(group), 'keyframe')}.",
            "Map this place when it is quieter, or pause here while mapping.",
        )


def _groups(positions: Floats, flagged: Mask) -> Iterator[tuple[int, Integers]]:
    """Clusters of flagged rows, largest first: each one's most central row, and all its rows."""
    rows = np.flatnonzero(flagged)
    if not len(rows):
        return
    cells, cell_of = np.unique(np.floor(positions[rows] / CELL), axis=0, return_inverse=True)
    pairs = cKDTree(cells).query_pairs(SAME_SPOT, output_type="ndarray")
    links = coo_matrix((np.ones(len(pairs)), tuple(pairs.T)), (len(cells), len(cells)))
    labels = connected_components(links, directed=False)[1][cell_of.ravel()]
    for label in np.argsort(-np.bincount(labels), kind="stable"):
        group = rows[labels == label]
        offsets = positions[group] - positions[group].mean(axis=0)
        yield group[np.hypot(*offsets.T).argmin()], group
