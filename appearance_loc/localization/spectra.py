"""Descriptors as spectra along the horizon, where a turn is a change of phase."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import wrap_angle
from appearance_loc.mapping.regions import Region

LEVELS = 127  # of an axis that is stored in bytes, to each side of zero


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
        """Up to (axes, frequencies, width) orthonormal axes, and its members on them."""
        unit_axes, views = region.unit_space(self._spectra(region.spanning()[:axes]))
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
