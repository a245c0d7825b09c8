"""One region of the map, unpacked for placing frames in it."""

from __future__ import annotations

from functools import cache, cached_property

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.embedding.interpolation import PositionInterpolator
from appearance_loc.geometry import Pose3D
from appearance_loc.localization.candidates import Candidate
from appearance_loc.map.map import Map
from appearance_loc.map.region import Region
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.filters import turned
from appearance_loc.subspace.hypotheses import Hypothesis, HypothesisTester

CELL_ROWS, CELL_COLUMNS = 4, 4  # descriptor pixels
SECTORS = 4  # subsets that each span half the horizon
EDGE_NOISE = 0.002
AROUND_CANDIDATE = 1.0  # metres
METRES_PER_LIKENESS = 0.5  # how much farther a keyframe may be for looking more like the frame


class RegionModel:
    """A region's eigenspace and embedding, less the views of the (keyframes,) `hidden` ones."""

    def __init__(self, map: Map, region: Region, hidden: Mask) -> None:
        axes, self._all_views = region.unit_space()
        visible = ~hidden[region.keyframes]
        self._keyframes, self._views = region.keyframes[visible], self._all_views[visible]
        self._positions = region.positions[visible]
        self._method = map.settings.embedding
        cells, subsets = _cells_and_subsets(*region.basis.shape[1:3])
        self._tester = HypothesisTester(axes, cells, subsets, EDGE_NOISE)

    def hypothesize(self, live: Appearance, candidate: Candidate, robustly: bool) -> Hypothesis:
        """The frame's coefficients at the candidate's heading."""
        descriptor = live.descriptor(candidate.pose.yaw).ravel()
        known = turned(live.mask.descriptor, candidate.pose.yaw).repeat(2) > 0.5
        guess = candidate.likeness * np.linalg.norm(descriptor) * self._all_views[candidate.view]
        solve = self._tester.best if robustly else self._tester.projection
        return solve(descriptor, known, guess)

    def interpolate(self, hypothesis: Hypothesis, candidate: Candidate) -> Floats:
        """(2,) the position among the viewpoints that the coefficients stand for."""
        match = self._most_alike(hypothesis, candidate)
        return self._interpolator.position(_unit(hypothesis.coefficients), match)

    def snap(self, hypothesis: Hypothesis, candidate: Candidate) -> Floats:
        """(2,) the position of the view with the nearest coefficients."""
        return self._positions[self._most_alike(hypothesis, candidate)]

    def keyframe_at(self, hypothesis: Hypothesis, pose: Pose3D) -> int:
        """The keyframe to align with: near `pose` and, where there is a choice, as lit."""
        distances = np.hypot(*(self._positions - pose[:2]).T)
        likeness = self._views @ _unit(hypothesis.coefficients)
        return int(self._keyframes[np.argmin(distances - METRES_PER_LIKENESS * likeness)])

    def _most_alike(self, hypothesis: Hypothesis, candidate: Candidate) -> int:
        """Among the views around the candidate, since the region may also hold its twin."""
        around = np.hypot(*(self._positions - candidate.pose[:2]).T) < AROUND_CANDIDATE
        return int(np.argmax(np.where(around, self._views @ hypothesis.coefficients, -np.inf)))

    @cached_property
    def _interpolator(self) -> PositionInterpolator:
        return PositionInterpolator(self._method, self._views, self._positions)


def _unit(vector: Floats) -> Floats:
    return vector / (np.linalg.norm(vector) + 1e-9)


@cache
def _cells_and_subsets(rows: int, columns: int) -> tuple[Integers, Mask]:
    """Subsets are halves of the horizon, the upper and the lower band, and the whole."""
    down, across = rows // CELL_ROWS, columns // CELL_COLUMNS
    pixels = np.arange(rows * columns * 2).reshape(down, CELL_ROWS, across, -1)
    row, column = np.divmod(np.arange(down * across), across)
    starts = np.arange(SECTORS) * across // SECTORS
    halves = (column - starts[:, None]) % across < across // 2
    subsets = np.vstack([halves, row < down / 2, row >= down / 2, row >= 0])
    return pixels.swapaxes(1, 2).reshape(down * across, -1), subsets
