"""Correlation at every heading at once: along the horizon, a turn is a change of Fourier phase."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import ZERO, dot, kernel
from appearance_loc.geometry import wrap_angle
from appearance_loc.map.region import LEVELS, Region

# The rough search. Parallax leaves little of higher frequencies.
COARSE_AXES, COARSE_FREQUENCIES, COARSE_HEADINGS = 8, 8, 24
# The exact search. Fewer frequencies find the place as well, but not the heading.
FINE_FREQUENCIES, FINE_HEADINGS = 24, 128
AT_ONCE = 4  # products summed before each store; divides the width of a spectrum


class Spectra:
    """The lowest `frequencies` of descriptors with `columns`, compared at `headings` yaws.

    Attributes:
        waves: (headings, frequencies * 2). It turns the products of a frame with an axis in
            LEVELS into the frame's coefficient at each of `yaws`.
    """

    def __init__(self, columns: int, frequencies: int, headings: int) -> None:
        self.yaws = wrap_angle(np.arange(headings) * math.tau / headings)
        self.waves = _waves(frequencies, headings).reshape(-1, headings).T / LEVELS
        self._fourier = _waves(frequencies, columns)

    def of_frame(self, descriptor: Floats) -> Floats:
        """(frequencies, 2, width): the unit spectrum, and the same a quarter period on.

        Their dot products with an axis are the real and imaginary part of the complex product.
        """
        spectrum = self._spectra(descriptor[None])[0]
        spectrum /= math.sqrt(np.vdot(spectrum, spectrum)) + 1e-9
        real, imaginary = spectrum[:, 0], spectrum[:, 1]
        return np.concatenate([real, imaginary, imaginary, -real], 1).reshape(len(real), 2, -1)

    def of_region(self, region: Region, axes: int) -> tuple[Floats, Floats]:
        """Up to (axes, frequencies, width) orthonormal axes, and its views on them."""
        unit_axes, views = region.unit_space(self._spectra(region.basis[:axes].astype(np.float32)))
        return unit_axes.reshape(len(unit_axes), len(self._fourier), -1), views

    def _spectra(self, descriptors: Floats) -> Floats:
        """(n, frequencies, 2, rows * channels) from (n, rows, columns, channels)."""
        count, _, columns, _ = descriptors.shape
        by_column = descriptors.swapaxes(1, 2).reshape(count, columns, -1)
        spectra = self._fourier.reshape(-1, columns) @ by_column
        return spectra.reshape(count, len(self._fourier), 2, -1)


def _waves(frequencies: int, steps: int) -> Floats:
    """(frequencies, 2, steps): the real and imaginary parts of the Fourier basis, less its mean."""
    phases = np.outer(np.arange(1, frequencies + 1), np.arange(steps) * math.tau / steps)
    return np.stack([np.cos(phases), -np.sin(phases)], 1).astype(np.float32)


class RegionSweep:
    """Tells how much of a descriptor each region can explain. It reads 5 kB for each."""

    def __init__(self, regions: Sequence[Region]) -> None:
        _, rows, columns, channels = regions[0].basis.shape
        self._spectra = Spectra(columns, COARSE_FREQUENCIES, COARSE_HEADINGS)
        axes = np.zeros(
            (len(regions), COARSE_AXES, COARSE_FREQUENCIES, 2 * rows * channels), np.int8
        )
        for number, region in enumerate(regions):
            unit_axes, _ = self._spectra.of_region(region, COARSE_AXES)
            axes[number, : len(unit_axes)] = np.rint(LEVELS * unit_axes)
        self._axes = np.ascontiguousarray(axes.transpose(2, 3, 1, 0))

    def shares(self, descriptor: Floats, regions: Integers | None = None) -> Floats:
        """(regions,) from 0 to 1, of the descriptor's energy."""
        axes = self._axes if regions is None else self._axes.take(regions, axis=-1)
        products = _region_products(
            axes.reshape(*axes.shape[:2], -1), self._spectra.of_frame(descriptor)
        )
        coefficients = self._spectra.waves @ products.reshape(2 * COARSE_FREQUENCIES, -1)
        coefficients *= coefficients
        return coefficients.reshape(COARSE_HEADINGS, COARSE_AXES, -1).sum(axis=1).max(axis=0)


@kernel
def _region_products(axes: Integers, live: Floats) -> Floats:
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


class HeadingSweep:
    """Correlates a descriptor with each view of a region, at every heading.

    One Fourier transform gives the descriptor's coefficients at all headings. Each view's
    correlation is then a short dot product with its own coefficients.
    """

    def __init__(self, regions: Sequence[Region]) -> None:
        self._spectra = Spectra(regions[0].basis.shape[2], FINE_FREQUENCIES, FINE_HEADINGS)
        self.yaws = self._spectra.yaws
        self._axes, self._views = [], []
        for region in regions:
            axes, views = self._spectra.of_region(region, len(region.basis))
            # Each axis gets all the levels: in a crowd, neighbours differ by a thousandth.
            largest = np.abs(axes).max(axis=(1, 2), initial=1e-9)
            self._axes.append(np.rint(LEVELS * axes / largest[:, None, None]).astype(np.int8))
            self._views.append(views[: region.own] * largest)

    def correlations(self, descriptor: Floats, regions: Integers) -> Floats:
        """(views, headings) from -1 to 1, for the regions' own views one after the other."""
        live, waves = self._spectra.of_frame(descriptor), self._spectra.waves.T
        return np.concatenate(
            [self._views[each] @ (_products(self._axes[each], live) @ waves) for each in regions]
        )


@kernel
def _products(axes: Integers, live: Floats) -> Floats:
    """(axes, frequencies * 2) from (axes, frequencies, width)."""
    count, frequencies, _ = axes.shape
    products = np.empty((count, 2 * frequencies), np.float32)
    for axis in range(count):
        for frequency in range(frequencies):
            for part in range(2):
                products[axis, 2 * frequency + part] = dot(
                    axes[axis, frequency], live[frequency, part]
                )
    return products
