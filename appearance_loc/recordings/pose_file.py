"""A recording whose poses come from a file of their own, joined by stamp."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from appearance_loc.errors import InputError
from appearance_loc.frames import Drive, Frame
from appearance_loc.recordings.folder.pose_table import read_trajectory
from appearance_loc.recordings.folder.series import PoseSeries, laps


class PosedDrive:
    """A `Drive` with the poses of a TUM file or a table, in place of its own.

    The table's odometry and mount serve where the recording has none.
    """

    def __init__(self, drive: Drive, path: Path) -> None:
        self.name = drive.name
        self._drive, self._path = drive, path
        table = read_trajectory(path)
        self._check_laps([table.stamps[lap].tolist() for lap in laps(table.stamps)])
        order = np.argsort(table.stamps, kind="stable")
        stamps = table.stamps[order].tolist()
        self._poses, self._odometry, self._mounts = (
            PoseSeries(stamps, rows[order]) for rows in (table.poses, table.odometry, table.mounts)
        )
        self._check_overlap(stamps[0], stamps[-1])

    def __len__(self) -> int:
        return len(self._drive)

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        for frame in self._drive.frames(delay):
            if frame.stamp is None:
                yield dataclasses.replace(frame, pose=None)
                continue
            yield dataclasses.replace(
                frame,
                pose=self._poses.at(frame.stamp),
                odometry=frame.odometry or self._odometry.at(frame.stamp),
                mount=frame.mount or self._mounts.at(frame.stamp),
            )

    def _check_laps(self, stamps_by_lap: list[list[float]]) -> None:
        spans = sorted((min(stamps), max(stamps)) for stamps in stamps_by_lap)
        for (_, end), (start, _) in itertools.pairwise(spans):
            if start <= end:
                raise InputError(
                    f"{self._path} passes the time {start:.3f} s twice, so its poses cannot be"
                    " joined by stamp; give one run, sorted by time"
                )

    def _check_overlap(self, first: float, last: float) -> None:
        stamps = []
        for frame in self.frames():
            if frame.pose:
                return
            if frame.stamp is not None:
                stamps.append(frame.stamp)
        if not stamps:
            raise InputError(
                f"the images of {self.name} have no stamps to join {self._path} by;"
                " list them in a poses.csv with the columns image and stamp"
            )
        raise InputError(
            f"no image has a pose: {self.name} runs from {min(stamps):.3f} to {max(stamps):.3f} s,"
            f" and {self._path} from {first:.3f} to {last:.3f} s; both need the same clock"
        )
