"""A recording whose poses come from a file of their own, joined by stamp."""

from __future__ import annotations

import dataclasses
import itertools
import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError
from appearance_loc.frames import Drive, Frame
from appearance_loc.mapping.poses.guide import FEWEST_POSES, are_sparse
from appearance_loc.recordings.folder.pose_table import read_trajectory
from appearance_loc.recordings.folder.series import PoseSeries, laps, pose_of
from appearance_loc.recordings.known_positions import (
    at_nearest_frames,
    nearest_frames,
    posed_rows,
)

# Poses that are usually more seconds apart say nothing of the way between them.
LONGEST_INTERVAL = 2.0
# Seconds from a known position to its frame. A player shows a video's length in whole seconds.
FURTHEST_FRAME = 1.0

log = logging.getLogger(__name__)


class PosedDrive:
    """A `Drive` with the poses of a TUM file or a table, in place of its own.

    Known positions go to their nearest frames, and other poses are interpolated. The table's
    odometry and mount serve where the recording has none.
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
        posed = order[posed_rows(table.poses[order])]
        self._known = self._known_positions(table.stamps[posed], table.poses[posed])
        self._check_overlap(stamps[0], stamps[-1])

    def __len__(self) -> int:
        return len(self._drive)

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        placed = at_nearest_frames(*self._known, self._stamps - delay) if self._known else None
        for number, frame in enumerate(self._drive.frames(delay)):
            if frame.stamp is None:
                yield dataclasses.replace(frame, pose=None)
                continue
            yield dataclasses.replace(
                frame,
                pose=self._poses.at(frame.stamp) if placed is None else pose_of(placed[number]),
                odometry=frame.odometry or self._odometry.at(frame.stamp),
                mount=frame.mount or self._mounts.at(frame.stamp),
            )

    @cached_property
    def _stamps(self) -> Floats:
        """(frames,) with no delay taken off, and NaN where unknown."""
        return np.array([frame.stamp for frame in self._drive.frames()], float)

    def _known_positions(self, stamps: Floats, poses: Floats) -> tuple[Floats, Floats] | None:
        """The stamps and poses that have a frame nearby, or None if they are a trajectory."""
        if len(stamps) >= FEWEST_POSES and np.median(np.diff(stamps)) <= LONGEST_INTERVAL:
            return None
        stamped = np.sort(self._stamps[~np.isnan(self._stamps)])
        if len(stamped) < 2:
            return None
        frames = nearest_frames(stamps, self._stamps)
        reach = max(FURTHEST_FRAME, float(np.median(np.diff(stamped))))
        near = np.abs(self._stamps[frames] - stamps) <= reach
        if not are_sparse(np.unique(frames[near]), len(stamped)):
            return None
        if near.any() and not near.all():
            cause = (
                f"{self._path} has a position at {stamps[~near][0]:.3f} s, where {self.name} has"
                f" no image; it runs from {stamped[0]:.3f} to {stamped[-1]:.3f} s"
            )
            if near.sum() < 2:
                raise InputError(cause)
            log.warning("%s; using %d of %d positions", cause, near.sum(), len(near))
        return stamps[near], poses[near]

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
