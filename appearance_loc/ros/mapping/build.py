"""Builds the map from the recording, in a process of its own."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import yaml

from appearance_loc.cli.outputs import check_outputs
from appearance_loc.errors import InputError
from appearance_loc.files import is_vacant, written_atomically
from appearance_loc.mapping.map_file import MAP
from appearance_loc.mapping.map_writer import MapWriter
from appearance_loc.settings import Settings

RUN_CLI = "from appearance_loc.cli.main import main; main()"
NICENESS = 10
CLEANING_UP = 3.0  # seconds that an interrupted build is given


def check_map_file(map_file: Path, settings: Settings) -> None:
    """Refuse before the drive what `appearance-loc map` would refuse after it."""
    names = settings.camera.calibration_file, settings.camera.mask_file
    check_outputs({map_file: MAP}, [Path(name) for name in names if name])


class MapBuild:
    """Runs `appearance-loc map`, so that a map made here and one made by hand are the same."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder = folder
        self._settings = settings
        self._config = folder / "settings.yaml"
        self._child: subprocess.Popen[str] | None = None
        self._running = threading.Lock()
        # For each version of a file that this run wrote, the map that it found there.
        self._found: dict[tuple[int, int] | None, Path | None] = {}
        with written_atomically(self._config) as draft:
            draft.write_text(yaml.safe_dump(settings.values("camera", "mapping")))

    def command(self, map_file: Path) -> str:
        flag = "--extend" if self._settings.node.extend else "-o"
        return shlex.join(["appearance-loc", *self._arguments(flag, map_file)])

    def run(self, map_file: Path, on_wait: Callable[[str], object]) -> str:
        """Blocks until the map is written, and returns the report. Raises InputError.

        Saving again replaces this run's own map, and extends the one that it first found. So the
        drive is added once, however often it is saved.
        """
        check_map_file(map_file, self._settings)
        keep = self._settings.node.keep_maps
        with MapWriter(map_file, keep, on_wait) as writer, self._running:
            before = written = None if is_vacant(map_file) else _version(map_file)
            is_own, found = before in self._found, self._found.get(before)
            base = found if found and found.exists() else map_file
            report = ""

            def build(draft: Path) -> None:
                nonlocal report, written
                report, written = self._build(base, draft, map_file), _version(draft)

            kept = writer.replace(build, keep_earlier=not is_own)
            # A map that came out just as it was found has no copy yet, so it is not yet our own.
            if is_own or writer.earlier or before is None:
                self._found[written] = writer.earlier or found
        return "\n".join([report, *kept])

    def abort(self) -> None:
        """Interrupt a running build, and let it remove its draft."""
        if self._child is not None:
            self._child.send_signal(signal.SIGINT)
            self._running.acquire(timeout=CLEANING_UP)

    def _build(self, base: Path, draft: Path, map_file: Path) -> str:
        extending = ("--extend", base) if self._settings.node.extend else ()
        self._child = child = subprocess.Popen(
            [sys.executable, "-c", RUN_CLI, *self._arguments(*extending, "-o", draft)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        os.setpriority(os.PRIO_PROCESS, child.pid, max(os.nice(0), NICENESS))
        report = child.communicate()[0].strip().replace(str(draft), str(map_file))
        if child.returncode != 0:
            cause = report.rpartition("\n")[2].removeprefix("Error: ")
            raise InputError(cause or f"the build was ended by signal {-child.returncode}")
        return report

    def _arguments(self, *more: str | Path) -> list[str]:
        return list(map(str, ["map", self._folder, "--config", self._config, *more]))


def _version(file: Path) -> tuple[int, int]:
    """Stays when the file is renamed, and changes when it is written or replaced."""
    status = file.stat()
    return status.st_ino, status.st_mtime_ns
