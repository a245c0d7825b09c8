import re

import numpy as np
import pytest
from camera_scenes import calibrated, weaving_frames

from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive


def flickering(depth, axis=0, period=40):
    rng = np.random.default_rng(0)

    def banded(picture):
        phases = np.indices(picture.shape)[axis] * 2 * np.pi / period + rng.uniform(0, 2 * np.pi)
        return np.uint8(np.clip(picture * (1 + depth * np.sin(phases)), 0, 255))

    return banded


def warnings(*conversions):
    notes = calibrated(ConvertedDrive(weaving_frames()[:16], *conversions)).notes
    return [note for note in notes if "flicker" in note]


@pytest.mark.parametrize(("camera", "axis"), [(convert.chained(), 0), (convert.dual_fisheye(), 1)])
def test_rolling_bands_get_a_warning_with_their_depth(camera, axis):
    (note,) = warnings(camera, flickering(0.2, axis))
    assert 12 < int(re.search(r"WARNING.* (\d+)%", note)[1]) < 28


def test_a_changing_exposure_is_no_flicker():
    assert warnings(flickering(0.3, period=1e9)) == []
