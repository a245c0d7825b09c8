"""Descriptors that the user has computed."""

from pathlib import Path

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError

MAX_NUMBERS = 100_000_000


def read_descriptors(path: Path, rows: list[int], frames: int) -> Floats:
    """These `rows` of an .npy array that has one for each of a recording's `frames`."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is not a whole .npy array of numbers") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} must hold real numbers, not {array.dtype}")
    if array.ndim < 2 or len(array) != frames or not array.size:
        raise InputError(f"{path} has the shape {array.shape}; it needs {frames} rows, one a frame")
    if len(rows) * array[0].size > MAX_NUMBERS:
        raise InputError(f"{path} is past the limit of {MAX_NUMBERS:,} numbers; shorten its rows")
    vectors = np.array(array[rows], float).reshape(len(rows), -1)
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(f"row {rows[finite.argmin()]} of {path} holds NaN or infinite values")
    # No method depends on the scale, but squares of extreme values would overflow.
    vectors /= np.abs(vectors).max() or 1
    return vectors
