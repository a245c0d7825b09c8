import errno
import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from appearance_loc.errors import InputError
from appearance_loc.files import DRAFT_PREFIX, written_atomically
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.recordings.bag.writer import write_bag

WRITER = """
import pathlib, sys
from appearance_loc.files import written_atomically
with written_atomically(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("theirs")
    print(flush=True)
    sys.stdin.read()
"""


@contextmanager
def writing_elsewhere(path):
    """Another process, which is half way through `path` until the block ends."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes) as process:
        assert process.stdout.readline()
        yield process


def names(folder):
    return [path.name for path in folder.iterdir()]


def write(path):
    with written_atomically(path) as draft:
        draft.write_text("ours")


def test_the_draft_of_a_killed_process_is_removed_by_the_next_writer(tmp_path):
    with writing_elsewhere(tmp_path / "a") as process:
        process.kill()
    assert len(names(tmp_path)) == 1
    write(tmp_path / "b")
    assert names(tmp_path) == ["b"]


def test_the_draft_of_a_live_process_is_left_alone(tmp_path):
    with writing_elsewhere(tmp_path / "a"):
        write(tmp_path / "a")
    assert (tmp_path / "a").read_text() == "theirs"
    assert names(tmp_path) == ["a"]


def test_what_is_only_named_like_a_draft_is_left_alone(tmp_path):
    (tmp_path / f"{DRAFT_PREFIX}folder").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / f"{DRAFT_PREFIX}link").symlink_to("elsewhere")
    for name in (f"{DRAFT_PREFIX}folder/notes", f"{DRAFT_PREFIX}file", "elsewhere/.lock"):
        (tmp_path / name).write_text("mine")
    before = set(tmp_path.rglob("*"))
    write(tmp_path / "a")
    assert set(tmp_path.rglob("*")) == before | {tmp_path / "a"}


def test_a_full_disk_names_the_output_and_keeps_the_earlier_one(tmp_path):
    write(tmp_path / "a")
    with pytest.raises(InputError) as caught, written_atomically(tmp_path / "a"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert str(caught.value) == f"cannot write {tmp_path / 'a'}: No space left on device"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["ours"]


def test_a_bag_that_does_not_fit_is_named(tmp_path):
    noise = ArrayImage(np.random.default_rng(0).integers(0, 255, (500, 500, 3), np.uint8))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(InputError, match=f"cannot write the bag {tmp_path}/bag: "):
            write_bag(tmp_path / "bag", [Frame(noise, stamp=1.0 + n) for n in range(20)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not names(tmp_path)


def test_a_link_stays_and_its_file_is_written(tmp_path):
    (tmp_path / "link").symlink_to("file")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "file").read_text() == "ours"


def test_a_named_pipe_stays_and_gets_the_output(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(tmp_path / "pipe")
        assert reader.read() == "ours"
    assert (tmp_path / "pipe").is_fifo()


def test_a_file_s_mode_and_owners_stay(tmp_path):
    write(file := tmp_path / "a")
    owners = (
        (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), [os.getegid(), *os.getgroups()][-1])
    )
    os.chown(file, *owners)
    file.chmod(0o440)
    write(file)
    status = file.stat()
    assert (status.st_mode & 0o7777, status.st_uid, status.st_gid) == (0o440, *owners)
