"""The pixels of a `sensor_msgs/Image`, read in place."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Integers
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import ALL_ROWS, ArrayImage
from appearance_loc.recordings.limits import check_image_size

DEPTHS = (8, 10, 12, 14, 16)
# Odd, so that a sample meets every colour of a Bayer mosaic.
SAMPLE_STEP = 5


class Encoding(NamedTuple):
    """How pixels are stored. `to_grey` and `to_bgr` are OpenCV's codes, or None for "as it is".

    `chroma_share` is the size of a chroma plane that follows the luma plane, relative to that.
    """

    channels: int
    bits: int
    to_grey: int | None
    to_bgr: int | None
    is_yuv: bool = False
    chroma_share: float = 0.0


def _encodings(bits: int) -> dict[str, Encoding]:
    grey = Encoding(1, bits, None, cv2.COLOR_GRAY2BGR)
    bgr = Encoding(3, bits, cv2.COLOR_BGR2GRAY, None)
    bgra = Encoding(4, bits, cv2.COLOR_BGRA2GRAY, cv2.COLOR_BGRA2BGR)
    return {
        **dict.fromkeys([f"mono{bits}", f"{bits}uc1"], grey),
        **dict.fromkeys([f"bgr{bits}", f"{bits}uc3"], bgr),
        **dict.fromkeys([f"bgra{bits}", f"{bits}uc4"], bgra),
        f"rgb{bits}": Encoding(3, bits, cv2.COLOR_RGB2GRAY, cv2.COLOR_RGB2BGR),
        f"rgba{bits}": Encoding(4, bits, cv2.COLOR_RGBA2GRAY, cv2.COLOR_RGBA2BGR),
        # ROS names a mosaic by its first row, OpenCV by its second.
        f"bayer_rggb{bits}": Encoding(1, bits, cv2.COLOR_BayerBG2GRAY, cv2.COLOR_BayerBG2BGR),
        f"bayer_bggr{bits}": Encoding(1, bits, cv2.COLOR_BayerRG2GRAY, cv2.COLOR_BayerRG2BGR),
        f"bayer_gbrg{bits}": Encoding(1, bits, cv2.COLOR_BayerGR2GRAY, cv2.COLOR_BayerGR2BGR),
        f"bayer_grbg{bits}": Encoding(1, bits, cv2.COLOR_BayerGB2GRAY, cv2.COLOR_BayerGB2BGR),
    }


UYVY = Encoding(2, 8, cv2.COLOR_YUV2GRAY_UYVY, cv2.COLOR_YUV2BGR_UYVY, is_yuv=True)
YUYV = Encoding(2, 8, cv2.COLOR_YUV2GRAY_YUY2, cv2.COLOR_YUV2BGR_YUY2, is_yuv=True)
NV24 = Encoding(1, 8, None, None, is_yuv=True, chroma_share=2.0)
ENCODINGS = {
    **_encodings(8),
    **_encodings(16),
    **dict.fromkeys(["uyvy", "yuv422"], UYVY),
    **dict.fromkeys(["yuyv", "yuv422_yuy2"], YUYV),
    "nv21": Encoding(1, 8, None, cv2.COLOR_YUV2BGR_NV21, is_yuv=True, chroma_share=0.5),
    "nv12": Encoding(1, 8, None, cv2.COLOR_YUV2BGR_NV12, is_yuv=True, chroma_share=0.5),
    "nv24": NV24,
}
# Video keeps luma within 16 to 235. An image with more than a few values outside uses all 256.
VIDEO_BLACK, VIDEO_WHITE, VIDEO_OVERSHOOT, MAX_OUTSIDE_SHARE = 16, 235, 4, 0.002
VIDEO_TO_GREY = np.rint(np.interp(range(256), [VIDEO_BLACK, VIDEO_WHITE], [0, 255])).astype("u1")


@dataclass(frozen=True)
class RawImage:
    """An `Image` over a message from rclpy or from rosbags. Only the rows asked for are touched."""

    message: Any

    @property
    def size(self) -> tuple[int, int]:
        self._stored()
        return self.message.width, self.message.height

    def grey(self, shrink: int = 1, rows: slice = ALL_ROWS) -> Bytes:
        encoding, stored = self._stored()
        whole = stored[: self.message.height]
        first, last = (row * shrink for row in rows.indices(len(whole) // shrink)[:2])
        # A mosaic needs the neighbouring rows, and has to start on an even one.
        top = max(first - first % 2 - 2, 0)
        band = _converted(eight_bit(whole[top : last + 2], whole), encoding.to_grey)
        band = band[first - top : last - top]
        if shrink > 1 or encoding.to_grey is None:  # The latter is still the message's own memory.
            band = ArrayImage(band).grey(shrink)
        if encoding.is_yuv and _has_video_range(whole, encoding):
            return cv2.LUT(band, VIDEO_TO_GREY)
        return band

    def colour(self) -> Bytes:
        encoding, stored = self._stored()
        if encoding is NV24:
            return _nv24_to_bgr(self.message.data, stored)
        pixels = eight_bit(stored, stored)
        return pixels.copy() if encoding.to_bgr is None else cv2.cvtColor(pixels, encoding.to_bgr)

    def _stored(self) -> tuple[Encoding, Integers]:
        """The encoding, and a (rows, width[, channels]) view of the data without its padding."""
        message = self.message
        width, height, step = message.width, message.height, message.step
        check_image_size(width, height)
        if min(width, height) < 1:
            raise UnreadableImageError(f"the image is empty ({width}x{height})")
        encoding = _encoding_named(message.encoding)
        is_subsampled = encoding.is_yuv and encoding is not NV24
        if is_subsampled and (width % 2 or (encoding.chroma_share and height % 2)):
            raise UnreadableImageError(f"a {message.encoding} image cannot be {width}x{height}")
        data = np.frombuffer(message.data, np.uint8)
        rows = height + int(encoding.chroma_share * height)
        if encoding.chroma_share and step * height == len(data) == rows * width:
            step = width  # Some drivers count the chroma into the step.
        item = np.dtype(f"{'>' if message.is_bigendian else '<'}u{encoding.bits // 8}")
        pixel = encoding.channels * item.itemsize
        step = step or width * pixel
        if step < width * pixel or len(data) < step * (rows - 1) + width * pixel:
            raise UnreadableImageError(
                f"the image is cut short: {len(data)} bytes with a step of {step}"
                f" are too few for {width}x{height} {message.encoding}"
            )
        shape, strides = (rows, width, encoding.channels), (step, pixel, item.itemsize)
        axes = 3 if encoding.channels > 1 else 2
        return encoding, np.ndarray(shape[:axes], item, data, strides=strides[:axes])


def _encoding_named(name: str) -> Encoding:
    if name.lower() not in ENCODINGS:
        raise InputError(
            f"images encoded as {name!r} cannot be used; have the camera publish mono, rgb, bgr,"
            " Bayer or YUV pixels, or JPEG or PNG as a CompressedImage"
        )
    return ENCODINGS[name.lower()]


def _converted(pixels: Bytes, code: int | None) -> Bytes:
    return pixels if code is None else cv2.cvtColor(pixels, code)


def _nv24_to_bgr(data: Any, stored: Bytes) -> Bytes:
    """OpenCV has no code for NV24, so each pixel is doubled into one of YUYV's pairs."""
    height, width, step = len(stored) // 3, stored.shape[1], stored.strides[0]
    chroma: Bytes = np.ndarray((height, width, 2), np.uint8, data, height * step, (2 * step, 2, 1))
    luma = stored[:height]
    pairs = np.dstack([luma, chroma[..., 0], luma, chroma[..., 1]]).reshape(height, 2 * width, 2)
    return cv2.cvtColor(pairs, cv2.COLOR_YUV2BGR_YUY2)[:, ::2].copy()


def _has_video_range(whole: Bytes, encoding: Encoding) -> bool:
    luma = whole[::SAMPLE_STEP, ::SAMPLE_STEP]
    if luma.ndim == 3:
        luma = luma[..., 1 if encoding is UYVY else 0]
    outside = (luma < VIDEO_BLACK - VIDEO_OVERSHOOT) | (luma > VIDEO_WHITE + VIDEO_OVERSHOOT)
    return bool(outside.mean() <= MAX_OUTSIDE_SHARE)


def eight_bit(pixels: Integers, whole: Integers) -> Bytes:
    """`pixels`, a part of the image `whole`, as uint8. The scale is that of the whole image."""
    if pixels.itemsize == 1:
        return pixels
    used = int(whole[::SAMPLE_STEP, ::SAMPLE_STEP].max()).bit_length()
    depth = next(depth for depth in DEPTHS if depth >= used)
    # OpenCV knows no byte order, and misreads rows that start on an odd byte.
    native = np.require(pixels, np.uint16, ["ALIGNED"])
    return cv2.convertScaleAbs(native, alpha=255 / (2**depth - 1))
