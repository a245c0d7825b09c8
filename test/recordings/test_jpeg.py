import io
import struct

import numpy as np
import PIL.Image
import pytest
from sample_messages import picture

from appearance_loc.errors import UnreadableImageError
from appearance_loc.frames import ArrayImage
from appearance_loc.recordings.images.encoded import EncodedImage

BGR = picture(width=203, height=101)


def saved(mode="RGB", **options):
    file = io.BytesIO()
    PIL.Image.fromarray(BGR[..., ::-1]).convert(mode).save(file, "JPEG", quality=95, **options)
    return file.getvalue()


def with_preview(payload):
    """An embedded JPEG of the same size, whose frame header comes first."""
    preview = saved("L")[:400]
    return payload[:2] + b"\xff\xe5" + struct.pack(">H", len(preview) + 2) + preview + payload[2:]


KINDS = {
    "baseline": saved(),
    "grey": saved("L"),
    "progressive": saved(progressive=True),
    "full chroma": saved(subsampling=0),
    "restart marks": saved(restart_marker_rows=1),
    "CMYK": saved("CMYK"),
    "preview": with_preview(saved()),
}


@pytest.mark.parametrize("shrink", [1, 2, 8])
@pytest.mark.parametrize("kind", KINDS)
def test_a_band_equals_those_rows_of_the_whole_and_prints_nothing(kind, shrink, capfd):
    image = EncodedImage(KINDS[kind])
    whole = image.grey(shrink)
    assert np.abs(whole.astype(int) - ArrayImage(BGR).grey(shrink)).mean() < 1.5
    for rows in (slice(0, 1), slice(3, 7), slice(5, 999)):
        np.testing.assert_array_equal(image.grey(shrink, rows), whole[rows])
    assert capfd.readouterr().err == ""


def test_what_the_decoder_refuses_is_unreadable():
    payload = bytearray(saved())
    payload[payload.index(b"\xff\xda") + 5] = 99  # a channel that the frame does not have
    with pytest.raises(UnreadableImageError):
        EncodedImage(bytes(payload)).grey(2)
