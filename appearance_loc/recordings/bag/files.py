"""The files of one bag as one stream of messages."""

from __future__ import annotations

import itertools
import re
import tempfile
import weakref
from collections.abc import Container, Iterator
from contextlib import ExitStack
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.recordings.bag.chunked_file import McapFile, Ros1File
from appearance_loc.recordings.bag.sqlite_file import SqliteFile
from appearance_loc.recordings.bag.storage import ZSTD_MAGIC, Record, Storage, unpack_file

FORMATS = (SqliteFile, McapFile, Ros1File)
# How recorders number the parts of a split bag: `0_run_2026_06_01-10_00_00.db3` since ROS 2
# Lyrical, `run_0.db3` before it, and `run_2026-06-01-10-00-00_0.bag` in ROS 1.
NUMBER_FIRST = re.compile(
    r"(?P<number>\d+)_(?P<bag>.*)\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d\.(db3|mcap)", re.I | re.S
)
NUMBER_LAST = re.compile(
    r"(?P<bag>.*?)((_?\d{4}(-\d\d){5})?_(?P<number>\d+))?\.(db3|mcap|bag)", re.I | re.S
)


class BagFiles:
    """All that is needed is in the files themselves, so metadata.yaml is never read."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        self._parts: dict[str, Storage] = {}
        files = [file for file in files if not _is_compressed_copy(file, files)]
        self._faults = _missing_parts(path, files)
        for file in files:
            if storage := _storage(file):
                self._parts[file.name] = storage
            else:
                self._faults.append(f"{file.name} is empty or no bag file")
        if not self._parts:
            raise InputError(f"{path} is empty or no bag: it is not sqlite3, MCAP or ROS 1 data")

    @property
    def faults(self) -> list[str]:
        """What the passes so far could not read."""
        return self._faults + [
            f"{name} is cut short or damaged ({part.REPAIR} may save more of it)"
            for name, part in self._parts.items()
            if part.damaged
        ]

    def records(self, wanted: Container[str] = ()) -> Iterator[tuple[Storage, Record]]:
        for part in self._parts.values():
            for record in part.records(wanted):
                yield part, record


def _storage(file: Path) -> Storage | None:
    if not _starts_with(file, ZSTD_MAGIC):
        return _by_magic(file)
    with ExitStack() as cleanup:
        copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "unpacked"
        unpack_file(file, copy)
        if storage := _by_magic(copy):
            # The copy lives for as long as a frame can still ask for its image.
            weakref.finalize(storage, cleanup.pop_all().close)
        return storage


def _is_compressed_copy(file: Path, files: list[Path]) -> bool:
    """Whether `file` also lies there unpacked, as after `ros2 bag play` or a crash."""
    return file.suffix == ".zstd" and file.with_suffix("") in files


def _by_magic(file: Path) -> Storage | None:
    return next((kind(file) for kind in FORMATS if _starts_with(file, kind.MAGIC)), None)


def _starts_with(file: Path, magic: bytes) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(magic)) == magic


def _missing_parts(path: Path, files: list[Path]) -> list[str]:
    """Gaps in the numbering. Raises InputError if the files are not parts of one bag."""
    matches = (NUMBER_FIRST.match(file.name) or NUMBER_LAST.match(file.name) for file in files)
    parts = [match for match in matches if match]
    # Two runs of one name differ only in their dates, but then their numbers repeat.
    leading = [part["number"] for part in parts if part.re is NUMBER_FIRST]
    if len({part["bag"] for part in parts}) > 1 or len(set(leading)) < len(leading):
        listed = " ".join(str(file) for file in files[:5])
        raise InputError(f"{path} holds several bags; name the ones to use: {listed}")
    numbers = sorted({int(part["number"]) for part in parts if part["number"]})
    pairs = itertools.pairwise(numbers)
    return [f"part {before + 1} is missing" for before, after in pairs if after > before + 1]
