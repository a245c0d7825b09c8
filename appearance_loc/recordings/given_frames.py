"""Frames that a program hands over, as a drive."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from appearance_loc.arrays import Bytes
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage, Drive, Frame
from appearance_loc.map.spool import spooled
from appearance_loc.recordings.folder.drive import TableDrive
from appearance_loc.recordings.folder.pose_table import PoseTable
from appearance_loc.recordings.limits import check_frame_count

NAME = "frames"
UNKNOWN = (math.nan,) * 3


def with_image(given: Frame | Bytes) -> Frame:
    frame = given if isinstance(given, Frame) else Frame(given)
    if frame.image is None:
        raise InputError("the image is None, as OpenCV gives for one that it could not read")
    return frame


def drive_of(given: Iterable[Frame | Bytes]) -> Drive:
    """Reads `given` once. Frames without a name go by their numbers.

    Arrays are spooled to disk, since mapping reads a drive several times, a long one does not fit
    into memory, and a camera may fill the same array again.
    """
    frames, sizes = list[Frame](), dict[int, tuple[int, int]]()

    def arrays() -> Iterator[Bytes]:
        for number, frame in enumerate(map(with_image, given)):
            check_frame_count(number + 1, NAME)
            if isinstance(frame.image, ArrayImage):
                sizes[number] = frame.image.size
                yield frame.image.grey()
                frame = replace(frame, image=ArrayImage(np.zeros((1, 1), np.uint8)))
            frames.append(frame)

    pixels, images = spooled(arrays()), [frame.image for frame in frames]
    for number, (width, height) in sizes.items():
        own, pixels = np.split(pixels, [width * height])
        images[number] = ArrayImage(own.reshape(height, width))
    return TableDrive(NAME, _table(frames), images.__getitem__)


def _table(frames: list[Frame]) -> PoseTable:
    rows = [[each or UNKNOWN for each in (f.pose, f.odometry, f.mount)] for f in frames]
    return PoseTable(
        [frame.name or str(number) for number, frame in enumerate(frames)],
        np.array([frame.stamp for frame in frames], float),
        *np.array(rows, float).reshape(-1, 3, 3).swapaxes(0, 1),
    )
