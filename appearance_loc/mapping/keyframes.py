"""Which strips become keyframes, and what is learnt about each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.map.keyframe import Keyframe, Source
from appearance_loc.map.map import MOST_KEYFRAMES
from appearance_loc.mapping.people import without_people
from appearance_loc.mapping.strips import MAX_LIGHTS, Strips
from appearance_loc.panorama.appearance import OTHER_LIGHT, Appearance, ViewMask, change_of_light
from appearance_loc.panorama.ranges import LONGEST_BASELINE, choose_neighbours, learn_ranges
from appearance_loc.parallel import Progress, in_parallel

CACHED_VIEWS = 64
SAME_PLACE = 0.9  # of the spacing, so that rounding never makes neighbours one place


def choose_keyframes(
    strips: Strips, known: Sequence[Keyframe], mask: ViewMask, spacing: float
) -> Integers:
    """The strips that show a new place, or a known one under another light."""
    poses = np.array([*(keyframe.pose for keyframe in known), *strips.poses[:, :3]])
    tree, first = cKDTree(poses[:, :2]), len(known)
    kept = np.arange(len(poses)) < first

    def light(number: int) -> Floats:
        strip = known[number].view if number < first else strips.pixels[number - first]
        return Appearance(strip, mask).shading(poses[number, 2])

    for number in range(first, len(poses)):
        near = tree.query_ball_point(poses[number, :2], SAME_PLACE * spacing)
        near = [each for each in near if kept[each]]
        if not near:
            kept[number] = True
        elif len(near) < MAX_LIGHTS:
            own = light(number)
            kept[number] = all(change_of_light(own, light(each)) > OTHER_LIGHT for each in near)
    if kept.sum() > MOST_KEYFRAMES:
        raise InputError(
            f"the map would have {kept.sum()} keyframes, over the limit of {MOST_KEYFRAMES}; "
            "raise keyframe_spacing"
        )
    return np.flatnonzero(kept[first:])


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
