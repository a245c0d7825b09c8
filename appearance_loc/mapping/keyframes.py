"""Which strips become keyframes, and what is learnt about each."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.ndimage import binary_propagation
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.map.keyframe import Keyframe, Source
from appearance_loc.map.map import COVERED, SAME_LANE, Map
from appearance_loc.mapping.people import without_people
from appearance_loc.mapping.poses.survey import metres_driven
from appearance_loc.mapping.strips import MAX_LIGHTS, Strips
from appearance_loc.panorama.appearance import OTHER_LIGHT, Appearance, ViewMask, change_of_light
from appearance_loc.panorama.ranges import LONGEST_BASELINE, choose_neighbours, learn_ranges
from appearance_loc.parallel import Progress, in_parallel

CACHED_VIEWS = 64
REVISIT_SPACING = 0.25  # metres
SAME_PLACE = 0.9  # of the spacing, so that rounding never makes neighbours one place


def revisited_strips(strips: Strips, map: Map) -> Mask:
    """(n,) those in the map's lanes, less those on the way between its route and new ground."""
    gaps, driven = map.gaps(strips.poses[:, :2]), metres_driven(strips.poses)[:, None]
    outside = gaps >= SAME_LANE
    outside[[0, -1]] = gaps[[0, -1]] > COVERED  # Where a drive ends, the robot will come again.
    near = cKDTree(driven[outside]).query(driven)[0] < 2 * SAME_LANE
    on_the_way = near & (gaps > SAME_PLACE * map.settings.keyframe_spacing)
    return ~binary_propagation(outside, mask=on_the_way)


def choose_keyframes(strips: Strips, mask: ViewMask, spacing: float, revisited: Mask) -> Integers:
    """The strips that show a new place, or one of the drive's under another light.

    The (n,) `revisited` ones lie where the map has views already. They are kept more sparsely,
    and from one pass only.
    """
    positions, driven = strips.poses[:, :2], metres_driven(strips.poses)
    tree, kept = cKDTree(positions), np.zeros(len(positions), bool)

    def light(number: int) -> Floats:
        return Appearance(strips.pixels[number], mask).shading(strips.poses[number, 2])

    def kept_within(number: int, metres: float) -> list[int]:
        return [each for each in tree.query_ball_point(positions[number], metres) if kept[each]]

    for number in range(len(positions)):
        near = kept_within(number, SAME_PLACE * spacing)
        if revisited[number]:
            lane = kept_within(number, SAME_LANE)
            near = kept_within(number, SAME_PLACE * max(spacing, REVISIT_SPACING))
            near += [each for each in lane if driven[number] - driven[each] > 2 * SAME_LANE]
        if not near:
            kept[number] = True
        elif len(near) < MAX_LIGHTS and (strips.from_pause[number] or not revisited[number]):
            own = light(number)
            kept[number] = all(change_of_light(own, light(each)) > OTHER_LIGHT for each in near)
    return np.flatnonzero(kept)


def learn_keyframes(
    strips: Strips,
    chosen: Integers,
    drive: int,
    first_id: int,
    mask: ViewMask,
    robust: bool,
    progress: Progress,
) -> list[Keyframe]:
    """The `chosen` strips, each with its ranges and, if `robust`, without its people."""
    positions = strips.poses[:, :2]
    tree = cKDTree(positions)

    @lru_cache(CACHED_VIEWS)
    def view(number: int) -> Appearance:
        return Appearance(strips.pixels[number], mask)

    def keyframe(number: int) -> Keyframe:
        camera, own = Pose3D(*strips.poses[number].tolist()), view(number)
        frame = strips.sources[number]
        given = None if np.isnan(strips.given[number, 0]) else Pose(*strips.given[number].tolist())
        source = Source(first_id + int(number), drive, frame.stamp, frame.odometry, given)
        near = np.sort(tree.query_ball_point(positions[number], LONGEST_BASELINE))
        near = near[choose_neighbours(positions[near] - positions[number])]
        strip, outliers = own.grey, np.zeros_like(mask.descriptor)
        if not len(near):
            return Keyframe.pack(source, camera, strip, np.zeros(outliers.shape), outliers)
        neighbours = [view(each) for each in near]
        offsets = [camera.motion_to(Pose3D(*strips.poses[each])) for each in near]
        levels, motions = learn_ranges(own, neighbours, offsets)
        if robust and not strips.from_pause[number]:
            strip, levels, outliers = without_people(own, neighbours, motions, levels)
        return Keyframe.pack(source, camera, strip, levels, outliers)

    return list(progress(in_parallel(keyframe, chosen), "Learning ranges", len(chosen)))
