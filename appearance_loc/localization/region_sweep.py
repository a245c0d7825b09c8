"""The rough search: how much of a frame each region's eigenspace can hold, at its best heading."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import ZERO, kernel
from appearance_loc.localization.spectra import Spectra
from appearance_loc.mapping.regions import Region

AXES, FREQUENCIES, HEADINGS = 8, 8, 24  # parallax leaves little of higher frequencies
AT_ONCE = 4  # products summed before each store; divides the width of a spectrum


class RegionSweep:
    """Reads 5 kB for each region, and nothing for each keyframe."""

    def __init__(self, regions: Sequence[Region]) -> None:
        _, rows, columns, channels = regions[0].basis.shape
        self._spectra = Spectra(columns, FREQUENCIES, HEADINGS)
        axes = np.zeros((len(regions), AXES, FREQUENCIES, 2 * rows * channels), np.int8)
        for number, region in enumerate(regions):
            levels, _ = self._spectra.of_region(region, AXES)
            axes[number, : len(levels)] = levels
        self._axes = np.ascontiguousarray(axes.transpose(2, 3, 1, 0))

    def shares(self, descriptor: Floats, regions: Integers | None = None) -> Floats:
        """(regions,) from 0 to 1, of the descriptor's energy."""
        axes = self._axes if regions is None else self._axes.take(regions, axis=-1)
        products = _products(axes.reshape(*axes.shape[:2], -1), self._spectra.of_frame(descriptor))
        coefficients = self._spectra.waves @ products.reshape(2 * FREQUENCIES, -1)
        coefficients *= coefficients
        return coefficients.reshape(HEADINGS, AXES, -1).sum(axis=1).max(axis=0)


@kernel
def _products(axes: Integers, live: Floats) -> Floats:
    """(frequencies, 2, axes) from (frequencies, width, axes)."""
    frequencies, width, count = axes.shape
    products = np.empty((frequencies, 2, count), np.float32)
    for frequency in range(frequencies):
        reals, imaginaries = np.zeros(count, np.float32), np.zeros(count, np.float32)
        for block in range(width // AT_ONCE):
            for axis in range(count):
                real, imaginary = ZERO, ZERO
                for step in range(AT_ONCE):
                    i = block * AT_ONCE + step
                    level = np.float32(axes[frequency, i, axis])
                    real += level * live[frequency, 0, i]
                    imaginary += level * live[frequency, 1, i]
                reals[axis] += real
                imaginaries[axis] += imaginary
        for axis in range(count):
            products[frequency, 0, axis], products[frequency, 1, axis] = (
                reals[axis],
                imaginaries[axis],
            )
    return products
