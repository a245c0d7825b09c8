"""What the three PCA estimators have in common."""

from __future__ import annotations

from abc import abstractmethod
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from appearance_loc.arrays import Floats, Mask
from appearance_loc.estimator import Estimator
from appearance_loc.subspace.eigenspace import Eigenspace
from appearance_loc.subspace.equations import e_step_on_known_pixels

Self = TypeVar("Self", bound="SubspaceEstimator")


class SubspaceEstimator(Estimator):
    """Learns an eigenspace from n images of m pixels, one image a row.

    A pixel is missing where `missing` is true or its value is NaN. There are k = `n_components`
    axes, or fewer if the images span fewer: none for one image, or for equal ones.

    Attributes:
        mean_: (m,), zero at pixels that are missing in every image.
        components_: (k, m) orthonormal axes, zero at those pixels too.
        explained_variance_: (k,) in descending order.
        coefficients_: (n, k) of the training images.
        noise_variance_: The mean squared residual of a pixel that was used.
        n_iter_: The iterations that it took.
    """

    n_iter_: int

    @abstractmethod
    def _learn(self, images: Floats, missing: Mask) -> tuple[Eigenspace, Mask]:
        """The eigenspace, and the (n, m) pixels that took no part in it."""

    def fit(self: Self, X: ArrayLike, y: None = None, *, missing: Mask | None = None) -> Self:
        """Learn from (n, m) images. `missing` is (n, m) or (m,); `y` is there for pipelines."""
        images, missing = zero_filled(self._training_samples(X), missing)
        space, unused = self._learn(images, missing)
        self.mean_, self.components_, self.coefficients_ = space = space.orthogonalized()
        self.explained_variance_ = space.variances()
        residuals = (images - space.reconstruction())[~unused]
        self.noise_variance_ = float(np.square(residuals).sum()) / max(residuals.size, 1)
        self._never_known = missing.all(axis=0)
        return self

    def fit_transform(self, X: ArrayLike, y: None = None, *, missing: Mask | None = None) -> Floats:
        return self.fit(X, missing=missing).coefficients_

    def transform(self, X: ArrayLike, *, missing: Mask | None = None) -> Floats:
        """The (n, k) coefficients of new (n, m) images, from their known pixels."""
        return self._coefficients(*zero_filled(self._new_samples(X), missing))

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """The (n, m) images that (n, k) coefficients stand for."""
        return Eigenspace(self.mean_, self.components_, np.asarray(X)).reconstruction()

    def _coefficients(self, images: Floats, missing: Mask) -> Floats:
        prior = coefficient_prior(self.noise_variance_, self.explained_variance_)
        axes = self.components_.astype(images.dtype, copy=False)
        centred = images - self.mean_.astype(images.dtype, copy=False)
        return e_step_on_known_pixels(centred, axes, missing, prior)


def coefficient_prior(noise_variance: float, variances: Floats) -> Floats:
    """(k,) weights for `e_step_on_known_pixels`, from 0 for exact data up to 1."""
    return noise_variance / (variances + noise_variance + np.finfo(variances.dtype).tiny)


def has_converged(before: float, now: float, tolerance: float) -> bool:
    """The paper's stopping rule: the lost variance σ² changes by less than this share."""
    return abs(before - now) <= tolerance * now


def zero_filled(samples: Floats, missing: Mask | None) -> tuple[Floats, Mask]:
    """The images with zeros for their missing pixels, and where those are."""
    if not samples.size:
        raise ValueError("X has no pixels")
    is_missing = np.isnan(samples)
    if missing is not None:
        if np.shape(missing) not in (samples.shape, samples.shape[1:]):
            raise ValueError(f"missing has the shape {np.shape(missing)}, and X {samples.shape}")
        is_missing |= np.asarray(missing, bool)
    images = np.where(is_missing, samples.dtype.type(0), samples) if is_missing.any() else samples
    if not np.isfinite(images).all():
        raise ValueError("X holds infinite values")
    return images, is_missing
