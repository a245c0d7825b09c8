"""One strip, filtered in the ways that matching needs."""

from __future__ import annotations

import copy
from functools import cached_property

import numpy as np
from scipy.ndimage import distance_transform_edt

from appearance_loc.arrays import Floats, Mask
from appearance_loc.panorama.filters import BLACK_LEVEL, edge_energy, halved, local_contrast, turned
from appearance_loc.panorama.grid import StripGrid

DESCRIPTOR_SHRINK = 4  # strip pixels along each side of a descriptor's pixel
OTHER_LIGHT = 0.06  # a `change_of_light` beyond this is more than noise and parallax


class ViewMask:
    """The part of a strip that shows the building, rather than the robot or nothing.

    It has a mask in the shape of each of `Appearance`'s images, under the same name.
    """

    def __init__(self, grid: StripGrid, mask: Mask) -> None:
        self.grid = grid
        self.fine = mask
        self.coarse = halved(mask.astype(np.float32)) > 0.9
        self.descriptor = halved(self.coarse.astype(np.float32)) > 0.9
        self.edges = self.coarse[..., None].repeat(2, axis=2).astype(np.float32)
        nearest = distance_transform_edt(~mask, return_distances=False, return_indices=True)
        self._holes = np.flatnonzero(~mask)
        self._nearest = np.ravel_multi_index(nearest, mask.shape).take(self._holes)

    def filled(self, strip: Floats) -> Floats:
        """As float32, with masked pixels copied from the nearest seen ones so they make no edge."""
        filled = np.array(strip, np.float32)
        filled.put(self._holes, filled.take(self._nearest))
        return filled


class Appearance:
    """A (rows, columns) grey strip in its camera's frame. Each filter runs when first needed."""

    def __init__(self, strip: Floats, mask: ViewMask) -> None:
        self.mask = mask
        self.grey = mask.filled(strip)

    @cached_property
    def fine(self) -> Floats:
        """(rows, columns) local contrast."""
        return local_contrast(self.grey, self.mask.fine)

    @cached_property
    def coarse(self) -> Floats:
        """(rows / 2, columns / 2) local contrast."""
        return local_contrast(halved(self.grey), self.mask.coarse)

    @cached_property
    def edges(self) -> Floats:
        """(rows / 2, columns / 2, 2) edge energy."""
        return edge_energy(self.fine) * self.mask.edges

    def sector(self, start: float, width: float) -> Appearance:
        """The same, with edge energy in only one part of the horizon. Both are shares of it."""
        around = np.arange(self.edges.shape[1]) / self.edges.shape[1]
        part = copy.copy(self)
        part.edges = self.edges * ((around - start) % 1 < width)[:, None]
        return part

    def descriptor(self, yaw: float = 0.0) -> Floats:
        """(rows / 4, columns / 4, 2) edge energy, turned from heading `yaw` to heading zero.

        These are the pixels that the eigenspaces are made of.
        """
        return halved(turned(self.edges, yaw) if yaw else self.edges)

    def shading(self, yaw: float = 0.0) -> Floats:
        """(n,) coarse log brightness, turned likewise. It shows the lamps, but little parallax."""
        coarse = turned(halved(halved(self.grey)), yaw)
        return np.log(coarse[self.mask.descriptor.any(axis=1)] + BLACK_LEVEL).ravel()


def change_of_light(shadings: Floats, other: Floats) -> Floats:
    """By how much the median pixel differs, exposure aside. People change too few to count."""
    differences = shadings - other
    return _middle(np.abs(differences - _middle(differences)[..., None]))


def _middle(values: Floats) -> Floats:
    """The upper median along the last axis. NumPy's own median takes five times as long."""
    return np.partition(values, half := values.shape[-1] // 2)[..., half]
