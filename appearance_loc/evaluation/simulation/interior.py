"""Builds and furnishes one room, leaving the robot's ways free."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.evaluation.simulation import textures as patterns
from appearance_loc.evaluation.simulation.furniture import CATALOGUE, Piece, box, floor_lamp, rack
from appearance_loc.evaluation.simulation.plan import DOOR_WIDTH, Plan, Room
from appearance_loc.evaluation.simulation.solids import Solid, Textures, cylinder

WALL = 0.1
ROOF = 4.0
DOOR_HEIGHT = 2.1
CLEARANCE = 0.7  # beside the path: room to weave, and for the robot's body
FREE_MIDDLE = np.array([1.7, 0.7])  # half-sizes of the area kept for straight lines and grids
SPACING = 0.15  # between pieces of furniture
SHORTEST_MOVE = 0.5  # of a piece that is rearranged
PLACES_TRIED = 200
SLIDE_STEP = 0.02
RACK_MARGIN, RACK_DEPTH = 1.8, 0.45
SIDES = ((0, False), (0, True), (1, False), (1, True))  # the axis a wall cuts; is it the far one?


class Interior:
    """A room's `solids`, and the (x, y, z) places that light it by day and in the evening."""

    def __init__(self, room: Room, plan: Plan, textures: Textures) -> None:
        self.room, self._plan, self._textures = room, plan, textures
        self._rng = np.random.default_rng(room.seed)
        self._height = self._rng.uniform(2.5, 3.2)
        self._taken = [(door - 0.9, door + 0.9) for door in plan.doors]
        self.pieces: list[Piece] = []
        self._fixed: list[Solid] = []
        self.day_lights: list[Floats] = []
        self.evening_lights: list[Floats] = []
        self._lay_floor_and_ceiling()
        for side in SIDES:
            self._build_wall(*side)
        self._hang_ceiling_lamps()
        self._decorate_walls()
        if room.has_racks:
            self._put_up_racks()
        else:
            self._furnish()

    @property
    def furniture(self) -> list[Solid]:
        return [solid for piece in self.pieces for solid in piece.solids]

    @property
    def solids(self) -> list[Solid]:
        return self._fixed + self.furniture

    def rearrange(self, share: float, seed: int) -> None:
        """Put that share of the furniture elsewhere. A piece that fits nowhere leaves the room."""
        rng, count = np.random.default_rng([self.room.seed, seed]), len(self.pieces)
        chosen = rng.permutation(count)[: int(share * count + rng.random())]
        lifted = [self.pieces[index] for index in chosen]
        self.pieces = [piece for index, piece in enumerate(self.pieces) if index not in chosen]
        for piece in sorted(lifted, key=lambda piece: -piece.size.prod()):  # while there is room
            for _ in range(PLACES_TRIED):
                side = SIDES[rng.integers(len(SIDES))]
                low, high = self._against_wall(*side, piece.size.max(), piece.size.min(), rng)
                moved = np.linalg.norm((low + high) / 2 - piece.centre)
                if moved >= SHORTEST_MOVE and self._is_free(low, high, self.pieces):
                    self.pieces.append(piece.placed(low, high))
                    break

    def slide(self, offset: tuple[float, float]) -> None:
        """Push all furniture by (x, y) metres. A piece stops at whatever is in its way."""
        inner = self.room.low + WALL - 1e-6, self.room.high - WALL + 1e-6
        for push in np.diag(offset):
            steps = math.ceil(np.abs(push).max() / SLIDE_STEP)
            leaders_first = np.argsort([-piece.centre @ push for piece in self.pieces])
            for index, _ in product(leaders_first, range(steps)):
                piece, others = (
                    self.pieces[index],
                    self.pieces[:index] + self.pieces[index + 1 :],
                )
                low, high = piece.low + push / steps, piece.high + push / steps
                inside = (low >= inner[0]).all() and (high <= inner[1]).all()
                if inside and self._is_free(low, high, others):
                    self.pieces[index] = piece.placed(low, high)

    def _lay_floor_and_ceiling(self) -> None:
        rng, add, room = self._rng, self._textures.add, self.room
        floor = (patterns.planks, patterns.planks, patterns.tiles, patterns.fabric)[rng.integers(4)]
        ceiling = patterns.tiles(rng) * 0.3 + 0.65 if rng.random() < 0.3 else patterns.flat(0.92)
        self._fixed += [
            box(room.low, room.high, -0.1, 0, add(floor(rng)), rng.uniform(1.2, 2)),
            box(room.low, room.high, self._height, ROOF, add(ceiling), 2.4),
        ]
        if not room.is_corridor and rng.random() < 0.5:
            middle, half = room.centre + rng.uniform(-0.6, 0.6, 2), rng.uniform(0.6, 1.1, 2)
            rug = 0.4 * patterns.picture(rng) + 0.5 * patterns.fabric(rng)
            self._fixed.append(box(middle - half, middle + half, 0, 0.01, add(rug)))

    def _build_wall(self, axis: int, far: bool) -> None:
        rng, along = self._rng, 1 - axis
        finishes = (*[patterns.paint] * 4, patterns.wallpaper, patterns.bricks)
        finish = self._textures.add(finishes[rng.integers(len(finishes))](rng))
        skirting = self._textures.add(patterns.wood(rng))
        start, end = self.room.low[along], self.room.high[along]
        plane = (self.room.high if far else self.room.low)[axis]
        cuts = [start, end]
        for door in self._plan.doors:
            if np.isclose(door[axis], plane) and start < door[along] < end:
                jambs = door[along] - DOOR_WIDTH / 2, door[along] + DOOR_WIDTH / 2
                lintel = self._footprint(axis, far, *jambs, WALL)
                self._fixed.append(box(*lintel, DOOR_HEIGHT, ROOF, finish, 1))
                cuts += jambs
        for first, last in np.sort(cuts).reshape(-1, 2):
            low, high = self._footprint(axis, far, first, last, WALL)
            self._fixed.append(box(low, high, -0.1, ROOF, finish, 1))
            self._fixed.append(box(low - 0.01, high + 0.01, 0, 0.1, skirting, 1))

    def _hang_ceiling_lamps(self) -> None:
        glass = self._textures.add(patterns.flat(1.0))
        for index in range(int(self.room.size.max() / 2.2)):
            place = self._rng.uniform(self.room.low + 0.8, self.room.high - 0.8)
            lamp = cylinder(place, self._rng.uniform(0.15, 0.3), self._height - 0.1, ROOF, glass)
            by_day = index % 2 == 0  # other lamps burn in the evening
            self._fixed.append(lamp._replace(day_glow=2.0 * by_day, evening_glow=2.0 - 2 * by_day))
            lights = self.day_lights if by_day else self.evening_lights
            lights.append(np.append(place, self._height - 0.5))

    def _decorate_walls(self) -> None:
        """Pictures and windows on three walls: the fourth stays plain."""
        rng, hung = self._rng, list(self._taken)
        sides = rng.permutation(len(SIDES))[:3]
        for attempt in range(int(1.4 * self.room.size.sum())):
            is_window = attempt < 2
            width, height = rng.uniform((1.1, 1.0), (1.8, 1.3)) * (1 if is_window else 0.6)
            low, high = self._against_wall(*SIDES[rng.choice(sides)], width, 0.03, rng)
            bottom = rng.uniform(0.9, 1.15) if is_window else rng.uniform(1.1, 1.5)
            texture = patterns.window(rng) if is_window else patterns.picture(rng)
            if _overlaps(low, high, hung):
                continue
            hung.append((low - 0.1, high + 0.1))
            solid = box(low, high, bottom, bottom + height, self._textures.add(texture))
            if is_window:
                solid = solid._replace(day_glow=1.5, evening_glow=0.1)
                self.day_lights.append(np.append(self.room.inside((low + high) / 2, 0.9), 1.5))
            self._fixed.append(solid)

    def _put_up_racks(self) -> None:
        """Along both long walls, with room to slide at each end."""
        ends = self.room.low[0] + RACK_MARGIN, self.room.high[0] - RACK_MARGIN
        for far in (False, True):
            low, high = self._footprint(1, far, *ends, RACK_DEPTH, gap=WALL)
            self.pieces.append(Piece(low, high, rack(low, high, self._textures, self._rng)))

    def _furnish(self) -> None:
        rng = self._rng
        if not self.room.is_corridor:
            self._taken.append((self.room.centre - FREE_MIDDLE, self.room.centre + FREE_MIDDLE))
        for attempt in range(int(5 * self.room.size.sum())):
            make, smallest, largest = CATALOGUE[rng.integers(len(CATALOGUE))]
            length, depth = (0.35, 0.35) if attempt < 2 else rng.uniform(smallest, largest)
            low, high = self._against_wall(*SIDES[rng.integers(len(SIDES))], length, depth, rng)
            if not self._is_free(low, high, self.pieces):
                continue
            if attempt < 2:
                self._fixed += floor_lamp((low + high) / 2, self._textures)
                self._taken.append((low - SPACING, high + SPACING))
                self.evening_lights.append(np.append((low + high) / 2, 1.5))
            else:
                self.pieces.append(Piece(low, high, make(low, high, self._textures, rng)))

    def _is_free(self, low: Floats, high: Floats, pieces: list[Piece]) -> bool:
        taken = self._taken + [(piece.low - SPACING, piece.high + SPACING) for piece in pieces]
        if _overlaps(low, high, taken):
            return False
        path = self._plan.path
        return bool(np.linalg.norm(np.clip(path, low, high) - path, axis=1).min() >= CLEARANCE)

    def _against_wall(
        self, axis: int, far: bool, length: float, depth: float, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        start = self.room.low[1 - axis] + 2 * WALL
        start += rng.random() * (self.room.size[1 - axis] - length - 4 * WALL)
        return self._footprint(axis, far, start, start + length, depth, gap=WALL)

    def _footprint(
        self, axis: int, far: bool, start: float, end: float, depth: float, gap: float = 0.0
    ) -> tuple[Floats, Floats]:
        """The corners of a strip along a wall, `gap` from the room's outline."""
        low, high = np.full(2, start), np.full(2, end)
        low[axis] = self.room.high[axis] - gap - depth if far else self.room.low[axis] + gap
        high[axis] = low[axis] + depth
        return low, high


def _overlaps(low: Floats, high: Floats, others: list[tuple[Floats, Floats]]) -> bool:
    return any(
        (low < other_high).all() and (other_low < high).all() for other_low, other_high in others
    )
