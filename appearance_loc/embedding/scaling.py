"""Classical scaling: coordinates from distances. PCA, MDS and Isomap all start from it."""

import numpy as np
from scipy.linalg import eigh

from appearance_loc.arrays import Floats
from appearance_loc.estimator import leading_signs

SMALLEST_EIGENVALUE = 1e-10  # as a share of the largest; below it lies rounding


class ClassicalScaling:
    """The (n, dimensions) `coordinates` whose inner products best fit (n, n) distances."""

    def __init__(self, distances: Floats, dimensions: int) -> None:
        squared, count = np.square(distances), len(distances)
        self._mean_squares = means = squared.mean(axis=0)
        products = (means + means[:, None] - means.mean() - squared) / 2
        values, vectors = eigh(products, subset_by_index=(max(count - dimensions, 0), count - 1))
        if len(values) < min(count, dimensions):  # LAPACK may find none among equal eigenvalues
            values, vectors = (part[..., -dimensions:] for part in np.linalg.eigh(products))
        significant = values > SMALLEST_EIGENVALUE * abs(values[-1])
        lengths, vectors = np.sqrt(values[significant])[::-1], vectors[:, significant][:, ::-1]
        vectors = vectors * leading_signs(vectors.T).T
        self.coordinates = padded(vectors * lengths, dimensions)
        self._inverse = padded(vectors / lengths, dimensions)

    def place(self, distances: Floats) -> Floats:
        """Gower's formula: a new point's coordinates from its (n,) distances to the others."""
        return (self._mean_squares - np.square(distances)) @ self._inverse / 2


def principal_coordinates(centred: Floats, dimensions: int) -> Floats:
    """What classical scaling gives for the distances between (n, features) centred samples."""
    values, axes = np.linalg.eigh(centred.T @ centred)
    significant = axes[:, values > SMALLEST_EIGENVALUE * values.max(initial=0)]
    coordinates = centred @ significant[:, ::-1][:, :dimensions]
    return padded(coordinates * leading_signs(coordinates.T).T, dimensions)


def padded(coordinates: Floats, dimensions: int) -> Floats:
    """(n, dimensions): the coordinates, then columns of zeros."""
    whole = np.zeros((len(coordinates), dimensions))
    whole[:, : coordinates.shape[1]] = coordinates
    return whole
