import array
import dataclasses

import cv2
import numpy as np
import pytest
from sample_messages import picture, raw_message

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.recordings.images.sources import from_message

BGR = picture(width=202, height=102)
GREY = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)
HEIGHT, WIDTH = GREY.shape


def mosaic(pattern):
    pixels = np.empty_like(GREY)
    for cell, colour in enumerate(pattern):
        row, column = divmod(cell, 2)
        pixels[row::2, column::2] = BGR[row::2, column::2, "bgr".index(colour)]
    return pixels


def yuv(name):
    planes = cv2.cvtColor(BGR, cv2.COLOR_BGR2YUV_I420)
    luma, (u, v) = planes[:HEIGHT], planes[HEIGHT:].reshape(2, HEIGHT // 2, WIDTH // 2)
    chroma = np.dstack([v, u] if name == "nv21" else [u, v]).reshape(HEIGHT // 2, WIDTH)
    if name == "nv24":
        return np.vstack([luma, np.dstack([u, v]).repeat(2, 0).repeat(2, 1).reshape(-1, WIDTH)])
    if name.startswith("nv"):
        return np.vstack([luma, chroma])
    chroma = chroma.repeat(2, axis=0)
    return np.dstack([chroma, luma] if name in ("uyvy", "yuv422") else [luma, chroma])


def sixteen_bit(pixels):
    """With a low byte that differs from the high one, or byte order would not matter."""
    return np.maximum(pixels.astype(int) * 257 - 100, 0).astype(np.uint16)


EIGHT_BIT = {
    "mono8": GREY,
    "8UC1": GREY,
    "bgr8": BGR,
    "8UC3": BGR,
    "rgb8": BGR[..., ::-1],
    "bgra8": cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA),
    "rgba8": cv2.cvtColor(BGR, cv2.COLOR_BGR2RGBA),
    **{f"bayer_{order}8": mosaic(order) for order in ("rggb", "bggr", "gbrg", "grbg")},
}
PIXELS = {
    **EIGHT_BIT,
    **{name.replace("8", "16"): sixteen_bit(p) for name, p in EIGHT_BIT.items()},
    **{name: yuv(name) for name in ("uyvy", "yuv422", "yuyv", "yuv422_yuy2", "nv21", "nv12")},
}


def image_of(encoding, **layout):
    return from_message(raw_message(PIXELS[encoding], encoding, height=HEIGHT, **layout))


def mean_error(pixels, expected):
    assert (pixels.dtype, pixels.shape) == (np.uint8, expected.shape)
    return np.abs(pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("layout", [{}, {"padding": 7}, {"padding": 4, "big_endian": True}])
@pytest.mark.parametrize("encoding", PIXELS)
def test_every_encoding_gives_the_same_picture(encoding, layout):
    image = image_of(encoding, **layout)
    lossy = encoding.startswith(("bayer", "yu", "uy", "nv"))
    has_colour = PIXELS[encoding].ndim == 3 or lossy
    assert image.size == (WIDTH, HEIGHT)
    assert mean_error(image.grey(), GREY) <= (1 if lossy else 0)
    expected = BGR if has_colour else np.dstack([GREY] * 3)
    assert mean_error(image.colour(), expected) <= (3 if lossy else 0)


@pytest.mark.parametrize("shrink", [1, 2, 4, 8])
@pytest.mark.parametrize("encoding", ["mono8", "rgb8", "rgb16", "bayer_grbg8", "uyvy", "nv21"])
def test_a_band_equals_those_rows_of_the_whole(encoding, shrink):
    image = image_of(encoding, padding=3)
    whole = image.grey(shrink)
    assert whole.shape == (HEIGHT // shrink, WIDTH // shrink)
    for rows in (slice(3, 9), slice(0, 4), slice(5, None)):
        np.testing.assert_array_equal(image.grey(shrink, rows), whole[rows])


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_few_bits_in_sixteen_use_all_grey_levels(bits):
    pixels = np.rint(GREY / 255 * (2**bits - 1)).astype(np.uint16)
    np.testing.assert_array_equal(from_message(raw_message(pixels, "mono16")).grey(), GREY)


def test_a_dark_band_keeps_the_scale_of_the_whole_image():
    pixels = np.full((20, 20), 4095, np.uint16)
    pixels[10:] = 257
    assert from_message(raw_message(pixels, "mono16")).grey(1, slice(14, 20)).max() == 16


@pytest.mark.parametrize(("padding", "step"), [(0, WIDTH), (0, 3 * WIDTH), (5, WIDTH + 5)])
def test_nv24_has_chroma_rows_of_twice_the_step(padding, step):
    luma, chroma = np.split(yuv("nv24"), [HEIGHT])
    chroma = np.pad(chroma.reshape(HEIGHT, -1), ((0, 0), (0, 2 * padding)))
    message = raw_message(luma, "nv24", padding)
    message.data, message.step = np.append(message.data, chroma), step
    image = from_message(message)
    assert image.size == (WIDTH, HEIGHT)
    assert mean_error(image.grey(), GREY) <= 1
    assert mean_error(image.colour(), BGR) <= 3


def test_full_range_luma_is_not_clipped():
    luma = np.tile(np.arange(256, dtype=np.uint8), (8, 1))
    message = raw_message(np.dstack([luma, np.full_like(luma, 128)]), "yuyv")
    np.testing.assert_array_equal(from_message(message).grey(), luma)


@pytest.mark.parametrize(
    "encoding", ["mono8", "rgb8", "rgba8", "bgra8", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8"]
)
def test_colours_are_those_of_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    message = bridge.cv2_to_imgmsg(np.ascontiguousarray(PIXELS[encoding]), encoding)
    assert mean_error(from_message(message).colour(), bridge.imgmsg_to_cv2(message, "bgr8")) < 0.5


def test_data_may_be_rclpys_array():
    message = raw_message(BGR, "bgr8")
    message.data = array.array("B", message.data.tobytes())
    np.testing.assert_array_equal(from_message(message).grey(), GREY)


@pytest.mark.parametrize(
    "change", [{"data": np.zeros(100, np.uint8)}, {"step": WIDTH}, {"width": 0}, {"height": 0}]
)
def test_a_damaged_image_is_unreadable(change):
    image = from_message(dataclasses.replace(raw_message(BGR, "bgr8"), **change))
    with pytest.raises(UnreadableImageError):
        image.grey()


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"encoding": "32FC1"}, "32FC1"), ({"width": 10**5, "height": 10**5}, "limit")],
)
def test_an_unusable_camera_is_refused_and_not_skipped(change, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        from_message(dataclasses.replace(raw_message(BGR, "bgr8"), **change)).grey()
    assert not isinstance(refusal.value, UnreadableImageError)
