"""Recovers false outliers: pixels that the coefficients explain once their axes are refitted."""

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.subspace.eigenspace import Eigenspace
from appearance_loc.subspace.outliers import OutlierTest
from appearance_loc.subspace.thresholds import pooled

VALUES_AT_ONCE = 65_536  # few enough to stay in the processor's cache
CLIP_DECAY = 0.8  # of the limit that residuals are clipped to, at each step
FINAL_CLIP = 0.6  # the last limit, in standard deviations of the noise
OVER_RELAXATION = 1.7  # clipped steps fall short; anything below 2 converges
# A change of light affects many pixels alike. A loading (a pixel's entry in an axis) far above this
# quantile of all loadings is a person who stood there while the light happened to change.
MAX_LOADING_RATIO, LOADING_QUANTILE = 4.0, 0.9


def refit_outliers(test: OutlierTest, space: Eigenspace) -> Floats:
    """The (n, m) reconstruction, refitted to all images wherever that explains them better.

    A patch under a lamp that is seldom on looks like an outlier at first, and once it is left out
    no M-step can learn it. But the rest of the image tells when the lamp is on, so a fresh fit of
    the patch to the coefficients finds it. A person correlates with none, and stays out.
    """
    fitted = space.reconstruction()
    noise = test.noise(fitted)
    basis = np.linalg.qr(np.insert(space.coefficients, 0, 1, axis=1))[0]
    axes, bound = (
        np.empty((basis.shape[1], len(space.mean)), basis.dtype),
        _max_loadings(basis, space),
    )
    loss = np.empty_like(axes[:1])
    width = VALUES_AT_ONCE // len(basis) + 1
    for part in (np.s_[:, first : first + width] for first in range(0, len(space.mean), width)):
        images, known = test.images[part].copy(), test.known[part].astype(basis.dtype)
        before = (images - fitted[part]) * known
        start = np.clip(basis.T @ (fitted[part] + before), -bound, bound)
        axes[part] = _least_absolute_fit(images, known, basis, start, bound, noise)
        after = (images - basis @ axes[part]) * known
        loss[part] = np.log((noise + np.abs(after)) / (noise + np.abs(before))).sum(axis=0)
    better = pooled(loss, test.image_shape) < 0
    return basis @ np.where(better, axes, basis.T @ fitted)


def _max_loadings(basis: Floats, space: Eigenspace) -> Floats:
    """(1 + k, 1): the largest loading allowed on the mean, and on each axis."""
    present = np.abs(basis.T @ space.coefficients @ space.axes)
    strong = int(LOADING_QUANTILE * present.shape[1])
    bound = MAX_LOADING_RATIO * np.partition(present, strong, axis=1)[:, strong, None]
    bound[0] = np.inf
    return bound


def _least_absolute_fit(
    images: Floats, known: Floats, basis: Floats, axes: Floats, bound: Floats, noise: float
) -> Floats:
    """From least-squares `axes` on an orthonormal (n, 1 + k) basis to the least absolute errors.

    Residuals are clipped ever more tightly, which needs no system of equations for each pixel.
    """
    limit = np.abs((images - basis @ axes) * known).mean(axis=0)
    typical = max(float(np.median(limit)), noise)
    for _ in range(1 + int(math.log(FINAL_CLIP * noise / typical, CLIP_DECAY))):
        residuals = images - basis @ axes
        residuals *= known
        np.maximum(np.minimum(residuals, limit, out=residuals), -limit, out=residuals)
        axes = np.clip(axes + OVER_RELAXATION * basis.T @ residuals, -bound, bound)
        limit *= CLIP_DECAY
    return axes
