"""A folder of images, with or without poses.csv."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError
from appearance_loc.frames import Frame, Image
from appearance_loc.geometry import Pose
from appearance_loc.mapping.poses.guide import are_sparse
from appearance_loc.recordings.folder.pose_table import PoseTable
from appearance_loc.recordings.folder.series import PoseSeries, laps, pose_of
from appearance_loc.recordings.images.sources import from_file
from appearance_loc.recordings.images.stored import StoredImages
from appearance_loc.recordings.known_positions import at_nearest_frames, posed_rows
from appearance_loc.recordings.stamps import rounded


class TableDrive:
    """A `Drive` over a table's rows. `image` gives the picture of a row."""

    def __init__(self, name: str, table: PoseTable, image: Callable[[int], Image]) -> None:
        self.name = name
        self.table = table
        self._laps = laps(table.stamps)
        self._image = image

    def __len__(self) -> int:
        return len(self.table.names)

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        table = self.table
        for lap in self._laps:
            stamps = table.stamps[lap].tolist()
            sparse = are_sparse(posed_rows(table.poses[lap]), len(lap))
            poses = (_moved if sparse else _delayed)(stamps, table.poses[lap], delay)
            odometry = _delayed(stamps, table.odometry[lap], delay)
            for row, stamp, pose, odom in zip(lap, stamps, poses, odometry, strict=True):
                image, name = self._image(row), table.names[row]
                exposed = None if math.isnan(stamp) else rounded(stamp - delay)
                yield Frame(image, name, exposed, pose, odom, pose_of(table.mounts[row]))


class FolderDrive(TableDrive):
    """A `Drive` over the files that a table names."""

    def __init__(self, folder: Path, table: PoseTable) -> None:
        images = StoredImages(len(table.names), lambda row: from_file(self._path(row)), self._path)
        super().__init__(str(folder), table, images.__getitem__)
        self.folder = folder
        with suppress(OSError):  # A name that the system refuses is one unreadable frame.
            if not any(self._path(row).exists() for row in range(len(self))):
                first = table.names[0]
                raise InputError(f"{folder} has none of the images in its table, such as {first!r}")

    def _path(self, row: int) -> Path:
        return self.folder / self.table.names[row].replace("\\", "/")


def _delayed(stamps: Sequence[float], rows: Floats, delay: float) -> Iterator[Pose | None]:
    """For each row, the pose `delay` seconds before its stamp. A row without one keeps its own."""
    if not delay:
        yield from map(pose_of, rows)
        return
    series = PoseSeries(stamps, rows)
    for stamp, row in zip(stamps, rows, strict=True):
        yield pose_of(row) if math.isnan(stamp) else series.at(rounded(stamp - delay))


def _moved(stamps: Sequence[float], rows: Floats, delay: float) -> Iterator[Pose | None]:
    """Each known position at the row exposed nearest its stamp. Without a stamp, it stays."""
    if not delay:
        return map(pose_of, rows)
    times = np.array(stamps)
    known = ~np.isnan(times + rows[:, 0])
    placed = at_nearest_frames(times[known], rows[known], times - delay)
    return map(pose_of, np.where(np.isnan(times)[:, None], rows, placed))
