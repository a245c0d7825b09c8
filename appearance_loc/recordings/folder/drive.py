"""A folder of images, with or without poses.csv."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.recordings.folder.pose_table import PoseTable
from appearance_loc.recordings.images.sources import from_file
from appearance_loc.recordings.images.stored import StoredImages
from appearance_loc.recordings.stamps import jumped_back, rounded
from appearance_loc.recordings.tf.timeline import MissingTransformError, Timeline
from appearance_loc.recordings.tf.transform import Transform

# Time starts again only now and then. If it steps back more often, the rows were shuffled.
SHUFFLED_SHARE = 0.05


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


class FolderDrive:
    """A `Drive` over the files that a table names."""

    def __init__(self, folder: Path, table: PoseTable) -> None:
        self.name = str(folder)
        self._folder = folder
        self._table = table
        self._laps = _laps(table.stamps)
        self._images = StoredImages(len(self), lambda row: from_file(self._path(row)), self._path)
        with suppress(OSError):  # A name that the system refuses is one unreadable frame.
            if not any(self._path(row).exists() for row in range(len(self))):
                first = table.names[0]
                raise InputError(f"{folder} has none of the images in its table, such as {first!r}")

    def __len__(self) -> int:
        return len(self._table.names)

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        table = self._table
        for lap in self._laps:
            stamps = table.stamps[lap].tolist()
            poses = _delayed(stamps, table.poses[lap], delay)
            odometry = _delayed(stamps, table.odometry[lap], delay)
            for row, stamp, pose, odom in zip(lap, stamps, poses, odometry, strict=True):
                image, name = self._images[row], table.names[row]
                exposed = None if math.isnan(stamp) else rounded(stamp - delay)
                yield Frame(image, name, exposed, pose, odom, _pose(table.mounts[row]))

    def _path(self, row: int) -> Path:
        return self._folder / self._table.names[row].replace("\\", "/")


def _laps(stamps: Floats) -> list[list[int]]:
    """The rows in the order of the drive, split wherever time starts again."""
    rows = list(range(len(stamps)))
    distinct = not np.isnan(stamps).any() and len(np.unique(stamps)) == len(stamps)
    if distinct and np.sum(np.diff(stamps) < 0) > SHUFFLED_SHARE * len(stamps):
        return [sorted(rows, key=stamps.__getitem__)]
    starts = [row for row in rows[1:] if jumped_back(stamps[row - 1], stamps[row])]
    return [rows[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True)]


def _pose(row: Floats) -> Pose | None:
    return None if math.isnan(row[0]) else Pose(*row.tolist())


def _delayed(stamps: Sequence[float], rows: Floats, delay: float) -> Iterator[Pose | None]:
    """For each row, the pose `delay` seconds before its stamp. A row without one keeps its own."""
    if not delay:
        yield from map(_pose, rows)
        return
    positions, headings = Timeline("the position"), Timeline("the heading")
    exact = {}
    for stamp, pose in zip(stamps, map(_pose, rows), strict=True):
        if pose and not math.isnan(stamp):
            exact[stamp] = pose
            positions.add(stamp, Transform(pose.x, pose.y))
            if not math.isnan(pose.yaw):
                headings.add(stamp, Transform.from_pose(pose))
    for stamp, row in zip(stamps, rows, strict=True):
        exposed = rounded(stamp - delay)
        if math.isnan(stamp):
            yield _pose(row)
        else:
            yield exact.get(exposed) or _interpolated(positions, headings, exposed)


def _interpolated(positions: Timeline, headings: Timeline, stamp: float) -> Pose | None:
    pose = None
    with suppress(MissingTransformError):
        pose = positions.at(stamp).planar()._replace(yaw=math.nan)
        pose = headings.at(stamp).planar()
    return pose
