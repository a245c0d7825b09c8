"""Weights, losses and spreads for fits that must bear outliers."""

import numpy as np

from appearance_loc.arrays import Floats

MEDIAN_TO_SIGMA = 1.4826  # for the absolute values of Gaussian noise


def cauchy_weights(residuals: Floats, scale: float | Floats) -> Floats:
    """Weights for iteratively reweighted least squares: 1 at zero, and 1/2 at `scale`."""
    return 1 / (1 + (residuals / scale) ** 2)


def cauchy_loss(residuals: Floats, scale: float) -> Floats:
    """Each residual's term in the sum that `cauchy_weights` minimize."""
    return np.log1p((residuals / scale) ** 2)


def robust_sigma(residuals: Floats) -> float:
    """The standard deviation about zero, from the median absolute residual."""
    return MEDIAN_TO_SIGMA * float(np.median(np.abs(residuals)))


def mean_resultant_length(angles: Floats) -> float:
    """1 if the (n,) radians are all the same, 0 if they are spread evenly around the circle."""
    return float(np.abs(np.exp(1j * angles).sum()) / max(len(angles), 1))
