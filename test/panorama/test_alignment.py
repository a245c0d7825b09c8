import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from appearance_loc.panorama.alignment import DepthPoints, align, rays
from appearance_loc.panorama.filters import local_contrast
from appearance_loc.panorama.grid import STRIP
from appearance_loc.panorama.projection import arctan2, seen, seen_with_jacobian

RADIUS = 2.0
WAVES = np.random.default_rng(0).normal(0, 6, (3, 40))


def round_room(x, y, yaw):
    """The strip of a camera inside a patterned cylinder, from geometry of this test's own."""
    azimuth, elevation = np.meshgrid(STRIP.azimuths + yaw, STRIP.elevations)
    along = x * np.cos(azimuth) + y * np.sin(azimuth)
    reach = np.sqrt(along**2 + RADIUS**2 - x * x - y * y) - along
    wall = [x + reach * np.cos(azimuth), y + reach * np.sin(azimuth), reach * np.tan(elevation)]
    return local_contrast(128 + 6 * np.sin(np.dstack(wall) @ WAVES).sum(axis=2))


def relief():
    ranges = np.full((STRIP.rows // 2, STRIP.columns // 2), 1 / RADIUS, np.float32)
    return DepthPoints.of(round_room(0, 0, 0), STRIP, ranges, np.ones(ranges.shape, bool))


@pytest.mark.parametrize("seed", range(5))
def test_alignment_finds_the_motion_though_a_third_is_hidden(seed):
    random = np.random.default_rng(seed)
    motion = random.uniform(-1, 1, 3) * (0.2, 0.2, 3)
    live = round_room(*motion)
    live[:, :85] = round_room(1, 1, 1)[::-1, :85]
    start = np.append(motion + random.uniform(-1, 1, 3) * (0.03, 0.03, 0.015), [0, 0])
    assert align(relief(), live, start, 10).motion == pytest.approx([*motion, 0, 0], abs=0.004)


def test_a_blank_strip_saves_no_bits_and_says_nothing():
    blank = align(relief(), np.zeros(STRIP.shape, np.float32), np.zeros(5), 3)
    assert blank.bits == 0
    assert not blank.motion.any()
    assert np.diag(blank.covariance).min() >= 1


@pytest.mark.parametrize("axis", range(5))
def test_the_jacobian_agrees_with_finite_differences(axis):
    noise = np.random.default_rng(0).normal(size=STRIP.shape)
    strip = gaussian_filter(noise, 6, mode="wrap").astype(np.float32)
    directions = rays(STRIP)[:, 15:-15].reshape(3, -1)
    points = np.vstack([directions, np.full(directions.shape[1], 0.5)]).astype(np.float32)
    motion, step = np.float32([0.1, -0.2, 0.7, 0, 0]), np.eye(5, dtype=np.float32)[axis] * 1e-3
    after, before = (seen(strip, STRIP.top, points, motion + each) for each in (step, -step))
    analytic = seen_with_jacobian(strip, STRIP.top, points, motion)[1 + axis]
    assert np.linalg.norm((after - before) / 2e-3 - analytic) < 0.05 * np.linalg.norm(analytic)


def test_the_quick_arctangent_holds_in_every_quadrant():
    for y, x in np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32):
        assert arctan2(y, x) == pytest.approx(np.arctan2(y, x), abs=2e-5)
