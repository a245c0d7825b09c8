"""Step 3 of robPCA: from residuals to the set of outliers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.subspace import thresholds

THRESHOLDS = ("local", "global")
NEGLIGIBLE_SHARE = 0.05  # of outliers; lowering it further is not worth another round
ROUNDING_EPSILONS = 100  # an error below this many machine epsilons is never an outlier


@dataclass
class OutlierTest:
    """Finds the outliers of (n, m) images, given a reconstruction `fitted` of the same shape."""

    images: Floats
    missing: Mask
    threshold: str
    factor: float
    image_shape: tuple[int, ...] | None

    def __post_init__(self) -> None:
        if self.threshold not in THRESHOLDS:
            raise ValueError(f"threshold must be one of {THRESHOLDS}, not {self.threshold!r}")
        if not self.factor > 0:
            raise ValueError(f"factor must be above 0, not {self.factor!r}")
        shape, pixels = self.image_shape, self.images.shape[1]
        if shape is not None and (len(shape) not in (2, 3) or np.prod(shape) != pixels):
            raise ValueError(f"image_shape {shape} does not describe images of {pixels} values")
        self.known = ~self.missing
        self.median = thresholds.known_median(self.images.T, self.missing.T)
        deviations = np.abs(self.images - self.median)
        self.constant = thresholds.constant_pixels(deviations, self.missing)
        self.uninformative = self.missing | self.constant
        largest = float(max(self.images.max(), -self.images.min())) or 1.0
        self.rounding = ROUNDING_EPSILONS * float(np.finfo(self.images.dtype).eps) * largest

    def residuals(self, fitted: Floats) -> Floats:
        """(n, m), zero where a pixel is missing."""
        residuals = self.images - fitted
        residuals *= self.known
        return residuals

    def errors(self, fitted: Floats) -> Floats:
        residuals = self.residuals(fitted)
        return thresholds.pooled(np.abs(residuals, out=residuals), self.image_shape)

    def noise(self, fitted: Floats) -> float:
        """The robust deviation of a typical image's residuals."""
        sample = thresholds.pixel_sample(fitted)
        sigmas = thresholds.image_sigmas(
            np.abs(self.images[sample] - fitted[sample]), self.uninformative[sample]
        )
        return max(float(sigmas.mean()), self.rounding)

    def misfit(self, fitted: Floats, unused: Mask) -> Floats:
        """The noise, and the share of outliers: a better model lowers one or the other."""
        outliers = np.count_nonzero(unused & self.known) / unused.size
        return np.array([self.noise(fitted), max(outliers, NEGLIGIBLE_SHARE)])

    def limits(self, errors: Floats, unused: Mask) -> Floats:
        """(n, m) thresholds. `unused` holds the last round's outliers and missing pixels."""
        if self.threshold == "local":
            return thresholds.local_threshold(
                errors, self.uninformative, self.factor, self.rounding
            )
        limit = thresholds.global_threshold(errors, unused | self.uninformative, self.factor)
        return np.full_like(errors, max(limit, self.rounding))

    def unusable(self, fitted: Floats, unused: Mask) -> Mask:
        """(n, m) the outliers, and the missing pixels."""
        errors = self.errors(fitted)
        return (errors > self.limits(errors, unused)) | self.missing
