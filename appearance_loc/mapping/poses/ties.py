"""Ties: the strips of a later drive that the map places, and that agree with the drive's own path.

The tracker proposes them. It may have been switched on in a twin, or have followed racks that slid,
so they are cut into stretches that each fit the path, and the stretches must fit each other.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.geometry import Pose, Pose3D, wrap_angle
from appearance_loc.localization.error_model import position_variance
from appearance_loc.localization.estimate import Status
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.match import Match
from appearance_loc.localization.track import Measurement
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.poses.graph import Priors, motions_between, sharing
from appearance_loc.mapping.poses.loops import OVERLAP
from appearance_loc.mapping.poses.survey import Survey, metres_driven

FEWEST_TIES = 3  # of a stretch
SLACK, TURN_SLACK = 0.06, math.radians(2)  # between two ties and the path, besides all errors
RARE = 3.0  # standard errors
SHARED = 1.0  # metres of driving within which ties share their errors
LEAST_ERRORS = np.array([0.002, 0.002, math.radians(0.03)])


class Tie(NamedTuple):
    """Attributes:
    camera: In the map frame.
    sigmas: (3,) of x, y and yaw.
    """

    strip: int
    camera: Pose3D
    sigmas: Floats
    support: float

    @classmethod
    def of(cls, strip: int, measurement: Measurement) -> Tie:
        match, pose, covariance = measurement
        variances = [*[position_variance(covariance)] * 2, covariance[2, 2]]
        sigmas = np.hypot(np.sqrt(variances), LEAST_ERRORS)
        return cls(strip, match.camera.placed_at(pose), sigmas, match.support)


@dataclass(frozen=True)
class Ties:
    """(k,) rising numbers of strips, their (k, 6) cameras, and (k, 3) standard errors."""

    strips: Integers
    cameras: Floats
    sigmas: Floats

    @classmethod
    def of(cls, ties: Sequence[Tie]) -> Ties:
        """Where less agrees than elsewhere on the drive, what has moved pulls the match aside."""
        if not ties:
            return cls(np.zeros(0, int), np.zeros((0, 6)), np.zeros((0, 3)))
        strips, cameras, sigmas, supports = map(np.array, zip(*ties, strict=True))
        weakness = np.maximum(np.percentile(supports, 75) / supports, 1) ** 2
        return cls(strips, cameras, sigmas * weakness[:, None])

    def __len__(self) -> int:
        return len(self.strips)

    @property
    def priors(self) -> Priors:
        sigmas = self.sigmas * np.sqrt(sharing(self.cameras, SHARED))[:, None]
        return Priors(self.strips, self.cameras[:, :3], sigmas)

    def gaps(self, poses: Floats) -> Floats:
        """(k,) metres between them and the drive's (n, 2 or more) `poses`."""
        return np.hypot(*(poses[self.strips, :2] - self.cameras[:, :2]).T)

    def moved(self, cameras: Floats, drift: Floats) -> Floats:
        """The (n, 6) cameras, each moved along with the tie that it has drifted least from."""
        nearest = np.searchsorted((drift[self.strips][1:] + drift[self.strips][:-1]) / 2, drift)
        x, y, turn = motions_between(cameras[self.strips[nearest]], cameras).T
        there = self.cameras[nearest]
        places = there[:, :2] @ (1, 1j) + (x + 1j * y) * np.exp(1j * there[:, 2])
        yaws = wrap_angle(there[:, 2] + turn)
        return np.column_stack([places.real, places.imag, yaws, cameras[:, 3:]])

    def levelled(self, cameras: Floats) -> Floats:
        """The (n, 6) cameras at the height and tilt that the map sees them at."""
        if not len(self):
            return cameras
        rise = np.median(self.cameras[:, 3:] - cameras[self.strips, 3:], axis=0)
        return cameras + np.append(np.zeros(3), rise)


NO_TIES = Ties.of([])


def proposed_ties(
    localizer: Localizer, survey: Survey, stamps: Sequence[float | None], path: Floats | None
) -> list[Tie]:
    """The strips that the tracker calls ok, and not only from memory.

    The (n, 3) `path`, if it is in metres, serves as the odometry.
    """
    tracker, likelihood, ties = Tracker(localizer, one_clock=True), localizer.likelihood, []
    for number, stamp in survey.progress(enumerate(stamps), "Finding it in the map", len(stamps)):
        odometry = None if path is None else Pose(*path[number].tolist())
        estimate = tracker.follow(survey.view(number), stamp, odometry, Pose())
        match = tracker.match if estimate.status is Status.OK else None
        if match and likelihood.as_if_mapped(match) > likelihood.look_alike:
            ties.append(Tie.of(number, localizer.measure(match)))
    return ties


def match_at(localizer: Localizer, survey: Survey, cameras: Floats, strip: int) -> Match | None:
    """The strip, aligned from where the (n, 6) cameras put it, if that is on the mapped route."""
    camera, map, matcher = Pose3D(*cameras[strip].tolist()), localizer.map, localizer.matcher
    if not len(map.keyframes_within(camera.planar, OVERLAP)):
        return None
    keyframe = int(map.keyframes_beside(camera.planar)[0])
    return matcher.in_best_drive(matcher.refiner.aligned(survey.view(strip), keyframe, camera))


def confirmed_ties(localizer: Localizer, survey: Survey, cameras: Floats) -> Iterator[Tie]:
    """The strips that match just where their own (n, 6) cameras are, if not best of all there."""
    for strip, position in enumerate(cameras[:, :2].tolist()):
        match = match_at(localizer, survey, cameras, strip)
        if (
            match
            and match.support > localizer.likelihood.look_alike
            and math.dist(position, match.pose[:2]) < SLACK
        ):
            yield Tie.of(strip, localizer.measure(match))


def scale_of(ties: Ties, cameras: Floats) -> float | None:
    """Metres for each unit of the (n, 6) cameras' path, if the ties lie far enough apart."""
    driven = metres_driven(ties.cameras) if len(ties) else np.zeros(0)
    ends = np.searchsorted(driven, driven + SHARED)
    starts, ends = np.flatnonzero(ends < len(ties)), ends[ends < len(ties)]
    theirs, own = (
        np.hypot(*(each[ends, :2] - each[starts, :2]).T)
        for each in (ties.cameras, cameras[ties.strips])
    )
    return float(np.median(theirs / np.maximum(own, 1e-9))) if len(starts) else None


def consistent(ties: Sequence[Tie], cameras: Floats, drift: Floats, posed: bool) -> Ties:
    """The stretches that fit each other and span most of the drive, or else its poses if `posed`.

    `cameras` (n, 6) is the drive's own path, which has drifted by at most `drift` (n,) metres.
    """

    def fit(first: Tie, second: Tie) -> bool:
        own = Pose(*cameras[first.strip, :3]).motion_to(Pose(*cameras[second.strip, :3]))
        seen = Pose(*first.camera[:3]).motion_to(Pose(*second.camera[:3]))
        error, _, turn_error = RARE * np.hypot(first.sigmas, second.sigmas)
        drifted = abs(drift[second.strip] - drift[first.strip])
        return own.is_near(seen, SLACK + error + drifted, TURN_SLACK + turn_error + drifted / 4)

    cuts = [number + 1 for number, pair in enumerate(pairwise(ties)) if not fit(*pair)]
    stretches = [ties[start:end] for start, end in pairwise([0, *cuts, len(ties)])]
    stretches = [each for each in stretches if len(each) >= min(FEWEST_TIES, len(cameras))]

    def grown(seed: int) -> list[Tie]:
        chosen = list(stretches[seed])
        for stretch in stretches[seed + 1 :]:
            chosen += stretch if fit(chosen[-1], stretch[0]) else []
        for stretch in stretches[:seed][::-1]:
            chosen[:0] = stretch if fit(stretch[-1], chosen[0]) else []
        return chosen

    def weight(chosen: Sequence[Tie]) -> tuple[bool, int]:
        as_posed = [math.dist(each.camera[:2], cameras[each.strip, :2]) < SLACK for each in chosen]
        return sum(as_posed) >= FEWEST_TIES and posed, chosen[-1].strip - chosen[0].strip

    return Ties.of(max(map(grown, range(len(stretches))), key=weight, default=[]))
