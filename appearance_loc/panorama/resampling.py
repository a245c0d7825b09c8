"""A strip's pixels as means of bilinear samples of a picture.

Both kinds take `x` and `y`, each (rows * factor, columns * factor): where the samples lie.
Columns wrap around.
"""

from __future__ import annotations

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Integers
from appearance_loc.compiled import kernel
from appearance_loc.linear import add_scaled


class Warp:
    """For any camera."""

    def __init__(self, x: Floats, y: Floats, factor: int) -> None:
        self._tables = np.ascontiguousarray(x), np.ascontiguousarray(y)
        self._size = x.shape[1] // factor, len(x) // factor

    def __call__(self, picture: Bytes) -> Floats:
        samples = cv2.remap(picture, *self._tables, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return cv2.resize(samples.astype(np.float32), self._size, interpolation=cv2.INTER_AREA)


class Stretch:
    """Several times faster, where the picture's rows and columns are parallel to the strip's."""

    def __init__(self, x: Floats, y: Floats, factor: int) -> None:
        self._down, self._across = _taps(y[:, 0], factor), _taps(x[0], factor)

    def __call__(self, picture: Bytes) -> Floats:
        columns, weights = self._across
        # The copy is writable and contiguous; any other kind would be compiled for anew.
        return _stretched(picture.copy(), *self._down, columns % picture.shape[1], weights)


def _taps(places: Floats, factor: int) -> tuple[Integers, Floats]:
    """(2 * factor, runs of `factor` places): the pixels on both sides of them, and weights."""
    before, part = np.divmod(places.reshape(-1, factor).T.copy(), 1)
    return np.vstack([before, before + 1]).astype(int), np.vstack([1 - part, part]) / factor


@kernel
def _stretched(
    picture: Bytes, rows: Integers, row_weights: Floats, columns: Integers, column_weights: Floats
) -> Floats:
    height, width = picture.shape
    strip = np.zeros((rows.shape[1], columns.shape[1]), np.float32)
    for row in range(len(strip)):
        line = np.zeros(width, np.float32)
        for tap in range(len(rows)):
            add_scaled(line, picture[rows[tap, row] % height], row_weights[tap, row])
        for tap in range(len(columns)):
            for column in range(strip.shape[1]):
                source = np.uintp(columns[tap, column])
                strip[row, column] += column_weights[tap, column] * line[source]
    return strip
