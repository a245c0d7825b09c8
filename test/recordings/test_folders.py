import math

import cv2
import numpy as np
import pytest
from sample_messages import encoded, picture

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.recordings import limits, open_recording


def folder_with(path, rows, columns="stamp,x,y,yaw"):
    (path / "0.jpg").write_bytes(encoded(picture()))
    lines = [f"{n}.jpg,{','.join(map(str, row))}\n" for n, row in enumerate(rows)]
    (path / "poses.csv").write_text(f"image,{columns}\n" + "".join(lines))
    return open_recording(path)


def test_a_delay_interpolates_between_rows_and_a_little_past_the_end(tmp_path):
    drive = folder_with(tmp_path, [(10, 0, 0, 3.0), (10.5, 1, 2, -3.0), (11, 2, 4, -2.5)])
    first, second, _ = drive.frames(0.125)
    assert (first.stamp, second.stamp) == (9.875, 10.375)
    assert first.pose == pytest.approx((-0.25, -0.5, 3 - (math.tau - 6) / 4))
    assert second.pose == pytest.approx((0.75, 1.5, -3 - (math.tau - 6) / 4))
    assert [frame.pose for frame in drive.frames(1.0)] == [
        None,
        pytest.approx((-1, -2, 9 - math.tau)),
        (0, 0, 3),
    ]


def test_a_delay_never_interpolates_across_a_gap(tmp_path):
    rows = [(n / 4, n, 0, 0) for n in range(5)] + [(60 + n / 4, 100 + n, 0, 0) for n in range(5)]
    drive = folder_with(tmp_path, rows)
    assert list(drive.frames(0.125))[5].pose.x == 99.5
    assert list(drive.frames(0.75))[5].pose is None


def test_without_yaw_it_is_nan(tmp_path):
    drive = folder_with(tmp_path, [(1, 0, 0), (2, 1, 0)], "stamp,x,y")
    for delay in (0, 0.5):
        np.testing.assert_array_equal(list(drive.frames(delay))[1].pose, (1 - delay, 0, np.nan))


def test_without_stamps_a_delay_changes_nothing(tmp_path):
    frames = list(folder_with(tmp_path, [(0, 0, 0), (1, 0, 0)], "x,y,yaw").frames(0.25))
    assert [(frame.stamp, frame.pose.x) for frame in frames] == [(None, 0), (None, 1)]


def test_laps_with_the_same_stamps_keep_their_own_poses(tmp_path):
    rows = [(stamp, stamp, lap, 0) for lap in range(2) for stamp in range(5)]
    poses = [frame.pose for frame in folder_with(tmp_path, rows).frames(0.5)]
    assert poses == [(stamp - 0.5, lap, 0) for stamp, _, lap, _ in rows]


def test_rows_sorted_by_name_are_put_back_in_the_order_of_time(tmp_path):
    rows = [(n, n, 0, 0) for n in sorted(range(150), key=str)]
    assert [frame.stamp for frame in folder_with(tmp_path, rows).frames()] == list(range(150))


def test_a_missing_image_is_one_unreadable_frame(tmp_path):
    present, missing = folder_with(tmp_path, [(1, 0, 0, 0), (2, 0, 0, 0)]).frames()
    assert present.image.size == (64, 32)
    with pytest.raises(UnreadableImageError, match=r"1\.jpg"):
        missing.image.grey()


def test_images_alone_come_in_natural_order(tmp_path):
    for name in ("f10.jpg", "f2.JPG", "F1.png", "._f1.jpg", "notes.txt"):
        (tmp_path / name).write_bytes(encoded(picture()))
    frames = list(open_recording(tmp_path).frames())
    assert [frame.name for frame in frames] == ["F1.png", "f2.JPG", "f10.jpg"]
    with pytest.raises(InputError, match=r"no poses\.csv"):
        open_recording(tmp_path, need_poses=True)


@pytest.mark.parametrize("name", ["a.jfif", "a.INSP", "a.jpe"])
def test_jpegs_go_by_several_suffixes(tmp_path, name):
    (tmp_path / name).write_bytes(encoded(picture()) + b"\0the camera's own data")
    for path in (tmp_path, tmp_path / name):
        assert [frame.image.grey().shape for frame in open_recording(path).frames()] == [(32, 64)]


def test_a_cameras_originals_do_not_repeat_their_exports(tmp_path):
    for name in ("1.insp", "1.jpg"):
        (tmp_path / name).write_bytes(encoded(picture()))
    assert [frame.name for frame in open_recording(tmp_path).frames()] == ["1.jpg"]


@pytest.mark.parametrize("odd", [0, 2])
def test_an_image_of_another_shape_is_unreadable_and_named_once(tmp_path, odd, caplog):
    sizes = [(64, 32), (64, 32), (128, 64), (64, 32)]
    sizes.insert(odd, (40, 30))
    for number, size in enumerate(sizes):
        (tmp_path / f"{number}.jpg").write_bytes(encoded(picture(0, *size)))
    images = [frame.image for frame in open_recording(tmp_path).frames()]
    for use in (images[odd].grey, images[odd].colour):
        with pytest.raises(UnreadableImageError, match=r"40x30, but most .* 64x32"):
            use()
    assert caplog.text.count(f"{odd}.jpg: it is 40x30") == 1
    del images[odd], sizes[odd]
    assert [image.size for image in images] == sizes


def test_an_image_past_the_limit_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PIXELS", 100)
    (frame,) = folder_with(tmp_path, [(1, 0, 0, 0)]).frames()
    with pytest.raises(InputError, match=r"0\.jpg: an image of 64x32 is past the limit"):
        frame.image.grey()


def test_a_video_is_a_drive(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, (64, 32))
    for level in (40, 120, 200):
        video.write(np.full((32, 64, 3), level, np.uint8))
    video.release()
    drive = open_recording(tmp_path / "a.avi")
    assert len(drive) == 3
    assert [frame.stamp for frame in drive.frames()] == [0, 0.2, 0.4]
    assert [f.image.grey().mean() for f in drive.frames()] == pytest.approx([40, 120, 200], abs=3)


def test_a_videos_stamps_follow_a_varying_rate(tmp_path):
    path = tmp_path / "a.mkv"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 32))
    for _ in range(4):
        video.write(picture())
    video.release()
    # A Matroska block starts with its track, its time in milliseconds and its flags.
    at_300, at_900 = (b"\x81" + time.to_bytes(2, "big") + b"\x80" for time in (300, 900))
    path.write_bytes(path.read_bytes().replace(at_300, at_900))
    assert [frame.stamp for frame in open_recording(path).frames()] == [0, 0.1, 0.2, 0.9]


@pytest.mark.parametrize(
    ("file", "opened", "cause"),
    [
        ("a.txt", "b", "does not exist"),
        ("a.txt", "a.txt", "is no recording"),
        ("a.txt", ".", "holds no images"),
        ("a.mcap", "a.mcap", "no bag"),
        ("a.mp4", "a.mp4", "no video"),
        ("poses.csv", ".", "none of the images in its table, such as 'a.jpg'"),
        ("run/poses.csv", ".", "did you mean .*run"),
    ],
)
def test_what_is_no_recording_is_named(tmp_path, file, opened, cause):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("image\na.jpg\n")
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / opened)
