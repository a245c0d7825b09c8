"""Direct alignment: the motion under which a view with ranges best explains another strip."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.compiled import ONE, ZERO, add_products, add_scaled, dot, kernel, solved
from appearance_loc.geometry import Pose3D
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.panorama.projection import (
    as_motion,
    moved,
    pixels,
    rays,
    sampled_wrapped,
    seen_with_jacobian,
    wrapped,
)

CELL = 4  # points along a cell's side; people hide whole cells, so cells are weighed, not points
POINTS = CELL**2
FAINT_CELL = np.float32(0.05 * POINTS)  # squared contrast of noise alone
SECTORS = 24  # parts of the horizon whose errors count as independent
# A cell's weight is its correlation to this power, over the variance of its residuals.
WEIGHT_EXPONENT = 4
LEAST_VARIANCE = np.float32(0.05)  # of the contrast's; no cell is better than this
RANGE_STIFFNESS = 3.0  # neighbouring points are not independent, so a prior counts this much more
# Gauss-Newton's steps fall short on noisy slopes; lengthening them saves a third of the rounds.
STRIDE = 1.5
SETTLED = 0.03  # pixels that a step moves things one metre away
# How strongly x, y, yaw, z, roll and pitch are pulled toward the start.
FREE = np.array([1.0, 1.0, 1.0, 1e2, 1e3, 1e3])
FLOOR_ONLY = np.array([1.0, 1.0, 1e12, 1e12, 1e12, 1e12])
ROTATION_ONLY = np.array([1e12, 1e12, 1.0, 1e12, 1e3, 1e3])


@dataclass(frozen=True)
class DepthPoints:
    """The textured cells of a view, with ranges.

    Attributes:
        grid: That of the strips which it is aligned to.
        points: (4, POINTS * cells), as `projection` takes them, in the order of `values`.
        values: (POINTS, cells) local contrast.
        numbers: (cells,) each one's place among all cells of its view, row by row.
        around: (cells,) where each one begins, as a share of the strip's width.
    """

    grid: StripGrid
    points: Floats
    values: Floats
    numbers: Integers
    around: Floats

    @classmethod
    def of(
        cls, contrast: Floats, grid: StripGrid, inverse_ranges: Floats, usable: Mask
    ) -> DepthPoints:
        """One point for each of `inverse_ranges`, which may be coarser than `contrast`."""
        stride = grid.columns // inverse_ranges.shape[1]
        values = np.multiply(contrast[::stride, ::stride], usable, order="C", dtype=np.float32)
        ranges = np.ascontiguousarray(inverse_ranges, np.float32)
        return cls(grid, *_in_cells(rays(grid, stride), ranges, values))

    def taken(self, cells: Integers) -> DepthPoints:
        points = self.points.reshape(4, POINTS, -1).take(cells, axis=2).reshape(4, -1)
        values = self.values.take(cells, axis=1)
        return DepthPoints(self.grid, points, values, self.numbers[cells], self.around[cells])

    def joined(self, others: Sequence[tuple[DepthPoints, Pose3D]]) -> DepthPoints:
        """With the cells of other views, each given with its camera in this view's frame."""
        if not others:
            return self
        points, around = [self.points], [self.around]
        for other, camera in others:
            points.append(camera.matrix().astype(np.float32) @ other.points)
            around.append((other.around - camera.yaw / math.tau) % 1)
        by_cell = np.concatenate([each.reshape(4, POINTS, -1) for each in points], axis=2)
        values = np.hstack([self.values, *(other.values for other, _ in others)])
        numbers = np.hstack([self.numbers, *(other.numbers for other, _ in others)])
        return DepthPoints(
            self.grid, by_cell.reshape(4, -1), values, numbers, np.concatenate(around)
        )


@kernel
def _in_cells(
    directions: Floats, inverse_ranges: Floats, values: Floats
) -> tuple[Floats, Floats, Integers, Floats]:
    """The arrays of `DepthPoints`, from (rows, columns) images."""
    across, numbers = values.shape[1] // CELL, _textured_cells(values)
    corners, around = np.empty(len(numbers), np.uintp), np.empty(len(numbers))
    for cell, number in enumerate(numbers):
        corners[cell] = CELL * (number // across * values.shape[1] + number % across)
        around[cell] = number % across / across
    chosen = np.empty((5, POINTS, len(numbers)), np.float32)
    for axis in range(3):
        _gather(chosen[axis], directions[axis], corners)
    _gather(chosen[3], inverse_ranges, corners)
    _gather(chosen[4], values, corners)
    return chosen[:4].reshape(4, POINTS * len(numbers)), chosen[4], numbers, around


@kernel
def _textured_cells(values: Floats) -> Integers:
    rows, columns = values.shape
    numbers, count = np.empty(values.size // POINTS, np.intp), 0
    for top in range(rows // CELL):
        energies = np.zeros(columns, np.float32)
        for row in range(top * CELL, (top + 1) * CELL):
            add_products(energies, values[row], values[row])
        for left in range(columns // CELL):
            energy = ZERO
            for column in range(CELL):
                energy += energies[left * CELL + column]
            numbers[count] = top * (columns // CELL) + left
            count += int(energy > FAINT_CELL)
    return numbers[:count]


@kernel
def _gather(chosen: Floats, image: Floats, corners: Integers) -> None:
    """Fill (POINTS, cells) from the cells that begin at those pixel numbers."""
    flat = image.reshape(image.size)
    for point in range(POINTS):
        onward = flat[point // CELL * image.shape[1] + point % CELL :]
        for cell in range(len(corners)):
            chosen[point, cell] = onward[corners[cell]]


@dataclass(frozen=True)
class Alignment:
    """A pose, and how well the strip agrees with the reference there.

    Attributes:
        camera: The strip's, in the view's frame.
        agreement: (cells,) each cell's correlation with the strip, from 0 to 1.
        covariance: (3, 3) of x, y and yaw, from how much the sectors disagree on them.
        settled: Whether the steps had died down by the last round.
    """

    camera: Pose3D
    agreement: Floats
    covariance: Floats
    settled: bool


def align(
    reference: DepthPoints,
    contrast: Floats,
    start: Pose3D,
    rounds: int,
    prior: Floats = FREE,
    range_error: float = 0.0,
) -> Alignment:
    """Reweighted Gauss-Newton from the camera pose `start`, on (rows, columns) local contrast.

    With a relative `range_error`, each cell's range is free to give way by about that much.
    """
    motion, grid = as_motion(start), reference.grid
    stiffness = RANGE_STIFFNESS / range_error**2 if range_error else math.inf
    cells = reference.points, reference.values, reference.around
    agreement, covariance, settled = _gauss_newton(
        cells, contrast, grid.top, motion, rounds, prior, stiffness
    )
    return Alignment(Pose3D(*motion.tolist()), agreement, covariance, settled)


def agreements(reference: DepthPoints, contrast: Floats, motions: Floats) -> Floats:
    """(n, cells): an `Alignment.agreement` for each of (n, 6) motions."""
    return _agreements(reference.points, reference.values, contrast, reference.grid.top, motions)


@kernel
def _agreements(
    points: Floats, values: Floats, contrast: Floats, top: float, motions: Floats
) -> Floats:
    found, padded = np.empty((len(motions), values.shape[1]), np.float32), wrapped(contrast)
    for number in range(len(motions)):
        places = pixels(moved(points, motions[number]), top, contrast.shape[1])
        found[number] = _agreement(sampled_wrapped(padded, places), values)
    return found


@kernel
def _gauss_newton(
    cells: tuple[Floats, Floats, Floats],
    contrast: Floats,
    top: float,
    motion: Floats,
    rounds: int,
    prior: Floats,
    stiffness: float,
) -> tuple[Floats, Floats, bool]:
    """Move `motion` in place. Returns the rest of an `Alignment`."""
    (points, values, around), start = cells, motion.copy()
    while True:
        sampled = seen_with_jacobian(contrast, top, points, motion)
        agreement = _agreement(sampled, values)
        hessian, gradients = _normal_equations(sampled, values, agreement, prior)
        if stiffness < math.inf:
            _eliminate_ranges(hessian, gradients, sampled, values, agreement, motion, stiffness)
        length, rounds = _step(motion, start, hessian, gradients, prior), rounds - 1
        settled = length < SETTLED * 2 * math.pi / contrast.shape[1]
        if settled or rounds <= 0:
            return agreement, _covariance(hessian, gradients, prior, around), settled


@kernel
def _agreement(sampled: Floats, expected: Floats) -> Floats:
    """Each cell's correlation, from 0 to 1. Cells too faint to tell get little."""
    cells = expected.shape[1]
    live, sums = sampled[0].reshape(POINTS, cells), np.zeros((3, cells), np.float32)
    shared, own, other = sums[0], sums[1], sums[2]
    for point in range(POINTS):
        add_products(shared, live[point], expected[point])
        add_products(own, live[point], live[point])
        add_products(other, expected[point], expected[point])
    for cell in range(cells):
        energy = (own[cell] + FAINT_CELL) * (other[cell] + FAINT_CELL)
        shared[cell] = max(shared[cell], ZERO) / np.sqrt(energy)
    return shared


@kernel
def _weights(agreement: Floats) -> Floats:
    weights = agreement.copy()
    for cell in range(len(weights)):
        variance = ONE - agreement[cell] ** 2 + LEAST_VARIANCE
        weights[cell] = agreement[cell] ** WEIGHT_EXPONENT / variance
    return weights


@kernel
def _normal_equations(
    sampled: Floats, expected: Floats, agreement: Floats, prior: Floats
) -> tuple[Floats, Floats]:
    """The lower half of the (6, 6) normal matrix, and the (6, cells) gradients."""
    cells = len(agreement)
    planes, gradients = sampled.reshape(7, POINTS, cells), np.zeros((6, cells), np.float32)
    weights, weighted = _weights(agreement), np.empty((POINTS, cells), np.float32)
    hessian = np.zeros((6, 6))
    for axis in range(6):
        for point in range(POINTS):
            for cell in range(cells):
                weighted[point, cell] = weights[cell] * planes[1 + axis, point, cell]
                residual = expected[point, cell] - planes[0, point, cell]
                gradients[axis, cell] += weighted[point, cell] * residual
        for other in range(axis + 1):
            hessian[axis, other] = dot(weighted.reshape(POINTS * cells), sampled[1 + other])
        hessian[axis, axis] += prior[axis]
    return hessian, gradients


@kernel
def _eliminate_ranges(
    hessian: Floats,
    gradients: Floats,
    sampled: Floats,
    expected: Floats,
    agreement: Floats,
    motion: Floats,
    stiffness: float,
) -> None:
    """The Schur complement, in place: as if each cell's range were solved for too.

    Otherwise ranges that are too short on one side and too long on the other pass for a turn.
    """
    cells = len(agreement)
    planes, weights = sampled.reshape(7, POINTS, cells), _weights(agreement)
    by_range, sums = np.zeros((POINTS, cells), np.float32), np.zeros((8, cells), np.float32)
    for point in range(POINTS):
        for axis in (0, 1, 3):
            add_scaled(by_range[point], planes[1 + axis, point], motion[axis])
        for row in range(7):
            add_products(sums[row], by_range[point], planes[row, point])
        add_products(sums[7], by_range[point], by_range[point])
        add_products(sums[0], by_range[point], -expected[point])
    for cell in range(cells):
        share = weights[cell] ** 2 / (weights[cell] * sums[7, cell] + stiffness)
        for axis in range(6):
            gradients[axis, cell] += share * sums[1 + axis, cell] * sums[0, cell]
            for other in range(axis + 1):
                hessian[axis, other] -= share * sums[1 + axis, cell] * sums[1 + other, cell]


@kernel
def _step(
    motion: Floats, start: Floats, hessian: Floats, gradients: Floats, prior: Floats
) -> float:
    """Move `motion` in place. Returns the step's length."""
    gradient = np.empty(6)
    for axis in range(6):
        gradient[axis] = prior[axis] * (start[axis] - motion[axis])
        for cell in range(gradients.shape[1]):
            gradient[axis] += gradients[axis, cell]
    step, squared = solved(hessian, gradient), 0.0
    for axis in range(6):
        motion[axis] += STRIDE * step[axis]
        squared += step[axis] ** 2
    return math.sqrt(squared)


@kernel
def _covariance(hessian: Floats, gradients: Floats, prior: Floats, around: Floats) -> Floats:
    """(3, 3): the scatter of the steps that each sector, and each prior, would take alone."""
    votes, covariance = np.zeros((SECTORS + 6, 6)), np.zeros((3, 3))
    for axis in range(6):
        votes[SECTORS + axis, axis] = math.sqrt(prior[axis])
        for cell in range(len(around)):
            votes[int(around[cell] * SECTORS) % SECTORS, axis] += gradients[axis, cell]
    steps, unit = np.zeros((3, len(votes))), np.zeros(6)
    for row in range(3):
        unit[row - 1], unit[row] = 0, 1
        inverse = solved(hessian, unit)
        for voter in range(len(votes)):
            for axis in range(6):
                steps[row, voter] += inverse[axis] * votes[voter, axis]
        for column in range(row + 1):
            for voter in range(len(votes)):
                covariance[row, column] += steps[row, voter] * steps[column, voter]
            covariance[column, row] = covariance[row, column]
    return covariance
