"""The exact search: a frame against a few regions' keyframes, at every heading at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import kernel
from appearance_loc.linear import dot
from appearance_loc.localization.spectra import LEVELS, Spectra
from appearance_loc.mapping.regions import Region

FREQUENCIES, HEADINGS = 24, 128  # fewer frequencies find the place as well, but not the heading


class HeadingSweep:
    """Correlates a descriptor with keyframes.

    A turn is a shift along the rows, so one Fourier transform gives the coefficients of all
    headings, and each keyframe's correlation is then a short dot product with its own.
    """

    def __init__(self, regions: Sequence[Region]) -> None:
        _, rows, columns, channels = regions[0].basis.shape
        self._spectra = Spectra(columns, FREQUENCIES, HEADINGS)
        self.yaws = self._spectra.yaws
        axes, own = max(len(each.basis) for each in regions), max(each.own for each in regions)
        self._axes = np.zeros((len(regions), axes, FREQUENCIES, 2 * rows * channels), np.int8)
        self._views = np.zeros((len(regions), own, axes), np.float32)
        for number, region in enumerate(regions):
            unit_axes, views = self._spectra.of_region(region, axes)
            # Each axis gets all the levels: in a crowd, neighbours differ by a thousandth.
            largest = np.abs(unit_axes).max(axis=(1, 2), initial=1e-9)
            self._axes[number, : len(largest)] = np.rint(
                LEVELS * unit_axes / largest[:, None, None]
            )
            self._views[number, : region.own, : len(largest)] = views[: region.own] * largest

    def correlations(self, descriptor: Floats, regions: Integers) -> Floats:
        """(regions, keyframes of each, headings), from -1 to 1."""
        products = _products(self._axes, regions, self._spectra.of_frame(descriptor))
        coefficients = products.reshape(-1, 2 * FREQUENCIES) @ self._spectra.waves.T
        return self._views[regions] @ coefficients.reshape(len(regions), -1, HEADINGS)


@kernel
def _products(axes: Integers, regions: Integers, live: Floats) -> Floats:
    """(regions, axes, frequencies, 2)."""
    _, count, frequencies, _ = axes.shape
    products = np.empty((len(regions), count, frequencies, 2), np.float32)
    for number, region in enumerate(regions):
        for axis in range(count):
            for frequency in range(frequencies):
                for part in range(2):
                    levels = axes[region, axis, frequency]
                    products[number, axis, frequency, part] = dot(levels, live[frequency, part])
    return products
