"""Candidates: the places and headings that look most like a frame."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.compiled import kernel
from appearance_loc.geometry import Pose, Pose3D, wrap_angle
from appearance_loc.localization.spectra import FINE, RegionSweep, correlations, fine_space
from appearance_loc.map.map import Map

SHORTLIST = 16  # regions that the rough search hands to the exact one
LOOK_ALIKES = 32
MARGIN = 1.0  # metres from a viewpoint at which a frame may still match it
TIGHT_REACH, TIGHT_TURN = 0.15, math.radians(6)  # what alignment converges from
HEADING_SLACK = math.radians(10)  # parallax turns the best-fitting heading this far
SAME_PLACE, SAME_HEADING = 0.5, math.radians(20)  # of two candidates; the weaker one is dropped
WEAKEST_RIVAL = 0.6  # of the best likeness

Peak = tuple[int, int, float]  # row, column and likeness


@dataclass(frozen=True)
class Candidate:
    """A view of one region, turned to the heading at which it looks most like the frame.

    Attributes:
        view: Its number within the region.
        likeness: The correlation of the two descriptors.
    """

    region: int
    view: int
    pose: Pose
    likeness: float


@dataclass(frozen=True)
class Window:
    """Where the camera must be: within `reach` metres and `turn` radians of `camera`."""

    camera: Pose3D
    reach: float
    turn: float

    @property
    def tight(self) -> bool:
        """Whether alignment reaches all of it from its centre."""
        return self.reach <= TIGHT_REACH and self.turn <= TIGHT_TURN


class Index:
    """Searches all regions roughly, and the most promising ones exactly.

    Attributes:
        hidden: (keyframes,) those whose views no search finds.
    """

    def __init__(self, map: Map) -> None:
        self._map = map
        self._rough = RegionSweep(map.regions)
        self.hidden = np.zeros(len(map.keyframes), bool)
        self._visible = np.ones(len(map.regions), bool)

    def warm_up(self) -> None:
        """Unpack every region now, and not when a frame first needs it."""
        for region in self._map.regions:
            fine_space(region)

    def without(self, keyframes: Integers) -> Index:
        """The same index, with `keyframes` hidden."""
        index = copy.copy(self)
        index.hidden = self.hidden.copy()
        index.hidden[keyframes] = True
        shown = self._map.region_of[~index.hidden[self._map.drawn_from]]
        index._visible = np.bincount(shown, minlength=len(self._visible)) > 0
        return index

    def candidates(self, descriptor: Floats, window: Window | None, count: int) -> list[Candidate]:
        """Up to `count` distinct candidates for a descriptor in its camera's frame, best first."""
        if window is None:
            return self._search(descriptor, self._shortlist(descriptor), None, count)
        near = self._map.regions_within(window.camera.planar, window.reach + MARGIN)
        return self._search(descriptor, self._shortlist(descriptor, near), window, count)

    def look_alikes(self, descriptor: Floats) -> list[Candidate]:
        """Likewise for a keyframe's own descriptor, beside which most regions fade."""
        regions = self._shortlist(descriptor, weakest=WEAKEST_RIVAL**2)
        return self._search(descriptor, regions, None, LOOK_ALIKES)

    def _shortlist(
        self, descriptor: Floats, among: Integers | None = None, weakest: float = 0.0
    ) -> Integers:
        """The few regions that are worth an exact search. `weakest` is of the best one's share."""
        regions = np.arange(len(self._visible)) if among is None else among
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
        viewpoints, yaws = self._map.viewpoints_of(regions), FINE.yaws
        likeness = correlations(descriptor, (self._map.regions[each] for each in regions))
        positions = self._map.viewpoints.take(viewpoints, axis=0)
        allowed = ~self.hidden[self._map.drawn_from[viewpoints]]
        if window is not None:
            distances = np.hypot(*(positions - window.camera[:2]).T)
            allowed &= distances <= distances[allowed].min(initial=MARGIN) + window.reach
            turns = np.abs(wrap_angle(yaws - window.camera.yaw))
            likeness *= turns <= (TIGHT_TURN / 2 if window.tight else window.turn + HEADING_SLACK)
        return [
            self._candidate(viewpoints[row], yaws[column], value)
            for row, column, value in peaks(likeness, positions, allowed, count)
        ]

    def _candidate(self, viewpoint: int, yaw: float, likeness: float) -> Candidate:
        region = self._map.region_of[viewpoint]
        view = viewpoint - self._map.first_viewpoints[region]
        x, y = self._map.viewpoints[viewpoint].tolist()
        return Candidate(int(region), int(view), Pose(x, y, float(yaw)), likeness)


def peaks(likeness: Floats, positions: Floats, allowed: Mask, count: int) -> list[Peak]:
    """The highest distinct ones of (n, headings) `likeness`, which it uses up.

    The views lie at (n, 2) `positions`, and only the `allowed` ones count.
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
