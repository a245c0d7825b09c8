"""Takes out of a keyframe whatever moved: what its neighbours do not see at the same place."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK, Appearance
from appearance_loc.panorama.filters import BLACK_LEVEL, enlarged, halved, neighbourhood_mean
from appearance_loc.panorama.projection import points_of, seen
from appearance_loc.panorama.ranges import inverse_range

FEWEST_WITNESSES = 3
LARGEST_DIFFERENCE = 0.2  # of log brightness; a thin bright line out of place counts no more
SMALLEST_OUTLIER = 0.05  # likewise, averaged over a neighbourhood
OUTLIER_FACTOR = 6.0  # of the view's median difference
SURROUNDINGS = 9  # range pixels across
SLACK = np.ones((3, 3), np.uint8)  # pixels within which a neighbour may show the same brightness


def without_people(
    view: Appearance, neighbours: Sequence[Appearance], motions: Floats, levels: Floats
) -> tuple[Floats, Floats, Mask]:
    """The grey strip and its range levels, both filled in where it has outliers, and those."""
    if len(neighbours) < FEWEST_WITNESSES:
        return view.grey, levels, np.zeros(levels.shape, bool)
    own = np.log(view.grey + BLACK_LEVEL)
    outliers = _outliers(own, _witnesses(view, neighbours, motions, levels), view.mask.fine)
    # The sweep has given each person a range of their own. The background's is around them.
    around = neighbourhood_mean(levels * ~outliers, SURROUNDINGS)
    around /= neighbourhood_mean(~outliers, SURROUNDINGS) + 1e-3
    levels = np.where(outliers, around, levels)
    blend = enlarged(outliers, DESCRIPTOR_SHRINK)
    covered = blend > 0
    differences = (_witnesses(view, neighbours, motions, levels) - own)[:, covered]
    own[covered] += blend[covered] * _median(differences)
    return np.exp(own) - BLACK_LEVEL, levels, outliers


def _witnesses(
    view: Appearance, neighbours: Sequence[Appearance], motions: Floats, levels: Floats
) -> Floats:
    """(neighbours, rows, columns) log brightness, at the view's pose and exposure, or NaN."""
    grid = view.mask.grid
    points = points_of(grid, inverse_range(levels))
    warped = np.empty((len(neighbours), view.grey.size), np.float32)
    for row, other, motion in zip(warped, neighbours, motions, strict=True):
        strip = np.where(other.mask.fine, other.grey + BLACK_LEVEL, np.nan)
        row[:] = seen(strip, grid.top, points, motion)
    warped[warped == 0] = np.nan
    np.log(warped, out=warped)
    sparse = slice(None, None, 17)
    exposure = _median((warped[:, sparse] - np.log(view.grey.ravel()[sparse] + BLACK_LEVEL)).T)
    return (warped - exposure[:, None]).reshape(-1, *grid.shape)


def _outliers(own: Floats, witnesses: Floats, valid: Mask) -> Mask:
    """Furniture hides a wall from some neighbours, so half of them clear it by agreeing."""
    unseen = np.isnan(witnesses)
    differences = [
        np.maximum(own - cv2.dilate(witness, SLACK), cv2.erode(witness, SLACK) - own)
        for witness in np.where(unseen, own, witnesses)
    ]
    ranked = np.sort(np.where(unseen, np.inf, differences), axis=0).clip(0, LARGEST_DIFFERENCE)
    count = len(witnesses) - unseen.sum(axis=0)
    middle = np.take_along_axis(ranked, np.maximum(count - 1, 0)[None] // 2, axis=0)[0]
    pooled = neighbourhood_mean(halved(middle * (valid & (count >= FEWEST_WITNESSES))), 3)
    typical = np.median(pooled[valid[::2, ::2]])
    found = pooled > max(SMALLEST_OUTLIER, OUTLIER_FACTOR * typical)
    return halved(neighbourhood_mean(found, 3)) > 0.15


def _median(values: Floats) -> Floats:
    """Along the first axis, of what is not NaN; zero where nothing is."""
    count = np.count_nonzero(~np.isnan(values), axis=0)
    middle = np.stack([np.maximum(count - 1, 0) // 2, count // 2])
    return np.nan_to_num(np.take_along_axis(np.sort(values, axis=0), middle, axis=0).mean(axis=0))
