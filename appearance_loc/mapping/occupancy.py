"""An occupancy map from the keyframes' ranges, for a robot that has no lidar to make one.

Keyframes vote on a column of points over each cell, from just above the floor to above the
camera. The cell is free if every point was seen through, and occupied if several were surfaces.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose
from appearance_loc.map.map import Map
from appearance_loc.mapping.occupancy_file import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from appearance_loc.mapping.occupancy_votes import Voters
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK
from appearance_loc.parallel import Progress, in_parallel, silently

CELL = 0.1  # metres; the ranges resolve no more
SUBDIVISION = 2  # since Nav2's global costmap takes the map's resolution for its own sensors
TILE = 96  # cells across, voted on at a time
LARGEST_AREA = 250_000  # square metres; the picture then has 100 million pixels
# Metres from the path.
DRIVEN, FREE_REACH, OCCUPIED_REACH = 0.2, 1.5, 3.0
LONGEST_LINK = 0.5  # metres between two keyframes that the robot drove straight between
# Metres about the camera.
DEEPEST, HIGHEST, HEIGHT_STEP = -1.4, 0.6, 0.2
FLOOR_IN_VIEW = 2.0  # metres from which a camera must see the lowest point
PATH_SAMPLES, CLEAR_PATH = 300, 0.95
FREE_SHARE, CLEAR_SHARE, SURFACE_SHARE = 0.55, 0.72, 0.25  # of the votes on a point
NARROWEST_GAP = np.ones((5, 5), np.uint8)  # cells; less is one stray ray, and fits no robot


def derive_occupancy(map: Map, progress: Progress = silently) -> OccupancyMap:
    """In the map's frame, with origin yaw 0. Raises InputError for a site over LARGEST_AREA."""
    path = _path(map)
    corner, shape = _bounds(path)
    driven, free, occupied = np.zeros((3, *shape), bool)
    voters = Voters.of(map, progress)
    heights = _heights(map, voters) if voters else np.zeros(0)
    hands = [voters] if voters and len(heights) else []
    if "mirrored" in map.calibration.unknown:
        hands += [each.mirrored() for each in hands]
    tree = cKDTree(path)

    def fill(cells: Integers) -> None:
        positions = corner + CELL * (cells[:, ::-1] + 0.5)
        distances = tree.query(positions, distance_upper_bound=OCCUPIED_REACH)[0]
        driven[tuple(cells.T)] = distances < DRIVEN
        if hands and (near := np.isfinite(distances)).any():
            clear, solid = _judged(hands, positions[near], heights)
            free[tuple(cells[near].T)] = clear & (distances[near] < FREE_REACH)
            occupied[tuple(cells[near].T)] = solid

    tiles = _tiles((path - corner)[:, ::-1] / CELL)
    for _ in progress(in_parallel(fill, _cells_of(tiles, shape)), "Voting on cells", len(tiles)):
        pass
    cells = np.full(shape, UNKNOWN, np.uint8)
    cells[occupied] = OCCUPIED
    cells[_reachable(free, driven)] = FREE
    fine = cv2.resize(cells, None, None, SUBDIVISION, SUBDIVISION, cv2.INTER_NEAREST)
    return OccupancyMap(fine, CELL / SUBDIVISION, Pose(*corner.tolist()))


def _path(map: Map) -> Floats:
    """(n, 2) the keyframes, and positions between those that follow each other in a drive."""
    positions = map.poses[:, :2]
    steps = np.diff(positions, axis=0)
    lengths = np.hypot(*steps.T)
    linked = (lengths > CELL) & (lengths <= LONGEST_LINK) & (np.diff(map.drive_of) == 0)
    shares = np.linspace(0, 1, round(LONGEST_LINK / CELL) + 1)[1:-1]
    return np.vstack([positions, *(positions[:-1][linked] + s * steps[linked] for s in shares)])


def _bounds(path: Floats) -> tuple[Floats, tuple[int, int]]:
    """The (2,) lower left corner in whole metres, and the rows and columns of cells."""
    corner = np.floor(path.min(axis=0) - OCCUPIED_REACH)
    width, depth = np.ceil(path.max(axis=0) + OCCUPIED_REACH) - corner
    if width * depth > LARGEST_AREA:
        raise InputError(
            f"the map spans {width:,.0f} x {depth:,.0f} m, and an occupancy map may cover at most "
            f"{LARGEST_AREA:,} square metres; cut a copy down with `edit --remove-area`"
        )
    return corner, (round(depth / CELL), round(width / CELL))


def _heights(map: Map, voters: Voters) -> Floats:
    """Metres above the camera of the points over a cell. Empty if it cannot look down.

    The map does not know the camera's height. But nothing stood on the path, so the lowest point
    is the lowest at which the path still reads as clear. A glossy floor reads so at any depth.
    """
    seen = map.mask.descriptor.mean(axis=1) > 0.25
    lowest = map.grid.shrunk(DESCRIPTOR_SHRINK).elevations[seen].min(initial=0)
    depths = np.arange(0, max(DEEPEST, FLOOR_IN_VIEW * math.tan(lowest)) - 1e-6, -HEIGHT_STEP / 4)
    if len(depths) < 2:
        return np.zeros(0)
    path = voters.cameras[:: len(voters.cameras) // PATH_SAMPLES + 1, :2]
    # Along the path there is little parallax, and so little trust to go by.
    through = np.ma.median(np.ma.masked_invalid(voters.trusting().vote(path, depths).through), 0)
    clear = (through >= CLEAR_PATH * through.max()).filled(True)
    bottom = depths[np.logical_and.accumulate(clear)][-1]
    return np.linspace(bottom, HIGHEST, math.ceil((HIGHEST - bottom) / HEIGHT_STEP) + 1)


def _judged(hands: list[Voters], positions: Floats, heights: Floats) -> tuple[Mask, Mask]:
    """(n,) free and (n,) occupied, whichever of the `hands` is the camera's true one."""
    votes = np.array([each.vote(positions, heights) for each in hands])
    through, clearly_through, surface = votes.swapaxes(0, 1)
    # The floor may be plain, but over a column of points only a bare wall is.
    free = (through.min(axis=2) > FREE_SHARE) & (clearly_through.mean(axis=2) > CLEAR_SHARE)
    # An edge in the floor's pattern lends its range to the pixels above it, like a low wall.
    solid = (surface > np.maximum(through, SURFACE_SHARE))[..., 1:]
    return free.all(axis=0), (solid.sum(axis=2) >= 2).all(axis=0)


def _reachable(free: Mask, driven: Mask) -> Mask:
    """The path, and the free floor that joins it. The rest may lie behind a bare wall."""
    wide = cv2.morphologyEx((free | driven).view(np.uint8), cv2.MORPH_OPEN, NARROWEST_GAP)
    return ndimage.binary_propagation(driven, mask=wide.view(bool))


def _tiles(path: Floats) -> Integers:
    """(n, 2) the first cell of each tile that is in reach of a path of (m, 2) rows and columns."""
    corners = OCCUPIED_REACH / CELL * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    reached = np.maximum(path[:, None] + corners, 0).reshape(-1, 2) // TILE
    return TILE * np.unique(reached.astype(int), axis=0)


def _cells_of(tiles: Integers, shape: tuple[int, int]) -> Iterator[Integers]:
    """Each tile's (n, 2) rows and columns."""
    offsets = np.indices((TILE, TILE)).reshape(2, -1).T
    for first in tiles:
        yield (first + offsets)[(first + offsets < shape).all(axis=1)]
