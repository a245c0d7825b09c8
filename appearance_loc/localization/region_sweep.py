"""The rough search: how much of a frame each region's eigenspace can hold, at its best heading."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import ZERO, kernel
from appearance_loc.localization.spectra import LEVELS, Spectra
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
            unit_axes, _ = self._spectra.of_region(region, AXES)
            axes[number, : len(unit_axes)] = np.rint(LEVELS * unit_axes)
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
    products = np.zeros((frequencies, 2, count), np.float32)
    for frequency in range(frequencies):
        for part in range(2):
            total, scales = products[frequency, part], live[frequency, part]
            for first in range(0, width, AT_ONCE):
                _add_rows(total, axes[frequency, first:], scales[first:])
    return products


@kernel
def _add_rows(total: Floats, rows: Integers, scales: Floats) -> None:
    for i in range(len(total)):
        part = ZERO
        for row in range(AT_ONCE):
            part += scales[row] * np.float32(rows[row, i])
        total[i] += part
