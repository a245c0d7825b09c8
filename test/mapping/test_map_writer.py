"""Replacing a map keeps the earlier one, and takes one writer at a time."""

import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from appearance_loc.errors import InputError
from appearance_loc.mapping import map_writer
from appearance_loc.mapping.map_file import load_map, save_map
from appearance_loc.mapping.map_writer import MapWriter

STORED = Path(__file__).with_name("stored") / "format-2.alm"
HOLDER = """
import pathlib, sys
from appearance_loc.mapping.map_writer import MapWriter
with MapWriter(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def file(tmp_path):
    save_map(replace(load_map(STORED), pose_error=0.0), tmp_path / "site.alm")
    return tmp_path / "site.alm"


def count_up(file, meanwhile=lambda: None, **options):
    """An addition, which shows in the map's `pose_error`."""
    with MapWriter(file, **options) as writer:
        map = load_map(file)
        meanwhile()
        return writer.save(replace(map, pose_error=map.pose_error + 1))


def counts(folder):
    return sorted(load_map(each).pose_error for each in folder.iterdir())


def test_every_earlier_map_is_kept_as_the_very_same_file(file):
    inode = file.stat().st_ino
    (line,) = count_up(file)
    (earlier,) = file.parent.glob("site-*.alm")
    assert str(earlier) in line and earlier.stat().st_ino == inode
    count_up(file)
    assert "3 earlier maps take" in count_up(file)[-1]
    assert counts(file.parent) == [0, 1, 2, 3]


def test_many_earlier_maps_get_a_warning(file, monkeypatch, caplog):
    monkeypatch.setattr(map_writer, "LARGE", 1.5 * file.stat().st_size)
    count_up(file)
    assert not caplog.text
    count_up(file)
    assert "2 earlier maps take" in caplog.text and "--keep-maps" in caplog.text


def test_a_limit_removes_the_oldest_but_none_of_the_user_s_own(file):
    for name in ("site-20200101-120000.alm", "site-good.alm"):
        save_map(replace(load_map(file), pose_error=9.0), file.with_name(name))
    for _ in range(4):
        lines = count_up(file, keep=2)
    assert counts(file.parent) == [2, 3, 4, 9, 9]
    assert lines[-1].startswith("Removed ")


def test_an_equal_map_needs_no_copy(file):
    with MapWriter(file) as writer:
        assert writer.save(load_map(file)) == []
    assert counts(file.parent) == [0]


def test_without_hard_links_the_map_is_copied(file, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    for _ in range(3):
        count_up(file, keep=2)
    assert counts(file.parent) == [1, 2, 3]


def test_the_copy_lies_beside_the_file_that_a_link_leads_to(file, tmp_path_factory):
    link = tmp_path_factory.mktemp("robot") / "current.alm"
    link.symlink_to(file)
    count_up(link)
    assert link.is_symlink() and list(link.parent.iterdir()) == [link]
    assert counts(file.parent) == [0, 1]


def test_a_failure_leaves_the_folder_as_it_was(file):
    def fail(draft):
        draft.write_text("half")
        raise InputError("refused")

    with pytest.raises(InputError, match="refused"), MapWriter(file) as writer:
        writer.replace(fail)
    assert counts(file.parent) == [0]
    count_up(file, on_wait=pytest.fail)


def test_later_writers_wait_say_so_and_add_to_the_result(file):
    waiting, said, later = threading.Semaphore(0), [], []

    def on_wait(line):
        said.append(line)
        waiting.release()

    def start_others():
        for _ in range(2):
            later.append(pool.submit(count_up, file, on_wait=on_wait))
            assert waiting.acquire(timeout=60)

    with ThreadPoolExecutor(2) as pool:
        count_up(file, start_others)
    assert all(each.result() for each in later)
    assert load_map(file).pose_error == 3
    assert said == [f"Waiting for another process that is writing {file}."] * 2


def test_a_killed_writer_leaves_nothing_behind(file):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, file], **pipes) as process:
        assert process.stdout.readline()
        count_up(file, on_wait=lambda _: process.kill())
    assert process.returncode == -9
    assert counts(file.parent) == [0, 1]


def test_a_map_that_appears_meanwhile_is_kept_too(file):
    map, new = load_map(file), file.with_name("new.alm")
    with MapWriter(new) as writer:
        file.rename(new)
        writer.save(replace(map, pose_error=1.0))
    assert counts(file.parent) == [0, 1]


def test_a_device_gets_the_map_and_no_copy(file):
    with MapWriter(Path(os.devnull)) as writer:
        assert writer.save(load_map(file)) == []
