import math

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from appearance_loc.panorama.filters import blurred, edge_energy, gaussian, local_contrast, turned
from appearance_loc.panorama.grid import STRIP

NOISE = np.random.default_rng(0).normal(size=STRIP.shape)
WALL = (120 + 100 * gaussian_filter(NOISE, 1.5, mode="wrap")).astype(np.float32)


def test_local_contrast_forgets_uneven_light():
    lamp = 0.7 + 0.4 * np.sin(2 * STRIP.azimuths)
    assert (
        np.corrcoef(local_contrast(WALL).ravel(), local_contrast(lamp * WALL).ravel())[0, 1] > 0.98
    )


def test_faint_noise_is_not_amplified():
    assert local_contrast(120 + NOISE).std() < 0.25 * local_contrast(WALL).std()


def test_edge_energy_forgets_which_side_is_bright():
    contrast = local_contrast(WALL)
    assert edge_energy(-contrast) == pytest.approx(edge_energy(contrast), abs=1e-5)


def test_the_seam_leaves_no_trace():
    rolled = edge_energy(local_contrast(np.roll(WALL, 100, axis=1)))
    assert rolled == pytest.approx(np.roll(edge_energy(local_contrast(WALL)), 50, axis=1), abs=1e-3)


@pytest.mark.parametrize("yaw", [0.3, -2.0, math.pi])
def test_turning_brings_a_strip_to_heading_zero(yaw):
    def view(heading):
        return np.cos(STRIP.azimuths + heading)[None]

    assert turned(view(yaw), yaw) == pytest.approx(view(0), abs=1e-3)


@pytest.mark.parametrize("shape", [(80, 256), (5, 33), (2, 3), (1, 1)])
@pytest.mark.parametrize("sigma", [0.6, 2.5, 3.0])
def test_the_blur_is_scipys_even_on_a_strip_smaller_than_itself(shape, sigma):
    strip = np.random.default_rng(0).random(shape, np.float32)
    reach = math.ceil(2.4 * sigma) / sigma
    expected = gaussian_filter(strip, sigma, mode=("reflect", "wrap"), truncate=reach)
    assert blurred(strip, gaussian(sigma)) == pytest.approx(expected, abs=1e-5)
