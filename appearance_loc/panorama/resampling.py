"""A strip's pixels as means of bilinear samples of a picture.

Both kinds take `x` and `y`, each (rows * factor, columns * factor): where the samples lie.
Columns wrap around.
"""

from __future__ import annotations

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Integers
from appearance_loc.compiled import kernel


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
        rows = _mixed_rows(np.require(picture, requirements=["C", "W"]), *self._down)
        return cv2.transpose(_mixed_rows(cv2.transpose(rows), *self._across))


def _taps(places: Floats, factor: int) -> tuple[Integers, Floats]:
    """For each run of `factor` places, the pixels on both sides of them and their weights."""
    before, part = np.divmod(places.reshape(-1, factor), 1)
    return np.hstack([before, before + 1]).astype(int), np.hstack([1 - part, part]) / factor


@kernel
def _mixed_rows(picture: Floats, sources: Integers, weights: Floats) -> Floats:
    mixed = np.zeros((len(sources), picture.shape[1]), np.float32)
    for row in range(len(sources)):
        for tap in range(sources.shape[1]):
            source, weight = sources[row, tap] % len(picture), weights[row, tap]
            for column in range(picture.shape[1]):
                mixed[row, column] += weight * np.float32(picture[source, column])
    return mixed
