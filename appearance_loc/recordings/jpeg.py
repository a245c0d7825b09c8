"""The least decoding that gives a JPEG's strip: grey, shrunk, and not below the last row needed."""

import io
import re
import struct

import numpy as np
from PIL.JpegImagePlugin import JpegImageFile

from appearance_loc.arrays import Bytes
from appearance_loc.errors import UnreadableImageError

FRAME_HEADER = re.compile(rb"\xff[\xc0-\xc2]..\x08(....)", re.DOTALL)  # holds height and width


def upper_rows(
    payload: bytes, header_length: int, size: tuple[int, int], shrink: int, rows: int
) -> Bytes:
    """The first `rows` of the picture of `size`, in grey and averaged down `shrink` times.

    A decoder cannot skip rows, but it stops at the height that the header states.
    """
    width, height = size
    stated = bytearray(payload)
    for found in FRAME_HEADER.finditer(payload, 0, header_length):
        if found[1] == struct.pack(">HH", height, width):
            struct.pack_into(">H", stated, found.start(1), max(rows, 1) * shrink)
    try:
        # OpenCV would print a warning about the bytes that are left over.
        picture = JpegImageFile(io.BytesIO(stated))
        picture.draft("L", (max(width // shrink, 1), 1))
        # The decoder shrinks for free, but rounds sizes up.
        return np.asarray(picture.convert("L"))[:rows, : width // shrink]
    except (OSError, SyntaxError):
        raise UnreadableImageError("the jpeg image is damaged") from None
