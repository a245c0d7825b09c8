"""Which images of a folder make up a drive, and in which order, where no full table says."""

from __future__ import annotations

import logging
import re
from pathlib import Path, PurePosixPath

import numpy as np

from appearance_loc.errors import InputError
from appearance_loc.mapping.poses.guide import FEWEST_POSES, LONGEST_GAP, are_sparse
from appearance_loc.recordings.folder.pose_table import PoseTable
from appearance_loc.recordings.known_positions import posed_rows
from appearance_loc.recordings.limits import check_frame_count

DIGITS = re.compile(r"([0-9]+)")

log = logging.getLogger(__name__)


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts frame2 before frame10."""
    parts = DIGITS.split(path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """In natural order, and without hidden ones."""
    found = (entry for entry in folder.iterdir() if entry.name.lower().endswith(suffixes))
    visible = (entry for entry in found if not entry.name.startswith(".") and entry.is_file())
    return sorted(visible, key=natural_order)


def around_known_positions(folder: Path, table: PoseTable) -> PoseTable:
    """The whole drive, if `table` gives only a few positions in it. Otherwise `table` itself."""
    paths = [PurePosixPath(name.replace("\\", "/")) for name in table.names]
    posed = posed_rows(table.poses)
    if len(posed) < 2 or len({path.parent for path in paths}) > 1:
        return table
    if len(posed) == len(paths):
        return _with_unlisted(folder, table, paths)
    # Such a table is typed or sorted by hand, so only numbered names tell the order of the drive.
    numbered = len({DIGITS.sub("0", path.name) for path in paths}) == 1
    if numbered and np.isnan(table.stamps).all() and np.isnan(table.odometry).all():
        ordered = _rows_for(sorted({*paths}, key=lambda p: natural_order(Path(p))), table, paths)
        if are_sparse(posed_rows(ordered.poses), len(ordered.names)):
            return ordered
    return table


def _with_unlisted(folder: Path, table: PoseTable, paths: list[PurePosixPath]) -> PoseTable:
    """A table that is long enough for a map of its own may be meant to pick its images."""
    inner = paths[0].parent
    suffixes = {path.suffix.lower() for path in paths}
    images = [inner / image.name for image in files_in(folder / inner, *suffixes)]
    if len(images) <= LONGEST_GAP * len(paths):
        return table
    if len(paths) >= FEWEST_POSES:
        log.warning(
            "%s: only the %d images in the table are mapped, of %d; if it gives known positions"
            " in a longer drive, list the other images too, with x and y empty",
            *(folder, len(paths), len(images)),
        )
        return table
    if missing := sorted({*paths} - {*images}):
        raise InputError(f"{folder} has no image {str(missing[0])!r}, which its table names")
    check_frame_count(len(images), folder)
    return _rows_for(images, table, paths)


def _rows_for(
    images: list[PurePosixPath], table: PoseTable, paths: list[PurePosixPath]
) -> PoseTable:
    """A row for each of `images`. Of an image that is listed twice, the row with a pose counts."""
    rows = {paths[row]: row for row in (*range(len(paths)), *posed_rows(table.poses))}
    chosen = [rows.get(image, -1) for image in images]
    columns = table.stamps, table.poses, table.odometry, table.mounts
    with_blank_row = (np.concatenate([each, np.full_like(each[:1], np.nan)]) for each in columns)
    return PoseTable(list(map(str, images)), *(each[chosen] for each in with_blank_row))
