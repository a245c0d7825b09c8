"""What all four embeddings promise."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from appearance_loc.embedding import METHODS, make_embedding
from appearance_loc.papers.embeddings.comparison import aligned

pytestmark = pytest.mark.parametrize("method", METHODS)


def sheet(count, seed=0):
    """Points on a gently bent sheet in 12 dimensions, and their places on it."""
    places = np.random.default_rng(seed).uniform(0, (1.5, 1), (count, 2))
    bent = np.column_stack([places, 0.1 * np.sin(2 * places)])
    return bent @ np.linalg.qr(np.random.default_rng(9).normal(size=(12, 4)))[0].T, places


@pytest.mark.parametrize("with_positions", [False, True])
def test_new_samples_land_where_they_belong(method, with_positions):
    samples, places = sheet(190)
    model = make_embedding(method).fit(samples[:150], places[:150] if with_positions else None)
    fitted, correlation = aligned(
        np.vstack([model.embedding_, model.transform(samples[150:])]), places
    )
    assert min(correlation) > 0.98
    assert np.linalg.norm(fitted - places, axis=1)[150:].mean() < 0.05


def test_training_samples_land_on_themselves(method):
    samples, _ = sheet(80)
    model = make_embedding(method).fit(samples)
    assert_allclose(
        model.transform(samples), model.embedding_, atol=0.02 * np.ptp(model.embedding_)
    )


def test_clones_agree_and_float32_stays(method):
    samples = sheet(40)[0].astype(np.float32)
    model = make_embedding(method).set_params(n_components=3)
    assert_array_equal(clone(model).fit_transform(samples), model.fit_transform(samples))
    assert model.embedding_.dtype == model.transform(samples).dtype == np.float32
    assert make_pipeline(StandardScaler(), model).fit(samples).transform(samples).shape == (40, 3)


def test_the_order_of_samples_does_not_turn_the_axes(method):
    samples, _ = sheet(60)
    forwards, backwards = (
        make_embedding(method).fit_transform(s) for s in (samples, samples[::-1])
    )
    assert_allclose(forwards, backwards[::-1], atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_tiny_sets_keep_the_shape_and_stay_apart(method, count):
    samples, places = sheet(count)
    model = make_embedding(method, 3).fit(samples, places)
    assert model.embedding_.shape == (count, 3)
    gaps = np.linalg.norm(model.transform(samples)[:, None] - model.embedding_, axis=2)
    assert_array_equal(gaps.argmin(axis=1), np.arange(count))


@pytest.mark.parametrize("with_positions", [False, True])
def test_duplicates_lie_together(method, with_positions):
    along = np.concatenate([np.linspace(0, 1, 30), np.full(25, 0.5)])
    samples = np.column_stack([np.cos(along), np.sin(along)])
    line = make_embedding(method, 1).fit_transform(samples, along if with_positions else None)
    assert np.ptp(line[30:]) < 0.02 * np.ptp(line)
    assert aligned(line, along[:, None])[1][0] > 0.95


@pytest.mark.parametrize("samples", [np.ones((20, 5)), np.ones((20, 0)), np.eye(20)])
def test_sets_without_any_order_give_finite_places(method, samples):
    model = make_embedding(method).fit(samples, np.zeros((20, 2)))
    assert np.isfinite([model.embedding_, model.transform(samples + 1)]).all()


def test_misuse_is_named(method):
    samples, places = sheet(10)
    with pytest.raises(ValueError, match="one of pca"):
        make_embedding(method.upper())
    with pytest.raises(ValueError, match="NaN"):
        make_embedding(method).fit(samples * np.nan)
    with pytest.raises(ValueError, match="10 rows"):
        make_embedding(method).fit(samples, places[1:])
