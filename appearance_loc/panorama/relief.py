"""A view as points in space, ready to be aligned with other strips."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.compiled import ZERO, kernel
from appearance_loc.panorama.grid import StripGrid

CELL = 4  # points along a cell's side; people hide whole cells, so cells are weighed, not points
POINTS = CELL**2
FAINT_CELL = np.float32(0.05 * POINTS)  # squared contrast of noise alone


@cache
def rays(grid: StripGrid, stride: int = 1) -> Floats:
    """(3, rows, columns) directions of every `stride`th pixel, with level parts of length one."""
    x, y, z = grid.directions()[::stride, ::stride].transpose(2, 0, 1)
    return np.ascontiguousarray(np.stack([x, y, z]) / np.hypot(x, y), np.float32)


@dataclass(frozen=True)
class Relief:
    """The textured cells of a view, with ranges.

    Attributes:
        grid: That of the strips which it is aligned to.
        points: (4, POINTS * cells), as `projection` takes them, in the order of `values`.
        values: (POINTS, cells) local contrast.
        around: (cells,) where each cell begins, as a share of the strip's width.
    """

    grid: StripGrid
    points: Floats
    values: Floats
    around: Floats

    @classmethod
    def of(cls, contrast: Floats, grid: StripGrid, inverse_ranges: Floats, usable: Mask) -> Relief:
        """One point for each of `inverse_ranges`, which may be coarser than `contrast`."""
        columns = inverse_ranges.shape[1]
        stride = grid.columns // columns
        values = contrast[::stride, ::stride] * usable
        corners = _textured_cells(values)
        points = np.concatenate([rays(grid, stride), inverse_ranges[None], values[None]])
        chosen = _in_cells(points.reshape(5, -1), corners, columns)
        return cls(grid, chosen[:4], chosen[4].reshape(POINTS, -1), corners % columns / columns)


@kernel
def _textured_cells(values: Floats) -> Integers:
    """The number of each such cell's first pixel."""
    rows, columns = values.shape
    corners, count = np.empty(values.size // POINTS, np.intp), 0
    for top in range(rows // CELL):
        for left in range(columns // CELL):
            energy = ZERO
            for point in range(POINTS):
                energy += values[top * CELL + point // CELL, left * CELL + point % CELL] ** 2
            if energy > FAINT_CELL:
                corners[count] = (top * columns + left) * CELL
                count += 1
    return corners[:count]


@kernel
def _in_cells(images: Floats, corners: Integers, columns: int) -> Floats:
    """(n, POINTS * cells) of (n, pixels)."""
    chosen = np.empty((len(images), POINTS, len(corners)), np.float32)
    for image in range(len(images)):
        for point in range(POINTS):
            offset = point // CELL * columns + point % CELL
            for cell in range(len(corners)):
                chosen[image, point, cell] = images[image, np.uintp(corners[cell] + offset)]
    return chosen.reshape(len(images), POINTS * len(corners))
