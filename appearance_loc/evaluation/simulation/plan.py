"""Floor plans: a chain of rooms and corridors, each joined to the next by a doorway."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Floats

DOOR_WIDTH = 1.5
DOOR_MARGIN = 1.1  # from a doorway's middle to the nearest corner
CORRIDOR_WIDTH = 2.4
PATH_STEP = 0.02
TURN_RADIUS = 0.35


@dataclass(frozen=True)
class Room:
    """A rectangle from `low` to `high` (x, y). Rooms of one size and `seed` are furnished alike."""

    low: Floats
    high: Floats
    seed: int
    has_racks: bool = False

    @property
    def centre(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def size(self) -> Floats:
        return self.high - self.low

    @property
    def is_corridor(self) -> bool:
        return bool(self.size.min() < 1.5 * CORRIDOR_WIDTH)

    def inside(self, points: Floats, margin: float) -> Floats:
        """The nearest points that are at least `margin` from the walls."""
        return np.clip(points, self.low + margin, self.high - margin)


@dataclass(frozen=True)
class Plan:
    """Rooms, the (doors, 2) doorways between them, and an (n, 2) path through them all."""

    rooms: list[Room]
    doors: Floats
    path: Floats

    def room_at(self, point: Floats) -> Room:
        return min(self.rooms, key=lambda room: np.abs(room.inside(point, 0) - point).sum())


def random_plan(count: int, rng: np.random.Generator) -> Plan:
    """`count` rooms, of which every third is a corridor."""
    rooms = [Room(np.zeros(2), _room_size(rng), int(rng.integers(2**31)))]
    while len(rooms) < count:
        size = _room_size(rng)
        if len(rooms) % 3 == 2:
            size = rng.permutation([CORRIDOR_WIDTH, round(rng.uniform(6, 9), 1)])
        rooms.append(_attached(rooms[-1], size, rng))
    doors = [rng.uniform(*_door_span(*pair)) for pair in pairwise(rooms)]
    return _with_path(rooms, np.reshape(doors, (-1, 2)))


def twin_corridor_plan(rng: np.random.Generator) -> Plan:
    """Room, corridor, room, the same corridor again, room. Side doors hide the rooms from view."""
    room, corridor = np.array([5.0, 4.4]), np.array([12.0, CORRIDOR_WIDTH])
    shift = np.array([9.0, room[1] + corridor[1]])
    seeds = rng.integers(2**31, size=4).tolist()
    rooms, doors = [], []
    for index in range(3):
        rooms.append(Room(index * shift, index * shift + room, seeds[index]))
        low = index * shift + (1.0, room[1])
        rooms.append(Room(low, low + corridor, seeds[3]))
        doors += [low + np.array([1.2, 0]), low + corridor - (1.2, 0)]
    return _with_path(rooms[:5], np.array(doors[:4]))


def aisle_plan(rng: np.random.Generator) -> Plan:
    """Two rooms, and between them an aisle along x with a rack on each side."""
    seeds = rng.integers(2**31, size=3).tolist()
    rooms = [
        Room(np.zeros(2), np.array([5.0, 4.4]), seeds[0]),
        Room(np.array([5.0, 0.7]), np.array([19.0, 3.7]), seeds[1], has_racks=True),
        Room(np.array([19.0, 0.0]), np.array([24.0, 4.4]), seeds[2]),
    ]
    return _with_path(rooms, np.array([(5.0, 2.2), (19.0, 2.2)]))


def loop_plan(rng: np.random.Generator) -> Plan:
    """A ring: a hall, two corridors in line, a room, and two corridors back. All four are alike."""
    hall_seed, room_seed, corridor_seed = rng.integers(2**31, size=3).tolist()
    hall = Room(np.zeros(2), np.array([8.0, 9.0]), hall_seed)
    room = Room(np.array([20.0, 0.0]), np.array([24.5, 9.0]), room_seed)
    lows = np.array([(8.0, 0.5), (14.0, 0.5), (14.0, 6.0), (8.0, 6.0)])
    corridors = [Room(low, low + np.array([6.0, CORRIDOR_WIDTH]), corridor_seed) for low in lows]
    rooms = [hall, *corridors[:2], room, *corridors[2:]]
    ring = [*rooms, hall]
    doors = np.array([np.mean(_door_span(*pair), axis=0) for pair in pairwise(ring)])
    return Plan(rooms, doors, _rounded(_corners(ring, doors), closed=True))


def resampled(points: Floats, step: float) -> Floats:
    """Points every `step` metres along an (n, 2) polyline."""
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    wanted = np.arange(0, along[-1], step)
    return np.column_stack([np.interp(wanted, along, axis) for axis in points.T])


def _room_size(rng: np.random.Generator) -> Floats:
    return rng.uniform((4.8, 4.2), (7.5, 6.5)).round(1)


def _attached(previous: Room, size: Floats, rng: np.random.Generator) -> Room:
    """A room to the east or the north, never starting further back: so no two rooms overlap."""
    axis = rng.integers(2)
    low = previous.low + (rng.random(2) * (previous.size - CORRIDOR_WIDTH)).round(1)
    low[axis] = previous.high[axis]
    return Room(low, low + size, int(rng.integers(2**31)))


def _door_span(first: Room, second: Room) -> tuple[Floats, Floats]:
    low, high = np.maximum(first.low, second.low), np.minimum(first.high, second.high)
    margin = DOOR_MARGIN * (high - low > DOOR_WIDTH)
    return low + margin, high - margin


def _with_path(rooms: list[Room], doors: Floats) -> Plan:
    start, end = rooms[0].inside(rooms[0].low, 1.4), rooms[-1].inside(rooms[-1].high, 1.2)
    return Plan(rooms, doors, _rounded([start, *_corners(rooms, doors), end]))


def _corners(rooms: list[Room], doors: Floats) -> list[Floats]:
    """The way from the first room's centre through each door, and each centre but a corridor's."""
    corners = [rooms[0].centre]
    for door, (left, entered) in zip(doors, pairwise(rooms), strict=True):
        corners += [left.inside(door, DOOR_MARGIN), entered.inside(door, DOOR_MARGIN)]
        if not entered.is_corridor:
            corners.append(entered.centre)
    return corners


def _rounded(corners: list[Floats], closed: bool = False) -> Floats:
    path = resampled(np.array(corners), PATH_STEP)
    return gaussian_filter1d(path, TURN_RADIUS / PATH_STEP, 0, mode="wrap" if closed else "nearest")
