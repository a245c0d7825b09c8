"""A video file. It has no poses."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.recordings.images.sources import StoredImage
from appearance_loc.recordings.limits import check_frame_count, check_image_size
from appearance_loc.recordings.stamps import rounded

VIDEO_SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg")
TIME_RESOLUTION = 0.001  # seconds, in Matroska; a steady rate gives more exact stamps than that
# FFmpeg would print its own complaints about a damaged file, before ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


class VideoDrive:
    """A `Drive` whose stamps count from the start of the video."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        video, times = _opened(path), []
        width, height = video.get(cv2.CAP_PROP_FRAME_WIDTH), video.get(cv2.CAP_PROP_FRAME_HEIGHT)
        check_image_size(int(width), int(height))
        check_frame_count(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), path)
        while video.grab():  # The header's count is only an estimate.
            times.append(video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            check_frame_count(len(times), path)
        if not times:
            raise InputError(f"{path} is no video that OpenCV can read")
        self._count = len(times)
        self._stamps = _stamps(np.array(times), video.get(cv2.CAP_PROP_FPS))

    def __len__(self) -> int:
        return self._count

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        reader = _Reader(self._path)
        for number in range(self._count):
            stamp = rounded(self._stamps[number] - delay) if self._stamps else None
            yield Frame(reader.image(number), str(number), stamp)


class _Reader:
    """One pass over a video, which decodes only as far as somebody looks.

    A video cannot go back cheaply. So each image that is still held gets its pixels in passing,
    and the others are never converted to colour.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._video, self._position = path, _opened(path), 0
        self._held: WeakValueDictionary[int, _Slot] = WeakValueDictionary()
        self._lock = threading.Lock()

    def image(self, number: int) -> StoredImage:
        slot = self._held[number] = _Slot(self, number)
        return StoredImage(slot)

    def decode_through(self, number: int) -> None:
        with self._lock:
            while self._position <= number and self._video.grab():
                if slot := self._held.get(self._position):
                    decoded, pixels = self._video.retrieve()
                    slot.decoded = ArrayImage(pixels) if decoded else None
                self._position += 1

    def failure(self, number: int) -> InputError:
        return InputError(f"{self._path} cannot be read past frame {number}")


@dataclass(eq=False)
class _Slot:
    """Fetches one image, which its reader fills in."""

    reader: _Reader
    number: int
    decoded: ArrayImage | None = None

    def __call__(self) -> ArrayImage:
        if self.decoded is None:
            self.reader.decode_through(self.number)
        if self.decoded is None:
            raise self.reader.failure(self.number)
        return self.decoded

    def __reduce__(self) -> tuple[type, tuple[type[ArrayImage], Bytes]]:
        """A copy takes the pixels, since the reader cannot be copied."""
        return partial, (ArrayImage, self().colour())


def _opened(path: Path) -> cv2.VideoCapture:
    """It closes with its last reference. An absolute path cannot be taken for a URL or pipeline."""
    return cv2.VideoCapture(str(path.resolve()))


def _stamps(times: Floats, rate: float) -> list[float]:
    """Seconds, from the container's (n,) times. Empty if neither they nor the rate can be used."""
    # Phones vary their rate, and recorders drop frames. But OpenCV may give zeros for times.
    if (np.diff(times) > 0).all():
        times = times - times[0]
        if rate <= 0 or np.abs(times - np.arange(len(times)) / rate).max() > TIME_RESOLUTION:
            return times.tolist()
    return [number / rate for number in range(len(times))] if rate > 0 else []
