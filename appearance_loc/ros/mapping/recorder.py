"""Writes frames to disk, off the executor's thread."""

from __future__ import annotations

import math
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.recordings.folder.writer import FolderWriter
from appearance_loc.ros.camera_feed import Capture
from appearance_loc.ros.worker import Worker

MAX_BACKLOG_BYTES = 512 << 20
# A parked robot's frames show what moves around it, but a few a second are plenty.
PARKED_METRES, PARKED_RADIANS, PARKED_PERIOD = 0.002, 0.002, 0.2


class Recorder:
    """Records each frame once, however often a bag repeats it. `on_written` gets its pose.

    Attributes:
        fault: Why the last frame could not be written, or "".
    """

    def __init__(self, parent: Path, on_written: Callable[[Pose], None]) -> None:
        try:
            self._writer = FolderWriter(parent)
        except OSError as error:
            raise InputError(f"cannot record in {parent}: {error.strerror}") from error
        self.folder = self._writer.path
        self.fault = ""
        self._on_written = on_written
        self._worker = Worker()
        self._seen: set[tuple[float | None, int]] = set()
        self._last_stamp, self._last_pose = math.inf, Pose()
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
        assert frame.stamp is not None and frame.pose is not None
        fingerprint = frame.stamp, zlib.crc32(capture.messages[0].data)
        try:
            if fingerprint not in self._seen and not self._is_parked(frame.stamp, frame.pose):
                self._writer.append(frame)
                self._last_stamp, self._last_pose, self.fault = frame.stamp, frame.pose, ""
                self._on_written(frame.pose)
            self._seen.add(fingerprint)
        except (InputError, OSError) as error:
            self.fault = f"cannot record: {getattr(error, 'strerror', error)}"
            self._failed += 1
        finally:
            self._bytes_out += capture.byte_count

    def _is_parked(self, stamp: float, pose: Pose) -> bool:
        recent = abs(stamp - self._last_stamp) < PARKED_PERIOD
        return recent and pose.is_near(self._last_pose, PARKED_METRES, PARKED_RADIANS)
