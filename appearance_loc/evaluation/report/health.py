"""What a map's self-test and keyframes say about each place."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import Delaunay, cKDTree

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.evaluation.drawing import LONGEST_STEP
from appearance_loc.evaluation.frame_fit import fit_frames
from appearance_loc.evaluation.metrics import is_wrong
from appearance_loc.geometry import Pose
from appearance_loc.localization.error_model import TRUSTED_RADIUS, ErrorModel, radius
from appearance_loc.localization.likelihood import TWIN, Likelihood
from appearance_loc.map.map import COVERED, Map
from appearance_loc.mapping.occupancy_file import OccupancyMap
from appearance_loc.mapping.self_test import FEWEST_TRIALS

WIDEST_GAP = 8.0  # metres; parts further apart are separate areas, not a hole in the drive
IMPRECISE = 0.15  # metres of held-out error
CROWDED = 0.3  # share of a view
OWN_FRAME = 2.5  # metres; settling leaves some keyframe of a first drive nearer to where it was


class Health:
    """Findings for each keyframe, and for each trial of the self-test.

    Attributes:
        occupancy: The user's, to draw the map over.
        keyframes: (n, 2) positions.
        tested, rivals: (trials, 2) positions of each trial and of its best look-alike.
        errors: (trials,) metres, of the step that localization will end on in this map.
        turns: (trials,) degrees of heading error.
        convincing: (trials,) whether the match was strong enough for a single frame to be ok.
        lost: (trials,) whether it was no better than a wrong place's.
        likeness: (trials,) the look-alike's score, as a share of the true place's.
        ambiguous: (trials,) whether that is a twin, and scores well enough to count as a rival.
        unmatched: How many tested keyframes, at least, matched nothing and so left no trial.
        too_vague: Whether every pose's ellipse will be too wide for an ok.
    """

    def __init__(self, map: Map, occupancy: OccupancyMap | None = None) -> None:
        trials = map.trials
        self.map, self.occupancy = map, occupancy
        self.keyframes = map.poses[:, :2]
        self.tested = self.keyframes[trials["keyframe"]]
        self.rivals = self.keyframes[trials["rival"]]
        model, likelihood = ErrorModel.from_trials(trials), Likelihood.from_trials(trials)
        offsets = trials["error" if model.parallax_helps else "interpolation_error"]
        self.errors = np.hypot(offsets[:, 0], offsets[:, 1])
        self.turns = np.degrees(np.abs(trials["error"][:, 2]))
        self.convincing = trials["support"] > likelihood.convincing
        self.lost = trials["support"] <= likelihood.wrong
        ratio = trials["rival_support"] / np.maximum(trials["support"], 1e-6)
        self.likeness = np.where(trials["rival"] >= 0, np.clip(ratio, 0, 1), 0)
        self.ambiguous = (self.likeness >= TWIN) & (trials["rival_support"] > likelihood.look_alike)
        self.unmatched = max(min(FEWEST_TRIALS, len(map.keyframes)) - len(trials), 0)
        interpolated = radius(model.interpolation * np.eye(2))
        self.too_vague = not model.parallax_helps and interpolated > TRUSTED_RADIUS

    @property
    def wrong(self) -> Mask:
        return is_wrong(self.errors, self.turns)

    @property
    def imprecise(self) -> Mask:
        return (self.errors > IMPRECISE) | self.wrong

    @cached_property
    def hidden(self) -> Floats:
        """(n,) the share of each keyframe that was taken for people."""
        return np.array([keyframe.outliers.mean() for keyframe in self.map.keyframes])

    @cached_property
    def flat(self) -> Mask:
        """(n,) keyframes without ranges."""
        return np.array([not keyframe.range_steps.any() for keyframe in self.map.keyframes])

    @cached_property
    def given(self) -> Floats:
        """(n, 2) the keyframes' positions before settling, and NaN where there were none.

        A drive that was added may have come in a frame of its own, so it is fitted to the map's.
        """
        unknown = Pose(np.nan, np.nan, np.nan)
        given = np.array([keyframe.source.given or unknown for keyframe in self.map.keyframes])
        known = ~np.isnan(given[:, 0])
        for drive in np.unique(self.map.drive_of[known]):
            rows = known & (self.map.drive_of == drive)
            if drive or np.hypot(*(given[rows, :2] - self.keyframes[rows]).T).min() > OWN_FRAME:
                fit = fit_frames(given[rows], self.map.poses[rows])
                given[rows] = [fit.apply(Pose(*each)) for each in given[rows]]
        return given[:, :2]

    @property
    def corrections(self) -> Floats:
        """(n,) metres that settling moved each keyframe, and zero where that is not known."""
        return np.nan_to_num(np.hypot(*(self.keyframes - self.given).T))

    @cached_property
    def route(self) -> Floats:
        """(n,) metres from keyframe to keyframe, leaving out jumps."""
        steps = np.linalg.norm(np.diff(self.keyframes, axis=0), axis=1)
        return np.append(0, np.cumsum(np.minimum(steps, LONGEST_STEP)))

    @cached_property
    def gaps(self) -> Floats:
        """(gaps, 2, 2) viewpoints at the ends of the uncovered links that would join the map."""
        points = np.unique(self.map.viewpoints, axis=0)
        links, lengths = _shortest_links(points)
        covered = links[lengths <= 2 * COVERED]
        graph = csr_matrix((np.ones(len(covered)), tuple(covered.T)), (len(points),) * 2)
        parts = connected_components(graph, directed=False)[1]
        # Floor that was only glimpsed, through glass or over furniture, may be out of bounds.
        driven = np.isin(parts, parts[cKDTree(points).query(self.keyframes)[1]])
        if not driven.all():
            points = points[driven]
            links, lengths = _shortest_links(points)
        return points[links[lengths > 2 * COVERED]]


def _shortest_links(points: Floats) -> tuple[Integers, Floats]:
    """The minimum spanning tree's links under WIDEST_GAP: (n, 2) rows, and (n,) metres."""
    centred = points - points[0]
    # Three far corners let even a straight line, or two points, be triangulated.
    corners = 4 * (np.abs(centred).max() + WIDEST_GAP) * np.array([(-1, -1), (1, -1), (0, 1)])
    points = np.vstack([centred, corners])
    starts, ends = Delaunay(points).vertex_neighbor_vertices
    origins = np.repeat(np.arange(len(points)), np.diff(starts))
    lengths = np.linalg.norm(points[origins] - points[ends], axis=1)
    tree = minimum_spanning_tree(csr_matrix((lengths, (origins, ends)))).tocoo()
    short = tree.data < WIDEST_GAP
    return np.column_stack([tree.row, tree.col])[short], tree.data[short]
