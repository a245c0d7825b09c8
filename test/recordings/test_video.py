"""A video is decoded only as far as its images are looked at, in whatever order that is."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import cv2
import numpy as np
import pytest

from appearance_loc.errors import InputError
from appearance_loc.recordings import open_recording, video

LEVELS = range(0, 240, 10)


@pytest.fixture
def drive(tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, (64, 32))
    for level in LEVELS:
        writer.write(np.full((32, 64, 3), level, np.uint8))
    writer.release()
    return open_recording(tmp_path / "a.avi")


def level_of(frame):
    return round(frame.image.grey().mean(), -1)


def test_frames_can_be_looked_at_late_backwards_and_from_several_threads(drive):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(level_of, list(drive.frames())[::-1])) == list(LEVELS)[::-1]


def test_only_frames_that_are_held_and_reached_get_pixels(drive, monkeypatch):
    made, image = [], video.ArrayImage
    monkeypatch.setattr(video, "ArrayImage", lambda pixels: made.append(1) or image(pixels))

    assert (len(list(drive.frames())), len(made)) == (len(LEVELS), 0)
    assert [level_of(frame) for frame in islice(drive.frames(), 0, None, 8)] == [0, 80, 160]
    assert len(made) == 3


def test_a_frame_can_be_sent_to_another_process(drive):
    assert level_of(pickle.loads(pickle.dumps(list(drive.frames())[3]))) == 30


def test_a_video_that_was_emptied_meanwhile_is_named(drive, tmp_path):
    (tmp_path / "a.avi").write_bytes(b"")

    with pytest.raises(InputError, match=r"a\.avi cannot be read past frame 0"):
        level_of(next(drive.frames()))
