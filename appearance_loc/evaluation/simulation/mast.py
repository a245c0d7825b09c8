"""How the camera's mast leans and sways."""

from __future__ import annotations

import math

import numpy as np
from scipy.spatial.transform import Rotation

from appearance_loc.arrays import Floats

ROLL_PERIOD = math.sqrt(2)  # of the pitch's period; irrational, so the motion never repeats


def swaying(times: Floats, amplitude: float, period: float, seed: int) -> Floats:
    """(n, 2) roll and pitch at (n,) `times` in seconds, each up to `amplitude` to either side."""
    phases = np.random.default_rng(seed).uniform(0, math.tau, 2)
    return amplitude * np.sin(math.tau * times[:, None] / (ROLL_PERIOD * period, period) + phases)


def rotations(
    roll: Floats | float = 0, pitch: Floats | float = 0, yaw: Floats | float = 0
) -> Floats:
    """(..., 3, 3) matrices for a rotation vector with these components, in radians."""
    vectors = np.stack(np.broadcast_arrays(roll, pitch, yaw), axis=-1)
    return Rotation.from_rotvec(vectors).as_matrix()
