"""One drive's strips beside its poses, compared on demand so that memory stays bounded."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.panorama.compass import best_turn, likeness, spectrum
from appearance_loc.panorama.filters import halved, local_contrast

CACHED_SPECTRA = 512


class PosedStrips:
    """`strips` (n, rows, columns) grey, `mask` True where usable, and `poses` (n, 3)."""

    def __init__(self, strips: Bytes, mask: Mask, poses: Floats, names: Sequence[str]) -> None:
        self.strips, self.mask, self.poses, self._names = strips, mask, poses, names
        self.places: Floats = poses[:, 0] + 1j * poses[:, 1]
        self.lengths: Floats = np.abs(np.diff(self.places))
        self._coarse_mask = halved(mask.astype(np.float32)) == 1
        self._spectrum = lru_cache(CACHED_SPECTRA)(self._new_spectrum)

    def __len__(self) -> int:
        return len(self.poses)

    def where(self, frame: int) -> str:
        return "frame {} at ({:.2f}, {:.2f})".format(self._names[frame], *self.poses[frame, :2])

    def correlations(self, first: int, second: int) -> Floats:
        return likeness(self._spectrum(first), self._spectrum(second))

    def compare(self, first: int, second: int) -> tuple[float, float]:
        """The turn from one frame to the other, and their likeness after it."""
        return best_turn(self.correlations(first, second))

    def implied_distance(self, frame: int, alike: float, others: Iterable[int]) -> float:
        """How far from `frame` a view so `alike` can be, going by the nearby `others`.

        Infinite if even the furthest of them is as alike, as along a plain corridor.
        """
        curve = sorted(
            (abs(self.places[other] - self.places[frame]), self.compare(frame, other)[1])
            for other in others
        )
        curve.insert(0, (0.0, 1.0))
        last = max(index for index, point in enumerate(curve) if point[1] >= min(alike, 1.0))
        if last == len(curve) - 1:
            return math.inf
        (near, high), (far, low) = curve[last : last + 2]
        return float(near + (far - near) * (high - alike) / (high - low))

    def _new_spectrum(self, frame: int) -> Floats:
        coarse = halved(np.asarray(self.strips[frame], np.float32))
        return spectrum(local_contrast(coarse, self._coarse_mask))
