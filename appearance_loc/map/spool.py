"""Keyframes on disk. They are most of a large map, and a robot needs only those around it."""

from __future__ import annotations

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np

from appearance_loc.map.keyframe import Keyframe


class SpooledKeyframes(Sequence[Keyframe]):
    """In a temporary file without a name, since the map's own file may be overwritten.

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
