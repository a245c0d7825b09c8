"""What localization says about one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.geometry import Pose

OUTLIER_TINT = (255, 40, 60)


class Status(Enum):
    OK = "ok"
    UNCERTAIN = "uncertain"
    LOST = "lost"


@dataclass(frozen=True)
class Comparison:
    """A frame beside what the map expects there. All are (rows, columns), in the camera's frame."""

    live: Bytes
    reconstruction: Bytes
    outliers: Mask


@dataclass(frozen=True)
class Estimate:
    """The best guess for one frame. `status` says whether to trust it.

    Attributes:
        pose: The robot's base in the map frame.
        covariance: (3, 3) of x, y and yaw, in metres and radians.
        inliers: The share of the frame's pixels that agree with the map.
        rivals: Other poses that the images have not ruled out.
        compare: Draws the evidence, on demand. None if the frame matched nothing.
    """

    pose: Pose
    covariance: Floats
    status: Status
    inliers: float
    rivals: tuple[Pose, ...] = ()
    compare: Callable[[], Comparison] | None = None


def tinted(grey: Bytes, outliers: Mask) -> Bytes:
    """An RGB strip with its `outliers`, of any resolution, in red."""
    share = cv2.resize(outliers.astype(np.float32), grey.shape[::-1])[..., None] * 0.5
    return np.rint((1 - share) * grey[..., None] + share * OUTLIER_TINT).astype(np.uint8)
