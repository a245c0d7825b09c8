from types import SimpleNamespace

import numpy as np
import pytest

from appearance_loc.localization.error_model import ErrorModel, radius
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.map.map import TRIAL

CLAIMED = 0.002  # metres and radians


def trials(error=2 * CLAIMED):
    """A sound map's, whose errors have the standard deviation `error`."""
    rows = np.zeros(2000, TRIAL)
    rows["error"] = np.random.default_rng(0).normal(0, error, (len(rows), 3))
    rows["covariance"], rows["interpolation_error"] = CLAIMED**2 * np.eye(3), 0.2
    rows["support"], rows["rival_support"], rows["impostor_support"] = 0.8, 0.15, 0.1
    return rows


@pytest.mark.parametrize("error", [2 * CLAIMED, 2.3 * CLAIMED, 0.03, 0.1])
def test_the_calibrated_variance_is_that_of_the_errors(error):
    model = ErrorModel.from_trials(trials(error))
    variances = model.inflation * CLAIMED**2 + model.floor
    assert np.all((variances > 0.85 * error**2) & (variances < 1.6 * error**2))


def test_twins_and_a_few_symmetric_places_do_not_spoil_the_rest_of_the_map():
    rows = trials()
    rows["rival_support"][::2] = 0.8
    rows["error"][::8, 0] = 11.0
    rows["error"][1::8, 2] = np.pi
    rows["impostor_support"][::50] = 0.8
    assert Likelihood.from_trials(rows).convincing < 0.3
    assert not ErrorModel.from_trials(rows).floor.any()


@pytest.mark.parametrize(
    ("error", "miss", "doubted"), [(0.04, 0.3, True), (0.003, 0.3, False), (0.04, 0.1, False)]
)
def test_weak_matches_are_doubted_only_where_parallax_says_little(error, miss, doubted):
    rows, weak, strong = trials(), SimpleNamespace(support=0.3), SimpleNamespace(support=0.8)
    rows["error"][:, :2], rows["covariance"] = (error, 0), error**2 * np.eye(3)
    rows["miss_support"] = miss
    model, tight = ErrorModel.from_trials(rows), CLAIMED**2 * np.eye(3)
    assert (radius(model.at_least_shared(tight, weak)) > 1) == doubted
    assert radius(model.at_least_shared(tight, strong)) < 0.3


def test_other_lamps_and_an_offset_lower_the_bar_but_do_not_add_up():
    def lifted(light, offset):
        match = SimpleNamespace(support=0.2, change_of_light=light, offset=offset)
        return Likelihood.from_trials(trials()).as_if_mapped(match)

    assert lifted(0.02, 0.3) == 0.2
    assert 0.24 < lifted(0.3, 0.3) == lifted(0.02, 2.0) == lifted(0.3, 2.0) < 0.3


def test_look_alikes_raise_the_bar():
    rows = trials()
    rows["rival_support"][::10] = 0.27
    assert Likelihood.from_trials(rows).convincing > Likelihood.from_trials(trials()).convincing


def test_a_map_that_cannot_tell_a_frame_from_nonsense_trusts_nothing():
    rows = trials()
    rows["impostor_support"] = 0.7
    assert Likelihood.from_trials(rows).convincing > 0.8
