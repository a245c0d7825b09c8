"""Joins a bag's images of the front lens with those of the back lens."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Image
from appearance_loc.recordings.bag.contents import BagImage
from appearance_loc.recordings.images.lens_pair import MAX_SKEW, LensPairing, SideBySide
from appearance_loc.recordings.tf.robot_history import RobotHistory


def joined(fronts: list[BagImage], backs: list[BagImage]) -> list[BagImage]:
    """One image for each of `fronts`, with its stamp. It is unreadable if it has no partner."""
    partners = {front: backs[back] for front, back in _pairs(fronts, backs)}
    if not partners:
        skew = min((abs(back.stamp - fronts[len(fronts) // 2].stamp) for back in backs), default=0)
        raise InputError(
            f"the two lenses' stamps are {skew:.3f} s apart, and joining them takes {MAX_SKEW} s"
            " or less; have the driver stamp both by one clock"
        )
    return [
        front._replace(fetch=partial(_side_by_side, front, partners.get(number)))
        for number, front in enumerate(fronts)
    ]


def _pairs(*lenses: list[BagImage]) -> list[tuple[int, int]]:
    """Indices into the two lists. Each lap has a history of its own, and is paired on its own."""
    laps: dict[RobotHistory, list[tuple[float, int, int]]] = defaultdict(list)
    for lens, images in enumerate(lenses):
        for number, image in enumerate(images):
            laps[image.history].append((image.stamp, lens, number))
    pairs = []
    for lap in laps.values():
        pairing = LensPairing[int](depth=None)
        for stamp, lens, number in sorted(lap):
            pairs += pairing.add(lens, stamp, number)
        pairs += pairing.finish()
    return pairs


def _side_by_side(front: BagImage, back: BagImage | None) -> Image:
    if back is None:
        raise UnreadableImageError("the back lens has no image with this stamp")
    return SideBySide(front.fetch(), back.fetch())
