"""Candidates: the places and headings that look most like a frame."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.compiled import kernel
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.spectra import HeadingSweep, RegionSweep
from appearance_loc.map.map import Map

SHORTLIST = 16  # regions that the rough search hands to the exact one
OFF_PATH = 1.0  # metres from a keyframe at which a frame may still match it
TIGHT_REACH, TIGHT_TURN = 0.15, math.radians(6)
HEADING_SLACK = math.radians(10)  # parallax turns the best-fitting heading this far


SAME_PLACE, SAME_HEADING = 0.5, math.radians(20)
WEAKEST_RIVAL = 0.6  # of the best likeness

Peak = tuple[int, int, float]  # row, column and likeness


@dataclass(frozen=True)
class Candidate:
    """A keyframe, its region, the camera's heading, and the correlation of the descriptors."""

    keyframe: int
    region: int
    yaw: float
    likeness: float


@dataclass(frozen=True)
class Window:
    """Where the camera must be: within `reach` metres and `turn` radians of `pose`."""

    pose: Pose
    reach: float
    turn: float

    @property
    def tight(self) -> bool:
        """Whether alignment reaches all of it from its centre."""
        return self.reach <= TIGHT_REACH and self.turn <= TIGHT_TURN


class Index:
    """Searches all regions roughly, and the most promising ones exactly."""

    def __init__(self, map: Map) -> None:
        self.hidden: Integers = np.zeros(0, int)
        self._positions = map.poses[:, :2].copy()
        self._map = map
        self._rough, self._exact = RegionSweep(map.regions), HeadingSweep(map.regions)
        self._members = np.full((len(map.regions), max(each.own for each in map.regions)), -1)
        self._visible = np.ones(len(map.regions), bool)
        self._region_of = np.empty(len(map.keyframes), int)
        for number, region in enumerate(map.regions):
            self._members[number, : region.own] = region.members[: region.own]
            self._region_of[region.members[: region.own]] = number

    def without(self, keyframes: Integers) -> Index:
        """The same index, with `keyframes` hidden."""
        index = copy.copy(self)
        index.hidden = keyframes
        index._members = np.where(np.isin(self._members, keyframes), -1, self._members)
        index._visible = index._members.max(axis=1) >= 0
        return index

    def candidates(self, descriptor: Floats, window: Window | None, count: int) -> list[Candidate]:
        """Up to `count` distinct candidates for a descriptor in its camera's frame, best first."""
        if window is None:
            return self._search(descriptor, self._shortlist(descriptor), None, count)
        near = np.unique(
            self._region_of[self._map.keyframes_within(window.pose, window.reach + OFF_PATH)]
        )
        return self._search(descriptor, self._shortlist(descriptor, near), window, count)

    def look_alikes(self, descriptor: Floats, count: int) -> list[Candidate]:
        """Likewise for a keyframe's own descriptor, beside which most regions fade."""
        regions = self._shortlist(descriptor, weakest=WEAKEST_RIVAL**2)
        return self._search(descriptor, regions, None, count)

    def _shortlist(
        self, descriptor: Floats, among: Integers | None = None, weakest: float = 0.0
    ) -> Integers:
        """The few regions that are worth an exact search. `weakest` is of the best one's share."""
        regions = np.arange(len(self._members)) if among is None else among
        if len(regions) <= SHORTLIST:
            return regions
        shares = self._rough.shares(descriptor, among) * self._visible[regions]
        best = np.argpartition(shares, -SHORTLIST)[-SHORTLIST:]
        return regions[best[shares[best] >= weakest * shares.max()]]

    def _search(
        self, descriptor: Floats, regions: Integers, window: Window | None, count: int
    ) -> list[Candidate]:
        if not len(regions):
            return []
        keyframes, yaws = self._members[regions].ravel(), self._exact.yaws
        likeness = self._exact.correlations(descriptor, regions).reshape(len(keyframes), -1)
        positions, allowed = self._positions.take(keyframes, axis=0), keyframes >= 0
        if window is not None:
            distances = np.hypot(*(positions - window.pose[:2]).T)
            allowed &= distances <= distances[allowed].min(initial=OFF_PATH) + window.reach
            turns = np.abs(wrap_angle(yaws - window.pose.yaw))
            likeness *= turns <= (TIGHT_TURN / 2 if window.tight else window.turn + HEADING_SLACK)
        found = peaks(likeness, positions, allowed, count)
        return [
            self._candidate(keyframes[row], yaws[column], value) for row, column, value in found
        ]

    def _candidate(self, keyframe: int, yaw: float, likeness: float) -> Candidate:
        return Candidate(int(keyframe), int(self._region_of[keyframe]), float(yaw), likeness)


def peaks(likeness: Floats, positions: Floats, allowed: Mask, count: int) -> list[Peak]:
    """The highest distinct ones of (n, headings) `likeness`, which it uses up.

    The keyframes lie at (n, 2) `positions`, and only the `allowed` ones count.
    """
    headings = likeness.argmax(axis=1)
    found: list[Peak] = []
    while len(found) < count:
        row, value = _highest(likeness, headings, allowed)
        if value <= (WEAKEST_RIVAL * found[0][2] if found else 0):
            break
        found.append((row, int(headings[row]), value))
        _suppress(likeness, headings, positions, row)
    return found


@kernel
def _highest(likeness: Floats, headings: Integers, allowed: Mask) -> tuple[int, float]:
    best, highest = 0, 0.0
    for row in range(len(likeness)):
        if allowed[row] and likeness[row, headings[row]] > highest:
            best, highest = row, likeness[row, headings[row]]
    return best, highest


@kernel
def _suppress(likeness: Floats, headings: Integers, positions: Floats, peak: int) -> None:
    """Clear the peak's surroundings, and find the best `headings` that are left there."""
    rows, columns = likeness.shape
    centre, span = headings[peak], int(SAME_HEADING * columns / (2 * math.pi))
    for row in range(rows):
        x, y = positions[row, 0] - positions[peak, 0], positions[row, 1] - positions[peak, 1]
        if x * x + y * y < SAME_PLACE**2:
            for column in range(centre - span, centre + span + 1):
                likeness[row, column % columns] = 0
            for column in range(columns):
                if likeness[row, column] > likeness[row, headings[row]]:
                    headings[row] = column
