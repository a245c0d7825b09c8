"""Which frames become keyframes: those of a new place, or of a known one under another light."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.mapping.keyframe import Keyframe
from appearance_loc.panorama.appearance import Field
from appearance_loc.panorama.filters import BLACK_LEVEL, halved, turned

OTHER_LIGHT = 0.06  # of log brightness
MOST_LOOKS = 4  # keyframes of one place


def shading(strip: Floats, yaw: float, field: Field) -> Floats:
    """(n,) coarse log brightness at heading zero. It shows the lamps, but hardly any parallax."""
    coarse = halved(halved(field.filled(strip)))
    return np.log(turned(coarse, yaw)[field.descriptor.any(axis=1)] + BLACK_LEVEL).ravel()


def change_of_light(shadings: Floats, other: Floats) -> Floats:
    """By how much the median pixel differs, exposure aside. People change too few to count."""
    differences = shadings - other
    return np.median(np.abs(differences - np.median(differences, -1, keepdims=True)), axis=-1)


def novel(
    strips: Bytes, poses: Floats, known: Sequence[Keyframe], field: Field, spacing: float
) -> Mask:
    """(n,) which of a drive's strips, at (n, 3) poses, add to `known` and to each other."""
    everywhere = np.array([*(keyframe.pose for keyframe in known), *poses])
    tree, first = cKDTree(everywhere[:, :2]), len(known)
    kept = np.arange(len(everywhere)) < first

    def look(number: int) -> Floats:
        strip = known[number].view if number < first else strips[number - first]
        return shading(strip, everywhere[number, 2], field)

    for number in range(first, len(everywhere)):
        near = [
            each for each in tree.query_ball_point(everywhere[number, :2], spacing) if kept[each]
        ]
        if not near:
            kept[number] = True
        elif len(near) < MOST_LOOKS:
            own = look(number)
            kept[number] = all(change_of_light(own, look(each)) > OTHER_LIGHT for each in near)
    return kept[first:]
