"""The equations of Skočaj, Bischof and Leonardis (2002), each under its own name.

Shapes: `images` and `missing` are (n, m), `axes` (k, m) and `coefficients` (n, k). `centred` is
the images less their mean. Missing pixels may hold any finite value.
"""

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.subspace.eigenspace import Eigenspace

PIXELS_AT_ONCE = 4096
RIDGE_EXPONENT = 0.85  # of the machine epsilon: above rounding, and far below any signal


def projection(centred: Floats, axes: Floats) -> Floats:
    """Equation 2: the coefficients on orthonormal axes."""
    return centred @ axes.T


def lost_variance(residuals: Floats, rank: int) -> float:
    """Equations 4 and 5: σ², the variance lost per discarded dimension.

    VAR(X) - VAR(X̃) is the variance of the residuals, which is taken directly: the difference
    would cancel to rounding noise long before an exact fit has converged.
    """
    count = len(residuals)
    energy = np.einsum("ij,ij->i", residuals, residuals).sum(dtype=np.float64)
    return float(energy) / count / max(count - rank, 1)


def e_step(centred: Floats, axes: Floats) -> Floats:
    """Equation 6: each image's least-squares coefficients, A = (EᵀE)⁻¹EᵀX."""
    return np.linalg.solve(axes @ axes.T, axes @ centred.T).T


def m_step(centred: Floats, coefficients: Floats) -> Floats:
    """Equation 7: each pixel's least-squares axes, E = XAᵀ(AAᵀ)⁻¹."""
    return np.linalg.solve(coefficients.T @ coefficients, coefficients.T) @ centred


def e_step_on_known_pixels(centred: Floats, axes: Floats, missing: Mask, prior: Floats) -> Floats:
    """Equations 3 and 8: each image's coefficients from its known pixels, on orthonormal axes.

    `prior` is (k,): a pixel's noise over each axis's variance. It regularizes the coefficient of an
    axis that lies almost wholly in an image's missing part, which nothing else would determine.
    """
    rank, by_pixel = len(axes), np.ascontiguousarray(axes.T)
    normal = np.empty((len(centred), rank, rank), centred.dtype)
    for index, is_missing in enumerate(missing):
        missing_axes = by_pixel.compress(is_missing, axis=0)
        normal[index] = (
            np.diag(1 + prior * len(missing_axes) / len(is_missing)) - missing_axes.T @ missing_axes
        )
    return _solve(normal, projection(centred * ~missing, axes))


def m_step_with_smoothness(
    images: Floats, coefficients: Floats, missing: Mask, smoothness: float
) -> Eigenspace:
    """Equation 9: each pixel's axes from the images that show it, and smooth in time elsewhere.

    `smoothness` is the paper's weight alpha, as in equation 10. The mean of the known values is
    biased, so its correction is solved for as one more axis, whose coefficient is always 1.
    """
    mean = known_mean(images, missing)
    spread = np.maximum(coefficients.std(axis=0), np.finfo(images.dtype).tiny)
    terms = np.column_stack([np.ones(len(images)), coefficients / spread])
    gram, curvature = (
        _outer_products(terms),
        smoothness * _outer_products(_second_derivative(terms)),
    )
    solution = np.empty((terms.shape[1], images.shape[1]), images.dtype)
    for first in range(0, images.shape[1], PIXELS_AT_ONCE):
        part = slice(first, first + PIXELS_AT_ONCE)
        is_missing = missing[:, part].T
        normal = gram.sum(axis=0) + np.tensordot(is_missing.astype(float), curvature - gram, axes=1)
        solution[:, part] = _solve(
            normal, ((images[:, part] - mean[part]).T * ~is_missing) @ terms
        ).T
    return Eigenspace(mean + solution[0], solution[1:] / spread[:, None], coefficients)


def error_function(images: Floats, space: Eigenspace, missing: Mask, smoothness: float) -> float:
    """Equation 10: what the E-step and the M-step with smoothness minimize together."""
    fitted = space.reconstruction()
    misfit = np.square(images - fitted)[~missing].sum()
    return float(misfit + smoothness * np.square(_second_derivative(fitted))[missing].sum())


def fill_in(images: Floats, reconstruction: Floats, missing: Mask) -> Floats:
    """Equation 11: the images with their missing pixels reconstructed."""
    filled = images * ~missing  # twice as fast as np.where, whose branches are mispredicted
    filled += reconstruction * missing
    return filled


def known_mean(images: Floats, missing: Mask) -> Floats:
    """(m,) each pixel's mean over the images that show it; zero if none does."""
    total = (images * ~missing).sum(axis=0, dtype=np.float64)
    return (total / np.maximum((~missing).sum(axis=0), 1)).astype(images.dtype)


def inner_products(centred: Floats, missing: Mask) -> Floats:
    """Equation 12: the (n, n) mean product of each two images, over the pixels known in both."""
    known = (~missing).astype(centred.dtype)
    values = centred * known
    return (values @ values.T) / np.maximum(known @ known.T, 1)


def _second_derivative(series: Floats) -> Floats:
    """Along the first axis; zero at both ends, which have only one neighbour."""
    second = np.zeros_like(series)
    second[1:-1] = series[:-2] - 2 * series[1:-1] + series[2:]
    return second


def _outer_products(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]


def _solve(normal: Floats, right: Floats) -> Floats:
    """A stack of normal equations, with a tiny ridge, so that singular ones can be solved."""
    size = normal.max(axis=(1, 2), initial=1, keepdims=True)
    ridge = float(np.finfo(normal.dtype).eps) ** RIDGE_EXPONENT * np.eye(
        right.shape[1], dtype=normal.dtype
    )
    return np.linalg.solve(normal + size * ridge, right[..., None])[..., 0]
