"""A table's rows over time: their laps, and the pose between two of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import jumped_back
from appearance_loc.recordings.tf.timeline import MissingTransformError, Timeline
from appearance_loc.recordings.tf.transform import Transform

# Time starts again only now and then. If it steps back more often, the rows were shuffled.
SHUFFLED_SHARE = 0.05


def laps(stamps: Floats) -> list[list[int]]:
    """The rows of (n,) stamps in the order of the drive, split wherever time starts again."""
    rows = list(range(len(stamps)))
    distinct = not np.isnan(stamps).any() and len(np.unique(stamps)) == len(stamps)
    if distinct and np.sum(np.diff(stamps) < 0) > SHUFFLED_SHARE * len(stamps):
        return [sorted(rows, key=stamps.__getitem__)]
    starts = [row for row in rows[1:] if jumped_back(stamps[row - 1], stamps[row])]
    return [rows[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True)]


def pose_of(row: Floats) -> Pose | None:
    """From (3,) x, y and yaw; None if the position is unknown."""
    return None if math.isnan(row[0]) else Pose(*row.tolist())


class PoseSeries:
    """(n, 3) poses at n stamps of one lap. NaN marks what is unknown, which may be only a yaw."""

    def __init__(self, stamps: Sequence[float], rows: Floats) -> None:
        self._positions, self._headings = Timeline("the position"), Timeline("the heading")
        self._exact: dict[float, Pose] = {}
        for stamp, pose in zip(stamps, map(pose_of, rows), strict=True):
            if pose and not math.isnan(stamp):
                self._exact[stamp] = pose
                self._positions.add(stamp, Transform(pose.x, pose.y))
                if not math.isnan(pose.yaw):
                    self._headings.add(stamp, Transform.from_pose(pose))

    def at(self, stamp: float) -> Pose | None:
        pose = self._exact.get(stamp)
        if pose is None:
            with suppress(MissingTransformError):
                pose = self._positions.at(stamp).planar()._replace(yaw=math.nan)
                pose = self._headings.at(stamp).planar()
        return pose
