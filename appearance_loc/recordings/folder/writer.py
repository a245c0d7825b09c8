"""A folder recording that grows frame by frame, and is readable at every moment."""

from __future__ import annotations

import itertools
import math
import os
import time
from pathlib import Path

from appearance_loc.frames import Frame
from appearance_loc.recordings.folder.header import MOUNT, ODOMETRY, POSE
from appearance_loc.recordings.folder.pose_table import TABLE_NAME
from appearance_loc.recordings.images.sources import compressed
from appearance_loc.recordings.limits import check_frame_count

# The image comes last, so that a row cut short anywhere names no image and is recognized.
COLUMNS = ("stamp", *POSE, *ODOMETRY, *MOUNT, "image")
UNKNOWN = (math.nan,) * 3
# Raw images up to this size are kept as PNG. Larger ones would take too long, and become JPEG.
MAX_LOSSLESS_PIXELS = 500_000


class FolderWriter:
    """Writes to a new folder in `parent`, named by the time. Use it from one thread at a time.

    Nothing is buffered, and an image is complete before its row is written.

    Attributes:
        path: The new folder.
        count: The number of frames in it.
    """

    def __init__(self, parent: Path) -> None:
        self.path = _new_folder(parent)
        self.count = 0
        self._table = (self.path / TABLE_NAME).open("xb", buffering=0)
        self._write_row(*COLUMNS)

    def append(self, frame: Frame) -> None:
        """Add a frame, or nothing: OSError means a full disk, InputError an unusable image."""
        check_frame_count(self.count + 1, self.path)
        lossless = math.prod(frame.image.size) <= MAX_LOSSLESS_PIXELS
        image = compressed(frame.image, lossless)
        file = self.path / f"{self.count:06d}.{image.format.replace('jpeg', 'jpg')}"
        numbers = [math.nan if frame.stamp is None else frame.stamp]
        for pose in (frame.pose, frame.odometry, frame.mount):
            numbers += pose or UNKNOWN
        try:
            file.write_bytes(image.payload)
            self._write_row(*("" if math.isnan(n) else repr(float(n)) for n in numbers), file.name)
        except OSError:
            file.unlink(missing_ok=True)
            raise
        self.count += 1

    def close(self) -> None:
        self._table.close()

    def _write_row(self, *cells: str) -> None:
        row, start = (",".join(cells) + "\n").encode(), self._table.tell()
        try:
            while row:
                row = row[os.write(self._table.fileno(), row) :]
        except OSError:
            self._table.truncate(self._table.seek(start))
            raise


def _new_folder(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    name = time.strftime("drive-%Y%m%d-%H%M%S")
    folder, numbers = parent / name, itertools.count(2)
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = parent / f"{name}-{next(numbers)}"
        else:
            return folder
