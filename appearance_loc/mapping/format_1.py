"""Reads a map of format 1 as one of the current format.

Its keyframes become the only viewpoints, so it reaches as far as it did. Its cameras are level,
and it is one drive without stamps or odometry. Its self-test scored matches in another way, so
the loader runs that again.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.camera.calibration import Calibration
from appearance_loc.map.map import MOST_KEYFRAMES, TRIAL
from appearance_loc.map.region import Region
from appearance_loc.mapping import map_arrays
from appearance_loc.mapping.map_arrays import COLUMNS, ROWS, Reader, bounded, parts, require

# Where it differs from the current layout.
LAYOUT = map_arrays.LAYOUT | {
    "poses": np.dtype(("<f8", (3,))),
    "members": np.dtype("<u4"),
    "bases": np.dtype(("<f2", (ROWS, COLUMNS, 2))),
    "coefficients": np.dtype("<f4"),
}
LARGEST_VALUE = 1e3  # in an eigenspace


def migrated_header(header: dict[str, Any]) -> dict[str, Any]:
    drive = {"name": "unnamed", "date": "", "notes": header["notes"], "pose_error": 0.0}
    return header | {"drives": [drive], "pose_error": 0.0}


def migrated(read: Reader) -> Reader:
    poses = read("poses", MOST_KEYFRAMES)
    sources = np.zeros(len(poses), map_arrays.SOURCE)
    sources["id"] = np.arange(len(poses))
    sources["stamp"] = sources["odometry"] = sources["given"] = np.nan
    arrays = {"cameras": np.pad(poses, ((0, 0), (0, 3))), "sources": sources}
    arrays |= {"trials": np.zeros(0, TRIAL), "changes": np.zeros((0, 2))}
    arrays |= map_arrays.region_arrays(_regions(read, poses))
    return lambda name, rows: arrays[name] if name in arrays else read(name, rows)


def trusted(calibration: Calibration) -> Calibration:
    """Where its drive could not tell left from right, the assumed hand goes on counting."""
    return replace(
        calibration, unknown=tuple(each for each in calibration.unknown if each != "mirrored")
    )


def _regions(read: Reader, poses: Floats) -> list[Region]:
    counts, owns, axes = map_arrays.region_sizes(read)
    regions = []
    for members, own, basis, flat in zip(
        parts(read, "members", counts),
        owns,
        parts(read, "bases", axes + 1),
        parts(read, "coefficients", counts * axes),
        strict=True,
    ):
        require(members.max() < len(poses), "regions")
        require(bounded(basis, LARGEST_VALUE) and bounded(flat, LARGEST_VALUE), "eigenspaces")
        space = basis.astype(np.float32), flat.reshape(len(members), len(basis) - 1)
        regions.append(Region.pack(poses[members, :2], members, own, *space))
    return regions
