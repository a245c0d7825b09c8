"""Images from messages and files, and back to bytes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from appearance_loc.arrays import Bytes
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import ALL_ROWS, Image
from appearance_loc.recordings.images.encoded import EncodedImage
from appearance_loc.recordings.images.raw import RawImage
from appearance_loc.recordings.limits import MAX_BLOCK_BYTES

INSTA360_SUFFIX = ".insp"  # a JPEG of both lenses, with the camera's own data after it
JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", INSTA360_SUFFIX)
IMAGE_SUFFIXES = (*JPEG_SUFFIXES, ".png", ".bmp", ".pgm", ".ppm", ".pnm", ".tif", ".tiff", ".webp")
JPEG_QUALITY = 95


def from_message(message: Any) -> Image:
    """An Image or CompressedImage message, rclpy's or rosbags'. Faults show on first use."""
    if hasattr(message, "encoding"):
        return RawImage(message)
    return EncodedImage(bytes(message.data), message.format)


def from_file(path: Path) -> Image:
    try:
        if not path.is_file():
            raise UnreadableImageError(f"there is no file {path}")
        if path.stat().st_size > MAX_BLOCK_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_BLOCK_BYTES:,} bytes for an image")
        return EncodedImage(path.read_bytes())
    except OSError as error:
        raise UnreadableImageError(f"cannot read {path}: {error.strerror}") from error


@dataclass(frozen=True)
class StoredImage:
    """An `Image` that stays on disk and is fetched for each use, so frames cost no memory."""

    fetch: Callable[[], Image]

    @property
    def size(self) -> tuple[int, int]:
        return self.fetch().size

    def grey(self, shrink: int = 1, rows: slice = ALL_ROWS) -> Bytes:
        return self.fetch().grey(shrink, rows)

    def colour(self) -> Bytes:
        return self.fetch().colour()


def compressed(image: Image, lossless: bool = False) -> EncodedImage:
    """`image` as JPEG or PNG. One that is so already keeps its bytes."""
    if isinstance(image, StoredImage):
        image = image.fetch()
    if isinstance(image, EncodedImage) and image.format in ("jpeg", "png"):
        return image
    if lossless:
        _, payload = cv2.imencode(".png", image.colour())
    else:
        _, payload = cv2.imencode(".jpg", image.colour(), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return EncodedImage(payload.tobytes())
