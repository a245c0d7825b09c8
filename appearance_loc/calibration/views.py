"""The sample, unwrapped nearly from pole to pole by the first guess at the camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.calibration.sample import Sample
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.frames import ArrayImage
from appearance_loc.panorama.filters import local_contrast
from appearance_loc.panorama.grid import StripGrid, to_angles, to_directions

MIN_COLUMNS, MAX_COLUMNS = 96, 384
MAX_ELEVATION = math.radians(75)
COARSE_GRID = StripGrid(12, 32, 3 * math.pi / 8)


@dataclass(frozen=True, eq=False)
class Views:
    """The n frames of a `Sample`, on a grid of their own.

    Attributes:
        valid: (rows, columns), the pixels that the camera sees.
        contrasts: (n, rows, columns) local contrast.
        runs: (n,) the number of each view's run.
    """

    camera: Camera
    grid: StripGrid
    valid: Mask
    contrasts: Floats
    runs: Integers

    @classmethod
    def of(cls, sample: Sample, camera: Camera) -> Views:
        unwrapper = Unwrapper(camera, _grid(camera))
        strips = (unwrapper.unwrap(ArrayImage(picture)) for picture in sample.pictures)
        contrasts = np.array([local_contrast(strip, unwrapper.valid) for strip in strips])
        return cls(camera, unwrapper.grid, unwrapper.valid, contrasts, sample.runs)

    def positions(self, directions: Floats) -> Floats:
        """(..., 2) column and row in the strips, for (..., 3) unit vectors."""
        azimuths, elevations = to_angles(directions)
        angles = np.stack([math.pi - azimuths, self.grid.top - elevations], -1)
        return angles / self.grid.step - 0.5

    def directions(self, positions: Floats) -> Floats:
        across, down = np.moveaxis((positions + 0.5) * self.grid.step, -1, 0)
        return to_directions(math.pi - across, self.grid.top - down)


def _grid(camera: Camera) -> StripGrid:
    """No finer than the picture, whose own pixels would otherwise show as a fixed pattern."""
    pixels, _ = camera.pixels(COARSE_GRID.directions())
    around = np.median(np.linalg.norm(np.diff(pixels, axis=1), axis=-1)) * COARSE_GRID.columns
    columns = int(np.clip(round(around / 8) * 8, MIN_COLUMNS, MAX_COLUMNS))
    step = math.tau / columns
    tallest = StripGrid(
        2 * round(MAX_ELEVATION / step), columns, round(MAX_ELEVATION / step) * step
    )
    seen = np.flatnonzero(camera.pixels(tallest.directions())[1].any(axis=1))
    first, last = (seen[0], seen[-1]) if len(seen) > 1 else (0, tallest.rows - 1)
    return StripGrid(int(last - first + 1), columns, tallest.top - int(first) * step)
