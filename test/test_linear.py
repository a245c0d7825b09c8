import numpy as np
import pytest

from appearance_loc.compiled import solved
from appearance_loc.subspace.orthonormal import orthonormalized


@pytest.mark.parametrize("size", [1, 5, 17])
def test_normal_equations_are_solved_from_their_lower_half(size):
    random = np.random.default_rng(size)
    design, right = random.normal(size=(40, size)), random.normal(size=size)
    normal = design.T @ design
    assert solved(np.tril(normal), right) == pytest.approx(np.linalg.solve(normal, right))


def test_orthonormal_axes_span_the_vectors():
    vectors = np.random.default_rng(0).normal(1, 1, (6, 100)).astype(np.float32)
    coordinates, axes = orthonormalized(vectors)
    assert axes @ axes.T == pytest.approx(np.eye(6), abs=1e-5)
    assert coordinates @ axes == pytest.approx(vectors, abs=1e-5)


def test_a_vector_that_adds_nothing_gets_no_axis():
    vectors = np.random.default_rng(0).normal(size=(4, 100)).astype(np.float32)
    vectors[1], vectors[2] = 0, 3 * vectors[0]
    coordinates, axes = orthonormalized(vectors)
    assert np.linalg.norm(axes, axis=1) == pytest.approx([1, 0, 0, 1], abs=0.02)
    assert coordinates @ axes == pytest.approx(vectors, abs=1e-4)
