import dataclasses
import errno
import os
from contextlib import closing

import numpy as np
import pytest
from sample_messages import drive, picture, raw_message

from appearance_loc.errors import UnreadableImageError
from appearance_loc.frames import Frame
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.folder.writer import FolderWriter
from appearance_loc.recordings.images.encoded import EncodedImage
from appearance_loc.recordings.images.sources import from_message

FRAMES = drive(4)


@pytest.fixture
def writer(tmp_path):
    with closing(FolderWriter(tmp_path / "drives")) as writer:
        yield writer


def numbers(frames):
    return [(frame.stamp, frame.pose, frame.odometry, frame.mount) for frame in frames]


def written(writer):
    return list(open_recording(writer.path).frames())


def test_it_can_be_read_exactly_after_every_frame(writer):
    for count, frame in enumerate(FRAMES, start=1):
        writer.append(frame)
        assert numbers(written(writer)) == numbers(FRAMES[:count])
    assert (writer.path / "000003.jpg").read_bytes() == FRAMES[3].image.payload


def test_small_raw_images_lose_nothing(writer):
    writer.append(Frame(from_message(raw_message(picture(), "bgr8"))))
    (frame,) = written(writer)
    np.testing.assert_array_equal(frame.image.colour(), picture())
    assert numbers([frame]) == [(None, None, None, None)]


def test_a_row_torn_anywhere_is_left_out(writer):
    for frame in FRAMES:
        writer.append(frame)
    table = writer.path / "poses.csv"
    text = table.read_text()
    for end in range(text.rindex("\n", 0, -1), len(text) - 1):
        table.write_text(text[:end])
        assert numbers(written(writer)) == numbers(FRAMES[:3])


def test_recording_goes_on_after_a_full_disk(writer, monkeypatch):
    def write_half(descriptor, data, write=os.write):
        write(descriptor, data[:20])
        raise OSError(errno.ENOSPC, "No space left on device")

    writer.append(FRAMES[0])
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(os, "write", write_half)
        writer.append(FRAMES[1])
    writer.append(FRAMES[2])
    assert numbers(written(writer)) == numbers([FRAMES[0], FRAMES[2]])


def test_a_damaged_image_is_not_recorded(writer):
    with pytest.raises(UnreadableImageError):
        writer.append(dataclasses.replace(FRAMES[0], image=EncodedImage(b"\xff\xd8")))
    assert [file.name for file in writer.path.iterdir()] == ["poses.csv"]


def test_each_run_gets_a_new_folder(writer):
    with closing(FolderWriter(writer.path.parent)) as second:
        assert second.path != writer.path
