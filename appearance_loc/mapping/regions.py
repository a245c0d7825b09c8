"""Multiple eigenspaces: one for each cluster of keyframes, so that none grows with the map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers
from appearance_loc.mapping.keyframe import Keyframe
from appearance_loc.panorama.appearance import Appearance, Field
from appearance_loc.panorama.filters import turned
from appearance_loc.settings.mapping import MappingSettings
from appearance_loc.subspace import EMPCA, RobustPCA
from appearance_loc.subspace.orthonormal import orthonormalized

REGION_SIZE = 48  # keyframes
# A region also learns the keyframes just beyond its border, so that no seam shows there.
GUESTS, GUEST_DISTANCE = 24, 0.5


@dataclass(frozen=True)
class Region:
    """The eigenspace of neighbouring keyframes' descriptors, all turned to heading zero.

    Attributes:
        members: (n,) keyframe numbers. The first `own` belong here; the others are guests.
        basis: (1 + axes, rows / 4, columns / 4, 2) float16: the mean, then the eigenimages.
        coefficients: (n, axes).
    """

    members: Integers
    own: int
    basis: Floats
    coefficients: Floats

    def spanning(self) -> Floats:
        """The basis as float32. Moving the bits by hand is four times faster than `astype`."""
        bits = (self.basis.view(np.int16).astype(np.int32) << 13) & ~np.int32(0b111 << 28)
        return bits.view(np.float32) * np.float32(2.0**112)

    def unit_space(self, spanning: Floats | None = None) -> tuple[Floats, Floats]:
        """The same space with the mean as one more axis, since light and crowds rescale a view.

        Returns (k, pixels) orthonormal axes, and the members as (n, k) unit vectors. `spanning`
        stands in for the basis: its first k images, through any linear filter.
        """
        spanning = self.spanning() if spanning is None else spanning
        coordinates, axes = orthonormalized(spanning.reshape(len(spanning), -1))
        views = coordinates[0] + self.coefficients[:, : len(axes) - 1] @ coordinates[1:]
        return axes, views / np.sqrt(np.einsum("nk,nk->n", views, views) + 1e-12)[:, None]


def cluster(positions: Floats) -> list[tuple[Integers, int]]:
    """Compact groups of about equal size: each one's members, and how many are its own."""
    tree, groups = cKDTree(positions), []
    for own in _split(positions, np.arange(len(positions))):
        near = np.setdiff1d(
            np.concatenate(tree.query_ball_point(positions[own], GUEST_DISTANCE)), own
        )
        distances = cKDTree(positions[own]).query(positions[near])[0]
        guests = near[np.argsort(distances, kind="stable")[:GUESTS]]
        groups.append((np.concatenate([own, guests]), len(own)))
    return groups


def learn_region(
    members: Integers,
    own: int,
    keyframes: Sequence[Keyframe],
    field: Field,
    settings: MappingSettings,
) -> Region:
    chosen = [keyframes[member] for member in members]
    descriptors = np.array(
        [Appearance(each.view, field).descriptor(each.pose.yaw) for each in chosen]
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
