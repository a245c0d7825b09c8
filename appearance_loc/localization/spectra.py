"""Correlation at every heading at once: along the horizon, a turn is a change of Fourier phase."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.compiled import ZERO, dot, kernel
from appearance_loc.geometry import wrap_angle
from appearance_loc.map.region import LEVELS, Region
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK
from appearance_loc.panorama.grid import STRIP

Result = TypeVar("Result")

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


def _once_for_each(function: Callable[[Region], Result]) -> Callable[[Region], Result]:
    """Remembers a region's result for as long as the region lives, in whichever map."""
    results: WeakKeyDictionary[Region, Result] = WeakKeyDictionary()

    def remembered(region: Region) -> Result:
        if (result := results.get(region)) is None:
            result = results[region] = function(region)
        return result

    return remembered


_, COLUMNS = STRIP.shrunk(DESCRIPTOR_SHRINK).shape
COARSE = Spectra(COLUMNS, COARSE_FREQUENCIES, COARSE_HEADINGS)
FINE = Spectra(COLUMNS, FINE_FREQUENCIES, FINE_HEADINGS)


@_once_for_each
def _coarse_axes(region: Region) -> Integers:
    """(COARSE_AXES, frequencies, width) int8."""
    axes, _ = COARSE.of_region(region, COARSE_AXES)
    lacking = (0, COARSE_AXES - len(axes)), (0, 0), (0, 0)
    return np.pad(np.rint(LEVELS * axes).astype(np.int8), lacking)


class RegionSweep:
    """Tells how much of a descriptor each region can explain. It reads 5 kB for each."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self._axes = np.ascontiguousarray(
            np.array([_coarse_axes(each) for each in regions]).transpose(2, 3, 1, 0)
        )

    def shares(self, descriptor: Floats, regions: Integers | None = None) -> Floats:
        """(regions,) from 0 to 1, of the descriptor's energy."""
        axes = self._axes if regions is None else self._axes.take(regions, axis=-1)
        products = _region_products(axes.reshape(*axes.shape[:2], -1), COARSE.of_frame(descriptor))
        coefficients = COARSE.waves @ products.reshape(2 * COARSE_FREQUENCIES, -1)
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


@_once_for_each
def fine_space(region: Region) -> tuple[Integers, Floats]:
    """Its (axes, frequencies, width) int8 axes, and its own views on them."""
    axes, views = FINE.of_region(region, len(region.basis))
    # Each axis gets all the levels: in a crowd, neighbours differ by a thousandth.
    largest = np.abs(axes).max(axis=(1, 2), initial=1e-9)
    levels = np.rint(LEVELS * axes / largest[:, None, None]).astype(np.int8)
    return levels, views[: region.own] * largest


def correlations(descriptor: Floats, regions: Iterable[Region]) -> Floats:
    """(views, FINE_HEADINGS) from -1 to 1, for the regions' own views one after the other.

    One Fourier transform gives the descriptor's coefficients at all headings. Each view's
    correlation is then a short dot product with its own coefficients.
    """
    live, waves = FINE.of_frame(descriptor), FINE.waves.T
    spaces = map(fine_space, regions)
    return np.concatenate([views @ (_products(axes, live) @ waves) for axes, views in spaces])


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
