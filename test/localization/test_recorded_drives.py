"""The headline figures, on the recordings beside the checkout. benchmarks/accuracy.py has all."""

import numpy as np
import pytest
from shared_data import shared

from benchmarks.datasets import frames_of, map_of, single, tracked

pytestmark = pytest.mark.slow


def test_the_real_woodland_drive():
    shared("sussex")
    metrics = single(map_of("sussex/teach"), frames_of("sussex/repeat"))
    assert metrics.position_m.median <= 0.2
    assert metrics.within_50cm >= 0.95
    assert metrics.wrongly_ok == 0


def test_no_repeating_wall_of_the_rendered_house_catches_a_frame():
    shared("house")
    assert single(map_of("house/tour"), frames_of("house/repeat-day")).position_m.max < 0.1


def test_the_rendered_house_in_the_evening():
    shared("house")
    metrics = single(map_of("house/tour"), frames_of("house/repeat-evening"))
    assert metrics.position_m.median <= 0.04
    assert min(metrics.within_50cm, metrics.ok) >= 0.9
    assert metrics.wrongly_ok == 0


def test_the_rendered_house_in_a_crowd():
    shared("house")
    errors = tracked(map_of("house/tour"), frames_of("house/repeat-crowd")).errors
    assert np.mean(errors[20:] <= 0.25) >= 0.95
