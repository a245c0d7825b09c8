"""What the map keeps of one place."""

from __future__ import annotations

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose
from appearance_loc.panorama.grid import STRIP

VIEW_BYTES = 4300  # what the range, outliers and eigenspace leave of 8 kB a keyframe
MOST_VIEW_BYTES = 2**15
QUALITIES = (92, 85, 75, 60, 45, 30, 15, 5)
LEVELS, STEPS_PER_LEVEL = 32, 4  # of range
NEAREST = 0.4  # metres


def inverse_range(level: Floats) -> Floats:
    """In 1/m, for levels from 0 to LEVELS - 1. They lie closer together in the distance."""
    share = np.asarray(level, np.float32) / (LEVELS - 1)
    return (0.25 * share + 0.75 * share * share) / NEAREST


INVERSE_RANGES = inverse_range(np.arange(256) / STEPS_PER_LEVEL)  # of each step


@dataclass(frozen=True)
class Keyframe:
    """One view of the building, in its camera's own frame, packed small.

    Attributes:
        pose: The camera in the map frame.
        jpeg: The grey strip, with outliers painted over from its neighbours.
        range_steps: (rows / 4, columns / 4) uint8. All zero where there was no parallax.
        outlier_bits: (rows / 4, columns / 32) uint8.
    """

    pose: Pose
    jpeg: Bytes
    range_steps: Bytes
    outlier_bits: Bytes

    @classmethod
    def pack(cls, pose: Pose, view: Floats, levels: Floats, outliers: Mask) -> Keyframe:
        steps = np.rint(levels * STEPS_PER_LEVEL).astype(np.uint8)
        return cls(pose, _compressed(view), steps, np.packbits(outliers, axis=1))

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
    try:
        return JpegImageFile(io.BytesIO(jpeg.tobytes())).size == (STRIP.columns, STRIP.rows)
    except (SyntaxError, OSError):
        return False


def _compressed(view: Floats) -> Bytes:
    grey = np.rint(view).clip(0, 255).astype(np.uint8)
    for quality in QUALITIES:
        options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        jpeg = cv2.imencode(".jpg", grey, options)[1].ravel()
        if len(jpeg) <= VIEW_BYTES:
            break
    return jpeg
