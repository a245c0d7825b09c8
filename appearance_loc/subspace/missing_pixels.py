"""missPixPCA: PCA of images with missing pixels (section 3.2 of the 2002 paper)."""

import math
from dataclasses import dataclass

from appearance_loc.arrays import Floats, Mask
from appearance_loc.subspace import equations
from appearance_loc.subspace.base import SubspaceEstimator, coefficient_prior, has_converged
from appearance_loc.subspace.eigenspace import Eigenspace, leading_eigenvectors, standard_pca

M_STEPS = ("fill_in", "least_squares")


@dataclass(eq=False)
class MissingPixelPCA(SubspaceEstimator):
    """Principal axes from the known pixels alone.

    Args:
        m_step: "least_squares" solves for each pixel (equation 9). "fill_in" runs standard PCA on
            the images with their missing pixels reconstructed (equation 11): more, cheaper steps.
        smoothness: How firmly "least_squares" keeps missing pixels smooth from each image to the
            next. Leave it at 0 unless the images are a sequence.
        tol: Stop once the lost variance changes by less than this share.
        max_iter: Stop after this many iterations at the latest.
    """

    m_step: str = "least_squares"
    smoothness: float = 0.0
    tol: float = 1e-4
    max_iter: int = 200

    def _learn(self, images: Floats, missing: Mask) -> tuple[Eigenspace, Mask]:
        self._check_steps()
        start = self._start(images, missing)
        space, self.n_iter_ = self._iterate(images, missing, start, self.max_iter)
        return space, missing

    def _check_steps(self) -> None:
        self._check_counts("max_iter")
        if self.m_step not in M_STEPS:
            raise ValueError(f"m_step must be one of {M_STEPS}, not {self.m_step!r}")
        if not self.smoothness >= 0 or (self.smoothness and self.m_step == "fill_in"):
            raise ValueError("smoothness must be 0, or above 0 with m_step='least_squares'")

    def _start(self, images: Floats, missing: Mask) -> Eigenspace:
        """Steps 1 to 3: coefficients from the inner products, then axes from those."""
        products = equations.inner_products(images - equations.known_mean(images, missing), missing)
        coefficients = leading_eigenvectors(products, self.n_components)[1]
        space = equations.m_step_with_smoothness(images, coefficients, missing, self.smoothness)
        return space.orthogonalized()

    def _iterate(
        self, images: Floats, missing: Mask, space: Eigenspace, limit: int
    ) -> tuple[Eigenspace, int]:
        """Steps 4 to 9, from an orthonormal eigenspace. Also returns the iterations taken."""
        count, pixels = images.shape
        rank, known, lost = len(space.axes), ~missing, math.inf
        for iteration in range(limit):
            residuals = images - space.reconstruction()
            residuals *= known
            before, lost = lost, equations.lost_variance(residuals, rank)
            if not rank or lost >= before or has_converged(before, lost, self.tol):
                return space, iteration
            prior = coefficient_prior(lost * max(count - rank, 1) / pixels, space.variances())
            coefficients = equations.e_step_on_known_pixels(
                images - space.mean, space.axes, missing, prior
            )
            space = self._m_step(images, missing, space._replace(coefficients=coefficients))
        return space, limit

    def _m_step(self, images: Floats, missing: Mask, space: Eigenspace) -> Eigenspace:
        if self.m_step == "fill_in":
            filled = equations.fill_in(images, space.reconstruction(), missing)
            return standard_pca(filled, len(space.axes))
        return equations.m_step_with_smoothness(
            images, space.coefficients, missing, self.smoothness
        ).orthogonalized()
