"""PCA by expectation maximization (section 3.1 of the 2002 paper)."""

import math
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.subspace.base import SubspaceEstimator, has_converged
from appearance_loc.subspace.eigenspace import Eigenspace, leading_eigenvectors, mean_image
from appearance_loc.subspace.equations import e_step, lost_variance, m_step


@dataclass(eq=False)
class EMPCA(SubspaceEstimator):
    """Principal axes of complete images, without forming their covariance matrix.

    Args:
        tol: Stop once the lost variance changes by less than this share.
        max_iter: Stop after this many iterations at the latest.
        random_state: Seeds the axes that it starts from.
    """

    tol: float = 1e-8
    max_iter: int = 500
    random_state: int | None = 0

    def _learn(self, images: Floats, missing: Mask) -> tuple[Eigenspace, Mask]:
        self._check_counts("max_iter")
        if missing.any():
            raise ValueError("EMPCA needs every pixel: use MissingPixelPCA")
        mean = mean_image(images)
        centred = images - mean
        axes = self._random_axes(centred)
        lost = math.inf
        for self.n_iter_ in range(1, self.max_iter + 1):  # noqa: B020
            coefficients = e_step(centred, axes)
            axes = m_step(centred, coefficients)
            before, lost = lost, lost_variance(centred - coefficients @ axes, len(axes))
            if lost >= before or has_converged(before, lost, self.tol):
                break
        return Eigenspace(mean, axes, coefficients), missing

    def _random_axes(self, centred: Floats) -> Floats:
        """Random mixtures of the images, and no more of them than are independent."""
        random = np.random.default_rng(self.random_state)
        mixtures = random.standard_normal((self.n_components, len(centred)), centred.dtype)
        axes = mixtures @ centred
        singular_values, vectors = leading_eigenvectors(axes @ axes.T, self.n_components)
        return (vectors / singular_values).T @ axes
