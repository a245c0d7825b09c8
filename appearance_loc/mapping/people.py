"""Takes out of a keyframe whatever moved: what its neighbours do not see at the same place."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, Appearance
from appearance_loc.panorama.filters import BLACK_LEVEL, enlarged, halved, neighbourhood_mean
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.panorama.projection import points_of, seen
from appearance_loc.panorama.ranges import inverse_range

FEWEST_WITNESSES = 3
LARGEST_DIFFERENCE = 0.2  # of log brightness; a thin bright line out of place counts no more
SMALLEST_OUTLIER = 0.05  # likewise, averaged over a neighbourhood
OUTLIER_FACTOR = 6.0  # of the view's median difference
SURROUNDINGS = 9  # range pixels across
SLACK = np.ones((3, 3), np.uint8)  # pixels within which a neighbour may show the same brightness
SPARSE = slice(None, None, 17)  # the pixels that exposures are compared at


def without_people(
    view: Appearance, neighbours: Sequence[Appearance], motions: Floats, levels: Floats
) -> tuple[Floats, Floats, Mask]:
    """The grey strip and its range levels, both filled in where it has outliers, and those."""
    if len(neighbours) < FEWEST_WITNESSES:
        return view.grey, levels, np.zeros(levels.shape, bool)
    grid, own = view.mask.grid, np.log(view.grey + BLACK_LEVEL)
    strips = [np.where(each.mask.fine, each.grey + BLACK_LEVEL, np.nan) for each in neighbours]
    witnesses = _witnesses(own, strips, motions, grid, levels, slice(None))
    outliers = _outliers(own, witnesses.reshape(-1, *grid.shape), view.mask.fine)
    # The sweep has given each person a range of their own. The background's is around them.
    around = neighbourhood_mean(levels * ~outliers, SURROUNDINGS)
    around /= neighbourhood_mean(~outliers, SURROUNDINGS) + 1e-3
    levels = np.where(outliers, around, levels)
    blend = enlarged(outliers, DESCRIPTOR_SHRINK)
    covered = blend > 0
    witnesses = _witnesses(own, strips, motions, grid, levels, np.flatnonzero(covered))
    own[covered] += blend[covered] * _median(witnesses - own[covered])
    return np.exp(own) - BLACK_LEVEL, levels, outliers


def _witnesses(
    own: Floats,
    strips: Sequence[Floats],
    motions: Floats,
    grid: StripGrid,
    levels: Floats,
    pixels: Integers | slice,
) -> Floats:
    """(strips, pixels) log brightness, at the pose and exposure of the `own` one, or NaN."""
    points = points_of(grid, inverse_range(levels))
    sample = points[:, SPARSE]
    wanted = np.hstack([sample, points[:, pixels]])
    pairs = zip(strips, motions, strict=True)
    warped = np.array([seen(strip, grid.top, wanted, motion) for strip, motion in pairs])
    warped[warped == 0] = np.nan
    sampled, rest = np.hsplit(np.log(warped, out=warped), [sample.shape[1]])
    return rest - _median((sampled - own.ravel()[SPARSE]).T)[:, None]


def _outliers(own: Floats, witnesses: Floats, valid: Mask) -> Mask:
    """Furniture hides a wall from some neighbours, so half of them clear it by agreeing."""
    unseen = np.isnan(witnesses)
    differences = [
        np.maximum(own - cv2.dilate(witness, SLACK), cv2.erode(witness, SLACK) - own)
        for witness in np.where(unseen, own, witnesses)
    ]
    count = len(witnesses) - unseen.sum(axis=0, dtype=np.int8)
    middle = _lower_median(np.where(unseen, np.inf, differences), count).clip(0, LARGEST_DIFFERENCE)
    pooled = neighbourhood_mean(halved(middle * (valid & (count >= FEWEST_WITNESSES))), 3)
    typical = np.median(pooled[valid[::2, ::2]])
    found = pooled > max(SMALLEST_OUTLIER, OUTLIER_FACTOR * typical)
    return halved(neighbourhood_mean(found, 3)) > 0.15


def _lower_median(images: Floats, count: Integers) -> Floats:
    """Of each pixel's `count` lowest values. For so few images, `np.sort` is far slower."""
    ranked = list(images)
    for rank in range((len(ranked) + 1) // 2):
        for other in range(rank + 1, len(ranked)):
            pair = ranked[rank], ranked[other]
            ranked[rank], ranked[other] = np.minimum(*pair), np.maximum(*pair)
        np.copyto(ranked[0], ranked[rank], where=count > 2 * rank)
    return ranked[0]


def _median(values: Floats) -> Floats:
    """Along the first axis, of what is not NaN; zero where nothing is."""
    count = np.count_nonzero(~np.isnan(values), axis=0)
    middle = np.stack([np.maximum(count - 1, 0) // 2, count // 2])
    return np.nan_to_num(np.take_along_axis(np.sort(values, axis=0), middle, axis=0).mean(axis=0))
