"""Filters that keep a strip's structure and drop its illumination. All wrap around in azimuth."""

import math

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.compiled import HALF, ZERO, add_scaled, kernel

TAPS_PER_PASS = 3  # of a blur, in each pass over the pixels


def gaussian(sigma: float) -> Floats:
    """Weights from the centre outward, for `sigma` in pixels. Zeros fill up the last pass."""
    weights = np.exp(-0.5 * (np.arange(math.ceil(2.4 * sigma) + 1) / sigma) ** 2)
    weights[0] /= 2  # The centre is added from both sides.
    return np.pad(weights / weights.sum() / 2, (0, -len(weights) % TAPS_PER_PASS)).astype(
        np.float32
    )


BLANK_SPREAD = 2.0  # grey levels of standard deviation
BLACK_LEVEL = 8.0  # grey levels added before the logarithm, so that dark noise stays small
DETAIL, SHADING = gaussian(0.8), gaussian(2.5)  # the band that is kept lies between the two
SURROUNDINGS, EDGE_SPREAD = gaussian(3.0), gaussian(0.6)
FAINTEST_CONTRAST = np.float32(0.015)  # of the brightness; anything fainter is not amplified
FAINTEST_EDGE = np.float32(0.02)  # squared gradient of local contrast, likewise


def is_blank(grey: Floats) -> bool:
    """Whether the pixels show nothing, as with a covered lens."""
    return bool(grey.std() < BLANK_SPREAD)


def local_contrast(strip: Floats, valid: Mask | None = None) -> Floats:
    """Band-passed log intensity over its local strength: about -2 to 2 under any light.

    `strip` is (rows, columns) grey from 0 to 255. The result is zero where not `valid`.
    """
    contrast = _normalized_detail(cv2.log(np.add(strip, BLACK_LEVEL, dtype=np.float32)))
    return contrast if valid is None else np.multiply(contrast, valid, out=contrast)


@kernel
def _normalized_detail(brightness: Floats) -> Floats:
    rows, columns = brightness.shape
    detail, energy = blurred(brightness, DETAIL), blurred(brightness, SHADING)
    for row in range(rows):
        for column in range(columns):
            detail[row, column] -= energy[row, column]
            energy[row, column] = detail[row, column] ** 2
    energy = blurred(energy, SURROUNDINGS)
    for row in range(rows):
        for column in range(columns):
            detail[row, column] /= np.sqrt(energy[row, column] + FAINTEST_CONTRAST**2)
    return detail


@kernel
def edge_energy(contrast: Floats) -> Floats:
    """How strongly, and along which direction, each neighbourhood is striped.

    An edge keeps its direction when lamps swap its bright and dark sides, and its energy spreads
    over several pixels, which forgives parallax. From (rows, columns) local contrast this gives
    (rows / 2, columns / 2, 2): upright minus level edges, and one diagonal minus the other.
    """
    pooled = _pooled_stripes(contrast)
    _, rows, columns = pooled.shape
    edges = np.empty((rows, columns, 2), np.float32)
    for channel in range(2):
        spread = blurred(pooled[channel], EDGE_SPREAD)
        for row in range(rows):
            # What a whole row shares, such as the line of the floor, looks the same everywhere.
            shared = ZERO
            for column in range(columns):
                shared += spread[row, column] / np.float32(columns)
            for column in range(columns):
                edges[row, column, channel] = spread[row, column] - shared
    return edges


@kernel
def _pooled_stripes(contrast: Floats) -> Floats:
    """(2, rows / 2, columns / 2): the gradient with its angle doubled, in 2x2 blocks."""
    rows, columns = contrast.shape
    pooled = np.zeros((2, rows // 2, columns // 2), np.float32)
    across, stripes = np.empty(columns, np.float32), np.empty((2, columns), np.float32)
    for row in range(rows // 2 * 2):
        across[0] = contrast[row, 1] - contrast[row, -1]
        across[-1] = contrast[row, 0] - contrast[row, -2]
        for column in range(columns - 2):
            across[column + 1] = contrast[row, column + 2] - contrast[row, column]
        above, below = (row - 1, row + 1) if 0 < row < rows - 1 else (row, row)
        for column in range(columns):
            x, y = HALF * across[column], HALF * (contrast[below, column] - contrast[above, column])
            weight = HALF / np.sqrt(x * x + y * y + FAINTEST_EDGE)
            stripes[0, column], stripes[1, column] = HALF * (x * x - y * y) * weight, x * y * weight
        for channel in range(2):
            for column in range(columns // 2):
                pair = stripes[channel, 2 * column] + stripes[channel, 2 * column + 1]
                pooled[channel, row // 2, column] += pair
    return pooled


def halved(strip: Floats) -> Floats:
    """The means of 2x2 blocks."""
    return cv2.resize(strip, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def enlarged(strip: Floats, factor: int) -> Floats:
    """`factor` times the rows and columns, interpolated linearly."""
    wide = cv2.resize(_wrapped(strip, 1), None, fx=factor, fy=factor)
    return wide[:, factor:-factor]


def neighbourhood_mean(strip: Floats, size: int) -> Floats:
    """The mean over `size` x `size` pixels, for each of any number of channels."""
    return cv2.blur(_wrapped(strip, size), (size, size))[:, size:-size]


def turned(strip: Floats, yaw: float) -> Floats:
    """The strip of a camera with heading `yaw`, as one with heading zero would see it."""
    columns = strip.shape[1]
    whole, part = divmod(yaw / math.tau * columns, 1)
    first = int(whole) % columns
    rolled = np.concatenate([strip[:, first:], strip[:, : first + 1]], axis=1, dtype=np.float32)
    return cv2.addWeighted(rolled[:, :-1], 1 - part, rolled[:, 1:], part, 0)


def _wrapped(strip: Floats, margin: int) -> Floats:
    return cv2.copyMakeBorder(np.asarray(strip, np.float32), 0, 0, margin, margin, cv2.BORDER_WRAP)


@kernel
def blurred(strip: Floats, weights: Floats) -> Floats:
    """(rows, columns) float32, mirrored at the top and bottom. Twice as fast as OpenCV's."""
    (rows, columns), reach = strip.shape, len(weights) - 1
    flat, width = _padded(strip, reach), columns + 2 * reach
    for step in (width, 1):
        total = np.zeros(len(flat) - 2 * reach * step, np.float32)
        for first in range(0, len(weights), TAPS_PER_PASS):
            before, after = (reach - first - TAPS_PER_PASS + 1) * step, (reach + first) * step
            _add_pairs(total, flat[before:], flat[after:], step, weights[first:])
        flat = total
    result = np.zeros((rows, columns), np.float32)
    for row in range(rows):
        add_scaled(result[row], flat[row * width :], 1.0)
    return result


@kernel
def _padded(strip: Floats, reach: int) -> Floats:
    """Flat, with `reach` more pixels on every side."""
    rows, columns = strip.shape
    padded = np.zeros((rows + 2 * reach, columns + 2 * reach), np.float32)
    for row in range(len(padded)):
        folded, line = (row - reach) % (2 * rows), padded[row]
        add_scaled(line[reach : reach + columns], strip[min(folded, 2 * rows - 1 - folded)], 1.0)
        for margin in range(reach):
            line[reach + columns + margin] = line[reach + margin]
            line[reach - 1 - margin] = line[reach - 1 - margin + columns]
    return padded.reshape(padded.size)


@kernel
def _add_pairs(total: Floats, before: Floats, after: Floats, step: int, weights: Floats) -> None:
    """Three `weights`, on pixels that lead `step` by `step` away from the centre."""
    near, middle, far = weights[0], weights[1], weights[2]
    for i in range(len(total)):
        once, twice = np.uintp(i + step), np.uintp(i + 2 * step)
        total[i] += (
            near * (before[twice] + after[i])
            + middle * (before[once] + after[once])
            + far * (before[i] + after[twice])
        )
