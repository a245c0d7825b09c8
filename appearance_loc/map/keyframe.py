"""What the map keeps of one place."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.panorama.grid import STRIP
from appearance_loc.panorama.ranges import inverse_range

VIEW_BYTES = 4300  # what ranges, outliers and eigenspaces leave of 10 kB a keyframe
QUALITIES = (92, 85, 75, 60, 45, 30, 15, 5)
STEPS_PER_LEVEL = 4  # of a stored range
INVERSE_RANGES = inverse_range(np.arange(256) / STEPS_PER_LEVEL)  # of each step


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
        """(rows, columns) grey. Raises InputError for a JPEG that is no strip."""
        flags = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION
        view = cv2.imdecode(self.jpeg, flags) if _has_strip_size(self.jpeg) else None
        if view is None or view.shape != STRIP.shape:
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


def _has_strip_size(jpeg: Bytes) -> bool:
    """By its header. A few bytes can ask the decoder for gigabytes."""
    try:
        return JpegImageFile(io.BytesIO(jpeg.tobytes())).size == STRIP.shape[::-1]
    except (OSError, SyntaxError, ValueError):
        return False


def _compressed(view: Floats) -> Bytes:
    grey = np.rint(view).clip(0, 255).astype(np.uint8)
    for quality in QUALITIES:
        options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        jpeg = cv2.imencode(".jpg", grey, options)[1].ravel()
        if len(jpeg) <= VIEW_BYTES:
            break
    return jpeg
