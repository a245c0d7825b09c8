"""Which keyframes lie near a position."""

from __future__ import annotations

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import kernel
from appearance_loc.geometry import Pose


class Places:
    """(n, 2) positions, sorted along the site. A k-d tree takes 0.14 ms to query from cold."""

    def __init__(self, positions: Floats) -> None:
        self._along = int(np.ptp(positions, axis=0).argmax())
        self._order = np.argsort(positions[:, self._along], kind="stable")
        self._sorted = positions[self._order].T[[self._along, 1 - self._along]]

    def nearest(self, pose: Pose) -> int:
        along, across = float(pose[self._along]), float(pose[1 - self._along])
        start = self._sorted[0].searchsorted(along)
        return int(self._order[_nearest(self._sorted, start, along, across)])

    def within(self, centre: Pose, radius: float) -> Integers:
        along, across = centre[self._along], centre[1 - self._along]
        band = slice(*self._sorted[0].searchsorted([along - radius, along + radius]))
        distances = np.hypot(self._sorted[0, band] - along, self._sorted[1, band] - across)
        return self._order[band][distances < radius]


@kernel
def _nearest(places: Floats, start: int, along: float, across: float) -> int:
    """Look to both sides of `start`, until the gap along the site alone is too long."""
    best, least = 0, np.inf
    for place, step in ((start, 1), (start - 1, -1)):
        while 0 <= place < places.shape[1] and (places[0, place] - along) ** 2 < least:
            squared = (places[0, place] - along) ** 2 + (places[1, place] - across) ** 2
            if squared < least:
                best, least = place, squared
            place += step
    return best
