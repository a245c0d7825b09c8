import contextlib
import io
import struct

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from sample_messages import compressed_message, encoded, picture

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import ArrayImage
from appearance_loc.recordings.images.sources import compressed, from_message

BGR = picture(width=203, height=101)


def image_of(payload, label=""):
    return from_message(compressed_message(0, payload, label))


@pytest.mark.parametrize("shrink", [1, 2, 4, 8])
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".ppm", ".tiff", ".webp"])
def test_every_format_shrinks_alike_whatever_its_label(suffix, shrink):
    image = image_of(encoded(BGR, suffix), "rgb8; jpeg compressed bgr8")
    expected = ArrayImage(BGR).grey(shrink, slice(2, 11))
    grey = image.grey(shrink, slice(2, 11))
    assert image.size == (203, 101)
    assert grey.shape == expected.shape
    assert np.abs(grey.astype(int) - expected).mean() < 1


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_viewers_do(orientation, kind):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    PIL.Image.fromarray(BGR[..., ::-1]).save(file, kind, exif=exif)
    shown = np.array(PIL.ImageOps.exif_transpose(PIL.Image.open(file)))[..., ::-1]
    image = image_of(file.getvalue())
    assert image.size == shown.shape[1::-1]
    assert image.grey(4).shape == (shown.shape[0] // 4, shown.shape[1] // 4)
    assert np.abs(image.colour().astype(int) - shown).mean() < 1


def test_twelve_bits_in_a_png_use_all_grey_levels():
    grey = cv2.cvtColor(BGR, cv2.COLOR_BGR2GRAY)
    payload = encoded(np.rint(grey / 255 * 4095).astype(np.uint16), ".png")
    np.testing.assert_array_equal(image_of(payload).grey(), grey)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("share", [0, 0.001, 0.05, 0.6, 0.99])
def test_a_payload_cut_short_is_unreadable(suffix, share):
    payload = encoded(BGR, suffix)
    with pytest.raises(UnreadableImageError):
        image_of(payload[: int(share * len(payload))]).grey(2)


def test_padding_after_a_jpeg_is_harmless():
    payload = encoded(BGR)
    np.testing.assert_array_equal(image_of(payload + bytes(999)).grey(), image_of(payload).grey())


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".ppm", ".webp"])
def test_corrupt_headers_give_an_input_error_or_the_stated_size(suffix):
    random, intact = np.random.default_rng(0), np.frombuffer(encoded(picture(), suffix), np.uint8)
    for _ in range(150):
        payload = intact.copy()
        payload[random.integers(0, 200, 2)] = random.integers(0, 256, 2)
        image = image_of(payload.tobytes())
        with contextlib.suppress(InputError):
            assert image.grey(2).shape == (image.size[1] // 2, image.size[0] // 2)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(side, monkeypatch):
    payload = bytearray(encoded(BGR))
    struct.pack_into(">HH", payload, payload.index(b"\xff\xc0") + 5, side, side)
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match="limit of 80,000,000 pixels"):
        image_of(bytes(payload)).grey()


@pytest.mark.parametrize(("payload", "label"), [(b"\0\0\0\1\x67\x42", ""), (b"\0\0\2\7", "h264")])
def test_h264_says_what_to_do(payload, label):
    with pytest.raises(InputError, match=r"H\.264.*publish JPEG or raw") as refusal:
        image_of(payload, label).grey()
    assert not isinstance(refusal.value, UnreadableImageError)


def test_compressing_keeps_a_payload_as_it_is():
    payload = encoded(BGR)
    assert compressed(image_of(payload), lossless=True).payload == payload
