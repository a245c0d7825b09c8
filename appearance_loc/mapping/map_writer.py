"""Replaces a map file: one writer at a time, and with the earlier map kept beside it."""

from __future__ import annotations

import fcntl
import filecmp
import itertools
import logging
import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.files import check_replaceable, is_vacant, real_path, written_atomically
from appearance_loc.map.map import Map
from appearance_loc.mapping.map_file import MAP, write_map

LARGE = 1e9  # bytes in earlier maps, from which they get a warning

log = logging.getLogger(__name__)


class MapWriter:
    """Inside its `with` block, no other writer replaces the map, so it can be loaded and changed.

    The lock is on the map itself. It needs no file of its own, and ends with its process.

    Attributes:
        earlier: Where the map that was replaced is kept, if there was one.
    """

    def __init__(
        self, path: Path, keep: int | None = None, on_wait: Callable[[str], object] = log.warning
    ) -> None:
        """`keep` is how many earlier maps remain, the newest ones. By default all do."""
        if keep is not None and keep < 1:
            raise InputError(f"keep_maps must be at least 1, not {keep}")
        self._path, self._keep, self._on_wait = path, keep, on_wait
        self._open_files = ExitStack()
        self._locked: os.stat_result | None = None
        self.earlier: Path | None = None

    def __enter__(self) -> MapWriter:
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._lock()
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._open_files.close()

    def save(self, map: Map) -> list[str]:
        """Returns lines for the user, on what became of the earlier maps."""
        return self.replace(partial(write_map, map))

    def replace(self, write: Callable[[Path], object], keep_earlier: bool = True) -> list[str]:
        """As `save`, for the map that `write` puts at the path that it is given."""
        target = real_path(self._path)
        with written_atomically(self._path) as draft:
            write(draft)
            self._lock()  # There may be a map by now, where there was none.
            if keep_earlier and not is_vacant(self._path) and not _same(target, draft):
                self.earlier = _kept(target)
        if self.earlier is None:
            return []
        return [f"The earlier map is kept as {self.earlier}.", *self._limit(target, self.earlier)]

    def _lock(self) -> None:
        """Whoever held the lock has usually put a new file in place, which is then locked."""
        waited = False
        while not is_vacant(self._path):
            check_replaceable({self._path: MAP})
            if self._locked and os.path.samestat(self._locked, self._path.stat()):
                return
            self._open_files.close()
            mode = "rb+" if os.access(self._path, os.W_OK) else "rb"  # NFS locks need "rb+".
            file = self._open_files.enter_context(self._path.open(mode))
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if not waited:
                    self._on_wait(f"Waiting for another process that is writing {self._path}.")
                waited = True
                fcntl.flock(file, fcntl.LOCK_EX)
            self._locked = os.fstat(file.fileno())

    def _limit(self, target: Path, newest: Path) -> list[str]:
        older = [each for each in _earlier_maps(target) if each != newest]
        if self._keep is not None:
            surplus = older[self._keep - 1 :]
            for each in surplus:
                each.unlink(missing_ok=True)
            return [f"Removed {each}." for each in surplus]
        size = sum(each.stat().st_size for each in (newest, *older))
        line = (
            f"{len(older) + 1} earlier maps take {size / 1e6:,.1f} MB in {target.parent}. Remove"
            " those that you do not need, or limit them with keep_maps (--keep-maps)."
        )
        if older and size > min(LARGE, shutil.disk_usage(target).free):
            log.warning("WARNING: %s", line)  # Seen also where a daily job drops its output.
            return []
        return [line] if older else []


def _kept(map_file: Path) -> Path:
    """A second name for the file, with its date. It takes no time, and no room on the disk."""
    for number in itertools.chain([""], (f"-{n}" for n in itertools.count(2))):
        copy = map_file.with_stem(f"{map_file.stem}-{_date(map_file)}{number}")
        if not os.path.lexists(copy):
            break
        if not copy.is_symlink() and _same(map_file, copy):
            return copy
    try:
        copy.hardlink_to(map_file)
    except OSError:  # FAT has no links, and Linux allows none to a file that one cannot write.
        with written_atomically(copy) as draft:
            shutil.copy2(map_file, draft)
    return copy


def _earlier_maps(map_file: Path) -> list[Path]:
    """Newest first. A user's own file may have such a name, but not with its very own date."""
    stem, suffix = re.escape(map_file.stem), re.escape(map_file.suffix)
    name = re.compile(rf"{stem}-(\d{{8}}-\d{{6}})(-\d+)?{suffix}")
    found = (
        each
        for each in map_file.parent.iterdir()
        if (match := name.fullmatch(each.name))
        and each.is_file()
        and not each.is_symlink()
        and match[1] == _date(each)
        and MAP.recognises(each)
    )
    return sorted(found, key=lambda each: each.stat().st_mtime_ns, reverse=True)


def _date(file: Path) -> str:
    return time.strftime("%Y%m%d-%H%M%S", time.localtime(file.stat().st_mtime))


def _same(file: Path, other: Path) -> bool:
    return filecmp.cmp(file, other, shallow=False)
