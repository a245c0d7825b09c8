"""A start for robPCA that has not already absorbed the outliers: the 2002 paper's open problem.

Standard PCA gives a large occluder an axis of its own, and then no residual shows it. So start
from the median image, and add axes only while they explain the pixels that are not outliers.
"""

import math

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.subspace.eigenspace import Eigenspace, standard_pca
from appearance_loc.subspace.equations import fill_in
from appearance_loc.subspace.outliers import OutlierTest
from appearance_loc.subspace.refit_outliers import refit_outliers

IMAGES_PER_AXIS = 3  # with fewer, the axes can fit a single image's outliers
MAX_NOISE_LEFT = 0.9  # a step is accepted only if it lowers the noise to this share
TRIES_PER_RANK = 4


def robust_start(test: OutlierTest, max_rank: int) -> tuple[Floats, Mask, int]:
    """An (n, m) reconstruction, the pixels that it cannot use, and the rank that it needed."""
    images, count = test.images, len(test.images)
    fitted = np.broadcast_to(test.median, images.shape)
    unused = test.unusable(fitted, test.missing)
    top = max(min(max_rank, count // IMAGES_PER_AXIS), 1)
    full_rank = standard_pca(fill_in(images, fitted, unused), top)
    trusted, least_noise = 0, math.inf
    for rank in [2**power for power in range((top - 1).bit_length())] + [top]:
        # Converge at each rank first, or the next rank's axes would fit undetected outliers.
        for _ in range(TRIES_PER_RANK):
            space = full_rank.truncated(rank)
            noise = _unbiased_noise(test, space)
            if noise > MAX_NOISE_LEFT * least_noise:
                break
            trusted, least_noise = rank, noise
            fitted = refit_outliers(test, space)
            unused = test.unusable(fitted, unused)
            full_rank = standard_pca(fill_in(images, fitted, unused), top)
    return fitted, unused, trusted


def needed_rank(test: OutlierTest, space: Eigenspace) -> int:
    """The rank, halved while the noise hardly grows. Spare axes would keep traces of outliers."""
    rank, enough = len(space.axes), _unbiased_noise(test, space) / MAX_NOISE_LEFT
    while rank > 1 and _unbiased_noise(test, space.truncated(rank // 2)) <= enough:
        rank //= 2
    return rank


def _unbiased_noise(test: OutlierTest, space: Eigenspace) -> float:
    """The noise, corrected for degrees of freedom: even axes of pure noise shrink residuals."""
    count, rank = space.coefficients.shape
    return test.noise(space.reconstruction()) / math.sqrt(max(count - rank - 1, 1) / count)
