"""The ranges that mapping learns, against the simulator's true ones."""

from functools import cache

import numpy as np
import pytest
from small_world import building, small_map

from appearance_loc.evaluation.simulation import SimulatedDrive, routes
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK
from appearance_loc.panorama.grid import STRIP

CELLS = STRIP.shrunk(DESCRIPTOR_SHRINK)
# Higher up is mostly plain ceiling, which has no parallax to learn from.
BELOW_CEILING = CELLS.elevations < np.radians(35)


@cache
def learnt_and_true():
    """Two (keyframes, rows, columns) arrays of inverse ranges. The true ones are without people."""
    drive, learnt, true = SimulatedDrive(building(), routes.tour(building())), [], []
    for keyframe in small_map().keyframes:
        index = np.linalg.norm(drive.route[:, :2] - keyframe.pose[:2], axis=1).argmin()
        blocks = (1 / drive.true_ranges(index)).reshape(
            CELLS.rows, -1, CELLS.columns, DESCRIPTOR_SHRINK
        )
        true.append(blocks.mean(axis=(1, 3)))
        learnt.append(keyframe.inverse_ranges)
    return np.array(learnt)[:, BELOW_CEILING], np.array(true)[:, BELOW_CEILING]


def relative_errors():
    learnt, true = learnt_and_true()
    return np.abs(learnt / true - 1)


def test_most_ranges_are_close_to_the_truth():
    assert np.median(relative_errors()) < 0.12
    assert np.mean(relative_errors() < 0.25) > 0.75


def test_no_keyframe_is_far_off():
    assert np.median(relative_errors(), axis=(1, 2)).max() < 0.28


@pytest.mark.parametrize(
    ("nearest", "farthest", "bias"), [(0.5, 1, 0.14), (1, 2, 0.05), (2, 4, 0.04), (4, 15, 0.08)]
)
def test_ranges_have_the_right_scale_near_and_far(nearest, farthest, bias):
    learnt, true = learnt_and_true()
    band = (nearest < 1 / true) & (1 / true <= farthest)
    assert np.median(learnt[band] / true[band]) == pytest.approx(1, abs=bias)
