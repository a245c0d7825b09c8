"""Which residuals are too large: the global and the local threshold (section 3.3).

`errors` are (n, m) absolute residuals, or their means over blobs. Thresholds are in the same unit.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.robust_statistics import MEDIAN_TO_SIGMA

BLOB_PIXELS = 5
# People may hide a pixel in half of the images, so its noise is a low quantile of its errors.
NOISE_QUANTILE = 0.1
MIN_INLIER_SHARE = 0.3  # of a pixel's values, or a bad fit to it could never recover
MAX_NOISE_RATIO = 3.0  # to the median pixel's; a noisier pixel is nearly always occluded
ROUNDING_MARGIN = 1.001  # so that the last value to be kept is not lost to rounding
# A pixel is constant if it varies by less than this share of the 80% quantile over all pixels.
CONSTANT_RATIO = 0.1
SAMPLED_IMAGES = 48
SAMPLED_PIXELS = 600


def global_threshold(errors: Floats, unused: Mask, factor: float) -> float:
    """`factor` times the root of the discarded variance per pixel."""
    energy = np.square(errors * ~unused).sum(dtype=np.float64)
    return factor * float(np.sqrt(energy / max(unused.size - np.count_nonzero(unused), 1)))


def local_threshold(errors: Floats, missing: Mask, factor: float, minimum: float) -> Floats:
    """(n, m): `factor` times each pixel's own robust deviation, or the whole image's if larger.

    It is raised for an image that fits badly all over, which shows new light and not an occluder.
    """
    by_image = image_sigmas(errors, missing)[:, None]
    by_image = np.maximum(by_image, max(float(np.median(by_image)), minimum))
    sample = slice(None, None, len(errors) // SAMPLED_IMAGES + 1)
    relative = (errors[sample] / by_image[sample]).T
    pixel_noise, kept = known_quantiles(
        relative, missing[sample].T, NOISE_QUANTILE, MIN_INLIER_SHARE
    )
    usual = float(np.median(pixel_noise[pixel_noise > 0])) if pixel_noise.any() else 1.0
    noise_ratio = np.clip(pixel_noise / usual, 1, MAX_NOISE_RATIO)
    return by_image * np.maximum(factor * noise_ratio, kept * ROUNDING_MARGIN)


def constant_pixels(deviations: Floats, missing: Mask) -> Mask:
    """(m,) the pixels that hardly leave their median, such as the black rim of a mirror image.

    Their lack of noise says nothing about the noise of the others.
    """
    sample = slice(None, None, len(deviations) // SAMPLED_IMAGES + 1)
    variation = known_median(deviations[sample].T, missing[sample].T)
    return (variation < CONSTANT_RATIO * np.quantile(variation, 0.8)) | ~(
        deviations * ~missing
    ).any(axis=0)


def image_sigmas(errors: Floats, missing: Mask) -> Floats:
    """(n,) each image's median absolute deviation, scaled to a standard deviation."""
    sample = pixel_sample(errors)
    return MEDIAN_TO_SIGMA * known_median(errors[sample], missing[sample])


def pixel_sample(images: Floats) -> tuple[slice, slice]:
    """An index of enough pixels for a median. Its step meets every column and colour."""
    pixels = images.shape[1]
    steps = range(max(pixels // SAMPLED_PIXELS, 1), 0, -1)
    return np.s_[:, :: next(step for step in steps if math.gcd(step, pixels) == 1)]


def known_median(values: Floats, missing: Mask) -> Floats:
    return known_quantiles(values, missing, 0.5)[0]


def known_quantiles(values: Floats, missing: Mask, *shares: float) -> Floats:
    """(shares, rows): the known value that has that share of its row below it; 0 if none is."""
    ordered = values.copy()
    ordered[missing] = np.inf
    ordered.sort(axis=1)
    counts = values.shape[1] - np.count_nonzero(missing, axis=1)
    chosen = ordered[np.arange(len(values)), np.outer(shares, counts).astype(int)]
    return np.where(counts > 0, chosen, values.dtype.type(0))


def pooled(errors: Floats, image_shape: tuple[int, ...] | None) -> Floats:
    """(n, m) errors, each averaged over its surroundings and colours: occluders are blobs."""
    if image_shape is None:
        return errors
    rows, columns = image_shape[:2]
    pictures = errors.reshape(len(errors), rows, columns, -1)
    channels = pictures.shape[3]
    grey = pictures[..., 0] if channels == 1 else np.einsum("...c->...", pictures) / channels
    box = np.full(BLOB_PIXELS, 1 / BLOB_PIXELS)
    blurred = np.array([cv2.sepFilter2D(picture, -1, box, box) for picture in grey])
    return (blurred if channels == 1 else blurred.repeat(channels, axis=2)).reshape(errors.shape)
