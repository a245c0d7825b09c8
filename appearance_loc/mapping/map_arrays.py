"""A map's keyframes, regions and trials as flat arrays, and back with every value checked.

The limits here belong to the format. They do not follow the constants that maps are built with.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.map.keyframe import Keyframe, Source
from appearance_loc.map.map import MOST_KEYFRAMES, TRIAL, Map
from appearance_loc.map.region import Region

ROWS, COLUMNS = 20, 64
POSE = np.dtype(("<f8", (3,)))
SOURCE = np.dtype(
    [("id", "<i8"), ("drive", "<i8"), ("stamp", "<f8"), ("odometry", POSE), ("given", POSE)]
)
# The type of one row of each array.
LAYOUT: dict[str, np.dtype] = {
    "cameras": np.dtype(("<f8", (6,))),
    "sources": SOURCE,
    "view_sizes": np.dtype("<u4"),
    "views": np.dtype("u1"),
    "ranges": np.dtype(("u1", (ROWS, COLUMNS))),
    "outliers": np.dtype(("u1", (ROWS, COLUMNS // 8))),
    "region_sizes": np.dtype(("<u4", (3,))),  # viewpoints, own viewpoints, axes
    "viewpoints": np.dtype(("<f8", (2,))),
    "drawn_from": np.dtype("<u4"),
    "bases": np.dtype(("i1", (ROWS, COLUMNS, 2))),
    "coefficients": np.dtype("<f2"),
    "trials": TRIAL,
    "changes": np.dtype(("<f8", (2,))),
}
MOST_VIEW_BYTES, MOST_RANGE_STEPS = 2**15, 127
MOST_REGIONS, MOST_VIEWPOINTS, MOST_AXES = 200_000, 1024, 128  # of a map; of a region
LARGEST_COORDINATE, LARGEST_COEFFICIENT = 1e9, 1e4

Reader = Callable[[str, int], Floats]  # an array by its name, refused if it has more rows


def to_arrays(map: Map) -> dict[str, Floats]:
    keyframes = map.keyframes
    values = {
        "cameras": _table((each.camera for each in keyframes), 6),
        "sources": _source_rows([each.source for each in keyframes]),
        "view_sizes": [len(each.jpeg) for each in keyframes],
        "views": np.concatenate([each.jpeg for each in keyframes]),
        "ranges": [each.range_steps for each in keyframes],
        "outliers": [each.outlier_bits for each in keyframes],
        **region_arrays(map.regions),
        "trials": map.trials,
        "changes": map.changes,
    }
    return {name: np.asarray(values[name], row.base) for name, row in LAYOUT.items()}


def region_arrays(regions: Sequence[Region]) -> dict[str, Floats]:
    sizes = [(len(each.positions), each.own, len(each.basis) - 1) for each in regions]
    return {
        "region_sizes": np.array(sizes),
        "viewpoints": np.concatenate([each.positions for each in regions]),
        "drawn_from": np.concatenate([each.keyframes for each in regions]),
        "bases": np.concatenate([each.basis for each in regions]),
        "coefficients": np.concatenate([each.coefficients.ravel() for each in regions]),
    }


def from_arrays(
    read: Reader, drives: int
) -> tuple[tuple[Keyframe, ...], tuple[Region, ...], Floats, Floats]:
    """The keyframes, regions, trials and changes."""
    keyframes, changes = _keyframes(read, drives), read("changes", MOST_KEYFRAMES)
    require(bounded(changes, LARGEST_COORDINATE), "changes")
    return keyframes, _regions(read, len(keyframes)), _trials(read, len(keyframes)), changes


def require(sound: object, part: str) -> None:
    if not sound:
        raise InputError(f"it is damaged in its {part}")


def exactly(read: Reader, name: str, rows: int) -> Floats:
    array = read(name, rows)
    require(len(array) == rows, name)
    return array


def parts(read: Reader, name: str, sizes: Integers) -> list[Floats]:
    bounds = [0, *np.cumsum(sizes, dtype=np.int64).tolist()]
    array = exactly(read, name, bounds[-1])
    return [array[start:end] for start, end in pairwise(bounds)]


def region_sizes(read: Reader) -> tuple[Integers, Integers, Integers]:
    """Each region's viewpoints, own viewpoints and axes."""
    counts, owns, axes = read("region_sizes", MOST_REGIONS).astype(int).T
    sound = (owns >= 1) & (owns <= counts) & (counts <= MOST_VIEWPOINTS) & (axes <= MOST_AXES)
    require(len(sound) and sound.all(), "regions")
    return counts, owns, axes


def bounded(values: Floats, limit: float) -> bool:
    """False for NaN too."""
    return bool(np.all(np.abs(values) < limit))


def _keyframes(read: Reader, drives: int) -> tuple[Keyframe, ...]:
    cameras = read("cameras", MOST_KEYFRAMES)
    require(len(cameras) and bounded(cameras, LARGEST_COORDINATE), "cameras")
    sources, sizes, ranges, outliers = (
        exactly(read, name, len(cameras))
        for name in ("sources", "view_sizes", "ranges", "outliers")
    )
    require(len(np.unique(sources["id"])) == len(sources), "sources")
    require(np.all((sources["drive"] >= 0) & (sources["drive"] < drives)), "sources")
    require(ranges.max() <= MOST_RANGE_STEPS, "ranges")
    require(sizes.max() <= MOST_VIEW_BYTES, "views")
    views = parts(read, "views", sizes)
    poses = map(Pose3D._make, zip(*cameras.T.tolist(), strict=True))
    return tuple(map(Keyframe, _sources(sources), poses, views, ranges, outliers))


def _table(rows: Iterable[Sequence[float]], columns: int) -> Floats:
    """Many times quicker than `np.array`, which looks into each named tuple."""
    return np.fromiter(chain.from_iterable(rows), float).reshape(-1, columns)


def _source_rows(sources: Sequence[Source]) -> Floats:
    rows, unknown = np.zeros(len(sources), SOURCE), (math.nan,) * 3
    rows["id"] = [each.id for each in sources]
    rows["drive"] = [each.drive for each in sources]
    rows["stamp"] = [math.nan if each.stamp is None else each.stamp for each in sources]
    rows["odometry"] = _table((each.odometry or unknown for each in sources), 3)
    rows["given"] = _table((each.given or unknown for each in sources), 3)
    return rows


def _sources(rows: Floats) -> Iterator[Source]:
    stamps = [each if math.isfinite(each) else None for each in rows["stamp"].tolist()]
    odometry, given = _poses(rows["odometry"], needed=3), _poses(rows["given"], needed=2)
    return map(Source, rows["id"].tolist(), rows["drive"].tolist(), stamps, odometry, given)


def _poses(rows: Floats, needed: int) -> list[Pose | None]:
    """None for each of the (n, 3) rows whose first `needed` values are not all known."""
    known = np.all(np.abs(rows[:, :needed]) < LARGEST_COORDINATE, axis=1).tolist()
    poses = map(Pose._make, zip(*rows.T.tolist(), strict=True))
    return [pose if is_known else None for pose, is_known in zip(poses, known, strict=True)]


def _regions(read: Reader, keyframes: int) -> tuple[Region, ...]:
    counts, owns, axes = region_sizes(read)
    regions = tuple(
        Region(positions, sources.astype(int), int(own), basis, flat.reshape(-1, len(basis)))
        for positions, sources, own, basis, flat in zip(
            parts(read, "viewpoints", counts),
            parts(read, "drawn_from", counts),
            owns,
            parts(read, "bases", axes + 1),
            parts(read, "coefficients", counts * (axes + 1)),
            strict=True,
        )
    )
    for each in regions:
        require(each.keyframes.max() < keyframes, "regions")
        require(bounded(each.positions, LARGEST_COORDINATE), "viewpoints")
        require(bounded(each.coefficients, LARGEST_COEFFICIENT), "eigenspaces")
    return regions


def _trials(read: Reader, keyframes: int) -> Floats:
    trials = read("trials", keyframes)
    require(all(bounded(trials[name], LARGEST_COORDINATE) for name in TRIAL.names or ()), "trials")
    numbers = np.concatenate([trials["keyframe"], trials["rival"][trials["rival"] != -1]])
    require(np.all((numbers >= 0) & (numbers < keyframes)), "trials")
    require(np.all(np.linalg.eigvalsh(trials["covariance"]) > 0), "trials")
    return trials
