"""The camera's own motion along a drive: strips, aligned with reference views that have ranges."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from appearance_loc.arrays import Bytes, Floats, Integers
from appearance_loc.geometry import Pose3D
from appearance_loc.localization.error_model import USUAL_INFLATION, weakness
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.match import Match
from appearance_loc.localization.parallax import ReferenceView
from appearance_loc.mapping.poses.graph import Edge, factorized
from appearance_loc.panorama.appearance import Appearance, ViewMask
from appearance_loc.panorama.ranges import (
    LONGEST_BASELINE,
    choose_neighbours,
    inverse_range,
    learn_ranges,
    level_of,
)
from appearance_loc.parallel import Progress, in_parallel

# No self-test has run yet, so these are the supports of a building full of look-alikes.
CAUTIOUS = Likelihood(typical=0.7, wrong=0.15, look_alike=0.3)
SPACING = 0.25  # metres between references
LINKED = np.array([1, 2, 4, 7])  # the references to each side that each one is aligned with
LONGEST_EDGE = 2.3  # metres; long ones carry the scale along best
ASSUMED_RANGE = 3.0  # metres, for a view without neighbours
RANGE_ERROR, ANY_RANGE = 0.1, 5.0  # relative
LEAST_ERRORS = np.array([0.001, 0.001, math.radians(0.02)])  # of an edge
TURN_ERROR = 0.01  # relative, from blur and a rolling shutter
SHARED = 25.0  # Edges share their ranges and scenes, so this many count as one.
# A camera may bob and sway this far from its usual height and tilt, in standard errors of a step.
SWAY = 10.0
CACHED_VIEWS = 64


class Sighting(NamedTuple):
    """One strip as seen from a reference.

    Attributes:
        rise: (3,) its height less the reference's, and likewise its lean, ahead and to the left.
    """

    edge: Edge
    rise: Floats

    @classmethod
    def of(cls, match: Match, start: int, end: int, loop: bool = False) -> Sighting:
        here, there = match.reference.camera, match.camera
        inflation = USUAL_INFLATION * weakness(match.support, CAUTIOUS.typical)
        motion = here.planar.motion_to(match.pose)
        errors = np.add(LEAST_ERRORS, (0, 0, TURN_ERROR * abs(motion.yaw)))
        covariance = inflation * match.alignment.covariance + np.diag(errors**2)
        edge = Edge(start, end, motion, SHARED * covariance, start, loop)
        lean = (there.lean - here.lean) * np.exp(-1j * here.yaw)
        return cls(edge, np.array([there.z - here.z, lean.real, lean.imag]))


class Survey:
    """The (n, rows, columns) strips of one drive. Cameras are (n, 6) rows of `Pose3D`."""

    def __init__(self, strips: Bytes, mask: ViewMask, progress: Progress) -> None:
        self.mask, self.progress = mask, progress
        self.view = lru_cache(CACHED_VIEWS)(lambda number: Appearance(strips[number], mask))

    def levels(self, cameras: Floats, number: int, among: Integers) -> Floats | None:
        """The ranges of one strip, from those `among` the others that suit. None if none does."""
        near = among[choose_neighbours(cameras[among, :2] - cameras[number, :2])]
        if not len(near):
            return None
        camera = Pose3D(*cameras[number].tolist())
        offsets = [camera.motion_to(Pose3D(*each)) for each in cameras[near].tolist()]
        return learn_ranges(self.view(number), [self.view(each) for each in near], offsets)[0]

    def reference(self, cameras: Floats, number: int, levels: Floats | None) -> ReferenceView:
        shape = self.mask.descriptor.shape
        if levels is None:
            levels = np.full(shape, level_of(1 / ASSUMED_RANGE))
        camera, outliers = Pose3D(*cameras[number].tolist()), np.zeros(shape, bool)
        ranges = inverse_range(levels)
        return ReferenceView(camera, self.view(number), ranges, outliers, number, RANGE_ERROR)

    def match(self, reference: ReferenceView, number: int, start: Pose3D) -> Match:
        live = self.view(number)
        return Match(live, reference, reference.align(live, start), start[:2])

    def sight(
        self,
        cameras: Floats,
        references: Integers,
        loops: Iterable[Sighting],
    ) -> tuple[list[Sighting], list[Sighting], dict[int, Floats]]:
        """Learn each reference's ranges, and align its neighbours and its `loops` with it.

        Returns what was seen of the neighbours and of the loops, and the references' range levels.
        """
        driven, revisited = metres_driven(cameras), defaultdict(list)
        for each in loops:
            revisited[each.edge.start].append(each.edge.end)

        def around(place: int) -> tuple[list[Sighting], Floats | None]:
            number = int(references[place])
            levels = self.levels(cameras, number, within(driven, number, LONGEST_BASELINE))
            if levels is None:
                return [], None
            reference = self.reference(cameras, number, levels)
            near = _neighbours(cameras, references, place)
            found = [self._sighting(reference, cameras, each, False) for each in near]
            found += [self._sighting(reference, cameras, each, True) for each in revisited[number]]
            return [each for each in found if each], levels.astype(np.float16)

        jobs = in_parallel(around, range(len(references)))
        results = list(self.progress(jobs, "Measuring the motion", len(references)))
        levels = zip(references.tolist(), (each for _, each in results), strict=True)
        sightings = [each for found, _ in results for each in found]
        motion, closing = (
            [each for each in sightings if each.edge.loop is loop] for loop in (False, True)
        )
        return motion, closing, {number: each for number, each in levels if each is not None}

    def _sighting(
        self, reference: ReferenceView, cameras: Floats, number: int, loop: bool
    ) -> Sighting | None:
        match = self.match(reference, number, Pose3D(*cameras[number].tolist()))
        if match.support < CAUTIOUS.wrong:
            return None
        return Sighting.of(_polished(match), reference.keyframe, number, loop)


def _polished(match: Match) -> Match:
    """With the length of the way from the ranges, and all else from epipolar geometry alone.

    Ranges that were learnt from a curving path make it seem that the camera did curve.
    """
    stiff = match.reference.polish(match.live, match.alignment)
    free = match.reference.polish(match.live, stiff, range_error=ANY_RANGE)
    way, length = np.array([*free.camera[:2], 0.0]), math.hypot(*stiff.camera[:2])
    along = way / max(math.hypot(*way), 1e-9)
    across = np.eye(3) - np.outer(along, along)
    covariance = across @ free.covariance @ across
    covariance += np.outer(along, along) * (along @ stiff.covariance @ along)
    camera = free.camera._replace(x=length * along[0], y=length * along[1], z=stiff.camera.z)
    return replace(match, alignment=replace(match.alignment, camera=camera, covariance=covariance))


def metres_driven(poses: Floats) -> Floats:
    """(n,) from the first pose."""
    return np.append(0, np.cumsum(np.hypot(*np.diff(poses[:, :2], axis=0).T)))


def within(driven: Floats, number: int, metres: float) -> Integers:
    """The strips up to `metres` of driving before and after one."""
    return np.arange(*np.searchsorted(driven, [driven[number] - metres, driven[number] + metres]))


def choose_references(cameras: Floats) -> Integers:
    kept, positions = [0], cameras[:, :2].tolist()
    for number, position in enumerate(positions):
        if math.dist(position, positions[kept[-1]]) > SPACING:
            kept.append(number)
    return np.array(kept)


def with_attitudes(poses: Floats, sightings: Sequence[Sighting]) -> Floats:
    """(n, 6) cameras at the (n, 3) poses, with the heights and tilts that the sightings show."""
    starts, ends = np.reshape([each.edge[:2] for each in sightings], (-1, 2)).astype(int).T
    rises, headings = (
        np.reshape([each.rise for each in sightings], (-1, 3)),
        np.exp(1j * poses[:, 2]),
    )
    leans = (rises[:, 1:] @ (1, 1j)) * headings[starts]
    nodes = sparse.identity(len(poses), format="csr")
    differences = nodes[ends] - nodes[starts]
    normal = factorized(differences.T @ differences + nodes / SWAY**2)
    z, x, y = normal.solve(differences.T @ np.column_stack([rises[:, 0], leans.real, leans.imag])).T
    lean = (x + 1j * y) / headings
    roll = -np.arcsin(lean.imag.clip(-1, 1))
    return np.column_stack([poses, z, roll, np.arcsin((lean.real / np.cos(roll)).clip(-1, 1))])


def _neighbours(cameras: Floats, references: Integers, place: int) -> Integers:
    """The strips up to the next reference on each side, and a few references beyond."""
    bounds = np.concatenate([[0], references, [len(cameras) - 1]])
    linked = references.take(place + np.append(LINKED, -LINKED), mode="clip")
    near = np.union1d(np.arange(bounds[place], bounds[place + 2] + 1), linked)
    distances = np.hypot(*(cameras[near, :2] - cameras[references[place], :2]).T)
    return near[(distances < LONGEST_EDGE) & (near != references[place])]
