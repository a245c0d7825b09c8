import math

import numpy as np
import pytest
from small_world import repeat_frames, small_localizer, small_map

from appearance_loc.geometry import Pose3D
from appearance_loc.localization import candidates, spectra
from appearance_loc.localization.candidates import Index, Window, peaks
from appearance_loc.localization.spectra import RegionSweep, correlations


def descriptors():
    return [(f.pose, small_localizer().camera.look(f).descriptor()) for f in repeat_frames()[::4]]


def low_band(descriptor):
    spectrum = np.fft.rfft(descriptor, axis=1)
    spectrum[:, 0] = spectrum[:, spectra.FINE_FREQUENCIES + 1 :] = 0
    band = np.fft.irfft(spectrum, axis=1)
    return band / np.linalg.norm(band)


def test_the_sweep_gives_the_correlations_of_the_turned_images():
    region, (_, live) = small_map().regions[0], descriptors()[0]
    keyframe = np.tensordot(region.coefficients[3].astype(float), region.basis.astype(float), 1)
    expected = [
        np.vdot(low_band(keyframe), np.roll(low_band(live), -shift, axis=1))
        for shift in range(live.shape[1])
    ]
    swept = correlations(live, [region])[3]
    assert swept[:: len(swept) // len(expected)] == pytest.approx(expected, abs=0.002)


def test_a_region_holds_its_own_mean_at_any_heading_and_others_less():
    regions = small_map().regions
    sweep, mean = RegionSweep(regions), regions[1].basis[0].astype(np.float32)
    shares = sweep.shares(np.roll(mean, 8, axis=1))
    assert shares[1] == pytest.approx(1, abs=0.02)
    assert np.delete(shares, 1).max() < 0.8
    assert sweep.shares(mean, np.array([1, 0])) == pytest.approx(sweep.shares(mean)[[1, 0]])


@pytest.mark.parametrize("window", [None, Window(Pose3D(), 100.0, math.pi)])
def test_the_rough_search_hands_on_the_right_region(window, monkeypatch):
    monkeypatch.setattr(candidates, "SHORTLIST", 2)
    map = small_map()
    assert len(map.regions) > 4
    search = Index(map).candidates
    misses = [truth.distance_to(search(live, window, 1)[0].pose) for truth, live in descriptors()]
    assert max(misses) < 1


def test_peaks_are_distinct_in_place_or_in_heading():
    likeness = np.zeros((5, 128), np.float32)
    positions = np.array([[0, 0], [0.2, 0], [3, 0], [6, 0], [9, 0]], float)
    likeness[0, 0], likeness[1, 126], likeness[1, 64] = 0.9, 0.85, 0.7
    likeness[2, 0], likeness[3, 0], likeness[4, 0] = 0.8, 0.3, 1
    found = peaks(likeness, positions, np.arange(5) < 4, count=8)
    assert [peak[:2] for peak in found] == [(0, 0), (2, 0), (1, 64)]
