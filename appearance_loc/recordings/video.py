"""A video file. It has no poses."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage, Frame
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
        times = []
        with self._opened() as video:
            width, height = (
                video.get(cv2.CAP_PROP_FRAME_WIDTH),
                video.get(cv2.CAP_PROP_FRAME_HEIGHT),
            )
            check_image_size(int(width), int(height))
            check_frame_count(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), path)
            while video.grab():  # The header's count is only an estimate.
                times.append(video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                check_frame_count(len(times), path)
            rate = video.get(cv2.CAP_PROP_FPS)
        if not times:
            raise InputError(f"{path} is no video that OpenCV can read")
        self._count = len(times)
        self._stamps = _stamps(np.array(times), rate)

    def __len__(self) -> int:
        return self._count

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        with self._opened() as video:
            for number in range(self._count):
                decoded, pixels = video.read()
                if not decoded:
                    raise InputError(f"{self.name} cannot be read past frame {number}")
                stamp = rounded(self._stamps[number] - delay) if self._stamps else None
                yield Frame(ArrayImage(pixels), str(number), stamp)

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        # An absolute path cannot be mistaken for a URL or a pipeline.
        video = cv2.VideoCapture(str(self._path.resolve()))
        try:
            yield video
        finally:
            video.release()


def _stamps(times: Floats, rate: float) -> list[float]:
    """Seconds, from the container's (n,) times. Empty if neither they nor the rate can be used."""
    # Phones vary their rate, and recorders drop frames. But OpenCV may give zeros for times.
    if (np.diff(times) > 0).all():
        times = times - times[0]
        if rate <= 0 or np.abs(times - np.arange(len(times)) / rate).max() > TIME_RESOLUTION:
            return times.tolist()
    return [number / rate for number in range(len(times))] if rate > 0 else []
