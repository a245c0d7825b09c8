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
from appearance_loc.panorama.grid import STRIP
from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive


def flickering(depth, axis=0, period=40):
    rng = np.random.default_rng(0)

    def banded(picture):
        phases = np.indices(picture.shape)[axis] * 2 * np.pi / period + rng.uniform(0, 2 * np.pi)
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("camera", "axis", "period"),
    [(convert.chained(), 0, 40), (convert.chained(), 0, 13), (convert.dual_fisheye(), 1, 60)],
)
def test_rolling_bands_are_named_and_taken_out(camera, axis, period):
    frames = weaving_frames()[:16]
    steady = ConvertedDrive(frames, camera)
    banded = ConvertedDrive(frames, camera, flickering(0.2, axis, period))
    found = calibrated(banded)
    assert found.camera.lamp_bands == ("rows", "columns")[axis]
    assert 14 < int(re.search(r"Lamp bands: about (\d+)%", "".join(found.notes))[1]) < 28
    assert likeness(found.camera, banded, steady) > 0.9
    assert likeness(replace(found.camera, lamp_bands="absent"), banded, steady) < 0.75


@pytest.mark.slow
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
