"""What the map keeps of one place."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.panorama.grid import STRIP
from appearance_loc.panorama.ranges import inverse_range

VIEW_BYTES = 4300  # what ranges, outliers and eigenspaces leave of 10 kB a keyframe
QUALITIES = (92, 85, 75, 60, 45, 30, 15, 5)
STEPS_PER_LEVEL = 4  # of a stored range
INVERSE_RANGES = inverse_range(np.arange(256) / STEPS_PER_LEVEL)  # of each step

# JPEG's markers. A segment begins with its marker and its length.
START_OF_IMAGE, START_OF_FRAME, START_OF_SCAN = b"\xff\xd8", 0xFFC0, 0xFFDA
TABLES_AND_NOTES = frozenset([0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, *range(0xFFE0, 0xFFF0)])
SEGMENT = struct.Struct(">HH")
STRIP_FRAME = struct.pack(">BHHB", 8, *STRIP.shape, 1)  # bits, rows, columns and channels


class Source(NamedTuple):
    """Where a keyframe came from.

    Attributes:
        id: Unique in its map. Unlike the keyframe's number, it stays when others come and go.
        drive: A number into `Map.drives`.
        stamp: Seconds, on that drive's clock.
        odometry: The robot's base in that drive's odometry frame.
        given: The camera by outside poses or else by odometry, before the poses were settled.
    """

    id: int
    drive: int
    stamp: float | None
    odometry: Pose | None
    given: Pose | None = None


@dataclass(frozen=True)
class Keyframe:
    """One view of the building, in its camera's own frame, packed small.

    Attributes:
        camera: In the map frame.
        jpeg: The grey strip, with outliers painted over from its neighbours.
        range_steps: (rows / 4, columns / 4) uint8. All zero where there was no parallax.
        outlier_bits: (rows / 4, columns / 32) uint8.
    """

    source: Source
    camera: Pose3D
    jpeg: Bytes
    range_steps: Bytes
    outlier_bits: Bytes

    @classmethod
    def pack(
        cls, source: Source, camera: Pose3D, view: Floats, levels: Floats, outliers: Mask
    ) -> Keyframe:
        steps = np.rint(levels * STEPS_PER_LEVEL).astype(np.uint8)
        return cls(source, camera, _compressed(view), steps, np.packbits(outliers, axis=1))

    @property
    def pose(self) -> Pose:
        """The camera on the floor plane."""
        return self.camera.planar

    @property
    def view(self) -> Bytes:
        """(rows, columns) grey."""
        view = cv2.imdecode(self.jpeg, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)
        if view is None:
            raise InputError("the map is damaged: a keyframe's view cannot be decoded")
        return view

    @property
    def inverse_ranges(self) -> Floats:
        """(rows / 4, columns / 4) in 1/m, measured level with the floor."""
        return INVERSE_RANGES.take(self.range_steps)

    @property
    def outliers(self) -> Mask:
        """(rows / 4, columns / 4): where the frame showed something that its neighbours did not."""
        return np.unpackbits(self.outlier_bits, axis=1).astype(bool)


def is_view(jpeg: Bytes) -> bool:
    """Whether the header is that of a strip, and so the rest safe to decode."""
    data, at, has_size = jpeg.tobytes(), len(START_OF_IMAGE), False
    if not data.startswith(START_OF_IMAGE):
        return False
    while at + SEGMENT.size <= len(data):
        marker, length = SEGMENT.unpack_from(data, at)
        if marker == START_OF_SCAN:
            return has_size and at + 2 + length < len(data)
        if marker == START_OF_FRAME and data.startswith(STRIP_FRAME, at + SEGMENT.size):
            has_size = True
        elif marker not in TABLES_AND_NOTES:
            return False
        at += 2 + length
    return False


def _compressed(view: Floats) -> Bytes:
    grey = np.rint(view).clip(0, 255).astype(np.uint8)
    for quality in QUALITIES:
        options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        jpeg = cv2.imencode(".jpg", grey, options)[1].ravel()
        if len(jpeg) <= VIEW_BYTES:
            break
    return jpeg
