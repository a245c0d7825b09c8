"""A camera's picture becomes a strip, each pixel of which is a mean of bilinear samples."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Integers, Mask
from appearance_loc.camera.camera import NO_BANDS, Camera
from appearance_loc.camera.flicker import without_bands
from appearance_loc.camera.models import Band
from appearance_loc.camera.wrong_camera import SurroundCheck, another_camera
from appearance_loc.compiled import add_scaled, kernel
from appearance_loc.errors import InputError
from appearance_loc.frames import Image
from appearance_loc.panorama.grid import StripGrid

SHRINKS = (8, 4, 2, 1)
# Picture pixels per strip pixel that shrinking must leave, or the strip would come out blurred.
MIN_DENSITY = 1.5
SHARP_DENSITY = 0.8
MAX_OVERSAMPLING = 6  # samples along each side of a strip pixel
ASPECT_TOLERANCE = 0.03
CACHED_SIZES = 4


class Unwrapper:
    """Unwraps one camera's pictures, of any resolution, onto one grid.

    Attributes:
        valid: (rows, columns), the directions that the camera sees.
    """

    def __init__(self, camera: Camera, grid: StripGrid) -> None:
        self.camera = camera
        self.grid = grid
        _, seen = camera.pixels(grid.finer(2).directions())
        self.valid: Mask = seen[::2, ::2] & seen[1::2, 1::2]
        if not self.valid[1:, 1:].any():
            raise InputError("the camera, as set, sees nothing near the horizon")
        self._plan = lru_cache(CACHED_SIZES)(self._new_plan)

    @property
    def is_sharp(self) -> bool:
        """Whether the camera has about a pixel for each of the grid's."""
        return bool(self._density()[0] > SHARP_DENSITY)

    def unwrap(self, image: Image) -> Floats:
        """(rows, columns) float32 grey from 0 to 255, upright and in the camera's own heading.

        Raises UnreadableImageError for a damaged picture, InputError for another camera's.
        """
        plan = self._plan(image.size)
        picture = image.grey(plan.shrink, plan.rows)
        plan.check.verify(picture)
        return plan.resample(without_bands(picture, self.camera.lamp_bands))

    def _new_plan(self, size: tuple[int, int]) -> _Plan:
        zoom = np.divide(size, self.camera.size)
        if not same_shape(size, self.camera.size):
            raise another_camera(self.camera, "a {}x{} picture".format(*size))
        typical, densest = self._density() * zoom[0]
        # Only a shrink that divides the width leaves the two ends of a panorama joined.
        fitting = (each for each in SHRINKS if size[0] % each == 0)
        shrink = next((each for each in fitting if typical / each >= MIN_DENSITY), 1)
        oversampling = int(np.clip(round(densest / shrink), 1, MAX_OVERSAMPLING))
        pixels, _ = self.camera.pixels(self.grid.finer(oversampling).directions())
        x, y = np.moveaxis((pixels + 0.5) * zoom / shrink - 0.5, -1, 0).astype(np.float32)
        y = np.clip(y, 0, size[1] // shrink - 1)
        band = isinstance(self.camera.projection, Band)
        if not band:
            x = np.clip(x, 0, size[0] // shrink - 1)
        rows = slice(int(y.min()), int(np.ceil(y.max())) + 1)
        if self.camera.lamp_bands != NO_BANDS:  # The sensors' lines lie in the whole picture.
            rows = slice(0, size[1] // shrink)
        resampler = Stretch if band and not self.camera.tilt else Warp
        resample = resampler(x, y - np.float32(rows.start), oversampling)
        return _Plan(shrink, rows, resample, SurroundCheck(self.camera, zoom / shrink, rows))

    def _density(self) -> Floats:
        """Picture pixels per strip pixel: typically along the coarser axis, and at the densest."""
        pixels, _ = self.camera.pixels(self.grid.directions())
        down, across = (np.linalg.norm(np.diff(pixels, axis=axis), axis=-1) for axis in (0, 1))
        steps = np.stack([down[:, 1:], across[1:]])[:, self.valid[1:, 1:]]
        return np.array([np.median(steps, axis=1).min(), np.percentile(steps, 80, axis=1).max()])


def same_shape(size: tuple[int, int], other: tuple[int, int]) -> bool:
    """Whether one is the other at another resolution. A thin strip's height gets rounded."""
    stretch = size[0] * other[1] / (size[1] * other[0])
    return abs(stretch - 1) <= max(ASPECT_TOLERANCE, 1 / max(min(size[1], other[1]), 10))


@dataclass(frozen=True)
class _Plan:
    """All that depends on the picture's resolution. `rows` are those of the shrunk picture."""

    shrink: int
    rows: slice
    resample: Stretch | Warp
    check: SurroundCheck


class Warp:
    """Resamples any camera's picture. Columns wrap around.

    `x` and `y`, each (rows * factor, columns * factor), say where in the picture the samples lie.
    """

    def __init__(self, x: Floats, y: Floats, factor: int) -> None:
        self._tables = np.ascontiguousarray(x), np.ascontiguousarray(y)
        self._size = x.shape[1] // factor, len(x) // factor

    def __call__(self, picture: Bytes) -> Floats:
        samples = cv2.remap(picture, *self._tables, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return cv2.resize(samples.astype(np.float32), self._size, interpolation=cv2.INTER_AREA)


class Stretch:
    """As `Warp`, and several times faster, for pictures whose axes are parallel to the strip's."""

    def __init__(self, x: Floats, y: Floats, factor: int) -> None:
        self._down, self._across = _taps(y[:, 0], factor), _taps(x[0], factor)

    def __call__(self, picture: Bytes) -> Floats:
        columns, weights = self._across
        # Numba would compile the kernel again for a read-only or strided array, hence the copy.
        return _stretched(picture.copy(), *self._down, columns % picture.shape[1], weights)


def _taps(places: Floats, factor: int) -> tuple[Integers, Floats]:
    """Indices and weights, each (2 * factor, n), that average n * `factor` samples into n."""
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
