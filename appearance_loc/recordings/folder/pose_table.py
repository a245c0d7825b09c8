"""The numbers in poses.csv, checked."""

from __future__ import annotations

import logging
import math
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.errors import InputError
from appearance_loc.recordings.folder.csv_text import (
    MOUNT,
    ODOMETRY,
    POSE,
    NumberReader,
    TableRows,
    from_text,
)
from appearance_loc.recordings.limits import MAX_COORDINATE
from appearance_loc.recordings.stamps import rounded

TABLE_NAME = "poses.csv"
# Seconds since 1970 stay below this, and milliseconds have long passed it.
MAX_STAMP = 1e11
# Radians either stay within a turn or two, or grow smoothly. Degrees do neither.
WIDE_ANGLE, JUMPY_SHARE = 2 * math.tau, 0.05

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PoseTable:
    """`stamps` is (n,); the others are (n, 3) of x, y and yaw. What is not known is NaN."""

    names: list[str]
    stamps: Floats
    poses: Floats
    odometry: Floats
    mounts: Floats

    @classmethod
    def of_names(cls, names: list[str]) -> PoseTable:
        unknown = np.full((len(names), 3), np.nan)
        return cls(names, unknown[:, 0], unknown, unknown, unknown)


def read_pose_table(path: Path, need_poses: bool) -> PoseTable:
    """Unless `need_poses`, faults in x, y and yaw only make the poses unknown."""
    rows = TableRows(path)
    try:
        table = _read(rows, ("stamp", *POSE, *ODOMETRY, *MOUNT))
    except InputError:
        if need_poses:
            raise
        table = _read(rows, ("stamp", *ODOMETRY, *MOUNT))
    if not table.names:
        raise InputError(f"{path} lists no images")
    if need_poses and np.isnan(table.poses[:, 0]).all():
        found = ", ".join(rows.header.cells)
        raise InputError(f"{path} has no poses: it needs values in columns x and y; it has {found}")
    return table


def _read(rows: TableRows, wanted: tuple[str, ...]) -> PoseTable:
    columns = _Columns(rows, wanted)
    return PoseTable(
        columns.names,
        columns.stamps(),
        columns.poses(POSE),
        columns.whole_poses(ODOMETRY),
        columns.whole_poses(MOUNT),
    )


class _Columns:
    """The `wanted` columns in metres, radians and seconds, with each row's line for messages."""

    def __init__(self, rows: TableRows, wanted: tuple[str, ...]) -> None:
        self.names: list[str] = []
        self._rows = rows
        self._lines = array("q")
        self._values = {name: array("d") for name in wanted if name in rows.header.columns}
        numbers = NumberReader()
        for line, cells in rows:
            self._add(line, cells, numbers)
        if ambiguity := numbers.ambiguity():
            cause = "has thousands or decimals, as the table mixes decimal points and commas"
            raise rows.fault(ambiguity[0], f"cannot tell whether {ambiguity[1]} {cause}")

    def stamps(self) -> Floats:
        stamps = self._column("stamp")
        self._refuse(
            np.abs(stamps) > MAX_STAMP,
            "the stamp is too large for seconds; name its unit in the header, as in 'stamp (ns)'",
        )
        if len(stamps) > 2 and np.mean(np.diff(stamps) == 0) >= 0.5:
            log.warning("%s: most stamps repeat the one before, so none is used", self._rows.path)
            return np.full_like(stamps, np.nan)
        return np.array([rounded(stamp) for stamp in stamps.tolist()])

    def poses(self, names: tuple[str, str, str]) -> Floats:
        poses = np.column_stack([self._column(name) for name in names])
        for name, values in zip(names, poses.T, strict=True):
            self._refuse(np.abs(values) > MAX_COORDINATE, f"{name} is impossibly large")
        no_x, no_y, _ = np.isnan(poses).T
        self._refuse(no_x & ~no_y, f"{names[0]} is missing")
        self._refuse(no_y & ~no_x, f"{names[1]} is missing")
        self._refuse_degrees(names[2], poses[:, 2])
        return poses

    def whole_poses(self, names: tuple[str, str, str]) -> Floats:
        """Poses that are of no use without their yaw."""
        poses = self.poses(names)
        lacking = np.isnan(poses[:, 2]) & ~np.isnan(poses[:, 0])
        if lacking.any():
            log.warning("%s: %s and %s are not used where %s is missing", self._rows.path, *names)
        poses[lacking] = np.nan
        return poses

    def _add(self, line: int, cells: list[str], numbers: NumberReader) -> None:
        columns = self._rows.header.columns
        for name, values in self._values.items():
            position, scale = columns[name]
            try:
                values.append(numbers.read(cells[position], line) * scale)
            except ValueError:
                cause = f"{name} must be a plain number, not {cells[position][:40]!r}"
                raise self._rows.fault(line, cause) from None
        self.names.append(from_text(cells[columns["image"].position]))
        self._lines.append(line)
        if not self.names[-1]:
            raise self._rows.fault(line, "the image's name is missing")

    def _column(self, name: str) -> Floats:
        return np.array(self._values.get(name) or [math.nan] * len(self.names))

    def _refuse_degrees(self, name: str, yaws: Floats) -> None:
        steps = np.abs(np.diff(yaws[~np.isnan(yaws)]))
        in_radians = name in self._values and self._rows.header.columns[name].scale == 1
        if in_radians and np.sum(steps > math.pi) > max(JUMPY_SHARE * len(steps), 1):
            cause = f"{name} looks like degrees; give radians, or name the column '{name} (deg)'"
            self._refuse(np.abs(yaws) > WIDE_ANGLE, cause)

    def _refuse(self, faulty: Mask, cause: str) -> None:
        if faulty.any():
            raise self._rows.fault(self._lines[int(faulty.argmax())], cause)
