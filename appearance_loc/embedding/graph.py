"""The neighbour graph of LLE and Isomap: connected, and without short circuits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.embedding.base import Embedding

RADIUS_FACTOR = 1.5  # times the distance on the floor to a sample's k-th nearest neighbour


@dataclass(eq=False)
class GraphEmbedding(Embedding):
    """An embedding that trusts only the distances between neighbours.

    Attributes:
        graph_: (n, n) symmetric: which samples are neighbours.
        n_pruned_: Links between distant places that look alike, cut as short circuits.
        n_bridges_: Links that were added to connect the graph.
    """

    n_neighbors: int = 8

    def _link(self, distances: Floats, positions: Floats | None) -> None:
        self._check_counts("n_neighbors")
        alike = nearest_neighbours(distances, self.n_neighbors)
        if positions is None:
            separations, kept = distances, alike & share_a_neighbour(alike)
        else:
            separations = cdist(positions, positions)
            kept = alike & within_radius(separations, self.n_neighbors)
        self.graph_ = bridged(kept, separations)
        self.n_pruned_ = int((alike & ~kept).sum()) // 2
        self.n_bridges_ = int((self.graph_ & ~kept).sum()) // 2

    def _neighbours(self, distances: Floats) -> Integers:
        """A new sample's best match and that one's neighbours, so it makes no short circuit."""
        best = distances.argmin()
        return np.append(np.flatnonzero(self.graph_[best]), best)


def nearest_neighbours(distances: Floats, count: int) -> Mask:
    """(n, n): one of the two samples is among the other's `count` nearest."""
    others = distances + np.diag(np.full(len(distances), np.inf))
    nearest = np.argsort(others, axis=1, kind="stable")[:, : min(count, len(distances) - 1)]
    links = np.zeros(distances.shape, bool)
    np.put_along_axis(links, nearest, True, axis=1)
    return links | links.T


def share_a_neighbour(links: Mask) -> Mask:
    """(n, n): a third sample is linked to both. Other links are likely perceptual aliasing."""
    steps = links.astype(np.float32)
    return steps @ steps > 0


def within_radius(separations: Floats, count: int) -> Mask:
    """(n, n): the two samples were taken near enough to each other to be neighbours."""
    rank = min(count, len(separations) - 1)
    radius = RADIUS_FACTOR * np.partition(separations, rank, axis=1)[:, rank]
    return separations <= np.maximum(radius, radius[:, None])


def bridged(links: Mask, separations: Floats) -> Mask:
    """(n, n) the links, plus a minimum spanning tree over their connected components (Prim)."""
    links = links.copy()
    count, component = connected_components(csr_matrix(links), directed=False)
    joined = np.zeros(len(links), bool)
    gap, partner, newest = np.full(len(links), np.inf), np.zeros(len(links), int), 0
    for _ in range(count - 1):
        members = np.flatnonzero(component == component[newest])
        joined[members] = True
        closer = separations[members].min(axis=0) < gap
        partner[closer] = members[separations[members].argmin(axis=0)][closer]
        gap = np.where(joined, np.inf, separations[partner, np.arange(len(links))])
        newest = int(gap.argmin())
        links[newest, partner[newest]] = links[partner[newest], newest] = True
    return links
