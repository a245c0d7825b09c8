"""A start for robPCA that has not already absorbed the outliers: the 2002 paper's open problem.

Standard PCA gives a large occluder an axis of its own, and then no residual betrays it. So start
from the median image, and add axes only while they explain the pixels that are not outliers.
"""

import math

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.subspace.eigenspace import Eigenspace, standard_pca
from appearance_loc.subspace.equations import fill_in
from appearance_loc.subspace.outliers import OutlierTest
from appearance_loc.subspace.refit_outliers import refit_outliers

IMAGES_PER_AXIS = 3  # with fewer, an image's outliers are fitted and not outvoted
WORTHWHILE = 0.9  # a step must shrink the noise to this share
TRIES_PER_RANK = 4


def robust_start(test: OutlierTest, most_axes: int) -> tuple[Floats, Mask, int]:
    """An (n, m) reconstruction, the pixels that it cannot use, and the rank that it needed."""
    images, count = test.images, len(test.images)
    fitted = np.broadcast_to(test.median, images.shape)
    unused = test.unusable(fitted, test.missing)
    top = max(min(most_axes, count // IMAGES_PER_AXIS), 1)
    widest = standard_pca(fill_in(images, fitted, unused), top)
    trusted, least_noise = 0, math.inf
    for rank in [2**power for power in range((top - 1).bit_length())] + [top]:
        # Settle each rank first, or the next one's axes are spent on this one's mistakes.
        for _ in range(TRIES_PER_RANK):
            space = widest.truncated(rank)
            noise = _fair_noise(test, space)
            if noise > WORTHWHILE * least_noise:
                break
            trusted, least_noise = rank, noise
            fitted = refit_outliers(test, space)
            unused = test.unusable(fitted, unused)
            widest = standard_pca(fill_in(images, fitted, unused), top)
    return fitted, unused, trusted


def needed_rank(test: OutlierTest, space: Eigenspace) -> int:
    """The rank, halved while that hardly hurts: ghosts in filled-in pixels live on spare axes."""
    rank, enough = len(space.axes), _fair_noise(test, space) / WORTHWHILE
    while rank > 1 and _fair_noise(test, space.truncated(rank // 2)) <= enough:
        rank //= 2
    return rank


def _fair_noise(test: OutlierTest, space: Eigenspace) -> float:
    """Even axes of pure noise shrink the residuals, by the share of images that they use up."""
    count, rank = space.coefficients.shape
    return test.noise(space.reconstruction()) / math.sqrt(max(count - rank - 1, 1) / count)
