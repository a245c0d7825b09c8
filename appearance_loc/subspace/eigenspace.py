"""A set of images as a mean, axes and coefficients, and standard PCA."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.estimator import leading_signs


class Eigenspace(NamedTuple):
    """n images of m pixels on k axes. Images are rows here, where the paper has columns.

    Attributes:
        mean: (m,) the mean image.
        axes: (k, m) the paper's E, transposed.
        coefficients: (n, k) the paper's A, transposed.
    """

    mean: Floats
    axes: Floats
    coefficients: Floats

    def reconstruction(self) -> Floats:
        """Equation 1: the (n, m) images as this eigenspace sees them."""
        images = self.coefficients @ self.axes
        images += self.mean
        return images

    def variances(self) -> Floats:
        """(k,) eigenvalues: the variance along each principal axis."""
        return np.square(self.coefficients).sum(axis=0) / max(len(self.coefficients) - 1, 1)

    def truncated(self, rank: int) -> Eigenspace:
        return Eigenspace(self.mean, self.axes[:rank], self.coefficients[:, :rank])

    def orthogonalized(self) -> Eigenspace:
        """The same reconstruction from orthonormal axes, sorted by variance, with fixed signs."""
        centre = self.coefficients.mean(axis=0)
        basis, triangle = np.linalg.qr(self.axes.T)
        coefficients = (self.coefficients - centre) @ triangle.T
        rotation = np.linalg.svd(coefficients, full_matrices=False)[2]
        axes = rotation @ basis.T
        signs = leading_signs(axes)
        mean = self.mean + centre @ self.axes
        return Eigenspace(mean, axes * signs, coefficients @ (rotation * signs).T)


def mean_image(images: Floats) -> Floats:
    """(m,) summed in float64, or the rounding error of equal images would become an axis."""
    return images.mean(axis=0, dtype=np.float64).astype(images.dtype)


def standard_pca(images: Floats, rank: int) -> Eigenspace:
    """PCA of (n, m) images through the smaller of their two inner product matrices.

    Axes along which nothing varies are left out, so there may be fewer than `rank`.
    """
    mean = mean_image(images)
    centred = images - mean
    if len(images) > images.shape[1]:
        axes = leading_eigenvectors(centred.T @ centred, rank)[1].T
        return Eigenspace(mean, axes, centred @ axes.T)
    singular_values, vectors = leading_eigenvectors(centred @ centred.T, rank)
    return Eigenspace(mean, (vectors / singular_values).T @ centred, vectors * singular_values)


def leading_eigenvectors(products: Floats, rank: int) -> tuple[Floats, Floats]:
    """(k,) square roots of the largest eigenvalues above rounding, and (n, k) eigenvectors."""
    values, vectors = np.linalg.eigh(products)
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    significant = values > 4 * np.finfo(products.dtype).eps * np.abs(values).max(initial=0)
    return np.sqrt(values[significant]), vectors[:, significant]
