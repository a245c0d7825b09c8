"""Poses as a table: the results of localization, or a map's keyframes. TUM's format is for evo."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from appearance_loc.arrays import Integers
from appearance_loc.errors import InputError
from appearance_loc.files import Kind, is_stream, starts_like, written_atomically
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Estimate, Status
from appearance_loc.map.map import Map
from appearance_loc.recordings.folder.csv_text import as_text
from appearance_loc.recordings.tf.transform import Transform

Rows = Iterable[tuple[Frame, Estimate | None]]
CSV_HEADER = "image,stamp,x,y,yaw,status,var_x,cov_xy,var_y,var_yaw,inliers,reason"
UNREADABLE = "unreadable"
# Without this comment, a result could not be told from ground truth.
TUM_HEADER = "# appearance-loc localize: stamp x y z qx qy qz qw"
# Columns are only ever added at the end, so these tell the results of every release.
SIGNATURES = {".csv": b"image,stamp,x,y,yaw,status,var_x,cov_xy,", ".tum": TUM_HEADER.encode()}
KEYFRAMES_HEADER = "# appearance-loc export: stamp x y z qx qy qz qw"
KEYFRAME_POSES = Kind("an export of poses", starts_like(KEYFRAMES_HEADER.encode()))
SECOND = 1_000_000  # in the microseconds that stamps are written to


def trajectory_kind(path: Path) -> Kind:
    return Kind("a result of localize", starts_like(SIGNATURES[_suffix(path)]))


def reason_of(estimate: Estimate | None) -> str:
    """Why a frame is not ok, or "" if it is."""
    if estimate is None:
        return UNREADABLE
    return estimate.reason.value if estimate.reason else ""


def write_trajectory(path: Path, rows: Rows) -> None:
    """Write `rows` as they come. An estimate of None stands for an unreadable frame."""
    write = {".csv": _write_csv, ".tum": _write_tum}[_suffix(path)]
    with (
        written_atomically(path) as draft,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file,
    ):
        write(file, rows)


def write_keyframe_poses(path: Path, map: Map) -> list[str]:
    """Write the base's pose at each keyframe in TUM's format. Returns notes on changed stamps."""
    stamps, notes = _distinct_stamps(map)
    base = map.calibration.mount.inverse()
    with written_atomically(path) as draft, draft.open("w") as file:
        file.write(f"{KEYFRAMES_HEADER}\n")
        for number in np.argsort(stamps):
            file.write(_tum_line(stamps[number] / SECOND, map.keyframes[number].pose.compose(base)))
    return notes


def _distinct_stamps(map: Map) -> tuple[Integers, list[str]]:
    """(keyframes,) microseconds. evo needs each once, and joins files by them.

    A drive keeps its own unless they fall among an older drive's, as with simulated time.
    """
    given = np.array([keyframe.source.stamp for keyframe in map.keyframes], float)
    stamps, spans, notes = np.zeros(len(given), np.int64), list[tuple[int, int]](), []
    for drive in np.unique(map.drive_of):
        rows, name = np.flatnonzero(map.drive_of == drive), map.drives[drive].name
        counts = np.arange(len(rows))
        if np.isnan(given[rows]).any():
            given[rows] = counts
            notes.append(f"The drive {name} has no stamps, so its keyframes are a second apart.")
        rows = rows[np.argsort(given[rows], kind="stable")]
        own = np.rint(given[rows] * SECOND).astype(np.int64)
        own = np.maximum.accumulate(own - counts) + counts  # Equal stamps move a microsecond on.
        if any(first <= own[-1] and own[0] <= last for first, last in spans):
            shift = (max(last for _, last in spans) - own[0]) // SECOND + 1
            own += shift * SECOND
            notes.append(f"The stamps of {name} overlap an older drive's, so {shift} s were added.")
        stamps[rows] = own
        spans.append((own[0], own[-1]))
    return stamps, notes


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower() or (".csv" if is_stream(path) else "")
    if suffix not in SIGNATURES:
        raise InputError(f"cannot write {path}: its name must end in .csv or .tum")
    return suffix


def _write_csv(file: TextIO, rows: Rows) -> None:
    file.write(f"{CSV_HEADER}\n")
    for frame, estimate in rows:
        stamp = "" if frame.stamp is None else f"{frame.stamp:.6f}"
        file.write(f"{as_text(frame.name)},{stamp},{_cells(estimate)},{reason_of(estimate)}\n")


def _cells(estimate: Estimate | None) -> str:
    if estimate is None:
        return f",,,{Status.LOST.value},,,,,"
    pose = [f"{value:.6f}" for value in estimate.pose]
    spread = [f"{estimate.covariance[entry]:.6g}" for entry in ((0, 0), (0, 1), (1, 1), (2, 2))]
    return ",".join([*pose, estimate.status.value, *spread, f"{estimate.inliers:.3f}"])


def _write_tum(file: TextIO, rows: Rows) -> None:
    """Lines of `stamp x y z qx qy qz qw`. A frame without a stamp goes by its number."""
    file.write(f"{TUM_HEADER}\n")
    for number, (frame, estimate) in enumerate(rows):
        if estimate is not None:
            file.write(_tum_line(number if frame.stamp is None else frame.stamp, estimate.pose))


def _tum_line(stamp: float, pose: Pose) -> str:
    values = " ".join(f"{value:.9f}" for value in Transform.from_pose(pose))
    return f"{stamp:.6f} {values}\n"
