"""Robust coefficients by hypothesize-and-test (Leonardis and Bischof, 2000).

Occluders are blobs, so pixels are kept or dropped in small cells, and every hypothesis starts
from one connected subset of them. The equations need only sums over each cell.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.compiled import ZERO, kernel, solved

KEPT_SHARES = (0.8, 0.6)  # of a subset, after each round of trimming
GROWTH_ROUNDS = 2
COMPATIBLE_MISMATCH = 0.6  # 0 for a perfect fit, 1 for unrelated cells
RIDGE = 0.02  # holds the coefficients that a subset leaves undetermined near their prior


@dataclass(frozen=True)
class Hypothesis:
    """One explanation of an image.

    Attributes:
        coefficients: (k,).
        bits: The description length that it saves, against sending every pixel as it is.
    """

    coefficients: Floats
    bits: float


class CellSums(NamedTuple):
    """The sufficient statistics of an image: sums over the pixels of each cell.

    Attributes:
        grams: (cells, k * k) products of the axes with each other.
        projections: (cells, k) products of the axes with the image.
        energies: (cells,) the image's sum of squares, plus that expected of noise.
        known: (cells,) the cells with no missing pixel.
        prior: (k,) the coefficients that are expected.
    """

    grams: Floats
    projections: Floats
    energies: Floats
    known: Mask
    prior: Floats


class HypothesisTester:
    """Finds the coefficients of images that the eigenspace explains only in part.

    Args:
        axes: (k, pixels), orthonormal.
        cells: (cells, size) pixel numbers; every pixel is in one cell.
        subsets: (hypotheses, cells): the cells that each hypothesis starts from.
        noise: The variance of a pixel that holds only noise.
    """

    def __init__(self, axes: Floats, cells: Integers, subsets: Mask, noise: float) -> None:
        self._cells, self._subsets = cells, subsets
        self._noise_energy = np.float32(noise * cells.shape[1])
        self._axes = np.asarray(axes, np.float32).T.take(cells, axis=0)  # (cells, size, k)
        self._grams = (self._axes.swapaxes(1, 2).copy() @ self._axes).reshape(len(cells), -1)

    def best(self, image: Floats, known: Mask, prior: Floats) -> Hypothesis:
        """The hypothesis with the shortest description of the (pixels,) image's `known` part."""
        sums = self._cell_sums(image, known, prior)
        return self._select_by_mdl(refine_hypotheses(self._subsets & sums.known, sums), sums)

    def projection(self, image: Floats, known: Mask, prior: Floats) -> Hypothesis:
        """The least-squares answer over all known pixels, for comparison."""
        sums = self._cell_sums(image, known, prior)
        return self._select_by_mdl(least_squares(sums.known[None], sums), sums)

    def _cell_sums(self, image: Floats, known: Mask, prior: Floats) -> CellSums:
        values = np.asarray(image, np.float32).take(self._cells)
        projections = (values[:, None] @ self._axes)[:, 0]
        energies = np.einsum("cp,cp->c", values, values) + self._noise_energy
        whole = np.asarray(known.take(self._cells).all(axis=1))
        return CellSums(self._grams, projections, energies, whole, np.asarray(prior, float))

    def _select_by_mdl(self, solutions: Floats, sums: CellSums) -> Hypothesis:
        mismatches = cell_mismatches(solutions, sums)
        bits = bits_saved(mismatches, compatible(mismatches, sums.known), self._cells.shape[1])
        winner = bits.argmax()
        return Hypothesis(solutions[winner], float(bits[winner]))


def refine_hypotheses(subsets: Mask, sums: CellSums) -> Floats:
    """(h, k) coefficients: each of (h, cells) `subsets` is trimmed, and grown to all that fits."""
    kept = subsets
    for share in KEPT_SHARES:
        kept = trimmed(subsets, cell_mismatches(least_squares(kept, sums), sums), share)
    for _ in range(GROWTH_ROUNDS):
        kept = compatible(cell_mismatches(least_squares(kept, sums), sums), sums.known)
    return least_squares(kept, sums)


def least_squares(kept: Mask, sums: CellSums) -> Floats:
    """(h, k): eq. 3 of the 2002 paper, on the (h, cells) kept cells."""
    weights = kept.astype(np.float32)
    return _with_ridge(weights @ sums.grams, weights @ sums.projections, sums.prior)


@kernel
def _with_ridge(normals: Floats, rights: Floats, prior: Floats) -> Floats:
    """Solve (h, k * k) normal equations, which it changes."""
    count, size = rights.shape
    solutions, right = np.empty((count, size), np.float32), np.empty(size)
    for number in range(count):
        normal = normals[number].reshape(size, size)
        for axis in range(size):
            normal[axis, axis] += RIDGE
            right[axis] = rights[number, axis] + RIDGE * prior[axis]
        for axis, value in enumerate(solved(normal, right)):
            solutions[number, axis] = value
    return solutions


def cell_mismatches(coefficients: Floats, sums: CellSums) -> Floats:
    """(h, cells) normalized squared residual of image and reconstruction: |x - y|² / (|x|² + |y|²).

    Plain residuals would favour cells without texture.
    """
    products = (coefficients[:, :, None] * coefficients[:, None]).reshape(len(coefficients), -1)
    return 1 - 2 * (coefficients @ sums.projections.T) / (products @ sums.grams.T + sums.energies)


@kernel
def trimmed(subsets: Mask, mismatches: Floats, share: float) -> Mask:
    """(h, cells): the best-fitting `share` of each subset."""
    kept = subsets.copy()
    for number in range(len(kept)):
        subset, own, size = subsets[number], mismatches[number], 0
        for cell in range(len(subset)):
            size += subset[cell]
        for cell in range(len(subset)):
            if subset[cell]:
                better = ZERO
                for other in range(len(subset)):
                    better += np.float32(subset[other] & (own[other] < own[cell]))
                kept[number, cell] = better <= share * size
    return kept


def compatible(mismatches: Floats, known: Mask) -> Mask:
    """(h, cells): the known cells that each hypothesis explains."""
    return known & (mismatches < COMPATIBLE_MISMATCH)


def bits_saved(mismatches: Floats, inliers: Mask, cell_size: int) -> Floats:
    """(h,) minimum description length: an inlier costs only its residual.

    Every hypothesis pays the same for its coefficients and its mask, so those are left out.
    """
    correlation = np.minimum(1 - mismatches, 0.999) * inliers
    return -0.5 * cell_size * np.log2(1 - correlation**2).sum(axis=1)
