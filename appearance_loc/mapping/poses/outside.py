"""Outside poses and known positions as soft evidence: how far each one is to be believed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.mapping.poses.graph import Edge, Priors, Round, motions_between, sharing
from appearance_loc.robust_statistics import robust_sigma

# All pairs are metres and radians.
KNOWN_POSITION = 0.02, math.radians(2)  # standard errors
FINEST = np.array([0.004, math.radians(0.1)])  # the images cannot vouch for less noise than this
COARSEST = 0.015  # metres; images that misfit by more also bend the path, more than they mend it
SMALLEST_JUMP, SMALLEST_DRIFT = np.array([0.1, math.radians(4)]), 0.08
LONG_EDGE, NOISE_LASTS = 0.5, 2.0  # metres
CLEARLY = 3.0  # times the images' own misfit, for the poses to be blamed
FEWEST_EDGES = 10  # from fewer, one spread is often that many times another by chance
RARE = 6.0  # standard errors


@dataclass(frozen=True)
class Faults:
    """What the images show to be wrong with a drive's outside poses.

    Attributes:
        noise: (2,) standard errors of position and yaw; zero where the images can show none.
        jumps: The strips that come just after one.
        drift: Metres by which they miss a loop after the last jump.
    """

    noise: Floats
    jumps: Integers
    drift: float

    @classmethod
    def of(
        cls,
        given: Floats,
        posed: Mask,
        seen: Floats,
        first: Round,
        last: Round,
        loops: Sequence[Edge],
    ) -> Faults:
        """`seen` is the path by the images. The `first` round was measured from `given`.

        Only the `posed` ones of those are outside poses.
        """
        (edges, misfits), (_, left) = _long(*first, posed), _long(*last, posed)
        noise = np.zeros(2)
        if len(misfits) >= FEWEST_EDGES and len(left):
            theirs = _sigmas(_gaps(given, edges))
            noise = np.where(theirs > np.maximum(CLEARLY * _sigmas(misfits), FINEST), theirs, 0)
            noise[0] *= _sigmas(left)[0] < COARSEST
        told, shown = (motions_between(each[:-1], each[1:]) for each in (given, seen))
        steps = _wrapped(told - shown)
        limits = np.maximum(SMALLEST_JUMP, RARE * _sigmas(steps))
        jumps = 1 + np.flatnonzero((_sizes(steps) > limits).any(axis=1) & posed[:-1] & posed[1:])
        later = [each for each in loops if each.start >= jumps.max(initial=0)]
        later = [each for each in later if posed[each.start] and posed[each.end]]
        drift = float(np.percentile(_sizes(_gaps(given, later))[:, 0], 75)) if later else 0.0
        return cls(noise, jumps, drift if drift > SMALLEST_DRIFT + 3 * noise[0] else 0.0)

    def __bool__(self) -> bool:
        return bool(self.noise.any() or len(self.jumps) or self.drift)

    def priors(self, given: Floats, seen: Floats) -> Priors:
        """A pose from before a jump is in an older frame, so its whole stretch counts as one."""
        variances = np.outer(sharing(seen, NOISE_LASTS), np.maximum(self.noise, FINEST / 4) ** 2)
        variances += self.drift**2 * len(given) / 4
        correction, later = Pose(), len(given)
        for first in [*self.jumps[::-1].tolist(), 0]:
            older = given[first:later]
            moved = np.array([correction.compose(Pose(*each)) for each in older.tolist()])
            variances[first:later] += _sizes(motions_between(older, moved)).max() ** 2 * len(older)
            if first:
                step = Pose(*motions_between(seen[[first]], seen[[first - 1]])[0].tolist())
                before = Pose(*moved[0].tolist()).compose(step)
                correction, later = (
                    before.compose(Pose(*given[first - 1].tolist()).inverse()),
                    first,
                )
        return Priors(np.arange(len(given)), given, np.sqrt(variances)[:, [0, 0, 1]])


def known_positions(outside: Sequence[Pose | None]) -> Priors:
    nodes = np.array([number for number, pose in enumerate(outside) if pose], int)
    poses = np.reshape([pose for pose in outside if pose], (-1, 3))
    return Priors(nodes, poses, np.tile(np.take(KNOWN_POSITION, [0, 0, 1]), (len(nodes), 1)))


def fitted_to(poses: Floats, priors: Priors, with_scale: bool) -> Floats:
    """The (n, 6) cameras, moved as a whole to where the priors want them."""
    weights, places = priors.sigmas[:, 0] ** -2, poses[:, :2] @ (1, 1j)
    own, wanted = places[priors.nodes], priors.poses[:, :2] @ (1, 1j)
    centre, target = (np.average(each, weights=weights) for each in (own, wanted))
    factor = np.vdot(own - centre, weights * (wanted - target))
    factor = factor / np.vdot(own - centre, weights * (own - centre)) if factor else 1.0
    moved = target + (places - centre) * (factor if with_scale else factor / abs(factor))
    return np.column_stack([moved.real, moved.imag, poses[:, 2] + np.angle(factor), poses[:, 3:]])


def _long(edges: Sequence[Edge], misfits: Floats, posed: Mask) -> Round:
    kept = [
        number
        for number, each in enumerate(edges)
        if math.hypot(*each.motion[:2]) > LONG_EDGE and posed[each.start] and posed[each.end]
    ]
    return [edges[each] for each in kept], misfits[kept]


def _gaps(poses: Floats, edges: Sequence[Edge]) -> Floats:
    """(m, 3) by which the poses differ from each edge."""
    starts, ends = np.array([each[:2] for each in edges]).T
    return _wrapped(motions_between(poses[starts], poses[ends]) - [each.motion for each in edges])


def _wrapped(gaps: Floats) -> Floats:
    return np.column_stack([gaps[:, :2], wrap_angle(gaps[:, 2])])


def _sizes(gaps: Floats) -> Floats:
    """(m, 2) metres and radians."""
    return np.column_stack([np.hypot(*gaps[:, :2].T), np.abs(gaps[:, 2])])


def _sigmas(gaps: Floats) -> Floats:
    return np.array([robust_sigma(gaps[:, :2]), robust_sigma(gaps[:, 2])])
