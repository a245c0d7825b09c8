"""A seeded building, and many of them side by side."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.evaluation.simulation.interior import DOOR_HEIGHT, Interior
from appearance_loc.evaluation.simulation.lighting import light_field
from appearance_loc.evaluation.simulation.people import wardrobe
from appearance_loc.evaluation.simulation.plan import (
    Plan,
    aisle_plan,
    loop_plan,
    random_plan,
    twin_corridor_plan,
)
from appearance_loc.evaluation.simulation.solids import Z0, Z1, distance_to_nearest

PLOT = 40.0  # metres of a site for each building
PLOTS_IN_A_ROW = 10
RUG_HEIGHT = 0.02  # metres; the robot drives over anything lower


@dataclass(frozen=True)
class Building:
    """Another seed gives another plan, other surfaces and other furniture.

    Attributes:
        rooms: How many, corridors included. Each adds about 5 m to the tour.
        origin: The building's corner in the map frame.
        twin_corridors: Use a fixed plan whose rooms 1 and 3 are identical corridors.
        loop: Use a fixed plan that is a ring. Room 0 is a hall of 8 by 9 m, and rooms 1, 2, 4
            and 5 are identical corridors.
        aisle: Use a fixed plan whose room 1 is an aisle between two tall racks.
        rearranged, arrangement: The share of each room's furniture that stands elsewhere, from
            0 to 1, and the seed of which pieces and where. Lamps, rugs and pictures stay.
        slid: (x, y) metres by which all furniture is pushed, as far as it can go. With an
            `aisle`, only its racks are.
    """

    seed: int = 0
    rooms: int = 4
    origin: tuple[float, float] = (0.0, 0.0)
    twin_corridors: bool = False
    loop: bool = False
    rearranged: float = 0.0
    arrangement: int = 0
    slid: tuple[float, float] = (0.0, 0.0)
    aisle: bool = False

    def __post_init__(self) -> None:
        if self.loop + self.twin_corridors + self.aisle > 1:
            raise ValueError("loop, twin_corridors and aisle are different plans; choose one")
        if not 0 <= self.rearranged <= 1:
            raise ValueError(f"rearranged is a share from 0 to 1, not {self.rearranged}")

    @cached_property
    def plan(self) -> Plan:
        """The floor plan, measured from `origin`."""
        rng = np.random.default_rng(self.seed)
        if self.aisle:
            return aisle_plan(rng)
        if self.loop:
            return loop_plan(rng)
        return twin_corridor_plan(rng) if self.twin_corridors else random_plan(self.rooms, rng)

    def clearance(self, positions: Floats | tuple[float, float]) -> Floats:
        """(...) metres from (..., 2) map positions to the nearest wall or furniture; 0 inside."""
        solids = furnished(self).solids
        in_the_way = (solids[:, Z1] > RUG_HEIGHT) & (solids[:, Z0] < DOOR_HEIGHT)
        return distance_to_nearest(solids[in_the_way], np.subtract(positions, self.origin))


def site(count: int, seed: int = 0) -> list[Building]:
    """`count` different buildings in one map frame. A larger site starts with the smaller one."""
    plots = (divmod(index, PLOTS_IN_A_ROW) for index in range(count))
    return [
        Building(seed + index, origin=(column * PLOT, row * PLOT))
        for index, (row, column) in enumerate(plots)
    ]


@dataclass(frozen=True)
class Scene:
    """A building as the ray-caster takes it."""

    solids: Floats
    textures: Bytes
    daylight: Floats
    lamplight: Floats


@lru_cache(maxsize=4)  # a scene takes megabytes, and a site has a hundred
def furnished(building: Building) -> Scene:
    textures = wardrobe()
    interiors = [Interior(room, building.plan, textures) for room in building.plan.rooms]
    for interior in interiors:
        interior.rearrange(building.rearranged, building.arrangement)
        if interior.room.has_racks or not building.aisle:
            interior.slide(building.slid)
    solids = np.array([solid for interior in interiors for solid in interior.solids])
    lights = light_field(interiors, evening=False), light_field(interiors, evening=True)
    return Scene(solids, np.array(textures), *lights)
