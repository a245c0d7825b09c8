"""Takes keyframes out of a map and puts others in. Only what lies near them is learnt again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.map.map import REACH, Map
from appearance_loc.map.region import Region
from appearance_loc.mapping.regions import BORDER_WIDTH, learn_regions
from appearance_loc.mapping.self_test import self_test
from appearance_loc.parallel import Progress, silently

GONE = -1  # the new number of a keyframe that is removed


def revised(
    map: Map, removed: Integers, added: Sequence[Keyframe] = (), progress: Progress = silently
) -> Map:
    """Without the keyframes numbered `removed`, and without drives that have none left.

    The `added` ones come last, and their drive must be among the map's. One keyframe must remain.
    """
    kept = np.ones(len(map.keyframes), bool)
    kept[removed] = False
    numbers = np.where(kept, np.cumsum(kept) - 1, GONE)
    changed = np.reshape([*map.poses[~kept], *(each.pose for each in added)], (-1, 3))[:, :2]
    new = replace(
        map,
        keyframes=(*compress(map.keyframes, kept), *added),
        trials=_renumbered_trials(map.trials, numbers),
    )
    if len(changed):
        new = replace(new, regions=_regions(map, new, numbers, changed, progress))
        new = replace(new, trials=self_test(new, progress, first=int(kept.sum())))
    return _without_empty_drives(new)


def _regions(
    old: Map, new: Map, numbers: Integers, changed: Floats, progress: Progress
) -> tuple[Region, ...]:
    """The `old` map's regions, with those around the (n, 2) `changed` positions learnt again."""
    if not old.regions:
        return learn_regions(new.keyframes, new.mask, new.settings, progress)
    changes, stale = cKDTree(changed), np.zeros(len(old.regions), bool)
    stale[old.region_of[_within(changes, old.viewpoints, REACH)]] = True
    stale |= [GONE in numbers[each.keyframes] for each in old.regions]

    def wanted(positions: Floats) -> Mask:
        nearest = old.region_of[old.nearest_viewpoints(positions)]
        return stale[nearest] | _within(changes, positions, REACH)

    area = cKDTree(np.vstack([changed, old.viewpoints[stale[old.region_of]]]))
    near = np.flatnonzero(_within(area, new.poses[:, :2], REACH + BORDER_WIDTH))
    keyframes = [new.keyframes[each] for each in near.tolist()]
    fresh = learn_regions(keyframes, new.mask, new.settings, progress, wanted) if keyframes else ()
    return (
        *(_renumbered(each, numbers) for each in compress(old.regions, ~stale)),
        *(_renumbered(each, near) for each in fresh),
    )


def _within(tree: cKDTree, positions: Floats, metres: float) -> Mask:
    return tree.query(positions, distance_upper_bound=metres)[0] < metres


def _renumbered(region: Region, numbers: Integers) -> Region:
    """The very same region if nothing changes, so that what was worked out from it stays."""
    keyframes = numbers[region.keyframes]
    same = np.array_equal(keyframes, region.keyframes)
    return region if same else replace(region, keyframes=keyframes)


def _renumbered_trials(trials: Floats, numbers: Integers) -> Floats:
    trials = trials[numbers[trials["keyframe"]] != GONE]
    trials["keyframe"] = numbers[trials["keyframe"]]
    trials["rival"] = np.append(numbers, GONE)[trials["rival"]]
    return trials


def _without_empty_drives(map: Map) -> Map:
    used = np.bincount(map.drive_of, minlength=len(map.drives)) > 0
    if used.all():
        return map
    numbers = (np.cumsum(used) - 1).tolist()
    keyframes = tuple(
        each
        if numbers[each.source.drive] == each.source.drive
        else replace(each, source=each.source._replace(drive=numbers[each.source.drive]))
        for each in map.keyframes
    )
    return replace(map, drives=tuple(compress(map.drives, used)), keyframes=keyframes)
