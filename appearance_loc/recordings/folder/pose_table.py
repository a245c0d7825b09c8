"""The numbers in poses.csv, or in a file of poses, checked."""

from __future__ import annotations

import logging
import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.errors import InputError
from appearance_loc.mapping.poses.guide import FEWEST_POSES
from appearance_loc.recordings.folder import spatial
from appearance_loc.recordings.folder.csv_text import NumberReader, TableRows, from_text
from appearance_loc.recordings.folder.header import PREFIXES, QUATERNION, UNITS
from appearance_loc.recordings.limits import MAX_COORDINATE
from appearance_loc.recordings.need import Need
from appearance_loc.recordings.stamps import rounded
from appearance_loc.recordings.tf.transform import Transform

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


def read_pose_table(path: Path, need: Need) -> PoseTable:
    """Where nothing is needed, faults in x, y and yaw only make the poses unknown."""
    rows = TableRows(path)
    try:
        table = _read(rows, PREFIXES)
    except InputError:
        if need is not Need.NOTHING:
            raise
        table = _read(rows, PREFIXES[1:])
    if not table.names:
        raise InputError(f"{path} lists no images")
    if need is Need.POSES:
        _check_has_poses(table, rows)
    elif need is Need.MOTION and np.isnan(table.odometry).all():
        wanted = "x and y, for at least two images, or in odom_x, odom_y and odom_yaw"
        _check_has_poses(table, rows, wanted)
    return table


def read_trajectory(path: Path) -> PoseTable:
    """A TUM file, or a table with stamp, x and y. Its rows all have stamps, and empty names."""
    rows = TableRows(path, with_images=False)
    table = _read(rows, PREFIXES)
    _check_has_poses(table, rows)
    stamped = ~np.isnan(table.stamps)
    if not stamped.any():
        raise InputError(f"{path} has no usable stamps to join its poses by")
    columns = table.stamps, table.poses, table.odometry, table.mounts
    return PoseTable([""] * stamped.sum(), *(column[stamped] for column in columns))


def _check_has_poses(table: PoseTable, rows: TableRows, wanted: str = "x and y") -> None:
    if np.isnan(table.poses[:, 0]).all():
        cause = f"it needs values in columns {wanted}; it has {', '.join(rows.header.cells)}"
        raise InputError(f"{rows.path} has no poses: {cause}")


def _read(rows: TableRows, prefixes: Sequence[str]) -> PoseTable:
    parts = "x", "y", "z", "yaw", *QUATERNION
    columns = _Columns(rows, ("stamp", *(prefix + part for prefix in prefixes for part in parts)))
    return PoseTable(
        columns.names,
        columns.stamps(),
        columns.poses(""),
        columns.whole_poses("odom_"),
        columns.whole_poses("mount_"),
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

    def poses(self, prefix: str) -> Floats:
        """(n, 3) x, y and yaw. A quaternion counts where there is no yaw."""
        names = [prefix + name for name in ("x", "y", "yaw")]
        poses = np.column_stack([self._column(name) for name in names])
        for name, values in zip(names, poses.T, strict=True):
            self._refuse(np.abs(values) > MAX_COORDINATE, f"{name} is impossibly large")
        no_x, no_y, _ = np.isnan(poses).T
        self._refuse(no_x & ~no_y, f"{names[0]} is missing")
        self._refuse(no_y & ~no_x, f"{names[1]} is missing")
        self._refuse_degrees(names[2], poses[:, 2])
        if spatial.z_is_along_the_floor(
            np.column_stack([poses[:, :2], self._column(f"{prefix}z")])
        ):
            raise InputError(
                f"{self._rows.path}: z changes like a position on the floor, as in a camera's"
                " optical frame; give the poses in a frame whose z is up"
            )
        lacking = np.isnan(poses[:, 2]) & ~no_x
        poses[lacking, 2] = self._quaternion_yaws(prefix, lacking)[lacking]
        return poses

    def whole_poses(self, prefix: str) -> Floats:
        """Poses that are of no use without their yaw."""
        poses = self.poses(prefix)
        lacking = np.isnan(poses[:, 2]) & ~np.isnan(poses[:, 0])
        if lacking.any():
            cause = f"{prefix}x and {prefix}y are not used where {prefix}yaw is missing"
            log.warning("%s: %s", self._rows.path, cause)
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
                if (unit := cells[position].strip("()[]").lower()) in UNITS[name]:
                    cause += f"; a unit goes into the header, as in '{name} ({unit})'"
                raise self._rows.fault(line, cause) from None
        with_images = self._rows.with_images
        self.names.append(from_text(cells[columns["image"].position]) if with_images else "")
        self._lines.append(line)
        if with_images and not self.names[-1]:
            raise self._rows.fault(line, "the image's name is missing")

    def _quaternion_yaws(self, prefix: str, wanted: Mask) -> Floats:
        """(n,) radians in the `wanted` rows. NaN elsewhere, and for a blank or zero quaternion."""
        names = [prefix + name for name in QUATERNION]
        parts = np.column_stack([self._column(name) for name in names])
        given = wanted & np.nan_to_num(parts).any(axis=1)
        yaws = np.full(len(parts), np.nan)
        if not given.any():
            return yaws
        if not self._values.keys() & names[:2]:  # On a floor, qz and qw say it all.
            parts[:, :2] = 0
        for name, values in zip(names, parts.T, strict=True):
            self._refuse(given & np.isnan(values), f"{name} is missing from the quaternion")
        rotations = []
        for row in np.flatnonzero(given):
            rotation = Transform.checked((0.0, 0.0, 0.0), parts[row].tolist())
            if rotation is None:
                cause = f"{', '.join(names)} must be a quaternion of length 1"
                raise self._rows.fault(self._lines[row], cause)
            rotations.append(rotation)
        if not spatial.turn_about_z(rotations):
            raise InputError(
                f"{self._rows.path}: the quaternions do not turn about z; check that z is up, and"
                f" which column is {names[3]} (without a header, it is the last)"
            )
        yaws[given] = spatial.headings(rotations)
        return yaws

    def _column(self, name: str) -> Floats:
        return np.array(self._values.get(name) or [math.nan] * len(self.names))

    def _refuse_degrees(self, name: str, yaws: Floats) -> None:
        steps = np.abs(np.diff(yaws[~np.isnan(yaws)]))
        in_radians = name in self._values and self._rows.header.columns[name].scale == 1
        jumpy = np.sum(steps > math.pi) > max(JUMPY_SHARE * len(steps), 1)
        # The yaws of a few known positions are typed in, and nobody winds those up.
        typed = name == "yaw" and len(steps) + 1 < FEWEST_POSES
        if in_radians and (jumpy or typed):
            cause = f"{name} looks like degrees; give radians, or name the column '{name} (deg)'"
            self._refuse(np.abs(yaws) > WIDE_ANGLE, cause)

    def _refuse(self, faulty: Mask, cause: str) -> None:
        if faulty.any():
            raise self._rows.fault(self._lines[int(faulty.argmax())], cause)
