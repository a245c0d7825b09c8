"""What a map's self-test and keyframes say about each place."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

from appearance_loc.arrays import Floats, Mask
from appearance_loc.localization.error_model import ErrorModel
from appearance_loc.localization.likelihood import TWIN, Likelihood
from appearance_loc.map.map import Map

REACH = 0.5  # metres from a keyframe that count as covered
WIDEST_GAP = 8.0  # metres; parts further apart are separate areas, not a hole in the drive
IMPRECISE = 0.15  # metres of held-out error
CROWDED = 0.3  # share of a view


class Health:
    """Findings for each keyframe, and for each trial of the self-test.

    Attributes:
        keyframes: (n, 2) positions.
        tested, rivals: (trials, 2) positions of each trial and of its best look-alike.
        errors: (trials,) metres, of the step that localization will end on in this map.
        convincing: (trials,) whether the match was strong enough for an `ok`.
        likeness: (trials,) the look-alike's score, as a share of the true place's.
    """

    def __init__(self, map: Map) -> None:
        trials = map.trials
        self.map = map
        self.keyframes = map.poses[:, :2]
        self.tested = self.keyframes[trials["keyframe"]]
        self.rivals = self.keyframes[trials["rival"]]
        parallax_helps = ErrorModel.from_trials(trials).parallax_helps
        offsets = trials["error" if parallax_helps else "interpolation_error"]
        self.errors = np.hypot(offsets[:, 0], offsets[:, 1])
        self.convincing = trials["support"] > Likelihood.from_trials(trials).convincing
        ratio = trials["rival_support"] / np.maximum(trials["support"], 1e-6)
        self.likeness = np.where(trials["rival"] >= 0, np.clip(ratio, 0, 1), 0)

    @property
    def imprecise(self) -> Mask:
        return self.errors > IMPRECISE

    @property
    def ambiguous(self) -> Mask:
        return self.likeness > TWIN

    @cached_property
    def hidden(self) -> Floats:
        """(n,) the share of each keyframe that was taken for people."""
        return np.array([keyframe.outliers.mean() for keyframe in self.map.keyframes])

    @cached_property
    def flat(self) -> Mask:
        """(n,) keyframes without ranges."""
        return np.array([not keyframe.range_steps.any() for keyframe in self.map.keyframes])

    @cached_property
    def route(self) -> Floats:
        """(n,) metres from keyframe to keyframe, leaving out jumps."""
        steps = np.linalg.norm(np.diff(self.keyframes, axis=0), axis=1)
        return np.append(0, np.cumsum(np.minimum(steps, 2 * REACH)))

    @cached_property
    def gaps(self) -> Floats:
        """(gaps, 2, 2) ends of the uncovered links that would join the map into one piece."""
        centred = self.keyframes - self.keyframes[0]
        # Three far corners let even a straight line, or two keyframes, be triangulated.
        corners = 4 * (np.abs(centred).max() + WIDEST_GAP) * np.array([(-1, -1), (1, -1), (0, 1)])
        points = np.vstack([centred, corners])
        starts, ends = Delaunay(points).vertex_neighbor_vertices
        origins = np.repeat(np.arange(len(points)), np.diff(starts))
        lengths = np.linalg.norm(points[origins] - points[ends], axis=1)
        tree = minimum_spanning_tree(csr_matrix((lengths, (origins, ends)))).tocoo()
        wide = (tree.data > 2 * REACH) & (tree.data < WIDEST_GAP)
        return self.keyframes[np.column_stack([tree.row, tree.col])[wide]]
