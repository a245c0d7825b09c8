"""The four embeddings, timed and held against the true positions."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.embedding import METHODS, make_embedding
from appearance_loc.embedding.graph import GraphEmbedding

MAX_LINE_WIDTH = 0.05  # motion that is narrower than this share of its length is a line


@dataclass
class Result:
    """One method's embedding. Positions took part only in `pruned`.

    Attributes:
        aligned: (n, axes) the embedding after the linear map that best fits the motion.
        correlation: Of `aligned` with the motion, for each axis.
        pruned: The same, with positions choosing among the neighbours, as they do in a map.
        repairs: Links that were cut as short circuits, and added to keep the graph in one piece.
    """

    aligned: Floats
    correlation: list[float]
    seconds: float
    pruned: list[float] = field(default_factory=list)
    repairs: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        figures = {"correlation": self.correlation, "seconds": self.seconds}
        return figures | ({"correlation_pruned_by_poses": self.pruned} if self.pruned else {})


def axes_of_motion(positions: Floats) -> Floats:
    """(n, 2) positions as they are, or as (n, 1) distances if they lie along a line."""
    centred = positions - positions.mean(axis=0)
    _, (length, width), (direction, _) = np.linalg.svd(centred, full_matrices=False)
    if width > MAX_LINE_WIDTH * length:
        return positions
    along = centred @ direction
    along *= 1 if along[-1] >= along[0] else -1
    return (along - along.min())[:, None]


def compare(vectors: Floats, motion: Floats) -> dict[str, Result]:
    """Embed (n, features) vectors in as many dimensions as the (n, axes) motion has."""
    return {method: _trial(method, vectors, motion) for method in METHODS}


def _trial(method: str, vectors: Floats, motion: Floats) -> Result:
    embedding = make_embedding(method, motion.shape[1])
    began = time.perf_counter()
    coordinates = embedding.fit_transform(vectors)
    seconds = time.perf_counter() - began
    result = Result(*aligned(coordinates, motion), seconds)
    if isinstance(embedding, GraphEmbedding):
        result.repairs = embedding.n_pruned_, embedding.n_bridges_
        result.pruned = aligned(embedding.fit_transform(vectors, motion), motion)[1]
    return result


def aligned(coordinates: Floats, motion: Floats) -> tuple[Floats, list[float]]:
    """The best linear fit of the coordinates to the motion, and its correlation on each axis."""
    centre, centred = motion.mean(axis=0), coordinates - coordinates.mean(axis=0, dtype=float)
    fitted = centred @ np.linalg.lstsq(centred, motion - centre, rcond=None)[0]
    # A least-squares fit correlates with its target by the ratio of their spreads.
    return fitted + centre, (fitted.std(axis=0) / motion.std(axis=0)).clip(0, 1).tolist()
