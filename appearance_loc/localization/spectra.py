"""Descriptors as spectra along the horizon, where a turn is a change of phase."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.geometry import wrap_angle
from appearance_loc.mapping.regions import Region

LEVELS = 127  # a unit vector in bytes; its products are then good to 0.003


class Spectra:
    """The lowest `frequencies` of descriptors of `columns`, and their sums at `headings` yaws.

    Attributes:
        waves: (headings, frequencies * 2), which turns `products` into correlations.
    """

    def __init__(self, columns: int, frequencies: int, headings: int) -> None:
        self.yaws = wrap_angle(np.arange(headings) * math.tau / headings)
        harmonics = np.arange(1, frequencies + 1)
        phases = np.outer(self.yaws, harmonics)
        waves = np.stack([np.cos(phases), -np.sin(phases)], -1).reshape(headings, -1)
        self.waves = (waves / LEVELS).astype(np.float32)
        phases = np.outer(harmonics, np.arange(columns) * math.tau / columns)
        real, imaginary = np.cos(phases), -np.sin(phases)
        self._fourier = np.stack([real, imaginary, imaginary, -real], 1).astype(np.float32)

    def of_frame(self, descriptor: Floats) -> Floats:
        """(frequencies, 2, width) of unit length.

        Their dot products with an axis are the real and imaginary part of the complex product.
        """
        frequencies, _, columns = self._fourier.shape
        spectrum = self._fourier.reshape(-1, columns) @ descriptor.swapaxes(0, 1).reshape(
            columns, -1
        )
        spectrum /= math.sqrt(np.vdot(spectrum, spectrum) / 2) + 1e-9
        return spectrum.reshape(frequencies, 2, -1)

    def of_region(self, region: Region, axes: int) -> tuple[Integers, Floats]:
        """Up to (axes, frequencies, width) int8 orthonormal axes, and its members on them."""
        basis = region.spanning()[:axes].swapaxes(1, 2)
        frequencies, _, columns = self._fourier.shape
        spectra = self._fourier[:, :2].reshape(-1, columns) @ basis.reshape(len(basis), columns, -1)
        unit_axes, views = region.unit_space(spectra)
        levels = np.rint(LEVELS * unit_axes).astype(np.int8)
        return levels.reshape(len(basis), frequencies, -1), views
