"""Metric multidimensional scaling."""

from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import kernel
from appearance_loc.embedding.base import Embedding
from appearance_loc.embedding.scaling import ClassicalScaling, principal_coordinates


@dataclass(eq=False)
class MDS(Embedding):
    """Coordinates that keep all distances as well as they can: least stress, by SMACOF.

    It starts from classical scaling, so it needs no seed. A new sample is placed where its own
    stress is least, with the others held still.

    Args:
        tol: Stop once no point moves by more than this share of the embedding's radius.
        max_iter: Stop after this many iterations at the latest.
    """

    tol: float = 1e-3
    max_iter: int = 300

    def _embed(self, distances: Floats, positions: Floats | None) -> Floats:
        self._check_counts("max_iter")
        if self.n_features_in_ < len(distances):  # The same start, from the smaller matrix.
            start = principal_coordinates(self._centred, self.n_components)
        else:
            start = ClassicalScaling(distances, self.n_components).coordinates
        self._min_step = self.tol * np.sqrt(np.square(distances).mean() / 2)
        return self._smacof(start, distances, None)

    def _place(self, distances: Floats) -> Floats:
        nearest = self._coordinates[[distances.argmin()]]
        return self._smacof(nearest, distances[None], self._coordinates)[0]

    def _smacof(self, points: Floats, distances: Floats, anchors: Floats | None) -> Floats:
        points = points.T.copy()
        anchors = None if anchors is None else anchors.T.copy()
        for _ in range(self.max_iter):
            points, step = guttman_transform(
                points, points if anchors is None else anchors, distances
            )
            if step <= self._min_step:
                break
        return points.T


@kernel
def guttman_transform(points: Floats, anchors: Floats, distances: Floats) -> tuple[Floats, float]:
    """Move (k, p) points to lower their stress against (k, n) centred anchors.

    A point goes to the mean of the spots that lie at its (p, n) wanted distances from the anchors,
    in its present direction from each. Also returns the largest change of a coordinate.
    """
    axes, count = anchors.shape
    moved, ratios, step = np.empty(points.shape), np.empty(count), 0.0
    for point in range(points.shape[1]):
        ratios.fill(0)
        for axis in range(axes):
            for anchor in range(count):
                ratios[anchor] += (points[axis, point] - anchors[axis, anchor]) ** 2
        for anchor in range(count):
            gap, wanted = np.sqrt(ratios[anchor]), distances[point, anchor]
            ratios[anchor] = wanted / gap if gap > 1e-9 * wanted else 0.0
        for axis in range(axes):
            total = 0.0
            for anchor in range(count):
                total += ratios[anchor] * (points[axis, point] - anchors[axis, anchor])
            moved[axis, point] = total / count
            step = max(step, abs(moved[axis, point] - points[axis, point]))
    return moved, step
