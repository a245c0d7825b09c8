"""JPEG, PNG and their like, from a file or from a `sensor_msgs/CompressedImage`."""

from __future__ import annotations

import io
import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image

from appearance_loc.arrays import Bytes
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import ALL_ROWS, ArrayImage
from appearance_loc.recordings.images.raw import eight_bit
from appearance_loc.recordings.limits import check_image_size, too_many_pixels

# Pillow only reads headers here, and `check_image_size` is stricter than its warning.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)

FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
END_MARKS = {"jpeg": b"\xff\xd9", "png": b"IEND"}
REDUCED_GREY = {
    1: cv2.IMREAD_GRAYSCALE,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
EXIF_ORIENTATION = 0x0112
# For each orientation: whether to mirror, and then how many quarter turns counter-clockwise.
TURNS = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}
VIDEO_FORMAT = re.compile(r"h\.?26[45]|hevc|avc|av1|vp[89]", re.IGNORECASE)
VIDEO_START = re.compile(rb"\0{2,3}\x01")
VIDEO_ADVICE = (
    "which cannot be decoded frame by frame; set the camera's driver to publish JPEG or raw"
    " images, or run its decoder (or image_transport's republish) and use that topic"
)


class Header(NamedTuple):
    format: str
    stored_size: tuple[int, int]
    mirror: int
    quarter_turns: int


@dataclass(frozen=True)
class EncodedImage:
    """An `Image`, upright as a viewer shows it. The payload decides its format, not the label."""

    payload: bytes
    label: str = ""

    @property
    def format(self) -> str:
        """In lower case, such as "jpeg" or "png"."""
        return self._header.format

    @property
    def size(self) -> tuple[int, int]:
        width, height = self._header.stored_size
        return (height, width) if self._header.quarter_turns % 2 else (width, height)

    def grey(self, shrink: int = 1, rows: slice = ALL_ROWS) -> Bytes:
        header = self._header
        if header.format != "jpeg" or header.mirror or header.quarter_turns:
            return ArrayImage(self._upright(cv2.IMREAD_ANYCOLOR)).grey(shrink, rows)
        width, height = header.stored_size
        # The decoder rounds a reduced size up.
        return self._decoded(REDUCED_GREY[shrink])[: height // shrink, : width // shrink][rows]

    def colour(self) -> Bytes:
        return self._upright(cv2.IMREAD_COLOR)

    def _upright(self, colours: int) -> Bytes:
        header = self._header
        pixels = self._decoded(colours | cv2.IMREAD_ANYDEPTH)
        if pixels.dtype not in (np.uint8, np.uint16):
            raise InputError(f"images of {pixels.dtype} cannot be used; save them in 8 or 16 bits")
        if pixels.shape[1::-1] != header.stored_size:
            raise UnreadableImageError("the image does not have the size that its header states")
        pixels = eight_bit(pixels, pixels)[:, :: -1 if header.mirror else 1]
        return np.ascontiguousarray(np.rot90(pixels, header.quarter_turns))

    def _decoded(self, flags: int) -> Bytes:
        # OpenCV's releases differ in when they honour the orientation, so it is applied here.
        flags |= cv2.IMREAD_IGNORE_ORIENTATION
        try:
            pixels = cv2.imdecode(np.frombuffer(self.payload, np.uint8), flags)
        except cv2.error:
            pixels = None
        if pixels is None:
            raise UnreadableImageError(f"the {self.format} image is damaged")
        return pixels

    @cached_property
    def _header(self) -> Header:
        stream = io.BytesIO(self.payload)
        try:
            with PIL.Image.open(stream, formats=FORMATS) as opened:
                kind = str(opened.format).lower().replace("mpo", "jpeg")
                size, pixels_start = opened.size, stream.tell()
                exif = opened.getexif() if "exif" in opened.info else {}
                turn = TURNS.get(exif.get(EXIF_ORIENTATION, 1), (0, 0))
        except PIL.Image.DecompressionBombError:
            raise too_many_pixels("an image") from None
        except (OSError, ValueError, SyntaxError, TypeError):
            raise self._not_an_image() from None
        check_image_size(*size)
        # Decoders would fill the missing part with grey.
        if kind in END_MARKS and self.payload.rfind(END_MARKS[kind], pixels_start) < 0:
            raise UnreadableImageError(f"the {kind} image is cut short")
        return Header(kind, size, *turn)

    def _not_an_image(self) -> InputError:
        if VIDEO_FORMAT.search(self.label) or VIDEO_START.match(self.payload):
            return InputError(f"the images are H.264 or similar video, {VIDEO_ADVICE}")
        return UnreadableImageError(f"{len(self.payload)} bytes that are no JPEG or PNG image")
