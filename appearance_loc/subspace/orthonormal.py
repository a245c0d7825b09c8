"""Orthonormal axes for the span of a few long vectors."""

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import add_scaled, dot, kernel

MIN_NORM = np.float32(1e-3)  # a shorter remainder is rounding error, and is not scaled up


@kernel
def orthonormalized(vectors: Floats) -> tuple[Floats, Floats]:
    """Modified Gram-Schmidt: (k, n) float32 `vectors` = (k, k) coordinates @ (k, n) axes."""
    count, size = vectors.shape
    coordinates, axes = np.zeros((count, count), np.float32), np.zeros((count, size), np.float32)
    for number in range(count):
        rest = vectors[number].copy()
        for other in range(number):
            coordinates[number, other] = dot(rest, axes[other])
            add_scaled(rest, axes[other], -coordinates[number, other])
        coordinates[number, number] = max(np.sqrt(dot(rest, rest)), MIN_NORM)
        add_scaled(axes[number], rest, 1 / coordinates[number, number])
    return coordinates, axes
