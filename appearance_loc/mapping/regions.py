"""Multiple eigenspaces: one for each cluster of keyframes, so that none grows with the map."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.map.region import Region
from appearance_loc.panorama.appearance import Appearance, ViewMask
from appearance_loc.panorama.filters import turned
from appearance_loc.parallel import Progress, in_parallel
from appearance_loc.settings.mapping import MappingSettings
from appearance_loc.subspace import EMPCA, RobustPCA

REGION_SIZE = 48  # keyframes
# A region also learns the keyframes just beyond its border, so that no seam shows there.
BORDER_KEYFRAMES, BORDER_WIDTH = 24, 0.5


def learn_regions(
    keyframes: Sequence[Keyframe], mask: ViewMask, settings: MappingSettings, progress: Progress
) -> tuple[Region, ...]:
    groups = cluster(np.array([keyframe.pose[:2] for keyframe in keyframes]))
    learnt = in_parallel(lambda group: learn_region(*group, keyframes, mask, settings), groups)
    return tuple(progress(learnt, "Learning eigenspaces", len(groups)))


def cluster(positions: Floats) -> list[tuple[Integers, int]]:
    """Compact groups of about equal size: each one's members, and how many are its own."""
    tree, groups = cKDTree(positions), []
    for own in _split(positions, np.arange(len(positions))):
        near = np.setdiff1d(
            np.concatenate(tree.query_ball_point(positions[own], BORDER_WIDTH)), own
        )
        distances = cKDTree(positions[own]).query(positions[near])[0]
        guests = near[np.argsort(distances, kind="stable")[:BORDER_KEYFRAMES]]
        groups.append((np.concatenate([own, guests]), len(own)))
    return groups


def learn_region(
    members: Integers,
    own: int,
    keyframes: Sequence[Keyframe],
    mask: ViewMask,
    settings: MappingSettings,
) -> Region:
    chosen = [keyframes[member] for member in members]
    descriptors = np.array(
        [Appearance(each.view, mask).descriptor(each.pose.yaw) for each in chosen]
    )
    shape = descriptors.shape[1:]
    samples = descriptors.reshape(len(chosen), -1)
    space: RobustPCA | EMPCA
    if settings.robust_learning:
        missing = np.array([turned(each.outliers, each.pose.yaw) > 0.5 for each in chosen])
        space = RobustPCA(settings.axes, image_shape=(shape[0], 2 * shape[1]))
        space.fit(samples, missing=missing.repeat(2, axis=2).reshape(samples.shape))
    else:
        space = EMPCA(settings.axes).fit(samples)
    basis = np.vstack([space.mean_, space.components_]).reshape(-1, *shape)
    return Region(members, own, basis.astype(np.float16), space.coefficients_.astype(np.float32))


def _split(positions: Floats, members: Integers) -> list[Integers]:
    """Cut across the longer side until every part is small enough."""
    parts = -(-len(members) // REGION_SIZE)
    if parts == 1:
        return [np.sort(members)]
    axis = np.ptp(positions[members], axis=0).argmax()
    ordered = members[np.argsort(positions[members, axis], kind="stable")]
    cut = len(members) * (parts // 2) // parts
    return _split(positions, ordered[:cut]) + _split(positions, ordered[cut:])
