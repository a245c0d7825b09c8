"""One of the map's many small eigenspaces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.subspace.orthonormal import orthonormalized


@dataclass(frozen=True)
class Region:
    """The eigenspace of neighbouring keyframes' descriptors, all turned to heading zero.

    Attributes:
        members: (n,) keyframe numbers. The first `own` belong here; the others are guests.
        basis: (1 + axes, rows / 4, columns / 4, 2) float16: the mean, then the eigenimages.
        coefficients: (n, axes).
    """

    members: Integers
    own: int
    basis: Floats
    coefficients: Floats

    def spanning(self) -> Floats:
        """The basis as float32. Moving the bits by hand is four times faster than `astype`."""
        bits = (self.basis.view(np.int16).astype(np.int32) << 13) & ~np.int32(0b111 << 28)
        return bits.view(np.float32) * np.float32(2.0**112)

    def unit_space(self, spanning: Floats | None = None) -> tuple[Floats, Floats]:
        """The same space with the mean as one more axis, since light and crowds rescale a view.

        Returns (k, pixels) orthonormal axes, and the members as (n, k) unit vectors. `spanning`
        stands in for the basis: its first k images, through any linear filter.
        """
        spanning = self.spanning() if spanning is None else spanning
        coordinates, axes = orthonormalized(spanning.reshape(len(spanning), -1))
        views = coordinates[0] + self.coefficients[:, : len(axes) - 1] @ coordinates[1:]
        return axes, views / np.sqrt(np.einsum("nk,nk->n", views, views) + 1e-12)[:, None]
