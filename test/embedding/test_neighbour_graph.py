import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from appearance_loc.embedding import LLE, Isomap
from appearance_loc.papers.embeddings.comparison import aligned

ALONG = np.linspace(0, 1, 120)[:, None]
# A corridor whose two ends look the same.
LOOP = np.hstack([np.cos(6.25 * ALONG), np.sin(6.25 * ALONG)])


def follows(model, along=ALONG):
    return aligned(model.embedding_, along)[1][0]


@pytest.mark.parametrize("kind", [LLE, Isomap])
def test_positions_cut_the_short_circuit_between_look_alike_places(kind):
    plain, pruned = kind(1).fit(LOOP), kind(1).fit(LOOP, ALONG)
    assert follows(plain) < 0.9 < 0.97 < follows(pruned)
    assert pruned.n_pruned_ > 0


def test_a_new_sample_between_look_alikes_goes_to_one_end_and_not_the_middle():
    model = Isomap(1).fit(LOOP, ALONG)
    assert abs(model.transform([[1.0, -0.01]])[0, 0]) > 0.95 * model.embedding_.max()


def test_a_link_that_no_third_sample_confirms_is_cut_without_positions():
    samples = np.hstack([ALONG, np.zeros((120, 1))])
    distances = np.abs(samples[:, :1] - samples[:, 0])
    distances[10, 100] = distances[100, 10] = 0.001
    model = Isomap(1)
    model._link(distances, None)
    assert not model.graph_[10, 100]
    assert model.n_pruned_ == 1


@pytest.mark.parametrize("with_positions", [False, True])
def test_pieces_are_joined_across_their_smallest_gaps(with_positions):
    along = np.concatenate([start + ALONG[::4] for start in (4, 0, 6, 2)])
    model = Isomap(1).fit(np.hstack([along, 2 * along]), along if with_positions else None)
    assert model.n_bridges_ == 3
    assert connected_components(model.graph_)[0] == 1
    assert follows(model, along) == pytest.approx(1)
