"""Small copies of a few pictures, from which a camera is worked out."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.frames import Image

MAX_PIXELS = 1024 * 512


def thumbnail(image: Image, max_pixels: int = MAX_PIXELS) -> Bytes:
    """The whole grey picture, with at most about `max_pixels`."""
    width, height = image.size
    zoom = min(1.0, (max_pixels / (width * height)) ** 0.5)
    shrink = max(n for n in (1, 2, 4, 8) if n * zoom <= 1 and width % n == height % n == 0)
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    return cv2.resize(image.grey(shrink), size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Thumbnails:
    """`pictures` (n, rows, columns) are reduced from pictures of `size`, width and height."""

    pictures: Bytes
    size: tuple[int, int]

    @property
    def zoom(self) -> float:
        return self.pictures.shape[2] / self.size[0]

    @property
    def aspect(self) -> float:
        return self.size[0] / self.size[1]

    def full(self, point: complex) -> complex:
        """A thumbnail's column + 1j * row, at full size."""
        point += 0.5 + 0.5j
        rows, columns = self.pictures.shape[1:]
        return complex(
            point.real * self.size[0] / columns - 0.5, point.imag * self.size[1] / rows - 0.5
        )

    def resized(self, columns: int) -> Thumbnails:
        """No wider than `columns`."""
        columns = min(columns, self.pictures.shape[2])
        shape = columns, max(1, round(columns / self.aspect))
        pictures = [cv2.resize(each, shape, interpolation=cv2.INTER_AREA) for each in self.pictures]
        return Thumbnails(np.array(pictures), self.size)

    def mean(self) -> Floats:
        return self.pictures.mean(axis=0, dtype=np.float32)
