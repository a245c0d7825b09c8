"""The ray-caster. All solids are upright, so one intersection on the plan serves a whole column."""

import math

import numba
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Integers
from appearance_loc.evaluation.simulation.interior import ROOF
from appearance_loc.evaluation.simulation.shading import (
    CURVED,
    FACE_KINDS,
    FACES_X,
    FACES_Y,
    LEVEL,
    inlined,
    shade,
)
from appearance_loc.evaluation.simulation.solids import (
    ROUND,
    X0,
    X1,
    Y0,
    Y1,
    Z0,
    Z1,
)

SAMPLES = 3  # visibility is sampled SAMPLES x SAMPLES times in a pixel; textures are mipmapped
MIDDLE_FIRST = np.array([divmod(sample, SAMPLES) for sample in (4, 1, 3, 5, 7, 0, 2, 6, 8)])
FAR = 1e3
NOTHING = -1

compiled = numba.njit(cache=True, fastmath=True, nogil=True, error_model="numpy")


@compiled
def cast(
    solids: Floats, textures: Bytes, light: Floats, evening: float, eye: Floats, height: int
) -> Floats:
    """A level panorama from `eye` (x, y, z, yaw), transposed: (2 * height, height, 3)."""
    step = math.pi / height
    slopes = np.tan(math.pi / 2 - (np.arange(height * SAMPLES) + 0.5) * step / SAMPLES)
    runs, secants = (1 / (slopes + 1e-9)).astype(np.float32), np.sqrt(1 + slopes**2)
    depth = np.empty((SAMPLES, len(slopes)), np.float32)
    seen = np.empty((SAMPLES, len(slopes)), np.int32)
    panorama = np.zeros((2 * height, height, 3), np.float32)
    for column in range(2 * height):
        azimuths = eye[3] + math.pi - (column + (np.arange(SAMPLES) + 0.5) / SAMPLES) * step
        east, north = np.cos(azimuths), np.sin(azimuths)
        for ray in range(SAMPLES):
            _trace(solids, eye, east[ray], north[ray], runs, depth[ray], seen[ray])
        for row in range(height):
            unshaded = SAMPLES**2
            for turn in range(SAMPLES**2):
                ray, sample = MIDDLE_FIRST[turn, 0], row * SAMPLES + MIDDLE_FIRST[turn, 1]
                reach, hit = depth[ray, sample], seen[ray, sample]
                if hit == NOTHING:
                    continue
                count = _take(seen, row * SAMPLES, hit)
                sight = east[ray], north[ray], slopes[sample]
                point = (
                    eye[0] + reach * sight[0],
                    eye[1] + reach * sight[1],
                    eye[2] + reach * sight[2],
                )
                spread = step * reach * secants[sample]
                colour = shade(solids, textures, light, evening, hit, point, sight, spread)
                for channel in range(3):
                    panorama[column, row, channel] += colour[channel] * (count / SAMPLES**2)
                unshaded -= count
                if not unshaded:
                    break
    return panorama


@compiled
def cast_ranges(solids: Floats, eye: Floats, height: int) -> Floats:
    """(2 * height, height) level ranges in metres at the middles of `cast`'s pixels, up to FAR."""
    step = math.pi / height
    slopes = np.tan(math.pi / 2 - (np.arange(height) + 0.5) * step)
    runs = (1 / (slopes + 1e-9)).astype(np.float32)
    ranges, seen = np.empty((2 * height, height), np.float32), np.empty(height, np.int32)
    for column in range(2 * height):
        azimuth = eye[3] + math.pi - (column + 0.5) * step
        _trace(solids, eye, math.cos(azimuth), math.sin(azimuth), runs, ranges[column], seen)
    return ranges


@inlined
def _take(seen: Integers, top: int, hit: int) -> int:
    """Count and strike out a pixel's samples of one face, so that the face is shaded once."""
    count = 0
    for ray in range(SAMPLES):
        for down in range(SAMPLES):
            sample = np.uint32(top + down)
            if seen[ray, sample] == hit:
                seen[ray, sample] = NOTHING
                count += 1
    return count


@compiled
def _trace(
    solids: Floats,
    eye: Floats,
    east: float,
    north: float,
    runs: Floats,
    depth: Floats,
    seen: Integers,
) -> None:
    """Fill one column's `depth` (on the plan) and `seen` (solid * FACE_KINDS + face)."""
    depth[:], seen[:] = FAR, NOTHING
    wall = FAR
    for index in range(len(solids)):
        near, far, face = _crossing(solids, index, eye, east, north)
        if near >= far or far <= 0 or near > wall:
            continue
        bottom, top = solids[index, Z0] - eye[2], solids[index, Z1] - eye[2]
        if near > 0:
            if bottom < 0 and solids[index, Z1] >= ROOF:
                wall = near
            rows = _row(top, near, len(runs)), _row(bottom, near, len(runs))
            span = slice(*rows)
            _paint(depth[span], seen[span], runs[span], near, 0.0, index * FACE_KINDS + face)
        if top < 0 or bottom > 0:
            level = top if top < 0 else bottom
            rows = _row(level, max(near, 0), len(runs)), _row(level, far, len(runs))
            span = slice(min(rows), max(rows))
            _paint(depth[span], seen[span], runs[span], 0.0, level, index * FACE_KINDS + LEVEL)


@inlined
def _paint(
    depth: Floats, seen: Integers, runs: Floats, near: float, level: float, hit: int
) -> None:
    """Draw an upright face at `near`, or a flat one at `level`, wherever nothing is nearer."""
    for row in range(len(depth)):
        reach = np.float32(near) + np.float32(level) * runs[row]
        seen[row] = hit if reach < depth[row] else seen[row]
        depth[row] = min(reach, depth[row])


@inlined
def _row(rise: float, run: float, rows: int) -> int:
    return int((0.5 - math.atan2(rise, run) / math.pi) * rows + 0.5)


@inlined
def _crossing(
    solids: Floats, index: int, eye: Floats, east: float, north: float
) -> tuple[float, float, int]:
    """Where a ray enters and leaves a solid's footprint, and the face that it enters by."""
    x0, x1 = solids[index, X0] - eye[0], solids[index, X1] - eye[0]
    y0, y1 = solids[index, Y0] - eye[1], solids[index, Y1] - eye[1]
    if solids[index, ROUND]:
        along = ((x0 + x1) * east + (y0 + y1) * north) / 2
        aside = ((x0 + x1) * north - (y0 + y1) * east) / 2
        half_chord = math.sqrt(max((x1 - x0) ** 2 / 4 - aside**2, 0))
        return along - half_chord, along + half_chord, CURVED
    per_x, per_y = 1 / (east + 1e-12), 1 / (north + 1e-12)
    near_x, near_y = min(x0 * per_x, x1 * per_x), min(y0 * per_y, y1 * per_y)
    far = min(max(x0 * per_x, x1 * per_x), max(y0 * per_y, y1 * per_y))
    return max(near_x, near_y), far, FACES_X if near_x > near_y else FACES_Y
