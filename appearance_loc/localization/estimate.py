"""What localization says about one frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.geometry import Pose
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.filters import neighbourhood_mean

OUTLIER_TINT = (255, 40, 60)
BLOB = 9  # pixels across, that are compared together
UNRELATED, FAINT = 0.65, 0.15  # residuals: as a share of the energy; in squared contrast


class Status(Enum):
    OK = "ok"
    UNCERTAIN = "uncertain"
    LOST = "lost"


class Reason(Enum):
    """Why a frame is not ok."""

    DARK = "dark"
    HIDDEN = "hidden"
    OFF_THE_MAP = "off the map"
    LOOK_ALIKES = "look-alikes"
    SCENE_CHANGED = "scene changed"
    IMPRECISE = "imprecise"
    MIRRORED = "mirrored"
    FROZEN = "frozen"
    TURNED = "turned"
    LATE = "late"
    SLIPPING = "slipping"

    @property
    def advice(self) -> str:
        return ADVICE[self]


ADVICE = {
    Reason.DARK: "The picture shows next to nothing. Uncover the lens, or give it more light.",
    Reason.HIDDEN: "Too much of the view is hidden. Drive on, or wait for people to pass.",
    Reason.OFF_THE_MAP: "No mapped place fits. Drive back to the route, or extend the map.",
    Reason.LOOK_ALIKES: "Several places fit. Drive on, or give an initial pose.",
    Reason.SCENE_CHANGED: "This place no longer looks as it was mapped. Map it again.",
    Reason.IMPRECISE: "The place is known, but not to 0.5 m. Drive nearer to the mapped route.",
    Reason.MIRRORED: "The mapping drive was too straight to tell left from right. Map again with"
    " a bend, or with mirrored set.",
    Reason.FROZEN: "The picture stands still while the wheels turn. Restart the camera, or free"
    " the robot.",
    Reason.TURNED: "The camera has turned against the robot. Drive a metre; if that does not"
    " help, fasten it and switch off its stabilizer.",
    Reason.LATE: "Pictures and odometry are out of step. Check the camera's clock and its stamps.",
    Reason.SLIPPING: "The camera does not move as the wheels say. Check the odometry.",
}


@dataclass(frozen=True)
class Comparison:
    """A frame beside what the map expects there. All are (rows, columns), in the camera's frame."""

    live: Bytes
    reconstruction: Bytes
    outliers: Mask

    @classmethod
    def of(cls, live: Appearance, expected: Appearance) -> Comparison:
        seen = live.mask.fine
        residual = neighbourhood_mean((live.fine - expected.fine) ** 2, BLOB)
        energy = neighbourhood_mean(live.fine**2 + expected.fine**2, BLOB)
        first, second = ((each.grey * seen).astype(np.uint8) for each in (live, expected))
        return cls(first, second, seen & (residual > UNRELATED * energy + FAINT))


@dataclass(frozen=True)
class Estimate:
    """The best guess for one frame. `status` says whether to trust it.

    Attributes:
        pose: The robot's base in the map frame.
        covariance: (3, 3) of x, y and yaw, in metres and radians.
        inliers: The share of the frame's pixels that agree with the map.
        rivals: Other poses that the images have not ruled out.
        compare: Draws the evidence, on demand. None if the frame matched nothing.
        reason: Why it is not ok, or None if it is.
        since_fix: Seconds and metres since the last ok pose, or None before the first.
        notes: What was found out about the camera and is corrected for, as lines for the user.
    """

    pose: Pose
    covariance: Floats
    status: Status
    inliers: float
    rivals: tuple[Pose, ...] = ()
    compare: Callable[[], Comparison] | None = None
    reason: Reason | None = None
    since_fix: tuple[float, float] | None = None
    notes: tuple[str, ...] = ()


def tinted(grey: Bytes, outliers: Mask) -> Bytes:
    """An RGB strip with its `outliers`, of any resolution, in red."""
    share = cv2.resize(outliers.astype(np.float32), grey.shape[::-1])[..., None] * 0.5
    return np.rint((1 - share) * grey[..., None] + share * OUTLIER_TINT).astype(np.uint8)
