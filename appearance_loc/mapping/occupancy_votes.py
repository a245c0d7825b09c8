"""What the keyframes' ranges say about points in space: was each seen through, or seen?"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.compiled import HALF, ONE, ZERO, kernel
from appearance_loc.map.keyframe import INVERSE_RANGES, Keyframe
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance, ViewMask
from appearance_loc.panorama.filters import halved
from appearance_loc.panorama.projection import moved, pixels
from appearance_loc.parallel import Progress, in_parallel

VOTER_SPACING = 0.2  # metres; nearer keyframes share their neighbours, and so their errors
NEAREST_VOTE, FARTHEST_VOTE = 0.2, 4.5  # metres
RANGE_ERROR = 0.1  # metres
CLEAR_PARALLAX = 0.01  # squared slope of contrast along the flow, at which a range counts half
PLAIN_WEIGHT = 0.05  # of a pixel without parallax, where a clear one weighs 1
UNSEEN, FULL_TRUST = 0, 255  # stored trust; the lowest for a pixel that was seen is 1


class Votes(NamedTuple):
    """Each is (positions, heights): a share of the weight of all rays towards a point, or NaN.

    Attributes:
        through: Of the rays that ended beyond it.
        clearly_through, surface: Of those with a clear range that ended beyond it, and at it.
    """

    through: Floats
    clearly_through: Floats
    surface: Floats


@dataclass(frozen=True)
class Voters:
    """Keyframes with ranges, about one for each VOTER_SPACING of the drive.

    Attributes:
        cameras: (n, 6) `Pose3D`s.
        travel: (n,) radians in the map frame, the direction of the drive or its opposite.
        steps: (n, rows, columns) their `Keyframe.range_steps`.
        trust: Likewise: how well the picture shows each range, or UNSEEN.
        top: The elevation of the ranges' upper edge, in radians.
    """

    cameras: Floats
    travel: Floats
    steps: Bytes
    trust: Bytes
    top: float

    @classmethod
    def of(cls, map: Map, progress: Progress) -> Voters | None:
        """Where drives overlap, the latest votes. None if no keyframe has ranges."""
        ranged = [each for each in map.keyframes if each.range_steps.any()]
        if not ranged:
            return None
        ranged.sort(key=lambda each: -each.source.drive)
        cameras = np.array([each.camera for each in ranged])
        chosen = np.unique(np.floor(cameras[:, :2] / VOTER_SPACING) @ (1, 1j), return_index=True)[1]
        keyframes, cameras = [ranged[each] for each in chosen], cameras[chosen]
        travel = _directions_of_travel(cameras[:, :2])
        trust = in_parallel(lambda n: _trust(keyframes[n], travel[n], map.mask), range(len(chosen)))
        return cls(
            cameras,
            travel,
            np.array([each.range_steps for each in keyframes]),
            np.array(list(progress(trust, "Weighing ranges", len(chosen)))),
            map.grid.top,
        )

    def mirrored(self) -> Voters:
        """As if the camera's left were its right."""
        cameras = self.cameras * (1, 1, -1, 1, -1, 1)
        cameras[:, 2] += 2 * self.travel
        return replace(
            self, cameras=cameras, steps=self.steps[..., ::-1], trust=self.trust[..., ::-1]
        )

    def trusting(self) -> Voters:
        """With plain pixels believed like any other."""
        return replace(self, trust=np.sign(self.trust) * np.uint8(FULL_TRUST))

    def vote(self, positions: Floats, heights: Floats) -> Votes:
        """On the points at `heights`, in metres above the camera, over (n, 2) `positions`."""
        tally = np.zeros((len(positions), len(heights), 4), np.float32)
        centre = positions.mean(axis=0)  # Single precision is too coarse for UTM.
        offsets = (positions - centre).astype(np.float32)
        reach = np.hypot(*offsets.T).max() + FARTHEST_VOTE
        for voter in self._tree.query_ball_point(centre, reach, return_sorted=True):
            _add_votes(
                tally,
                offsets,
                heights.astype(np.float32),
                (self.cameras[voter] - (*centre, 0, 0, 0, 0)).astype(np.float32),
                INVERSE_RANGES.take(self.steps[voter]),
                np.ascontiguousarray(self.trust[voter]),
                self.top,
            )
        total = np.where(tally[..., 3:] > 0, tally[..., 3:], np.float32(np.nan))
        return Votes(*np.moveaxis(tally[..., :3] / total, -1, 0))

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.cameras[:, :2])


def _directions_of_travel(positions: Floats) -> Floats:
    """(n,) radians: the long axis of the nearest positions."""
    near = cKDTree(positions).query(positions, range(1, min(len(positions), 5) + 1))[1]
    offsets = (positions[near] - positions[:, None]) @ (1, 1j)
    return np.angle(np.sum(offsets**2, axis=1)) / 2


def _trust(keyframe: Keyframe, travel: float, mask: ViewMask) -> Bytes:
    """A range shows only where the picture changes along the flow that driving gives it.

    A bare wall does not, nor does its handrail. Their ranges are guesses, and often far too long.
    """
    contrast = Appearance(keyframe.view, mask).fine
    azimuths = (mask.grid.azimuths + keyframe.pose.yaw - travel).astype(np.float32)
    elevations = mask.grid.elevations[:, None].astype(np.float32)
    across = (np.roll(contrast, -1, axis=1) - np.roll(contrast, 1, axis=1)) / 2
    down = np.gradient(contrast, axis=0)
    change = across * np.sin(azimuths) + down * np.sin(2 * elevations) / 2 * np.cos(azimuths)
    parallax = halved(halved(change**2))
    trust = parallax**2 / (parallax**2 + CLEAR_PARALLAX**2)
    seen = mask.descriptor & ~keyframe.outliers
    return np.where(seen, 1 + np.rint((FULL_TRUST - 1) * trust), UNSEEN).astype(np.uint8)


@kernel
def _add_votes(
    tally: Floats,
    positions: Floats,
    heights: Floats,
    camera: Floats,
    inverse_ranges: Floats,
    trust: Bytes,
    top: float,
) -> None:
    """Add to (positions, heights, 4) the weights of one view: the three `Votes`, and all."""
    rows, columns = trust.shape
    near, distances = np.empty(len(positions), np.int64), np.empty(len(positions), np.float32)
    count = 0
    for i in range(len(positions)):
        squared = (positions[i, 0] - camera[0]) ** 2 + (positions[i, 1] - camera[1]) ** 2
        if NEAREST_VOTE**2 < squared < FARTHEST_VOTE**2:
            near[count], distances[count] = i, np.sqrt(squared)
            count += 1
    points = np.ones((4, count), np.float32)
    for i in range(count):
        points[0, i], points[1, i] = positions[near[i], 0], positions[near[i], 1]
    for level in range(len(heights)):
        points[2] = heights[level]
        places = pixels(moved(points, camera), top, columns)
        for i in range(count):
            row, column = places[0, i] + HALF, places[1, i] + HALF
            if not (0 <= row < rows and 0 <= column < columns):
                continue
            pixel, distance = (np.uintp(row), np.uintp(column)), distances[i]
            if trust[pixel] == UNSEEN:
                continue
            clear = np.float32(trust[pixel] - 1) / np.float32(FULL_TRUST - 1)
            beyond = inverse_ranges[pixel] * (distance + RANGE_ERROR) < ONE
            before = inverse_ranges[pixel] * (distance - RANGE_ERROR) > ONE
            point, weight = np.uintp(near[i]), clear + np.float32(PLAIN_WEIGHT) * (ONE - clear)
            tally[point, level, 0] += weight / distance if beyond else ZERO
            tally[point, level, 1] += clear / distance if beyond else ZERO
            tally[point, level, 2] += ZERO if beyond or before else clear / distance
            tally[point, level, 3] += weight / distance
