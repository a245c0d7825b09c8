"""A map's keyframes, regions and trials as flat arrays, and back with every value checked."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose
from appearance_loc.map.keyframe import LEVELS, MOST_VIEW_BYTES, STEPS_PER_LEVEL, Keyframe, is_view
from appearance_loc.map.map import MOST_KEYFRAMES, TRIAL, Map
from appearance_loc.map.region import Region
from appearance_loc.mapping.regions import BORDER_KEYFRAMES, REGION_SIZE
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK
from appearance_loc.panorama.grid import STRIP
from appearance_loc.settings.mapping import MOST_AXES

ROWS, COLUMNS = STRIP.shrunk(DESCRIPTOR_SHRINK).shape
# The type of one row of each array.
LAYOUT: dict[str, np.dtype] = {
    "poses": np.dtype(("<f8", (3,))),
    "view_sizes": np.dtype("<u4"),
    "views": np.dtype("u1"),
    "ranges": np.dtype(("u1", (ROWS, COLUMNS))),
    "outliers": np.dtype(("u1", (ROWS, COLUMNS // 8))),
    "region_sizes": np.dtype(("<u4", (3,))),  # members, own members, axes
    "members": np.dtype("<u4"),
    "bases": np.dtype(("<f2", (ROWS, COLUMNS, 2))),
    "coefficients": np.dtype("<f4"),
    "trials": TRIAL,
}
LARGEST_COORDINATE, LARGEST_COEFFICIENT = 1e9, 1e3

Reader = Callable[[str, int], Floats]  # an array by its name, refused if it has more rows


def to_arrays(map: Map) -> dict[str, Floats]:
    keyframes, regions = map.keyframes, map.regions
    values = {
        "poses": map.poses,
        "view_sizes": [len(each.jpeg) for each in keyframes],
        "views": np.concatenate([each.jpeg for each in keyframes]),
        "ranges": [each.range_steps for each in keyframes],
        "outliers": [each.outlier_bits for each in keyframes],
        "region_sizes": [(len(each.members), each.own, len(each.basis) - 1) for each in regions],
        "members": np.concatenate([each.members for each in regions]),
        "bases": np.concatenate([each.basis for each in regions]),
        "coefficients": np.concatenate([each.coefficients.ravel() for each in regions]),
        "trials": map.trials,
    }
    return {name: np.asarray(values[name], row.base) for name, row in LAYOUT.items()}


def from_arrays(read: Reader) -> tuple[tuple[Keyframe, ...], tuple[Region, ...], Floats]:
    keyframes = _keyframes(read)
    return keyframes, _regions(read, len(keyframes)), _trials(read, len(keyframes))


def require(sound: object, part: str) -> None:
    if not sound:
        raise InputError(f"it is damaged in its {part}")


def _keyframes(read: Reader) -> tuple[Keyframe, ...]:
    poses = read("poses", MOST_KEYFRAMES)
    require(len(poses) and _bounded(poses, LARGEST_COORDINATE), "poses")
    sizes, ranges, outliers = (
        _exactly(read, name, len(poses)) for name in ("view_sizes", "ranges", "outliers")
    )
    require(ranges.max() < LEVELS * STEPS_PER_LEVEL, "ranges")
    require(sizes.max() <= MOST_VIEW_BYTES, "views")
    views = _parts(read, "views", sizes)
    require(all(map(is_view, views)), "views")
    return tuple(map(Keyframe, map(Pose._make, poses.tolist()), views, ranges, outliers))


def _regions(read: Reader, keyframes: int) -> tuple[Region, ...]:
    counts, owns, axes = read("region_sizes", 2 * keyframes // REGION_SIZE + 1).astype(int).T
    sound = (
        (owns >= 1)
        & (owns <= counts)
        & (counts <= REGION_SIZE + BORDER_KEYFRAMES)
        & (axes <= MOST_AXES)
    )
    require(len(sound) and sound.all(), "regions")
    regions = tuple(
        Region(
            members.astype(int), int(own), basis, coefficients.reshape(len(members), len(basis) - 1)
        )
        for members, own, basis, coefficients in zip(
            _parts(read, "members", counts),
            owns,
            _parts(read, "bases", axes + 1),
            _parts(read, "coefficients", counts * axes),
            strict=True,
        )
    )
    owned = np.concatenate([each.members[: each.own] for each in regions])
    require(np.array_equal(np.sort(owned), np.arange(keyframes)), "regions")
    for each in regions:
        require(each.members.max() < keyframes, "regions")
        require(
            all(_bounded(part, LARGEST_COEFFICIENT) for part in (each.basis, each.coefficients)),
            "eigenspaces",
        )
    return regions


def _trials(read: Reader, keyframes: int) -> Floats:
    trials = read("trials", keyframes)
    require(all(_bounded(trials[name], LARGEST_COORDINATE) for name in TRIAL.names or ()), "trials")
    numbers = np.concatenate([trials["keyframe"], trials["rival"][trials["rival"] != -1]])
    require(np.all((numbers >= 0) & (numbers < keyframes)), "trials")
    require(np.all(np.linalg.eigvalsh(trials["covariance"]) > 0), "trials")
    return trials


def _exactly(read: Reader, name: str, rows: int) -> Floats:
    array = read(name, rows)
    require(len(array) == rows, name)
    return array


def _parts(read: Reader, name: str, sizes: Integers) -> list[Floats]:
    ends = np.cumsum(sizes, dtype=np.int64)
    return np.split(_exactly(read, name, int(ends[-1])), ends[:-1])


def _bounded(values: Floats, limit: float) -> bool:
    """False for NaN too."""
    return bool(np.all(np.abs(values) < limit))
