"""robPCA: outliers are found and treated as missing pixels (section 3.3 of the 2002 paper)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from appearance_loc.arrays import Floats, Mask
from appearance_loc.subspace.base import zero_filled
from appearance_loc.subspace.eigenspace import Eigenspace, standard_pca
from appearance_loc.subspace.equations import fill_in
from appearance_loc.subspace.missing_pixels import MissingPixelPCA
from appearance_loc.subspace.outliers import OutlierTest
from appearance_loc.subspace.refit_outliers import refit_outliers
from appearance_loc.subspace.robust_start import needed_rank, robust_start
from appearance_loc.subspace.thresholds import image_sigmas, pooled

STARTS = ("median", "pca")
TRIMMING_ROUNDS = 5
CONVERGED_RATIO = 0.97  # stop once a round lowers neither noise nor outliers below this ratio


@dataclass(eq=False)
class RobustPCA(MissingPixelPCA):
    """Principal axes of what the images have in common, without what passes through them.

    Args:
        m_step, smoothness, tol, max_iter: As for `MissingPixelPCA`, in each round.
        threshold: "local" gives each pixel and image its own; "global" has one for all.
        factor: An outlier's residual is more than this many standard deviations.
        start: "median" grows the rank from the median image. "pca" is the paper's start.
        image_shape: (rows, columns) or (rows, columns, channels). With it, residuals are judged
            in blobs, which finds faint occluders and spares noisy pixels.
        max_rounds: The most rounds of finding outliers and running missPixPCA.

    Attributes:
        outliers_: (n, m) the known pixels that were left out.
        rank_: How many axes the outliers were judged by. Further ones describe the cleaned images.
    """

    m_step: str = "fill_in"
    tol: float = 0.02
    max_iter: int = 30
    threshold: str = "local"
    factor: float = 2.5
    start: str = "median"
    image_shape: tuple[int, ...] | None = None
    max_rounds: int = 20

    def separate(self, X: ArrayLike, *, missing: Mask | None = None) -> tuple[Floats, Mask]:
        """The (n, k) coefficients of new (n, m) images, and their (n, m) outliers."""
        return self._separate(*zero_filled(self._new_samples(X), missing))

    def _coefficients(self, images: Floats, missing: Mask) -> Floats:
        return self._separate(images, missing)[0]

    def _separate(self, images: Floats, missing: Mask) -> tuple[Floats, Mask]:
        known = ~(missing | self._never_known)
        outliers = np.zeros_like(known)
        for _ in range(TRIMMING_ROUNDS):
            coefficients = super()._coefficients(images, missing | outliers)
            residuals = (images - self.inverse_transform(coefficients)) * known
            errors = pooled(np.abs(residuals), self.image_shape)
            noise = image_sigmas(errors, missing | self._constant)[:, None]
            outliers = (errors > np.maximum(self._limits, self.factor * noise)) & known
        return coefficients, outliers

    def _learn(self, images: Floats, missing: Mask) -> tuple[Eigenspace, Mask]:
        self._check_steps()
        self._check_counts("max_rounds")
        test = OutlierTest(images, missing, self.threshold, self.factor, self.image_shape)
        fitted, unused, self.rank_ = self._first_outliers(test)
        self.n_iter_ = 0
        fitted, unused, space = self._settle(test, fitted, unused)
        if self.start == "median" and (needed := needed_rank(test, space)) < self.rank_:
            self.rank_ = needed
            fitted, unused, _ = self._settle(test, space.truncated(needed).reconstruction(), unused)
        self.outliers_ = unused & ~missing
        self._limits = test.limits(test.errors(fitted), unused).min(axis=0)
        self._constant = test.constant
        return standard_pca(fill_in(images, fitted, unused), self.n_components), unused

    def _settle(
        self, test: OutlierTest, fitted: Floats, unused: Mask
    ) -> tuple[Floats, Mask, Eigenspace]:
        """The paper's loop: replace the outliers, run PCA and missPixPCA, and find them anew."""
        misfit = test.misfit(fitted, unused)
        for _ in range(self.max_rounds):
            space = standard_pca(fill_in(test.images, fitted, unused), self.rank_)
            space, iterations = self._iterate(test.images, unused, space, self.max_iter)
            self.n_iter_ += iterations
            fitted = refit_outliers(test, space)
            unused = test.unusable(fitted, unused)
            before, misfit = misfit, test.misfit(fitted, unused)
            if (misfit >= CONVERGED_RATIO * before).all():
                break
        return fitted, unused, space

    def _first_outliers(self, test: OutlierTest) -> tuple[Floats, Mask, int]:
        if self.start not in STARTS:
            raise ValueError(f"start must be one of {STARTS}, not {self.start!r}")
        if self.start == "median":
            return robust_start(test, self.n_components)
        fitted = fill_in(test.images, test.median, test.missing)
        fitted = standard_pca(fitted, self.n_components).reconstruction()
        return fitted, test.unusable(fitted, test.missing), self.n_components
