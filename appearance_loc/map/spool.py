"""Temporary files for what is too large for memory: a drive's pictures, and a map's keyframes."""

from __future__ import annotations

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np

from appearance_loc.arrays import Bytes
from appearance_loc.map.keyframe import Keyframe


def spooled(pictures: Iterable[Bytes]) -> Bytes:
    """Their bytes one after the other, mapped from a file."""
    with tempfile.TemporaryFile() as file:
        size = sum(file.write(picture.tobytes()) for picture in pictures)
        file.flush()
        # The mapping keeps the file alive after it is closed.
        return np.asarray(np.memmap(file, np.uint8, "r+")) if size else np.zeros(0, np.uint8)


class SpooledKeyframes(Sequence[Keyframe]):
    """In a file of their own, since the map's own file may be overwritten.

    Raises OSError if that cannot be written. It is read and not mapped, so that a long drive does
    not bring it all back into the process.
    """

    def __init__(self, keyframes: Iterable[Keyframe]) -> None:
        with tempfile.TemporaryFile() as file:
            sizes = [file.write(pickle.dumps(each, pickle.HIGHEST_PROTOCOL)) for each in keyframes]
            self._file = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._file)
        self._bounds = np.cumsum([0, *sizes])

    def __len__(self) -> int:
        return len(self._bounds) - 1

    @overload
    def __getitem__(self, index: int) -> Keyframe: ...
    @overload
    def __getitem__(self, index: slice) -> list[Keyframe]: ...
    def __getitem__(self, index: int | slice) -> Keyframe | list[Keyframe]:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        start, end = self._bounds[chosen : chosen + 2]
        return pickle.loads(os.pread(self._file, end - start, start))
