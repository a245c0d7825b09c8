"""What every source of images hands to mapping and localization."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from appearance_loc.arrays import Bytes
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose

ALL_ROWS = slice(None)


class Image(Protocol):
    """A picture that is decoded only when, and only as far as, it is needed.

    All members raise `UnreadableImageError` for a damaged picture.
    """

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels, at full resolution."""

    def grey(self, shrink: int = 1, rows: slice = ALL_ROWS) -> Bytes:
        """`rows` of the uint8 grey picture, averaged down `shrink` (1, 2, 4 or 8) times.

        Before `rows` is applied, the shape is (height // shrink, width // shrink).
        """

    def colour(self) -> Bytes:
        """(height, width, 3) uint8 BGR."""


@dataclass(frozen=True)
class ArrayImage:
    """An `Image` already in memory: uint8, (height, width) grey or (height, width, 3) BGR."""

    pixels: Bytes

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def grey(self, shrink: int = 1, rows: slice = ALL_ROWS) -> Bytes:
        width, height = (side // shrink for side in self.size)
        first, last, _ = rows.indices(height)
        band = self.pixels[first * shrink : last * shrink, : width * shrink]
        if band.ndim == 3:
            band = cv2.cvtColor(band, cv2.COLOR_BGR2GRAY)
        while band.shape[1] > width:  # OpenCV averages much faster by two than by more.
            half = band.shape[1] // 2, len(band) // 2
            band = cv2.resize(band, half, interpolation=cv2.INTER_AREA)
        return band

    def colour(self) -> Bytes:
        grey = self.pixels.ndim == 2
        return cv2.cvtColor(self.pixels, cv2.COLOR_GRAY2BGR) if grey else self.pixels


@dataclass(frozen=True, init=False)
class Frame:
    """One image, and what was known when it was taken.

    The image may be given as a uint8 array: (height, width) grey, or with 3 channels BGR, or with
    4 BGRA. Poses may be any x, y and yaw, in metres and radians, and `pose` only x and y.

    Attributes:
        name: The file name, or the message's number in a bag.
        stamp: Seconds, with the camera's delay already taken off.
        pose: The robot's base in the map frame. Its yaw is NaN where only the position is known.
        odometry: The robot's base in the odometry frame.
        mount: The camera in the base frame, where tf tells.
    """

    image: Image
    name: str = ""
    stamp: float | None = None
    pose: Pose | None = None
    odometry: Pose | None = None
    mount: Pose | None = None

    def __init__(
        self,
        image: Image | Bytes,
        name: str = "",
        stamp: float | None = None,
        pose: ArrayLike | None = None,
        odometry: ArrayLike | None = None,
        mount: ArrayLike | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise _wrong("name", "text (give stamp= and pose= by keyword)", name)
        vars(self).update(
            image=_image(image),
            name=name,
            stamp=_stamp(stamp),
            pose=_pose(pose, "pose", fewest=2),
            odometry=_pose(odometry, "odometry"),
            mount=_pose(mount, "mount"),
        )


@runtime_checkable
class Drive(Protocol):
    """A sequence of frames that can be read more than once."""

    @property
    def name(self) -> str:
        """What messages call this drive."""

    def __len__(self) -> int:
        """The number of frames, readable or not."""

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        """The frames in order, for a camera that stamps them `delay` seconds late.

        Stamps, poses and odometry are those of the moment of exposure.
        """


def _image(given: Any) -> Image:
    if given is None or hasattr(given, "grey"):
        return given
    if not isinstance(given, np.ndarray):
        raise _wrong("image", "a NumPy array, such as cv2.imread gives", given)
    if given.dtype != np.uint8:
        raise InputError(f"a frame's image must be uint8, from 0 to 255, and not {given.dtype}")
    if given.ndim < 2 or given.shape[2:] not in ((), (1,), (3,), (4,)) or not given.size:
        raise InputError(
            "a frame's image must have the shape (height, width) for grey, (height, width, 3) for"
            f" BGR or (height, width, 4) for BGRA, and not {given.shape}"
        )
    pixels = np.ascontiguousarray(given[..., 0] if given.shape[2:] == (1,) else given)
    return ArrayImage(cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR) if 4 in given.shape[2:] else pixels)


def _stamp(given: Any) -> float | None:
    try:
        return None if given is None else float(given)
    except (TypeError, ValueError):
        raise _wrong("stamp", "a number of seconds", given) from None


def _pose(given: Any, name: str, fewest: int = 3) -> Pose | None:
    """As in a table, NaN means unknown."""
    if given is None or isinstance(given, Pose):
        return given
    try:
        values = [float(each) for each in given]
    except (TypeError, ValueError):
        values = []
    if isinstance(given, str) or not fewest <= len(values) <= 3 or any(map(math.isinf, values)):
        raise _wrong(name, "(x, y, yaw), in metres and radians", given)
    return None if any(map(math.isnan, values[:fewest])) else Pose(*[*values, math.nan][:3])


def _wrong(name: str, wanted: str, given: object) -> InputError:
    return InputError(f"a frame's {name} must be {wanted}, and not {reprlib.repr(given)}")
