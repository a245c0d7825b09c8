import numpy as np
import pytest

from appearance_loc.subspace.hypotheses import HypothesisTester

CELLS, SIZE, AXES = 64, 16, 8
HALVES = (np.arange(CELLS) - np.arange(0, CELLS, 16)[:, None]) % CELLS < CELLS // 2


def problem(seed, hidden_share):
    """A tester, an image with one run of cells replaced, its coefficients, and that run."""
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(CELLS * SIZE, AXES)))[0].T
    coefficients = 10 * random.normal(size=AXES)
    image = coefficients @ axes
    hidden = np.roll(np.arange(CELLS) < hidden_share * CELLS, random.integers(CELLS)).repeat(SIZE)
    image[hidden] = 3 * image.std() * random.normal(size=hidden.sum())
    cells = np.arange(CELLS * SIZE).reshape(CELLS, SIZE)
    return HypothesisTester(axes, cells, HALVES, noise=1e-3), image, coefficients, hidden


def solved(method, image, known=None):
    return method(image, np.ones(len(image), bool) if known is None else known, np.zeros(AXES))


def miss(hypothesis, coefficients):
    return np.linalg.norm(hypothesis.coefficients - coefficients) / np.linalg.norm(coefficients)


@pytest.mark.parametrize("seed", range(5))
def test_half_an_image_gives_the_coefficients(seed):
    tester, image, coefficients, _ = problem(seed, 0.5)
    robust = solved(tester.best, image)
    assert miss(robust, coefficients) < 0.1
    assert miss(solved(tester.projection, image), coefficients) > 0.4


def test_the_more_is_hidden_the_fewer_bits_are_saved():
    problems = (problem(0, share) for share in (0, 0.3, 0.6, 1))
    bits = [solved(tester.best, image).bits for tester, image, *_ in problems]
    assert bits == sorted(bits, reverse=True)
    assert bits[-1] < 0.05 * bits[0]


def test_unknown_pixels_have_no_say():
    tester, image, coefficients, hidden = problem(0, 0.4)
    for method in (tester.best, tester.projection):
        hypothesis = solved(method, image, known=~hidden)
        assert miss(hypothesis, coefficients) < 0.1
