"""The velocity along a path, from positions that may be noisy."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Floats

MIN_SMOOTHING, MAX_SMOOTHING = 0.6, 5.0  # the Gaussian's sigma, in frames
# Roughness is the positions' third difference over their step length. At this much, smoothing over
# one frame leaves an error of about 2 degrees in the direction of travel.
ROUGHNESS_FOR_ONE_FRAME = 0.4


def velocities(positions: Floats) -> Floats:
    """From (n, 2) positions, (n,) metres per frame as x + 1j * y, smoothed as much as needed."""
    if len(positions) < 2:
        return np.zeros(len(positions), complex)
    steps = np.gradient(positions, axis=0)
    roughness = _median_length(np.diff(positions, 3, axis=0)) / (_median_length(steps) + 1e-9)
    # The noise of a smoothed derivative falls with the 1.5th power of the smoothing.
    smoothing = np.clip(
        (roughness / ROUGHNESS_FOR_ONE_FRAME) ** (2 / 3), MIN_SMOOTHING, MAX_SMOOTHING
    )
    return gaussian_filter1d(steps, smoothing, axis=0, mode="nearest") @ np.array([1, 1j])


def _median_length(vectors: Floats) -> float:
    lengths = np.hypot(*vectors.T)
    return float(np.nanmedian(lengths)) if np.isfinite(lengths).any() else 0.0
