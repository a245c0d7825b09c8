"""A pose graph on the floor plane, solved by robust Gauss-Newton.

Images cannot see scale, so each edge is measured in a unit that is solved for too. The edges from
one reference view share a unit, and so do all those of the odometry.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.robust_statistics import cauchy_weights

METRES = -1  # the unit of the odometry's edges
ODOMETRY_SCALE_ERROR, UNIT_ERROR = 0.01, 1.0  # standard errors of the units' logarithms
OUTLIER = 2.0  # standard errors, at which an edge counts half
MOST_ROUNDS, PULLING_ROUNDS = 15, 3
SETTLED = 1e-3  # metres and radians
DAMPING = 1e-9


class Edge(NamedTuple):
    """Node `end` as seen from node `start`, with the (3, 3) covariance of that.

    Attributes:
        unit: METRES, or the node whose ranges measured it.
        loop: Whether it closes a loop, and so may start far from where it belongs.
    """

    start: int
    end: int
    motion: Pose
    covariance: Floats
    unit: int = METRES
    loop: bool = False


Round = tuple[Sequence[Edge], Floats]  # edges, and their (m, 3) misfits once solved


class Priors(NamedTuple):
    """(k,) nodes, where they should be (k, 3), and the (k, 3) standard errors. NaN is unknown."""

    nodes: Integers
    poses: Floats
    sigmas: Floats

    def only(self, kept: Mask) -> Priors:
        return Priors(*(each[kept] for each in self))

    def overruled_by(self, others: Priors) -> Priors:
        own = self.only(~np.isin(self.nodes, others.nodes))
        return Priors(*map(np.concatenate, zip(own, others, strict=True)))


def sharing(poses: Floats, metres: float) -> Floats:
    """(k,) how many of the (k, 2 or more) poses count as one, if their errors last `metres`."""
    steps = np.hypot(*np.gradient(poses[:, :2], axis=0).T) if len(poses) > 1 else np.ones(1)
    return metres / np.clip(steps, 0.01, metres)


@dataclass(frozen=True)
class Solution:
    """Attributes:
    poses: (n, 3).
    misfits: (edges, 3) metres and radians by which each edge differs from them.
    normal: The factorized normal matrix, whose first 3 n unknowns are the poses.
    """

    poses: Floats
    misfits: Floats
    normal: sparse.linalg.SuperLU

    def distance_variance(self, first: int, second: int) -> float:
        way = self.poses[second, :2] - self.poses[first, :2]
        gradient = np.zeros(self.normal.shape[0])
        gradient[3 * second : 3 * second + 2] = way / max(math.hypot(*way), 1e-9)
        gradient[3 * first : 3 * first + 2] -= way / max(math.hypot(*way), 1e-9)
        return float(gradient @ self.normal.solve(gradient))

    def position_variance(self, node: int) -> float:
        """The mean of x and y."""
        axes = np.eye(self.normal.shape[0], 2, -3 * node)
        return float(np.trace(axes.T @ self.normal.solve(axes)) / 2)


def solve(poses: Floats, edges: Sequence[Edge], priors: Priors) -> Solution:
    """From the (n, 3) first guess. The priors must hold the graph in place."""
    starts, ends, motions, covariances, units, loops = map(np.array, zip(*edges, strict=True))
    whitening = np.linalg.inv(np.linalg.cholesky(covariances))
    names, units = np.unique(units, return_inverse=True)
    unit_weights = 1 / np.where(names == METRES, ODOMETRY_SCALE_ERROR, UNIT_ERROR)
    # The unknowns are the poses and then the units' logarithms. Priors pull on them directly.
    unknowns = np.append(poses[:, :3], np.zeros(len(names)))
    poses, logs = unknowns[: 3 * len(poses)].reshape(-1, 3), unknowns[3 * len(poses) :]
    axes = np.arange(3)
    columns = np.column_stack(
        [3 * starts[:, None] + axes, 3 * ends[:, None] + axes, poses.size + units]
    )
    known = np.isfinite(priors.poses + priors.sigmas)

    for number in range(MOST_ROUNDS):
        misfits, jacobians = _linearized(poses[starts], poses[ends], logs[units], motions)
        errors = (whitening @ misfits[..., None])[..., 0]
        weights = cauchy_weights(np.linalg.norm(errors, axis=1), OUTLIER)
        weights = np.sqrt(np.where(loops & (number < PULLING_ROUNDS), 1, weights))
        rows = _rows(weights[:, None, None] * (whitening @ jacobians), columns, len(unknowns))

        offsets = poses[priors.nodes] - priors.poses
        offsets[:, 2] = wrap_angle(np.nan_to_num(offsets[:, 2]))
        pulls, gaps = np.zeros((2, *poses.shape))
        pulls[priors.nodes] = np.where(known, priors.sigmas, np.inf) ** -2.0
        gaps[priors.nodes] = np.where(known, offsets, 0)
        pulls, gaps = np.append(pulls, unit_weights**2), np.append(gaps, logs)

        normal = factorized(rows.T @ rows + sparse.diags(pulls + DAMPING))
        step = normal.solve(rows.T @ (weights[:, None] * errors).ravel() + pulls * gaps)
        unknowns -= step
        if np.abs(step[: poses.size]).max() < SETTLED and number >= PULLING_ROUNDS * loops.any():
            break
    poses[:, 2] = wrap_angle(poses[:, 2])
    return Solution(poses, misfits, normal)


def factorized(normal: sparse.spmatrix) -> sparse.linalg.SuperLU:
    """Of a positive definite matrix, which needs no pivoting."""
    options = {"SymmetricMode": True}
    return splu(normal.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options=options)


def motions_between(first: Floats, second: Floats) -> Floats:
    """(m, 3): each of the (m, 3) `second` poses as seen from its `first`."""
    way = ((second[:, :2] - first[:, :2]) @ (1, 1j)) * np.exp(-1j * first[:, 2])
    return np.column_stack([way.real, way.imag, wrap_angle(second[:, 2] - first[:, 2])])


def _linearized(
    first: Floats, second: Floats, logs: Floats, measured: Floats
) -> tuple[Floats, Floats]:
    """The (m, 3) misfits, and their (m, 3, 7) derivatives by both poses and the log unit."""
    predicted, shrink = motions_between(first, second), np.exp(-logs)
    predicted[:, :2] *= shrink[:, None]
    (x, y, _), zero, one = predicted.T, np.zeros(len(logs)), np.ones(len(logs))
    cos, sin = shrink * np.cos(first[:, 2]), shrink * np.sin(first[:, 2])
    jacobians = [
        [-cos, -sin, y, cos, sin, zero, -x],
        [sin, -cos, -x, -sin, cos, zero, -y],
        [zero, zero, -one, zero, zero, one, zero],
    ]
    misfits = predicted - measured
    misfits[:, 2] = wrap_angle(misfits[:, 2])
    return misfits, np.moveaxis(np.array(jacobians), -1, 0)


def _rows(blocks: Floats, columns: Integers, width: int) -> sparse.csr_matrix:
    """(m, 3, 7) blocks at their (m, 7) columns, as one matrix of 3 m rows."""
    pointers = np.arange(0, blocks.size + 1, blocks.shape[2])
    indices = columns.repeat(3, axis=0).ravel()
    return sparse.csr_matrix((blocks.ravel(), indices, pointers), (3 * len(blocks), width))
