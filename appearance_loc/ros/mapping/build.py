"""Builds the map from the recording, in a process of its own."""

from __future__ import annotations

import filecmp
import itertools
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import yaml

from appearance_loc.cli.outputs import MAP, check_outputs
from appearance_loc.errors import InputError
from appearance_loc.files import written_atomically
from appearance_loc.settings import Settings

RUN_CLI = "from appearance_loc.cli.main import main; main()"
NICENESS = 10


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
        self._own_map: tuple[Path, int] | None = None
        with written_atomically(self._config) as draft:
            draft.write_text(yaml.safe_dump(settings.values("camera", "mapping")))

    def command(self, map_file: Path) -> str:
        return shlex.join(["appearance-loc", *self._arguments(map_file)])

    def run(self, map_file: Path) -> str:
        """Blocks until the map is written, and returns the report. Raises InputError."""
        check_map_file(map_file, self._settings)
        backup = self._back_up(map_file)
        self._child = child = subprocess.Popen(
            [sys.executable, "-c", RUN_CLI, *self._arguments(map_file)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        os.setpriority(os.PRIO_PROCESS, child.pid, max(os.nice(0), NICENESS))
        report = child.communicate()[0].strip()
        if child.returncode != 0:
            cause = report.rpartition("\n")[2].removeprefix("Error: ")
            raise InputError(cause or f"the build was ended by signal {-child.returncode}")
        self._own_map = map_file, map_file.stat().st_mtime_ns
        return f"{report}\nThe earlier map is kept as {backup}." if backup else report

    def abort(self) -> None:
        """Interrupt a running build, which then removes its draft."""
        if self._child is not None:
            self._child.send_signal(signal.SIGINT)

    def _arguments(self, map_file: Path) -> list[str]:
        return ["map", str(self._folder), "--config", str(self._config), "-o", str(map_file)]

    def _back_up(self, map_file: Path) -> Path | None:
        """Copy a file that this run did not write to a name with its date."""
        if not map_file.is_file():
            return None
        written = map_file.stat().st_mtime_ns
        if self._own_map == (map_file, written):
            return None
        date = time.strftime("%Y%m%d-%H%M%S", time.localtime(written / 1e9))
        for suffix in itertools.chain([""], (f"-{n}" for n in itertools.count(2))):
            backup = map_file.with_stem(f"{map_file.stem}-{date}{suffix}")
            if not backup.exists() or filecmp.cmp(map_file, backup, shallow=False):
                break
        with written_atomically(backup) as draft:
            shutil.copy2(map_file, draft)
        return backup
