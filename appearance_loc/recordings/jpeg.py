"""The least decoding that gives a JPEG's strip: grey, shrunk, and not below the last row needed."""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

import numpy as np
import PIL.Image

from appearance_loc.arrays import Bytes
from appearance_loc.errors import UnreadableImageError

FRAME_MARKS = (b"\xff\xc0", b"\xff\xc1", b"\xff\xc2")  # baseline, extended and progressive
GREY_OR_COLOUR = (b"\1", b"\3")  # channels


class OrdinaryJpeg(NamedTuple):
    """A JPEG that the decoder can shrink and turn grey, unlike a lossless or a CMYK one."""

    payload: bytes
    width: int
    height_offset: int

    @classmethod
    def of(cls, payload: bytes, header_length: int, size: tuple[int, int]) -> OrdinaryJpeg | None:
        header, stated = payload[:header_length], struct.pack(">BHH", 8, size[1], size[0])
        at = header.find(stated)
        mark, channels = header[at - 4 : at - 2], header[at + 5 : at + 6]
        if at == header.rfind(stated) and mark in FRAME_MARKS and channels in GREY_OR_COLOUR:
            return cls(payload, size[0], at + 1)
        return None

    def upper_rows(self, rows: int, shrink: int) -> Bytes:
        """The first `rows` of the grey picture, averaged down `shrink` times.

        The decoder cannot skip rows, but it stops at the height that the header states.
        """
        whole, at = memoryview(self.payload), self.height_offset
        cut = b"".join([whole[:at], struct.pack(">H", rows * shrink), whole[at + 2 :]])
        columns = math.ceil(self.width / shrink)
        try:
            # OpenCV would print a warning about the bytes that are left over.
            picture = PIL.Image.frombytes("L", (columns, rows), cut, "jpeg", "L", "", shrink, 0)
        except ValueError:
            raise UnreadableImageError("the jpeg image is damaged") from None
        pixels = np.frombuffer(picture.tobytes(), np.uint8).reshape(rows, columns)
        return pixels[:, : self.width // shrink]
