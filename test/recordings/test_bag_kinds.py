import logging
import sqlite3
import struct

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from sample_messages import (
    assert_same_frames,
    drive,
    images_of,
    raw_message,
    save_bag,
    tf_of,
)
from shared_data import shared

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.recordings import limits, open_recording
from appearance_loc.recordings.bag import storage
from appearance_loc.recordings.bag.writer import write_bag
from appearance_loc.recordings.folder.writer import FolderWriter

FRAMES = drive(40)
KINDS = [
    *(("SQLITE3", mode) for mode in ("NONE", "FILE", "MESSAGE")),
    *(("MCAP", mode) for mode in ("NONE", "FILE", "MESSAGE", "STORAGE")),
    *(("ROS1", mode) for mode in ("NONE", "BZ2", "LZ4")),
]


def bag_file(folder, kind, frames=FRAMES, name="drive"):
    entries = tf_of(frames) + images_of(frames)
    if kind[0] == "ROS1":
        return save_bag(folder / f"{name}.bag", entries, *kind)
    return next(save_bag(folder / name, entries, *kind).glob(f"{name}.*"))


@pytest.fixture(scope="module")
def as_folder(tmp_path_factory):
    writer = FolderWriter(tmp_path_factory.mktemp("drives"))
    for frame in FRAMES:
        writer.append(frame)
    writer.close()
    return open_recording(writer.path)


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_each_kind_of_bag_gives_the_frames_of_the_folder(kind, as_folder, tmp_path, caplog):
    file = bag_file(tmp_path, kind)
    for path in (file.parent, file):
        bag = open_recording(path, need_poses=True)
        assert len(bag) == len(FRAMES)
        assert_same_frames(bag.frames(), FRAMES)
        (file.parent / "metadata.yaml").unlink(missing_ok=True)
    assert_same_frames(bag.frames(0.3), as_folder.frames(0.3), tolerance=2e-3)
    assert_same_frames(list(bag.frames(0.3))[1:], list(as_folder.frames(0.3))[1:])
    assert_same_frames(bag.frames(0.17), as_folder.frames(0.17), tolerance=1e-3)
    assert not caplog.records


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (KINDS[0], "run_{0}"),
        (KINDS[4], "run_{0}"),
        (KINDS[7], "run_{0}"),
        (KINDS[7], "run_2026-06-01-10-00-{0:02}_{0}"),
        (KINDS[0], "7_run_2026_06_01-10_00_00_{0}"),
        (KINDS[0], "{0}_run_2026_06_01-10_{0:02}_00"),
        (KINDS[4], "{0}_run_2_2026_06_01-10_00_{0:02}"),
    ],
)
def test_split_bags_are_read_in_the_order_of_their_numbers(kind, name, tmp_path, caplog):
    split = tmp_path / "what? 100%"
    split.mkdir()
    for part in range(12):
        file = bag_file(tmp_path, kind, FRAMES[3 * part : 3 * part + 3], f"run_{part}")
        file.rename(split / (name.format(part) + "".join(file.suffixes)))
    assert_same_frames(open_recording(split).frames(), FRAMES[:36])
    next(split.glob(f"{name.format(4)}.*")).unlink()
    assert len(open_recording(split)) == 33
    assert "part 4 is missing" in caplog.text


@pytest.mark.parametrize("other", ["0_run_2026_06_02-09_00_00", "1_walk_2026_06_01-10_01_00"])
def test_parts_of_two_runs_are_not_joined(other, tmp_path):
    for name in ("0_run_2026_06_01-10_00_00", other):
        bag_file(tmp_path, KINDS[0], FRAMES[:2], name).rename(tmp_path / f"{name}.db3")
    with pytest.raises(InputError, match="several bags"):
        open_recording(tmp_path)


def test_unrelated_bags_in_one_folder_are_listed(tmp_path):
    for name in ("day", "night"):
        bag_file(tmp_path, KINDS[7], FRAMES[:2], name)
    with pytest.raises(InputError, match=r"several bags.*day\.bag.*night\.bag"):
        open_recording(tmp_path)


@pytest.mark.parametrize("zeros", [0, 8192])
@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_a_bag_cut_short_gives_what_is_there(kind, zeros, tmp_path, caplog):
    frames = drive(300)  # Enough for several blocks of compression.
    file = bag_file(tmp_path, kind, frames)
    content = file.read_bytes()
    file.write_bytes(content[: len(content) * 7 // 10] + bytes(zeros))
    with caplog.at_level(logging.WARNING):
        found = list(open_recording(file, need_poses=True).frames())
    assert 100 < len(found) < 300
    intact = found[:-4]  # The last page of a database is there only in part.
    assert_same_frames(intact, frames[: len(intact)])
    assert "cut short" in caplog.text


def test_a_ros1_bag_that_was_never_closed_is_read(tmp_path):
    file = bag_file(tmp_path, KINDS[7], FRAMES[:1])
    content = bytearray(file.read_bytes())
    header = content.index(b"op=\x05") - 8
    size_at = header + 4 + struct.unpack_from("<I", content, header)[0]
    (size,) = struct.unpack_from("<I", content, size_at)
    struct.pack_into("<I", content, size_at, 0)
    active = tmp_path / "drive.bag.active"
    active.write_bytes(content[: size_at + 4 + size])
    assert_same_frames(open_recording(active).frames(), FRAMES[:1])


def test_a_bag_with_nothing_left_names_the_repair(tmp_path):
    file = bag_file(tmp_path, KINDS[6])
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(InputError, match=r"cut short or damaged \(mcap recover"):
        open_recording(file)


def test_messages_still_in_sqlites_log_are_read(tmp_path):
    file, crashed = bag_file(tmp_path, KINDS[0]), tmp_path / "crashed"
    crashed.mkdir()
    database = sqlite3.connect(file)
    rows = database.execute("SELECT * FROM messages").fetchall()
    database.executescript("DELETE FROM messages; PRAGMA journal_mode = WAL")
    database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
    database.commit()
    for name in (file.name, f"{file.name}-wal"):
        (crashed / name).write_bytes(file.with_name(name).read_bytes())
    database.close()
    assert_same_frames(open_recording(crashed).frames(), FRAMES)


@pytest.mark.parametrize("kind", KINDS, ids="-".join)
def test_corrupt_bags_end_in_frames_or_in_one_line(kind, tmp_path):
    file, random = bag_file(tmp_path, kind, FRAMES[:4]), np.random.default_rng(0)
    intact, outcomes = np.fromfile(file, np.uint8), set()
    for trial in range(40):
        content = intact[: len(intact) * trial // 10].copy()
        if trial >= 10:
            content[random.integers(0, len(content), 12)] = random.integers(0, 256, 12)
        content.tofile(file)
        try:
            outcomes |= {frame.image.grey().ndim for frame in open_recording(file).frames(0.1)}
        except InputError as error:
            outcomes.add(type(error))
    assert InputError in outcomes
    assert outcomes <= {2, InputError, UnreadableImageError}


def test_limits_are_refusals(tmp_path, monkeypatch):
    big = raw_message(np.zeros((1000, 2000), np.uint8), "mono8")
    bomb = save_bag(tmp_path / "bomb", [("/image", 1, big)], "MCAP", "STORAGE")
    monkeypatch.setattr(storage, "MAX_BLOCK_BYTES", 1_000_000)
    with pytest.raises(InputError, match="limit of 1,000,000 bytes"):
        open_recording(bomb)
    monkeypatch.setattr(limits, "MAX_FRAMES", 39)
    with pytest.raises(InputError, match="limit of 39 frames"):
        open_recording(bag_file(tmp_path, KINDS[0]))


def test_a_written_bag_is_a_rosbag2_with_the_same_frames(tmp_path):
    write_bag(tmp_path / "drive", FRAMES)
    assert_same_frames(open_recording(tmp_path / "drive").frames(), FRAMES)
    with AnyReader([tmp_path / "drive"]) as bag:
        counts = {connection.topic: connection.msgcount for connection in bag.connections}
        (static,) = bag.topics["/tf_static"].connections[0].ext.offered_qos_profiles
    assert counts == {"/image": 40, "/tf": 40, "/tf_static": 1}
    assert static.durability.name == "TRANSIENT_LOCAL"


def test_a_failed_bag_leaves_nothing_and_an_old_one_is_kept(tmp_path):
    def failing():
        yield FRAMES[0]
        raise OSError

    with pytest.raises(OSError):
        write_bag(tmp_path / "drive", failing())
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="exists already"):
        write_bag(tmp_path, FRAMES)


@pytest.mark.parametrize("name", ["talker-mcap", "talker-sqlite3", "nav2_turtlebot.mcap"])
def test_real_bags_without_images_list_their_topics(name):
    with pytest.raises(InputError, match=r"no camera images .* it has /\w+, /\w+[\w/, ]*$"):
        open_recording(shared(f"bags/{name}"))


@pytest.mark.parametrize(
    ("name", "shapes"), [("tiny-images", [(2, 2)] * 3), ("aruco_images.bag", [(960, 1280)])]
)
def test_real_bags_with_images(name, shapes):
    frames = list(open_recording(shared(f"bags/{name}")).frames())
    assert [frame.image.grey().shape for frame in frames] == shapes
    assert {(frame.pose, frame.odometry, frame.mount) for frame in frames} == {(None, None, None)}
