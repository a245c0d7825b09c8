"""The results of localization as a table: CSV, or TUM's format for evo."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from appearance_loc.errors import InputError
from appearance_loc.files import Kind, is_stream, starts_like, written_atomically
from appearance_loc.frames import Frame
from appearance_loc.localization.estimate import Estimate, Status
from appearance_loc.recordings.folder.csv_text import as_text
from appearance_loc.recordings.tf.transform import Transform

Rows = Iterable[tuple[Frame, Estimate | None]]
CSV_HEADER = "image,stamp,x,y,yaw,status,var_x,cov_xy,var_y,var_yaw,inliers,reason"
UNREADABLE = "unreadable"
# Without this comment, a result could not be told from ground truth.
TUM_HEADER = "# appearance-loc localize: stamp x y z qx qy qz qw"
# Columns are only ever added at the end, so these tell the results of every release.
SIGNATURES = {".csv": b"image,stamp,x,y,yaw,status,var_x,cov_xy,", ".tum": TUM_HEADER.encode()}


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
            stamp = number if frame.stamp is None else frame.stamp
            values = " ".join(f"{value:.9f}" for value in Transform.from_pose(estimate.pose))
            file.write(f"{stamp:.6f} {values}\n")
