"""Locally linear embedding (Roweis and Saul, 2000)."""

from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.embedding.graph import GraphEmbedding
from appearance_loc.embedding.scaling import padded
from appearance_loc.estimator import leading_signs


@dataclass(eq=False)
class LLE(GraphEmbedding):
    """Coordinates in which each sample is the same mixture of its neighbours as it was before.

    Args:
        reg: Regularizes the weights where there are more neighbours than dimensions.
    """

    reg: float = 1e-3

    def _embed(self, distances: Floats, positions: Floats | None) -> Floats:
        self._link(distances, positions)
        self._squared, count = np.square(distances), len(distances)
        residual_operator = np.eye(count)
        for index, links in enumerate(self.graph_):
            near = np.flatnonzero(links)
            residual_operator[index, near] = -self._weights(self._squared[index], near)
        cost = residual_operator.T @ residual_operator
        # The constant vector is a trivial eigenvector. This shift moves it to the last place.
        vectors = np.linalg.eigh(cost + np.trace(cost) / count)[1]
        vectors = vectors[:, : min(self.n_components, count - 1)]
        return padded(vectors * leading_signs(vectors.T).T, self.n_components)

    def _place(self, distances: Floats) -> Floats:
        near = self._neighbours(distances)
        return self._weights(np.square(distances), near) @ self._coordinates[near]

    def _weights(self, squared: Floats, near: Integers) -> Floats:
        """The mixture of the samples `near` that best rebuilds one at these squared distances."""
        to_neighbours = squared[near]
        gram = (to_neighbours + to_neighbours[:, None] - self._squared[near[:, None], near]) / 2
        gram.flat[:: len(near) + 1] += self.reg * to_neighbours.sum() or 1.0
        weights = np.linalg.solve(gram, np.ones(len(near)))
        return weights / weights.sum()
