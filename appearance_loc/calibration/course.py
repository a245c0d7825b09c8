"""The direction of travel, from positions that may be rough."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from appearance_loc.arrays import Floats

MIN_SMOOTHING, MAX_SMOOTHING = 0.6, 5.0  # frames
# Third differences of this many step lengths leave about 2 degrees after one frame's smoothing.
SMOOTH_ENOUGH = 0.4


def velocities(positions: Floats) -> Floats:
    """From (n, 2) positions, (n,) metres per frame as x + 1j * y, smoothed as much as needed."""
    if len(positions) < 2:
        return np.zeros(len(positions), complex)
    steps = np.gradient(positions, axis=0)
    roughness = _typical_length(np.diff(positions, 3, axis=0)) / (_typical_length(steps) + 1e-9)
    # The noise of a smoothed derivative falls with the 1.5th power of the smoothing.
    smoothing = np.clip((roughness / SMOOTH_ENOUGH) ** (2 / 3), MIN_SMOOTHING, MAX_SMOOTHING)
    return gaussian_filter1d(steps, smoothing, axis=0, mode="nearest") @ np.array([1, 1j])


def _typical_length(vectors: Floats) -> float:
    lengths = np.hypot(*vectors.T)
    return float(np.nanmedian(lengths)) if np.isfinite(lengths).any() else 0.0
