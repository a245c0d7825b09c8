"""Robust coefficients by hypothesize-and-test (Leonardis and Bischof, 2000).

Occluders are blobs, so pixels are kept or dropped in small cells, and every hypothesis starts
from one connected subset of them. The equations need only sums over each cell.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.compiled import ZERO, add_products, add_scaled, dot, kernel, solved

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
        grams: (k, k, cells) products of the axes with each other; only the lower half is filled.
        projections: (k, cells) products of the axes with the image.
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
        self._cells, self._subsets = np.ascontiguousarray(cells.T), subsets
        self._noise_energy = np.float32(noise * cells.shape[1])
        self._axes = np.asarray(axes, np.float32).take(self._cells, axis=1)
        self._grams = _grams(self._axes)

    def best(self, image: Floats, known: Mask, prior: Floats) -> Hypothesis:
        """The hypothesis with the shortest description of the (pixels,) image's `known` part."""
        sums = self._cell_sums(image, known, prior)
        solutions = [refine_hypothesis(subset, sums) for subset in self._subsets & sums.known]
        return self._select_by_mdl(solutions, sums)

    def projection(self, image: Floats, known: Mask, prior: Floats) -> Hypothesis:
        """The least-squares answer over all known pixels, for comparison."""
        sums = self._cell_sums(image, known, prior)
        return self._select_by_mdl([least_squares(sums.known, sums)], sums)

    def _cell_sums(self, image: Floats, known: Mask, prior: Floats) -> CellSums:
        values = np.asarray(image, np.float32).take(self._cells)
        projections = np.einsum("kpc,pc->kc", self._axes, values)
        energies = np.einsum("pc,pc->c", values, values) + self._noise_energy
        whole = np.asarray(known.take(self._cells).all(axis=0))
        return CellSums(self._grams, projections, energies, whole, np.asarray(prior, float))

    def _select_by_mdl(self, solutions: list[Floats], sums: CellSums) -> Hypothesis:
        mismatches = np.array([cell_mismatches(each, sums) for each in solutions])
        inliers = np.array([compatible(each, sums.known) for each in mismatches])
        bits = bits_saved(mismatches, inliers, len(self._cells))
        winner = bits.argmax()
        return Hypothesis(solutions[winner].astype(np.float32), float(bits[winner]))


@kernel
def refine_hypothesis(subset: Mask, sums: CellSums) -> Floats:
    """(k,) the coefficients after trimming a subset, and growing it to all compatible cells."""
    kept = subset
    for share in KEPT_SHARES:
        kept = trimmed(subset, cell_mismatches(least_squares(kept, sums), sums), share)
    for _ in range(GROWTH_ROUNDS):
        kept = compatible(cell_mismatches(least_squares(kept, sums), sums), sums.known)
    return least_squares(kept, sums)


@kernel
def least_squares(kept: Mask, sums: CellSums) -> Floats:
    """(k,): eq. 3 of the 2002 paper, on the kept cells."""
    grams, projections, _, _, prior = sums
    weights = kept.astype(np.float32)
    normal, right = np.empty((len(prior), len(prior))), np.empty(len(prior))
    for axis in range(len(prior)):
        for other in range(axis + 1):
            normal[axis, other] = dot(weights, grams[axis, other])
        normal[axis, axis] += RIDGE
        right[axis] = dot(weights, projections[axis]) + RIDGE * prior[axis]
    return solved(normal, right)


@kernel
def cell_mismatches(coefficients: Floats, sums: CellSums) -> Floats:
    """(cells,) normalized squared residual: |x - y|² / (|x|² + |y|²) for image and reconstruction.

    Plain residuals would favour cells without texture.
    """
    grams, projections, energies, _, _ = sums
    shared, unrelated = np.zeros(len(energies), np.float32), energies.copy()
    for axis in range(len(coefficients)):
        add_scaled(shared, projections[axis], coefficients[axis])
        for other in range(axis + 1):
            product = coefficients[axis] * coefficients[other]
            add_scaled(unrelated, grams[axis, other], product if other == axis else 2 * product)
    for cell in range(len(energies)):
        shared[cell] = 1 - 2 * shared[cell] / unrelated[cell]
    return shared


@kernel
def trimmed(subset: Mask, mismatches: Floats, share: float) -> Mask:
    """The best-fitting `share` of a subset."""
    kept, size = subset.copy(), 0
    for cell in range(len(subset)):
        size += subset[cell]
    for cell in range(len(subset)):
        if subset[cell]:
            better = ZERO
            for other in range(len(subset)):
                better += np.float32(subset[other] & (mismatches[other] < mismatches[cell]))
            kept[cell] = better <= share * size
    return kept


@kernel
def compatible(mismatches: Floats, known: Mask) -> Mask:
    """The known cells that a hypothesis explains."""
    kept = known.copy()
    for cell in range(len(kept)):
        kept[cell] &= mismatches[cell] < COMPATIBLE_MISMATCH
    return kept


def bits_saved(mismatches: Floats, inliers: Mask, cell_size: int) -> Floats:
    """(hypotheses,) minimum description length: an inlier costs only its residual.

    Every hypothesis pays the same for its coefficients and its mask, so those are left out.
    """
    correlation = np.minimum(1 - mismatches, 0.999) * inliers
    return -0.5 * cell_size * np.log2(1 - correlation**2).sum(axis=1)


@kernel
def _grams(axes: Floats) -> Floats:
    """The lower half of (k, k, cells), from (k, size, cells)."""
    count, size, cells = axes.shape
    grams = np.zeros((count, count, cells), np.float32)
    for axis in range(count):
        for other in range(axis + 1):
            for pixel in range(size):
                add_products(grams[axis, other], axes[axis, pixel], axes[other, pixel])
    return grams
