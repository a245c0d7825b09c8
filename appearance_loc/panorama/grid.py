"""The directions that a strip's pixels look in: x forward, y left, z up."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats


@dataclass(frozen=True)
class StripGrid:
    """A band around the camera, with square pixels, evenly spaced in azimuth and elevation.

    The strip's centre looks along the camera's +x, and the camera's left lies to the left of it.
    `top` is the elevation of the upper edge, in radians.
    """

    rows: int
    columns: int
    top: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def step(self) -> float:
        """Radians per pixel."""
        return math.tau / self.columns

    @property
    def azimuths(self) -> Floats:
        """(columns,) radians, counter-clockwise from +x."""
        return math.pi - (np.arange(self.columns) + 0.5) * self.step

    @property
    def elevations(self) -> Floats:
        """(rows,) radians above the horizon."""
        return self.top - (np.arange(self.rows) + 0.5) * self.step

    def directions(self) -> Floats:
        """(rows, columns, 3) unit vectors: x forward, y left, z up."""
        azimuth, elevation = np.meshgrid(self.azimuths, self.elevations)
        level = np.cos(elevation)
        return np.dstack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])

    def shrunk(self, factor: int) -> StripGrid:
        return StripGrid(self.rows // factor, self.columns // factor, self.top)

    def finer(self, factor: int) -> StripGrid:
        return StripGrid(self.rows * factor, self.columns * factor, self.top)


# Reaches high because people rarely hide the ceiling, and stops above most robots' decks.
STRIP = StripGrid(rows=80, columns=256, top=math.radians(67.5))


def to_angles(directions: Floats) -> tuple[Floats, Floats]:
    """The azimuths and elevations of (..., 3) unit vectors."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.arctan2(y, x), np.arcsin(np.clip(z, -1.0, 1.0))


def to_directions(azimuths: Floats, elevations: Floats) -> Floats:
    level = np.cos(elevations)
    return np.stack([level * np.cos(azimuths), level * np.sin(azimuths), np.sin(elevations)], -1)
