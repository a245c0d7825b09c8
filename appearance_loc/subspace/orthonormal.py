"""Orthonormal axes for the span of a few long vectors."""

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import ZERO, kernel

SHORTEST = np.float32(1e-3)  # what is left of a vector below this length is rounding


@kernel
def orthonormalized(vectors: Floats) -> tuple[Floats, Floats]:
    """Modified Gram-Schmidt: (k, n) float32 `vectors` = (k, k) coordinates @ (k, n) axes."""
    count, size = vectors.shape
    coordinates, axes = np.zeros((count, count), np.float32), np.empty((count, size), np.float32)
    for number in range(count):
        rest = vectors[number].copy()
        for other in range(number):
            coordinates[number, other] = along = _dot(rest, axes[other])
            for i in range(size):
                rest[i] -= along * axes[other, i]
        coordinates[number, number] = length = max(np.sqrt(_dot(rest, rest)), SHORTEST)
        for i in range(size):
            axes[number, i] = rest[i] / length
    return coordinates, axes


@kernel
def _dot(first: Floats, second: Floats) -> np.float32:
    total = ZERO
    for i in range(len(first)):
        total += first[i] * second[i]
    return total
