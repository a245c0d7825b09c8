"""Refinement by parallax: the pose from which a view, with its ranges, looks like the frame.

It has three stages, each finer than the last: a search in edge energy, direct alignment on every
second pixel, and a polish on all of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from appearance_loc.arrays import Floats, Mask
from appearance_loc.geometry import Pose3D
from appearance_loc.localization.support import Landmarks
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.panorama.alignment import FREE, Alignment, DepthPoints, align
from appearance_loc.panorama.appearance import Appearance, ViewMask
from appearance_loc.panorama.edge_search import EdgePoints, climb
from appearance_loc.panorama.filters import enlarged

COARSE_ROUNDS, FINE_ROUNDS, POLISH_ROUNDS = 2, 5, 3


@dataclass(frozen=True, eq=False)
class ReferenceView:
    """A view that frames are aligned with. Starting poses are in the frame that `camera` is in.

    Attributes:
        inverse_ranges, outliers: As a `Keyframe`'s.
        keyframe: Its number in the map, if it is one.
        range_error: Relative, where the ranges are too rough to be taken as they are.
    """

    camera: Pose3D
    view: Appearance
    inverse_ranges: Floats
    outliers: Mask
    keyframe: int = -1
    range_error: float = 0.0

    @classmethod
    def of(cls, keyframe: Keyframe, mask: ViewMask, number: int = -1) -> ReferenceView:
        view = Appearance(keyframe.view, mask)
        return cls(keyframe.camera, view, keyframe.inverse_ranges, keyframe.outliers, number)

    def search(self, live: Appearance, around: Pose3D, reach: float) -> Pose3D:
        """The pose whose edge energy fits best, within about `reach` metres of `around`."""
        found = climb(self._edges, live.edges, self.camera.motion_to(around), reach)
        return self.camera.compose(found)

    def align(self, live: Appearance, start: Pose3D) -> Alignment:
        return self.align_finely(live, self.align_coarsely(live, start))

    def align_coarsely(self, live: Appearance, start: Pose3D) -> Pose3D:
        rough = align(self._coarse, live.coarse, self.camera.motion_to(start), COARSE_ROUNDS)
        return self.camera.compose(rough.camera)

    def align_finely(self, live: Appearance, start: Pose3D) -> Alignment:
        start = self.camera.motion_to(start)
        return align(self.cells, live.fine, start, FINE_ROUNDS, FREE, self.range_error)

    def touch_up(self, live: Appearance, start: Pose3D) -> Alignment:
        """Like `align`, but without the coarse level if the fine one settles by itself."""
        fine = self.align_finely(live, start)
        return fine if fine.settled else self.align(live, start)

    def polish(
        self,
        live: Appearance,
        aligned: Alignment,
        others: Sequence[ReferenceView] = (),
        range_error: float = 0.0,
    ) -> Alignment:
        """Go on with all pixels of this view, and of the `others`."""
        points = self._dense.joined(
            [(each._dense, self.camera.motion_to(each.camera)) for each in others]
        )
        return align(points, live.fine, aligned.camera, POLISH_ROUNDS, FREE, range_error)

    @cached_property
    def landmarks(self) -> Landmarks:
        """One for each of the `cells`."""
        return Landmarks.of(self.cells, self.view.fine)

    @cached_property
    def _edges(self) -> EdgePoints:
        # Outliers stay in: parallax makes them of the nearest things, which tell most.
        return EdgePoints.of(self.view, self.inverse_ranges)

    @cached_property
    def _coarse(self) -> DepthPoints:
        return self._points(self.view.coarse, *self._half_size)

    @cached_property
    def cells(self) -> DepthPoints:
        """Those that `align` gives the agreement of."""
        return self._points(self.view.fine, *self._half_size)

    @cached_property
    def _dense(self) -> DepthPoints:
        return self._points(self.view.fine, *self._ranges_where(self.view.mask.fine))

    @cached_property
    def _half_size(self) -> tuple[Floats, Mask]:
        return self._ranges_where(self.view.mask.coarse)

    def _ranges_where(self, seen: Mask) -> tuple[Floats, Mask]:
        """Inverse ranges in the shape of `seen`, and those of its pixels that are no outliers."""
        factor = len(seen) // len(self.outliers)
        return enlarged(self.inverse_ranges, factor), seen & (enlarged(self.outliers, factor) < 0.5)

    def _points(self, contrast: Floats, ranges: Floats, usable: Mask) -> DepthPoints:
        grid = self.view.mask.grid
        return DepthPoints.of(contrast, grid.shrunk(grid.rows // len(contrast)), ranges, usable)
