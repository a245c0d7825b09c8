import re
from dataclasses import replace

import numpy as np
import pytest
from camera_scenes import calibrated, weaving_frames

from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Band
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.errors import InputError
from appearance_loc.panorama.filters import local_contrast
from appearance_loc.panorama.grid import STRIP, StripGrid
from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive

pytestmark = pytest.mark.slow


def flickering(depth, axis=0, period=40):
    rng = np.random.default_rng(0)

    def banded(picture):
        phases = np.indices(picture.shape)[axis] * 2 * np.pi / period + rng.uniform(0, 2 * np.pi)
        return np.uint8(np.clip(picture * (1 + depth * np.sin(phases)), 0, 255))

    return banded


def in_each_half(conversion):
    return lambda picture: np.hstack([conversion(half) for half in np.hsplit(picture, 2)])


def before_stitching(depth, axis, cycles=7):
    """Bands in two equidistant lenses, each at its own phase, as a 512x256 panorama shows them."""
    rng = np.random.default_rng(0)
    x, y, z = np.moveaxis(StripGrid(256, 512, np.pi / 2).directions(), -1, 0)
    line = (z, y)[axis] / np.hypot(y, z) * np.arccos(np.abs(x))

    def banded(picture):
        phases = 2 * cycles * line + np.where(x < 0, *rng.uniform(0, 2 * np.pi, 2))
        return np.uint8(np.clip(picture * (1 + depth * np.sin(phases)), 0, 255))

    return banded


def likeness(camera, drive, other):
    """The least correlation between the two drives' frames, as the localizer sees them."""
    unwrap = Unwrapper(camera, STRIP).unwrap
    ours, theirs = (
        [local_contrast(unwrap(frame.image)).ravel() for frame in each.frames()]
        for each in (drive, other)
    )
    return min(np.corrcoef(pair)[0, 1] for pair in zip(ours, theirs, strict=True))


@pytest.mark.parametrize(
    ("camera", "bands", "layout"),
    [
        (convert.chained(), flickering(0.2), "rows"),
        (convert.chained(), flickering(0.2, period=13), "rows"),
        (convert.dual_fisheye(), flickering(0.2, axis=1, period=60), "columns"),
        (convert.dual_fisheye(), in_each_half(flickering(0.2, period=60)), "lens_rows"),
        (convert.chained(), before_stitching(0.2, axis=0), "stitched_rows"),
        (convert.chained(), before_stitching(0.2, axis=1), "stitched_columns"),
    ],
)
def test_rolling_bands_are_named_and_taken_out(camera, bands, layout):
    frames = weaving_frames()[:16]
    steady, banded = ConvertedDrive(frames, camera), ConvertedDrive(frames, camera, bands)
    found = calibrated(banded)
    assert found.camera.lamp_bands == layout
    assert 14 < int(re.search(r"Lamp bands: about (\d+)%", "".join(found.notes))[1]) < 28
    assert likeness(found.camera, banded, steady) > 0.9
    assert likeness(replace(found.camera, lamp_bands="absent"), banded, steady) < 0.75


def test_a_drive_with_bands_calibrates_as_one_without():
    drive = ConvertedDrive(weaving_frames(), convert.turned(40), flickering(0.3), late=0.3)
    found = calibrated(drive)
    assert found.unknown == ()
    assert (found.delay, np.degrees(found.mount.yaw)) == pytest.approx((0.3, 40), rel=0.03)


def test_a_changing_exposure_is_no_flicker():
    found = calibrated(ConvertedDrive(weaving_frames()[:16], flickering(0.3, period=1e9)))
    assert found.camera.lamp_bands == "absent"
    assert not any("bands" in note for note in found.notes)


@pytest.mark.parametrize(("depth", "given"), [(0.3, "absent"), (0, "rows")])
def test_the_setting_is_obeyed(depth, given):
    drive = ConvertedDrive(weaving_frames()[:6], flickering(depth))
    assert calibrated(drive, lamp_bands=given).camera.lamp_bands == given


def test_a_map_keeps_its_bands_and_an_older_one_has_none():
    stored = Camera(Band((512, 256)), lamp_bands="rows").to_dict()
    assert Camera.from_dict(stored).lamp_bands == "rows"
    with pytest.raises(InputError, match="lamp_bands"):
        Camera.from_dict(stored | {"lamp_bands": "rings"})
    del stored["lamp_bands"]
    assert Camera.from_dict(stored).lamp_bands == "absent"
