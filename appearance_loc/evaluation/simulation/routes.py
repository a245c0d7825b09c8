"""Ways through a building. A route is an (n, 3) array of the base's x, y and yaw in the map frame.

Routes are sliced and joined like any array: two distant pieces make a kidnapping.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats
from appearance_loc.evaluation.simulation.building import Building
from appearance_loc.evaluation.simulation.plan import PATH_STEP, resampled
from appearance_loc.geometry import wrap_angle

WEAVE_LENGTHS = (4.0, 6.0)  # metres from one swing to the next on the same side
WIDE_CLEARANCE = 0.4  # metres, before the corners are rounded
WIDE_ROUNDING = 0.2  # metres
STEEPEST_SWERVE = 1.5  # metres aside for each metre along the tour
LONGEST_SPUR = 4.0  # metres, out and back
PROBE_STEP = 0.05  # metres
TURN_STEP = np.radians(15)  # between the frames of a turn on the spot


def tour(building: Building, step: float = 0.1) -> Floats:
    """One pass through every room, with a pose every `step` metres."""
    return _driven(building.plan.path + building.origin, step)


def repeat(building: Building, step: float = 0.15, weave: float = 0.4, seed: int = 0) -> Floats:
    """The tour again, weaving up to `weave` metres to each side."""
    rng, middle = np.random.default_rng(seed), tour(building, PATH_STEP)
    phase = 2 * np.pi * np.arange(len(middle)) * PATH_STEP / rng.uniform(*WEAVE_LENGTHS)
    aside = weave * np.sin(phase + rng.uniform(0, 2 * np.pi))
    left = np.column_stack([-np.sin(middle[:, 2]), np.cos(middle[:, 2])])
    return _driven(middle[:, :2] + aside[:, None] * left, step)


def wide(
    building: Building, step: float = 0.15, aside: float = 2.0, turns: int = 3, seed: int = 0
) -> Floats:
    """The tour's way, but up to `aside` metres off it, on the roomier side of each room.

    It makes `turns` full turns on the spot, at places that `seed` picks. It avoids this
    building's furniture, so make it anew for a building whose furniture has moved.
    """
    path = building.plan.path
    ahead = np.gradient(path, axis=0)
    left = ahead[:, ::-1] * (-1, 1) / np.linalg.norm(ahead, axis=1, keepdims=True)
    to_left, to_right = (_free_width(building, side * left, aside) for side in (1, -1))
    rooms = np.array([building.plan.room_at(point).low for point in path])
    visits = np.append(0, np.cumsum(np.diff(rooms, axis=0).any(axis=1)))
    goes_left = (np.bincount(visits, to_left - to_right) > 0)[visits]
    offsets = _gradual(to_left * goes_left) - _gradual(to_right * ~goes_left)
    way = _without_spurs(path + offsets[:, None] * left) + building.origin
    route = _driven(gaussian_filter1d(way, WIDE_ROUNDING / PATH_STEP, 0, mode="nearest"), step)
    rng = np.random.default_rng(seed)
    for at in np.sort(rng.choice(len(route), turns, replace=False))[::-1]:
        route = _spun(route, at, rng.choice([-1, 1]))
    return route


def loop(building: Building, step: float = 0.1, laps: int = 1) -> Floats:
    """`laps` times round a `Building(loop=True)`. The last pose is the first again."""
    if not building.loop:
        raise ValueError("this building has no loop; make it with Building(loop=True)")
    lap = tour(building, step)
    return np.vstack([*[lap] * laps, lap[0]])


def backwards(route: Floats) -> Floats:
    """The same way from its other end, facing the new direction of travel."""
    return np.column_stack([route[::-1, :2], wrap_angle(route[::-1, 2] + np.pi)])


def paused(route: Floats, at: int, frames: int) -> Floats:
    """The route, standing still for `frames` more frames at pose number `at`."""
    return np.insert(route, [at] * frames, route[at], axis=0)


def line(building: Building, room: int = 0, length: float = 3.0, frames: int = 250) -> Floats:
    """A straight line along +x through the middle of a room; corridors are not counted."""
    x = np.linspace(-length / 2, length / 2, frames)
    return _in_room(building, room, x, np.zeros(frames))


def grid(
    building: Building,
    room: int = 0,
    size: tuple[float, float] = (1.5, 1.0),
    shape: tuple[int, int] = (24, 20),
) -> Floats:
    """`shape` poses along x and y in the middle of a room, row by row, all facing +x."""
    x, y = np.meshgrid(*(np.linspace(-s / 2, s / 2, n) for s, n in zip(size, shape, strict=True)))
    return _in_room(building, room, x.ravel(), y.ravel())


def _free_width(building: Building, sideways: Floats, most: float) -> Floats:
    """(n,) metres that the robot can go from each point of the path along (n, 2) `sideways`."""
    path, offsets = building.plan.path, np.arange(PROBE_STEP, most + 1e-9, PROBE_STEP)
    probes = path[:, None] + offsets[:, None] * sideways[:, None]
    free = building.clearance(probes + building.origin) >= WIDE_CLEARANCE
    # Inside a bend the probes cross, and a route through them would double back.
    free &= cKDTree(path).query(probes)[0] > 0.95 * offsets
    return PROBE_STEP * np.logical_and.accumulate(free, axis=1).sum(axis=1)


def _gradual(limits: Floats) -> Floats:
    """The largest (n,) offsets within `limits` that never swerve more steeply than allowed."""
    ramp = STEEPEST_SWERVE * PATH_STEP * np.arange(len(limits))
    leaving = np.minimum.accumulate(limits - ramp) + ramp
    returning = np.minimum.accumulate((limits + ramp)[::-1])[::-1] - ramp
    return np.minimum(leaving, returning)


def _without_spurs(way: Floats) -> Floats:
    """The (n, 2) way, every PATH_STEP, cutting across wherever it soon comes back near itself."""
    way, kept = resampled(way, PATH_STEP), [0]
    while (at := kept[-1]) < len(way) - 1:
        distances = np.linalg.norm(way[at : at + round(LONGEST_SPUR / PATH_STEP)] - way[at], axis=1)
        kept.append(at + int(np.flatnonzero(distances < WIDE_CLEARANCE)[-1]))
    return resampled(way[kept], PATH_STEP)


def _spun(route: Floats, at: int, direction: int) -> Floats:
    """The route with a full turn on the spot after pose number `at`."""
    frames = round(2 * np.pi / TURN_STEP)
    route, turn = paused(route, at, frames), slice(at, at + frames)
    route[turn, 2] = wrap_angle(route[turn, 2] + direction * TURN_STEP * np.arange(frames))
    return route


def _in_room(building: Building, room: int, x: Floats, y: Floats) -> Floats:
    centre = [each for each in building.plan.rooms if not each.is_corridor][room].centre
    return np.column_stack([np.column_stack([x, y]) + centre + building.origin, np.zeros(len(x))])


def _driven(path: Floats, step: float) -> Floats:
    points = resampled(path, step)
    ahead = np.gradient(points, axis=0)
    return np.column_stack([points, np.arctan2(ahead[:, 1], ahead[:, 0])])
