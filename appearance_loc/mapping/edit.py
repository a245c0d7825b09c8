"""Changes to a map that need no recording: removing a part of it, and moving its frame."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.fft

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose, turned_covariance
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.map.map import Map
from appearance_loc.map.region import LEVELS, Region
from appearance_loc.mapping.map_arrays import LARGEST_COORDINATE, bounded
from appearance_loc.mapping.revision import revised
from appearance_loc.parallel import Progress, silently


class Area(NamedTuple):
    """A rectangle along the map's axes, by any two opposite corners, in metres."""

    x0: float
    y0: float
    x1: float
    y1: float

    def __str__(self) -> str:
        return "from ({:.10g}, {:.10g}) to ({:.10g}, {:.10g})".format(*self)


def in_area(map: Map, area: Area) -> Mask:
    """(keyframes,) whose cameras lie in it. Raises InputError if none does."""
    positions, (low, high) = map.poses[:, :2], np.sort(np.reshape(area, (2, 2)), axis=0)
    inside = np.all((positions >= low) & (positions <= high), axis=1)
    if not inside.any():
        extent = Area(*positions.min(axis=0).round(2), *positions.max(axis=0).round(2))
        raise InputError(f"no keyframe lies in the area {area}; the map reaches {extent}")
    return inside


def of_drive(map: Map, name: str) -> Mask:
    """(keyframes,) that came from it. Raises InputError if the map has no such drive."""
    numbers = [number for number, drive in enumerate(map.drives) if drive.name == name]
    if not (chosen := np.isin(map.drive_of, numbers)).any():
        names = ", ".join(repr(map.drives[each].name) for each in np.unique(map.drive_of))
        raise InputError(f"the map has no keyframes from a drive {name!r}; it has {names}")
    return chosen


def without(map: Map, removed: Mask, progress: Progress = silently) -> Map:
    """Raises InputError if none of the (keyframes,) would remain."""
    if removed.all():
        raise InputError(f"that would remove all {len(removed)} keyframes, and leave no map")
    return revised(map, np.flatnonzero(removed), progress=progress)


def moved(map: Map, origin: Pose) -> Map:
    """The same map in a frame in which its own origin lies at `origin`. Nothing is learnt again."""
    if not bounded(_placed(map.viewpoints, origin), LARGEST_COORDINATE):
        raise InputError(f"that would move the map beyond {LARGEST_COORDINATE:,.0f} m")
    trials, turn = map.trials.copy(), Pose(yaw=origin.yaw)
    trials["error"][:, :2] = _placed(trials["error"][:, :2], turn)
    trials["interpolation_error"] = _placed(trials["interpolation_error"], turn)
    trials["covariance"] = turned_covariance(trials["covariance"], origin.yaw)
    return replace(
        map,
        drives=tuple(each._replace(notes=_noted(each.notes)) for each in map.drives),
        keyframes=tuple(_moved_keyframe(each, origin) for each in map.keyframes),
        regions=tuple(_moved_region(each, origin) for each in map.regions),
        trials=trials,
        changes=_placed(map.changes, origin),
    )


def _noted(notes: tuple[str, ...]) -> tuple[str, ...]:
    """Notes are text, so the positions in them cannot be moved."""
    moved = "The map has been moved. Positions in these notes are in the frame of their time."
    return (*notes, moved) if notes and moved not in notes else notes


def _moved_keyframe(keyframe: Keyframe, origin: Pose) -> Keyframe:
    source, camera = keyframe.source, keyframe.camera.placed_at(origin.compose(keyframe.pose))
    if source.given:
        source = source._replace(given=origin.compose(source.given))
    return replace(keyframe, source=source, camera=camera)


def _moved_region(region: Region, origin: Pose) -> Region:
    basis = _at_heading_zero(region.basis, origin.yaw) if origin.yaw else region.basis
    return replace(region, positions=_placed(region.positions, origin), basis=basis)


def _placed(positions: Floats, origin: Pose) -> Floats:
    """(n, 2), rounded just as by `Pose.compose`, so that a viewpoint stays on its keyframe."""
    (x, y), cos, sin = positions.T, math.cos(origin.yaw), math.sin(origin.yaw)
    return np.column_stack([origin.x + cos * x - sin * y, origin.y + sin * x + cos * y])


def _at_heading_zero(basis: Integers, yaw: float) -> Integers:
    """(n, rows, columns, 2) images at heading `yaw`, turned. Interpolation would blur them."""
    spectra = scipy.fft.rfft(basis.astype(np.float32), axis=2)
    spectra *= np.exp(1j * yaw * np.arange(spectra.shape[2])).astype(np.complex64)[:, None]
    return np.rint(scipy.fft.irfft(spectra, axis=2)).clip(-LEVELS, LEVELS).astype(np.int8)
