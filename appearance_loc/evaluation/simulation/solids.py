"""The one shape that the world is made of: an upright box, or the cylinder inside it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.evaluation.simulation.textures import mipmap

STRETCHED = 0.0


class Solid(NamedTuple):
    """A list of these is an (n, 11) array for the ray-caster.

    Attributes:
        texture: An index into the scene's `Textures`.
        tile: Metres after which the texture repeats, or STRETCHED once over each face.
        day_glow, evening_glow: Brightness of its own, for windows and lamps. Zero: it is lit.
    """

    x0: float
    y0: float
    z0: float
    x1: float
    y1: float
    z1: float
    texture: int
    tile: float = STRETCHED
    round: bool = False
    day_glow: float = 0.0
    evening_glow: float = 0.0


X0, Y0, Z0, X1, Y1, Z1, TEXTURE, TILE, ROUND, DAY_GLOW, EVENING_GLOW = range(len(Solid._fields))


def cylinder(centre: Floats, radius: float, bottom: float, top: float, texture: int) -> Solid:
    x, y = centre
    return Solid(x - radius, y - radius, bottom, x + radius, y + radius, top, texture, 0.6, True)


def distance_to_nearest(solids: Floats, points: Floats) -> Floats:
    """(...) metres on the plan from (..., 2) `points` to the (n, 11) `solids`; zero inside one."""
    x, y, nearest = points[..., 0], points[..., 1], np.full(points.shape[:-1], np.inf)
    for x0, y0, x1, y1, is_round in solids[:, [X0, Y0, X1, Y1, ROUND]]:
        if is_round:
            distance = np.hypot(x - (x0 + x1) / 2, y - (y0 + y1) / 2) - (x1 - x0) / 2
        else:
            distance = np.hypot(x - np.clip(x, x0, x1), y - np.clip(y, y0, y1))
        nearest = np.minimum(nearest, distance)
    return np.maximum(nearest, 0)


class Textures(list[Floats]):
    """The mipmaps of a scene."""

    def add(self, texture: Floats) -> int:
        self.append(mipmap(texture))
        return len(self) - 1
