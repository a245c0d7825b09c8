"""One of the map's many small eigenspaces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.subspace.orthonormal import orthonormalized

LEVELS = 127  # of an image that is stored in bytes, to each side of zero


@dataclass(frozen=True, eq=False)
class Region:
    """The eigenspace of the views from neighbouring viewpoints, all turned to heading zero.

    Attributes:
        positions: (n, 2) of the viewpoints. The first `own` belong here; the others are guests
            from just beyond the border.
        keyframes: (n,) the number of the keyframe that each view was drawn from.
        basis: (1 + axes, rows / 4, columns / 4, 2) int8: the mean, then the eigenimages.
        coefficients: (n, 1 + axes) float16. A view is its coefficients times `basis` / LEVELS.
    """

    positions: Floats
    keyframes: Integers
    own: int
    basis: Integers
    coefficients: Floats

    @classmethod
    def pack(
        cls, positions: Floats, keyframes: Integers, own: int, basis: Floats, coefficients: Floats
    ) -> Region:
        """From the mean and the unit eigenimages, and (n, axes) coefficients about the mean."""
        length = np.linalg.norm(basis[0]) + 1e-9
        levels = np.rint(LEVELS * np.concatenate([basis[:1] / length, basis[1:]]))
        coefficients = np.insert(coefficients, 0, length, axis=1).astype(np.float16)
        return cls(positions, keyframes, own, levels.astype(np.int8), coefficients)

    def unit_space(self, spanning: Floats | None = None) -> tuple[Floats, Floats]:
        """The same space with the mean as one more axis, since light and crowds rescale a view.

        Returns (k, pixels) orthonormal axes, and the views as (n, k) unit vectors. `spanning`
        stands in for the basis: its first k images, through any linear filter.
        """
        spanning = self.basis.astype(np.float32) if spanning is None else spanning
        coordinates, axes = orthonormalized(spanning.reshape(len(spanning), -1))
        views = self.coefficients[:, : len(axes)].astype(np.float32) @ coordinates
        return axes, views / np.sqrt(np.einsum("nk,nk->n", views, views) + 1e-12)[:, None]
