"""Robust coefficients by hypothesize-and-test (Leonardis and Bischof, 2000).

Occluders are blobs, so pixels are kept or dropped in small cells, and every hypothesis starts
from one connected subset of them. The equations need only sums over each cell, which come last
in every array.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.cholesky import solved
from appearance_loc.compiled import ZERO, kernel

KEPT_SHARES = (0.8, 0.6)  # of a subset, after each round of trimming
GROWTH_ROUNDS = 2
COMPATIBLE_MISMATCH = 0.6  # 0 for a perfect fit, 1 for unrelated cells
DAMPING = 0.02  # keeps coefficients that a subset says nothing about near the guess


@dataclass(frozen=True)
class Hypothesis:
    """One explanation of an image.

    Attributes:
        coefficients: (k,).
        inliers: (pixels,) the pixels that are compatible with it.
        bits: The description length that it saves, against sending every pixel as it is.
    """

    coefficients: Floats
    inliers: Mask
    bits: float


class Evidence(NamedTuple):
    """Each cell's sums of products: of (k, k) axes, of (k,) axes with the image, and its own."""

    grams: Floats
    projections: Floats
    energies: Floats
    guess: Floats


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
        self._floor = np.float32(noise * cells.shape[1])
        self._axes = np.asarray(axes, np.float32).take(self._cells, axis=1)
        self._grams = _grams(self._axes)

    def best(self, image: Floats, known: Mask, guess: Floats) -> Hypothesis:
        """The hypothesis with the shortest description of the (pixels,) image's `known` part."""
        evidence, usable = self._evidence(image, guess), known[self._cells].all(axis=0)
        return self._shortest(*hypotheses(self._subsets & usable, usable, evidence), usable)

    def projection(self, image: Floats, known: Mask, guess: Floats) -> Hypothesis:
        """The least-squares answer over all known pixels, for comparison."""
        evidence, usable = self._evidence(image, guess), known[self._cells].all(axis=0)
        coefficients = fitted(usable, evidence)
        plain = self._shortest(coefficients[None], mismatch(coefficients, evidence)[None], usable)
        return dataclasses.replace(plain, inliers=known)

    def _evidence(self, image: Floats, guess: Floats) -> Evidence:
        values = np.asarray(image, np.float32).take(self._cells)
        projections = np.einsum("kpc,pc->kc", self._axes, values)
        energies = np.einsum("pc,pc->c", values, values) + self._floor
        return Evidence(self._grams, projections, energies, np.asarray(guess, float))

    def _shortest(self, coefficients: Floats, mismatches: Floats, usable: Mask) -> Hypothesis:
        inliers = (mismatches < COMPATIBLE_MISMATCH) & usable
        bits = bits_saved(mismatches, inliers, len(self._cells))
        winner = bits.argmax()
        mask = np.empty(self._cells.size, bool)
        mask[self._cells] = inliers[winner]
        return Hypothesis(coefficients[winner], mask, float(bits[winner]))


@kernel
def hypotheses(subsets: Mask, usable: Mask, evidence: Evidence) -> tuple[Floats, Floats]:
    """Trim each subset, then grow it: (hypotheses, k) coefficients, and each cell's mismatch."""
    all_coefficients = np.empty((len(subsets), len(evidence.guess)), np.float32)
    mismatches = np.empty(subsets.shape, np.float32)
    for number in range(len(subsets)):
        kept = subsets[number].copy()
        for step in range(len(KEPT_SHARES) + GROWTH_ROUNDS + 1):
            coefficients = fitted(kept, evidence)
            misfit = mismatch(coefficients, evidence)
            if step < len(KEPT_SHARES):
                kept = trimmed(subsets[number], misfit, KEPT_SHARES[step])
            else:
                for cell in range(len(kept)):
                    kept[cell] = usable[cell] & (misfit[cell] < COMPATIBLE_MISMATCH)
        for axis in range(len(coefficients)):
            all_coefficients[number, axis] = coefficients[axis]
        for cell in range(len(misfit)):
            mismatches[number, cell] = misfit[cell]
    return all_coefficients, mismatches


@kernel
def fitted(kept: Mask, evidence: Evidence) -> Floats:
    """(k,): eq. 3 of the 2002 paper, on the kept cells."""
    grams, projections, _, guess = evidence
    weights = kept.astype(np.float32)
    normal, right = np.empty((len(guess), len(guess))), np.empty(len(guess))
    for axis in range(len(guess)):
        for other in range(axis + 1):
            total = ZERO
            for cell in range(len(kept)):
                total += weights[cell] * grams[axis, other, cell]
            normal[axis, other] = total
        total = ZERO
        for cell in range(len(kept)):
            total += weights[cell] * projections[axis, cell]
        normal[axis, axis] += DAMPING
        right[axis] = total + DAMPING * guess[axis]
    return solved(normal, right)


@kernel
def mismatch(coefficients: Floats, evidence: Evidence) -> Floats:
    """(cells,) squared residual over what unrelated cells would leave.

    Plain residuals would favour cells that show nothing.
    """
    grams, projections, energies, _ = evidence
    shared, unrelated = np.zeros(len(energies), np.float32), energies.copy()
    for axis in range(len(coefficients)):
        for cell in range(len(energies)):
            shared[cell] += np.float32(coefficients[axis]) * projections[axis, cell]
        for other in range(axis + 1):
            product = np.float32((1 + (other < axis)) * coefficients[axis] * coefficients[other])
            for cell in range(len(energies)):
                unrelated[cell] += product * grams[axis, other, cell]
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
                for cell in range(cells):
                    grams[axis, other, cell] += axes[axis, pixel, cell] * axes[other, pixel, cell]
    return grams
