"""Refinement by parallax: the pose from which a keyframe's view, with its ranges, is the frame."""

from __future__ import annotations

import math
from functools import cache, cached_property

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose
from appearance_loc.localization.edge_search import best_motion
from appearance_loc.mapping.keyframe import Keyframe
from appearance_loc.panorama.alignment import Alignment, align
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, Appearance, Field
from appearance_loc.panorama.filters import enlarged, halved
from appearance_loc.panorama.relief import Relief, rays

SEARCH_STEP = 0.12  # metres; alignment reaches farther than half of it
SEARCH_POINTS = 640  # the strongest edges
COARSE_ROUNDS, FINE_ROUNDS = 2, 5


class Anchor:
    """A keyframe, unpacked for frames to be aligned with it."""

    def __init__(self, keyframe: Keyframe, field: Field) -> None:
        self.pose = keyframe.pose
        self.view = Appearance(keyframe.view, field)
        self.inverse_ranges = keyframe.inverse_ranges
        self._grid = field.grid
        self._ranges = enlarged(self.inverse_ranges, 2)
        self._usable = field.coarse & (enlarged(keyframe.outliers, 2) < 0.5)

    def search(self, live: Appearance, around: Pose, reach: float) -> Pose:
        """The pose whose edge energy fits best, on a grid within `reach` metres of `around`.

        It keeps outliers: parallax makes them of the nearest things, which tell most.
        """
        motions = _offsets(round(reach / SEARCH_STEP)) + self._motion_to(around)
        return self.pose.compose(best_motion(live.edges, self._grid.top, *self._edges, motions))

    def align(self, live: Appearance, start: Pose) -> Alignment:
        rough = align(self._coarse, live.coarse, self._motion_to(start), COARSE_ROUNDS)
        return align(self.relief, live.fine, rough.motion, FINE_ROUNDS)

    def touch_up(self, live: Appearance, start: Pose) -> Alignment:
        """Like `align`, but without the coarse level if the fine one settles by itself."""
        fine = align(self.relief, live.fine, self._motion_to(start), FINE_ROUNDS)
        return fine if fine.settled else self.align(live, start)

    def _motion_to(self, pose: Pose) -> Floats:
        return np.array([*self.pose.motion_to(pose), 0, 0], np.float32)

    @cached_property
    def _coarse(self) -> Relief:
        return Relief.of(self.view.coarse, self._grid.shrunk(2), self._ranges, self._usable)

    @cached_property
    def relief(self) -> Relief:
        return Relief.of(self.view.fine, self._grid, self._ranges, self._usable)

    @cached_property
    def _edges(self) -> tuple[Floats, Floats]:
        """(4, n) points and their (n, 2) edge energy."""
        values = halved(self.view.edges).reshape(-1, 2)
        strengths = values[:, 0] ** 2 + values[:, 1] ** 2
        strongest = np.sort(np.argpartition(-strengths, SEARCH_POINTS)[:SEARCH_POINTS])
        directions = rays(self._grid.shrunk(DESCRIPTOR_SHRINK))
        points = np.concatenate([directions, self.inverse_ranges[None]]).reshape(4, -1)
        return points.take(strongest, axis=1), values.take(strongest, axis=0)


@cache
def _offsets(steps: int) -> Floats:
    """(n, 5) motions to the grid points within `steps` of the origin, nearest first."""
    span = range(-steps, steps + 1)
    inside = [(x, y) for x in span for y in span if math.hypot(x, y) <= steps + 0.3]
    inside.sort(key=lambda offset: math.hypot(*offset))
    return SEARCH_STEP * np.array([(x, y, 0, 0, 0) for x, y in inside], np.float32)
