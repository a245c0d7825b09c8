"""Things that stand on the floor. Each fills the footprint from `low` to `high` (x, y)."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from appearance_loc.arrays import Floats
from appearance_loc.evaluation.simulation import textures as patterns
from appearance_loc.evaluation.simulation.solids import STRETCHED, Solid, Textures, cylinder


@dataclass(frozen=True)
class Piece:
    """A piece of furniture: its footprint, and what it is made of."""

    low: Floats
    high: Floats
    solids: list[Solid]

    @property
    def centre(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def size(self) -> Floats:
        return self.high - self.low

    def placed(self, low: Floats, high: Floats) -> Piece:
        """The same piece on another footprint of its size, which may lie crosswise."""
        axes = [0, 1] if np.allclose(high - low, self.size) else [1, 0]
        solids = []
        for solid in self.solids:
            corners = np.array([(solid.x0, solid.y0), (solid.x1, solid.y1)]) - self.low
            (x0, y0), (x1, y1) = low + corners[:, axes]
            solids.append(solid._replace(x0=x0, y0=y0, x1=x1, y1=y1))
        return Piece(low, high, solids)


def box(
    low: Floats, high: Floats, bottom: float, top: float, texture: int, tile: float = STRETCHED
) -> Solid:
    return Solid(low[0], low[1], bottom, high[0], high[1], top, texture, tile)


def bookcase(low: Floats, high: Floats, textures: Textures, rng: Generator) -> list[Solid]:
    return [box(low, high, 0, rng.uniform(1.3, 2.1), textures.add(patterns.books(rng)))]


def rack(low: Floats, high: Floats, textures: Textures, rng: Generator) -> list[Solid]:
    """Bays of about a metre along x, nearly up to the ceiling."""
    cuts = np.linspace(low[0], high[0], round(high[0] - low[0]) + 1)
    bays = [
        (np.array([left, low[1]]), np.array([right, high[1]])) for left, right in pairwise(cuts)
    ]
    return [box(*bay, 0, 2.3, textures.add(patterns.books(rng))) for bay in bays]


def cabinet(low: Floats, high: Floats, textures: Textures, rng: Generator) -> list[Solid]:
    height = rng.choice([0.6, 0.8, 1.1, 1.9])
    return [
        box(low, high, 0, height, textures.add(patterns.drawers(rng))),
        box(low - 0.02, high + 0.02, height, height + 0.04, textures.add(patterns.wood(rng)), 1),
    ]


def table(low: Floats, high: Floats, textures: Textures, rng: Generator) -> list[Solid]:
    wood, glaze = textures.add(patterns.wood(rng)), textures.add(patterns.fabric(rng))
    (left, near), (right, far) = low + 0.06, high - 0.06
    feet = np.array([(left, near), (left, far), (right, near), (right, far)])
    vase = cylinder(rng.uniform(low + 0.15, high - 0.15), 0.08, 0.74, rng.uniform(0.9, 1.1), glaze)
    legs = [box(foot - 0.03, foot + 0.03, 0, 0.68, wood, 1) for foot in feet]
    return [box(low, high, 0.68, 0.74, wood, 1), vase, *legs]


def sofa(low: Floats, high: Floats, textures: Textures, rng: Generator) -> list[Solid]:
    cloth = textures.add(patterns.fabric(rng))
    lengthwise = high - low == (high - low).max()
    return [
        box(low + 0.03, high - 0.03, 0.08, 0.42, cloth, 0.6),
        box(low, np.where(lengthwise, low + 0.18, high), 0, 0.65, cloth, 0.6),
        box(np.where(lengthwise, high - 0.18, low), high, 0, 0.65, cloth, 0.6),
    ]


def plant(low: Floats, high: Floats, textures: Textures, rng: Generator) -> list[Solid]:
    centre, radius = (low + high) / 2, (high - low).min() / 2
    leaves, pot = textures.add(patterns.foliage(rng)), textures.add(patterns.fabric(rng))
    heights = np.linspace(0.4, rng.uniform(1.1, 1.8), 9)
    widths = radius * np.sin(np.linspace(0.4, 2.9, 8)) * rng.uniform(0.8, 1, 8)
    crown = [cylinder(centre, widths[i], heights[i], heights[i + 1], leaves) for i in range(8)]
    return [cylinder(centre, 0.6 * radius, 0, 0.4, pot), *crown]


def floor_lamp(centre: Floats, textures: Textures) -> list[Solid]:
    metal, shade = textures.add(patterns.flat(0.15)), textures.add(patterns.flat(0.95))
    return [
        cylinder(centre, 0.14, 0, 0.03, metal),
        cylinder(centre, 0.02, 0.03, 1.35, metal),
        cylinder(centre, 0.17, 1.35, 1.65, shade)._replace(evening_glow=2.0),
    ]


# What makes it, and the range of its (length, depth) in metres.
CATALOGUE = (
    (bookcase, (0.8, 0.3), (1.5, 0.35)),
    (cabinet, (0.6, 0.35), (1.8, 0.6)),
    (table, (0.8, 0.6), (1.7, 0.9)),
    (sofa, (0.9, 0.7), (2.0, 0.8)),
    (plant, (0.45, 0.45), (0.7, 0.7)),
)
