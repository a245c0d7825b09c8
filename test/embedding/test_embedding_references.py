"""Each method against an independent implementation of it."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from sklearn import datasets, decomposition, manifold

from appearance_loc.embedding import LLE, MDS, PCA, Isomap
from appearance_loc.papers.embeddings.comparison import aligned

CLOUD = np.random.default_rng(0).normal(size=(60, 6)) * [5, 3, 1, 1, 1, 1]
ROLL, ALONG = datasets.make_swiss_roll(700, random_state=0)


def test_pca_is_scikit_learns():
    ours, theirs = PCA().fit(CLOUD[:50]), decomposition.PCA(2).fit(CLOUD[:50])
    assert_allclose(np.abs(ours.transform(CLOUD)), np.abs(theirs.transform(CLOUD)))


def test_mds_has_less_stress_than_pca():
    mds, pca = (
        np.square(pdist(each.fit_transform(CLOUD)) - pdist(CLOUD)).sum() for each in (MDS(), PCA())
    )
    assert mds < 0.7 * pca


def test_mds_places_a_new_sample_where_its_stress_is_least():
    model, wanted = MDS(tol=1e-8).fit(CLOUD[1:]), cdist(CLOUD[:1], CLOUD[1:])
    placed = model.transform(CLOUD[:1])[0]
    best = minimize(
        lambda at: np.square(cdist([at], model.embedding_) - wanted).sum(), placed + 0.1
    )
    assert_allclose(placed, best.x, atol=1e-3)


def test_isomap_unrolls_what_pca_cannot():
    ours = Isomap().fit_transform(ROLL)
    assert aligned(ours, ALONG[:, None])[1][0] > 0.99
    assert aligned(PCA().fit_transform(ROLL), ALONG[:, None])[1][0] < 0.5
    assert min(aligned(ours, manifold.Isomap(n_neighbors=8).fit_transform(ROLL))[1]) > 0.98


def test_lle_follows_a_helix_as_scikit_learns_does():
    turn = np.linspace(0, 10, 200)
    helix = np.column_stack([np.cos(turn), np.sin(turn), turn / 5])
    theirs = manifold.LocallyLinearEmbedding(n_neighbors=8, n_components=1).fit_transform(helix)
    assert aligned(LLE(1).fit_transform(helix), theirs)[1][0] > 0.999
