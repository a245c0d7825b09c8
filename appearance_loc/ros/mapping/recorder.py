"""Writes frames to disk, off the executor's thread."""

from __future__ import annotations

import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.frames import Frame
from appearance_loc.recordings.folder.writer import FolderWriter
from appearance_loc.ros.camera_feed import Capture
from appearance_loc.ros.worker import Worker

MAX_BACKLOG_BYTES = 512 << 20
# A parked robot's frames show what moves around it, but a few a second are plenty.
PARKED_METRES, PARKED_RADIANS, PARKED_PERIOD = 0.002, 0.002, 0.2


class Recorder:
    """Records each frame once, however often a bag repeats it. `on_written` then gets it.

    Attributes:
        fault: Why the last frame could not be written, or "".
    """

    def __init__(self, parent: Path, on_written: Callable[[Frame], None]) -> None:
        try:
            self._writer = FolderWriter(parent)
        except OSError as error:
            raise InputError(f"cannot record in {parent}: {error.strerror}") from error
        self.folder = self._writer.path
        self.fault = ""
        self._on_written = on_written
        self._worker = Worker()
        self._seen: set[tuple[float | None, int]] = set()
        self._last: Frame | None = None
        # No lock is needed: only one thread changes each counter.
        self._bytes_in = self._bytes_out = self._refused = self._failed = 0

    @property
    def count(self) -> int:
        return self._writer.count

    @property
    def lost(self) -> int:
        return self._refused + self._failed

    def add(self, capture: Capture, frame: Frame) -> None:
        if self._bytes_in - self._bytes_out > MAX_BACKLOG_BYTES:
            self.fault = "frames arrive faster than they can be written, so some are left out"
            self._refused += 1
            return
        self._bytes_in += capture.byte_count
        self._worker.start(self._write, capture, frame)

    async def flush(self) -> None:
        """Wait until the frames so far are written."""
        await self._worker.sleep(0.0)

    def close(self) -> None:
        """Finish writing. A folder without frames is removed."""
        self._worker.start(self._writer.close).result()
        if not self.count:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _write(self, capture: Capture, frame: Frame) -> None:
        fingerprint = frame.stamp, zlib.crc32(capture.messages[0].data)
        try:
            if fingerprint not in self._seen and not self._is_parked(frame):
                self._writer.append(frame)
                self._last, self.fault = frame, ""
                self._on_written(frame)
            self._seen.add(fingerprint)
        except (InputError, OSError) as error:
            self.fault = f"cannot record: {getattr(error, 'strerror', error)}"
            self._failed += 1
        finally:
            self._bytes_out += capture.byte_count

    def _is_parked(self, frame: Frame) -> bool:
        if (last := self._last) is None:
            return False
        assert frame.stamp is not None and last.stamp is not None
        pairs = (frame.pose, last.pose), (frame.odometry, last.odometry)
        still = [a.is_near(b, PARKED_METRES, PARKED_RADIANS) for a, b in pairs if a and b]
        return abs(frame.stamp - last.stamp) < PARKED_PERIOD and bool(still) and all(still)
