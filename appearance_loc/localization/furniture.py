"""Furniture that has slid: a frame then fits two poses close by, and the building tells them apart.

The building is what lies far off or high up. Only cells that one pose explains and the other does
not say anything: a straight edge agrees with both.
"""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose3D
from appearance_loc.localization.match import ELSEWHERE, Match
from appearance_loc.localization.support import AGREEING
from appearance_loc.panorama.alignment import FLOOR_ONLY, agreements, align
from appearance_loc.panorama.projection import as_motion

UNEXPLAINED = 0.3, 0.55  # correlations, between which a cell counts as that in part
CHANCE_CELLS = 3.0
# Leads at which the building casts doubt on a match, and at which it decides for the other one.
DOUBTFUL, DECISIVE = 0.45, 1.5
NEAREST, FARTHEST, STEP = ELSEWHERE, 0.9, 0.15  # metres, of the slides that are tried
TELLING_CELLS, ROUNDS = 24, 3

_SPAN = STEP * np.arange(-6, 7)
SLIDES = np.array(
    [Pose3D(x, y) for x in _SPAN for y in _SPAN if NEAREST < math.hypot(x, y) < FARTHEST],
    np.float32,
)


def lead(camera: Pose3D, match: Match) -> float:
    """How many times more of the building `camera` explains than the `match` does."""
    reference, own = match.reference, match.alignment.agreement
    motion = as_motion(reference.camera.motion_to(camera))
    (other,) = agreements(reference.cells, match.live.fine, motion[None])
    gained, lost = _only(other, own), _only(own, other)
    fixed = reference.landmarks.fixed
    return float(fixed @ gained / (fixed @ lost + CHANCE_CELLS))


def by_the_building(match: Match) -> Pose3D | None:
    """Where the camera is if the `match` has followed the furniture, if anywhere else."""
    reference, contrast = match.reference, match.live.fine
    left = reference.landmarks.fixed * _unexplained(match.alignment.agreement)
    if left.sum() < DOUBTFUL * CHANCE_CELLS:
        return None
    telling = np.argsort(-left * np.sum(reference.cells.values**2, axis=0))[:TELLING_CELLS]
    motions = as_motion(match.alignment.camera) + SLIDES
    fits = agreements(reference.cells.taken(telling), contrast, motions) ** 4 @ left[telling]
    start = Pose3D(*motions[fits.argmax()].tolist())
    found = align(reference.cells.taken(np.flatnonzero(left)), contrast, start, ROUNDS, FLOOR_ONLY)
    camera = reference.camera.compose(found.camera)
    return camera if camera.planar.distance_to(match.pose) > NEAREST else None


def _only(agreement: Floats, other: Floats) -> Floats:
    return np.interp(agreement, (UNEXPLAINED[1], AGREEING), (0, 1)) * _unexplained(other)


def _unexplained(agreement: Floats) -> Floats:
    return np.interp(agreement, UNEXPLAINED, (1, 0))
