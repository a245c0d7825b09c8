"""Multiple eigenspaces: one for each cluster of viewpoints, so that none grows with the map."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.geometry import Pose3D
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.map.region import Region
from appearance_loc.mapping.viewpoints import choose_viewpoints
from appearance_loc.panorama.appearance import Appearance, ViewMask
from appearance_loc.panorama.filters import halved, turned
from appearance_loc.panorama.synthesis import synthesize
from appearance_loc.parallel import Progress, in_parallel, silently
from appearance_loc.settings.mapping import MappingSettings
from appearance_loc.subspace import RobustPCA
from appearance_loc.subspace.eigenspace import standard_pca

REGION_SIZE = 64  # viewpoints
# A region also learns the views just beyond its border, so that no seam shows there.
BORDER_VIEWS, BORDER_WIDTH = 32, 0.5
CACHED_DRAWINGS, CACHED_VIEWS = 512, 64  # neighbouring regions share their border's


def learn_regions(
    keyframes: Sequence[Keyframe],
    mask: ViewMask,
    settings: MappingSettings,
    progress: Progress,
    wanted: Callable[[Floats], Mask] | None = None,
) -> tuple[Region, ...]:
    """Over the keyframes' whole reach, or only for the (n, 2) positions that are `wanted`."""
    plan = RegionPlan(keyframes, mask, settings, wanted)
    return plan.learnt(range(len(plan)), progress)


class RegionPlan:
    """The viewpoints of each region. Its eigenspace is learnt when it is first asked for."""

    def __init__(
        self,
        keyframes: Sequence[Keyframe],
        mask: ViewMask,
        settings: MappingSettings,
        wanted: Callable[[Floats], Mask] | None = None,
    ) -> None:
        self._settings = settings
        self._positions, self._sources = choose_viewpoints(keyframes, mask)
        self._groups = cluster(self._positions, wanted(self._positions) if wanted else None)
        self._learnt: dict[int, Region] = {}
        view = lru_cache(CACHED_VIEWS)(lambda number: Appearance(keyframes[number].view, mask))
        self._drawn = lru_cache(CACHED_DRAWINGS)(
            lambda source, x, y: _drawn(keyframes[source], view(source), x, y)
        )

    def __len__(self) -> int:
        return len(self._groups)

    def drawn_from(self, keyframes: Mask) -> list[int]:
        """The regions that have a view of their own from any of these (keyframes,)."""
        shown = keyframes[self._sources]
        return [n for n, (members, own) in enumerate(self._groups) if shown[members[:own]].any()]

    def learnt(self, numbers: Sequence[int], progress: Progress = silently) -> tuple[Region, ...]:
        new = [each for each in numbers if each not in self._learnt]
        if new:
            regions = progress(in_parallel(self._region, new), "Learning eigenspaces", len(new))
            self._learnt.update(zip(new, regions, strict=True))
        return tuple(self._learnt[each] for each in numbers)

    def _region(self, number: int) -> Region:
        members, own = self._groups[number]
        positions, sources = self._positions[members], self._sources[members]
        drawn = map(self._drawn, sources.tolist(), *positions.T.tolist())
        descriptors, missing = map(np.array, zip(*drawn, strict=True))
        space = _eigenspace(descriptors, missing, self._settings)
        return Region.pack(positions, sources, own, *space)


def cluster(positions: Floats, wanted: Mask | None = None) -> list[tuple[Integers, int]]:
    """Compact groups of about equal size: each one's members, and how many are its own."""
    tree, groups = cKDTree(positions), []
    members = np.arange(len(positions)) if wanted is None else np.flatnonzero(wanted)
    for own in _split(positions, members) if len(members) else []:
        near = np.setdiff1d(
            np.concatenate(tree.query_ball_point(positions[own], BORDER_WIDTH)), own
        )
        distances = cKDTree(positions[own]).query(positions[near])[0]
        guests = near[np.argsort(distances, kind="stable")[:BORDER_VIEWS]]
        groups.append((np.concatenate([own, guests]), len(own)))
    return groups


def _split(positions: Floats, members: Integers) -> list[Integers]:
    """Cut across the longer side until every part is small enough."""
    parts = -(-len(members) // REGION_SIZE)
    if parts == 1:
        return [np.sort(members)]
    axis = np.ptp(positions[members], axis=0).argmax()
    ordered = members[np.argsort(positions[members, axis], kind="stable")]
    cut = len(members) * (parts // 2) // parts
    return _split(positions, ordered[:cut]) + _split(positions, ordered[cut:])


def _drawn(keyframe: Keyframe, view: Appearance, x: float, y: float) -> tuple[Floats, Mask]:
    """The descriptor at (x, y) and heading zero, and its pixels that the keyframe lacks."""
    yaw = keyframe.pose.yaw
    if (x, y) == keyframe.pose[:2]:
        return view.descriptor(yaw), turned(keyframe.outliers, yaw) > 0.5
    camera = keyframe.camera.motion_to(Pose3D(x, y, yaw))
    grey, known = synthesize(view, keyframe.inverse_ranges, camera)
    unknown = halved(halved((view.mask.fine & ~known).astype(np.float32)))
    return Appearance(grey, view.mask).descriptor(yaw), turned(unknown, yaw) > 0.25


def _eigenspace(
    descriptors: Floats, missing: Mask, settings: MappingSettings
) -> tuple[Floats, Floats]:
    """The (1 + axes, rows, columns, 2) mean and eigenimages, and the (n, axes) coefficients."""
    count, rows, columns, channels = descriptors.shape
    samples = descriptors.reshape(count, -1)
    if settings.robust_learning:
        space = RobustPCA(settings.axes, image_shape=(rows, columns * channels))
        space.fit(samples, missing=missing.repeat(channels, axis=2).reshape(samples.shape))
        mean, axes, coefficients = space.mean_, space.components_, space.coefficients_
    else:
        mean, axes, coefficients = standard_pca(samples, settings.axes)
    return np.vstack([mean, axes]).reshape(-1, rows, columns, channels), coefficients
