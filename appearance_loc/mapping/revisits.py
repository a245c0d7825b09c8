"""Places that the drive visits twice, and that the poses put in two spots.

Buildings also repeat themselves. A twin is told from drift by what twins cannot be: closer than
a wall allows, askew, or where the drive has seen something else.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import wrap_angle
from appearance_loc.mapping.jumps import MIN_LIKENESS, NEIGHBOURS
from appearance_loc.mapping.posed_strips import PosedStrips

SIGNATURE_SIZE, SIGNATURE_WAVES = (32, 8), 8
PROBE_EVERY, MAX_PROBES, CANDIDATES = 2, 1500, 4
MIN_WITNESSES, MAJORITY = 2, 0.7
STRETCH = 6  # probes to each side
# All in metres.
MIN_LOOP, MAX_DRIFT = 4.0, 10.0
SAME_PLACE, SLACK = 0.25, 0.25
NEAREST_TWIN = 1.1
MAX_DRIFT_SHARE = 0.25  # of the way driven between the two visits
MIN_SKEW = math.radians(7)
SLIGHT_SHIFT, SLIGHT_TWIST = 0.14, math.radians(4)


@dataclass(frozen=True)
class Revisit:
    """Two frames that look as alike as frames `implied` metres apart do.

    By the poses they are `offset` metres apart, and turn `twist` radians more than by the images.
    """

    earlier: int
    later: int
    likeness: float
    implied: float
    offset: float
    twist: float

    @property
    def misplaced(self) -> bool:
        return self.offset > 2 * self.implied + SLACK

    @property
    def askew(self) -> bool:
        """Twins are square to each other. False without yaw."""
        return abs(wrap_angle(4 * self.twist)) / 4 > MIN_SKEW


def drift(drive: PosedStrips) -> tuple[str | None, str | None]:
    """A message if the poses surely drifted, and else one if they may have, or only a little."""
    every = max(PROBE_EVERY, len(drive) // MAX_PROBES)
    revisits = list(_revisits(drive, every))
    # Drift shows all along a stretch; noise in the poses or the compass, only here and there.
    stretches = {
        each: [other for other in revisits if abs(other.later - each.later) <= STRETCH * every]
        for each in revisits
    }
    odd = {each for each in revisits if each.misplaced or each.askew}
    sure = _confirmed({each for each in odd if _is_no_twin(drive, each)}, stretches)
    if len(sure) >= MIN_WITNESSES:
        cause = "they drifted around the loop, as odometry does; use poses from SLAM"
        return f"{_described(drive, sure)}; {cause}", None
    if len(twins := _confirmed(odd, stretches)) > MIN_WITNESSES:
        return None, f"Twins: {_described(drive, twins)}. If they are one place, the poses drifted."
    if slight := [each for each in revisits if _is_slightly_off(stretches[each])]:
        return None, f"WARNING: {_described(drive, slight)}; expect errors of that size there."
    return None, None


def _confirmed(suspects: set[Revisit], stretches: dict[Revisit, list[Revisit]]) -> list[Revisit]:
    return [
        each
        for each, stretch in stretches.items()
        if each in suspects and len(suspects.intersection(stretch)) > MAJORITY * len(stretch)
    ]


def _is_slightly_off(stretch: list[Revisit]) -> bool:
    shift, twist = np.median([(each.offset - each.implied, each.twist) for each in stretch], axis=0)
    return len(stretch) > MIN_WITNESSES and bool(shift > SLIGHT_SHIFT or abs(twist) > SLIGHT_TWIST)


def _described(drive: PosedStrips, revisits: list[Revisit]) -> str:
    best = max(revisits, key=lambda each: each.likeness)
    twist = "" if math.isnan(best.twist) else f" and {abs(math.degrees(best.twist)):.0f} degrees"
    return (
        f"{drive.where(best.later)} looks just like {drive.where(best.earlier)}, but the poses put"
        f" them {best.offset:.2f} m{twist} apart"
    )


def _is_no_twin(drive: PosedStrips, revisit: Revisit) -> bool:
    if revisit.askew:
        return True
    # A symmetrical room has a twin of each spot across its centre, seen turned around.
    if revisit.offset < NEAREST_TWIN and not abs(revisit.twist) > math.pi / 4:
        return True
    first_half = drive.places[: (revisit.earlier + revisit.later) // 2 + 1]
    distances = np.abs(first_half - drive.places[revisit.later])
    there = int(np.argmin(distances))
    unlike = drive.compare(there, revisit.later)[1] < revisit.likeness / 3
    return bool(distances[there] < SAME_PLACE / 2 and unlike)


def _revisits(drive: PosedStrips, every: int) -> Iterator[Revisit]:
    driven = np.append(0, np.cumsum(drive.lengths))
    signatures = _signatures(drive)
    for later in range(len(drive) - 1, 0, -every):
        between = driven[later] - driven[:later]
        offsets = np.abs(drive.places[:later] - drive.places[later])
        reach = np.minimum(MAX_DRIFT, MAX_DRIFT_SHARE * between)
        near = np.flatnonzero((between > MIN_LOOP) & (offsets < reach))
        if not len(near):
            continue
        unlike = np.square(signatures[near] - signatures[later]).sum(axis=1)
        # Where the poses are right, the nearest earlier frame wins over any twin.
        options = [*near[np.argsort(unlike)[:CANDIDATES]], near[np.argmin(offsets[near])]]
        earlier = int(max(options, key=lambda each: drive.compare(int(each), later)[1]))
        turn, likeness = drive.compare(earlier, later)
        if likeness < MIN_LIKENESS:
            continue
        implied = _implied_distance(drive, later, likeness)
        if implied < SAME_PLACE:
            twist = wrap_angle(drive.poses[later, 2] - drive.poses[earlier, 2] - turn)
            yield Revisit(earlier, later, likeness, implied, offsets[earlier], twist)


def _implied_distance(drive: PosedStrips, frame: int, likeness: float) -> float:
    others = range(max(frame - NEIGHBOURS, 0), min(frame + NEIGHBOURS + 1, len(drive)))
    return drive.implied_distance(frame, likeness, others)


def _signatures(drive: PosedStrips) -> Floats:
    """(n, 64) the strengths of the longest waves around each band: the same at any heading."""
    signatures = np.empty((len(drive), SIGNATURE_SIZE[1] * SIGNATURE_WAVES), np.float32)
    whole_rows = np.flatnonzero(drive.mask.mean(axis=1) >= drive.mask.mean(axis=1).max() / 2)
    for frame, strip in enumerate(drive.strips):
        bands = cv2.resize(strip[whole_rows], SIGNATURE_SIZE, interpolation=cv2.INTER_AREA)
        waves = np.fft.rfft(np.log(bands + np.float32(8)))[:, 1 : SIGNATURE_WAVES + 1]
        signatures[frame] = np.abs(waves).ravel()
    return signatures
