"""Recordings with only odometry, or only a few known positions."""

import math
import re

import cv2
import numpy as np
import pytest
from sample_messages import (
    assert_same_frames,
    drive,
    encoded,
    images_of,
    link,
    picture,
    poses_of,
    save_bag,
    tf,
    tf_of,
)

from appearance_loc.errors import InputError
from appearance_loc.mapping.poses.guide import Guide, GuidedDrive
from appearance_loc.recordings import open_for_joining, open_for_mapping, open_recording
from appearance_loc.recordings.pose_file import PosedDrive
from appearance_loc.settings.recording import RecordingSettings

FRAMES = drive()
IMAGES, WHEELS = images_of(FRAMES), poses_of(FRAMES, "/odom", "Odometry", "odom", "odometry")
ODOM_TF = tf_of(FRAMES, world=None)
COUNT = 40
NAMES = [f"f{n}.jpg" for n in range(COUNT)]
KNOWN = {2: (1.5, 0), 39: (4, -2.5)}


def positions(recording, delay=0.0):
    return {n: frame.pose[:2] for n, frame in enumerate(recording.frames(delay)) if frame.pose}


def names(recording):
    return [frame.name for frame in recording.frames()]


def table(row=lambda n: f"{NAMES[n]},,", header="image,x,y", order=range(COUNT)):
    """`row` writes the rows without a position."""
    rows = ["{},{},{}".format(NAMES[n], *KNOWN[n]) if n in KNOWN else row(n) for n in order]
    return "\n".join([header, *rows, ""])


@pytest.fixture
def folder(tmp_path):
    def with_table(text):
        for name in (*NAMES, "floor plan.png"):
            (tmp_path / name).write_bytes(encoded(picture()))
        (tmp_path / "poses.csv").write_bytes(text.encode())
        return tmp_path

    return with_table


@pytest.fixture
def video(tmp_path):
    """Twenty seconds, at ten frames a second."""
    path = tmp_path / "walk.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (64, 32))
    for _ in range(200):
        writer.write(picture())
    writer.release()

    def with_poses(text):
        (tmp_path / "known.csv").write_bytes(text.encode())
        return PosedDrive(open_recording(path), tmp_path / "known.csv")

    return with_poses


@pytest.mark.parametrize("entries", [ODOM_TF, WHEELS, ODOM_TF + WHEELS])
@pytest.mark.parametrize("opened", [open_for_mapping, open_recording])
def test_a_bags_odometry_is_not_taken_for_poses(tmp_path, entries, opened, caplog):
    bag = opened(save_bag(tmp_path / "bag", IMAGES + entries))
    assert_same_frames(bag.frames(), FRAMES, fields=["odometry"])
    assert not positions(bag)
    assert not caplog.text


def test_a_bags_poses_are_kept_for_mapping(tmp_path):
    bag = open_for_mapping(save_bag(tmp_path / "bag", IMAGES + tf_of(FRAMES)))
    assert_same_frames(bag.frames(), FRAMES)


def test_a_map_frame_that_does_not_reach_the_base_is_named(tmp_path, caplog):
    slam = [("/tf", f.stamp, tf(link(f.stamp, "map", "odom_combined"))) for f in FRAMES]
    open_for_mapping(save_bag(tmp_path / "bag", IMAGES + ODOM_TF + slam))
    assert "no map -> base_link, so only the odometry is used" in caplog.text


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([], "no poses and no odometry"),
        (WHEELS + poses_of(FRAMES, "/ekf", "Odometry", "odom"), "--odom-topic /ekf or --odom"),
        (tf_of(drive(start=50), world=None), "no image has odometry; are the clocks the same?"),
        (WHEELS + tf_of(drive(start=50)), "no image has a pose; are the clocks the same?"),
        (tf_of(FRAMES, prefix="a/")[1:] + tf_of(FRAMES, prefix="b/")[1:], "several robots"),
        (
            ODOM_TF + [e for name in "ab" for e in poses_of(FRAMES, f"/{name}", "Odometry", "map")],
            "several topics hold poses",
        ),
    ],
)
def test_a_bag_never_falls_back_on_a_guess(tmp_path, entries, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        open_for_mapping(save_bag(tmp_path / "bag", IMAGES + entries))


def test_a_drive_to_be_joined_needs_only_images(tmp_path, folder, video, caplog):
    bag, images = save_bag(tmp_path / "bag", IMAGES), folder("image\nf1.jpg\n")
    assert len(open_for_joining(images)) == 1
    (images / "poses.csv").unlink()
    lengths = [len(open_for_joining(each)) for each in (bag, images, tmp_path / "walk.avi")]
    assert lengths == [len(FRAMES), COUNT + 1, 200]
    assert not caplog.text


def test_a_drive_to_be_joined_keeps_what_it_has(tmp_path, folder):
    assert_same_frames(
        open_for_joining(save_bag(tmp_path / "bag", IMAGES + tf_of(FRAMES))).frames(), FRAMES
    )
    assert positions(open_for_joining(folder(table(order=KNOWN)))) == KNOWN


@pytest.mark.parametrize("wrong", [{"pose_topic": "/slam"}, {"global_frame_id": "map"}])
def test_a_drive_to_be_joined_names_the_poses_that_it_lacks(tmp_path, wrong, caplog):
    bag = open_for_joining(save_bag(tmp_path / "bag", IMAGES + ODOM_TF), RecordingSettings(**wrong))
    assert_same_frames(bag.frames(), FRAMES, fields=["odometry"])
    assert caplog.text.count("going on without") == 1 and next(iter(wrong.values())) in caplog.text


@pytest.mark.parametrize("empty", ["", ",x,y,yaw"])
def test_odometry_in_a_table_will_do_for_mapping_only(folder, empty):
    rows = [f"{name},{n / 10},0,0{',' * empty.count(',')}\n" for n, name in enumerate(NAMES)]
    path = folder(f"image,odom_x,odom_y,odom_yaw{empty}\n" + "".join(rows))
    assert GuidedDrive.of(open_for_mapping(path)).guide is Guide.ODOMETRY
    with pytest.raises(InputError, match="has no poses"):
        open_recording(path, need_poses=True)


FORMS = {
    "clean": table(),
    "names alone": table(NAMES.__getitem__),
    "names alone, no last newline": table(NAMES.__getitem__, order=[39, *range(39)]).strip(),
    "blanks": table(NAMES.__getitem__).replace(",", " "),
    "NaN": table(lambda n: f"{NAMES[n]},NaN,NaN"),
    "spreadsheet": "\ufeff" + re.sub(r"\.5", ",5", table().replace(",", ";")).replace("\n", "\r\n"),
    "sorted as text": table(order=sorted(range(COUNT), key=str)),
    "known rows on top as well": table(order=KNOWN) + "\n".join(NAMES) + "\n",
    "only the known rows": table(order=KNOWN),
    "only those, last first": table(order=[39, 2]).replace("f39", ".\\f39").strip(),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_of_known_positions_gives_the_same_drive(folder, text, caplog):
    recording = open_for_mapping(folder(text))
    assert (names(recording), positions(recording), positions(recording, 0.3)) == (
        NAMES,
        KNOWN,
        KNOWN,
    )
    assert GuidedDrive.of(recording).guide is Guide.IMAGES
    assert not caplog.text


def test_a_short_table_still_picks_the_frames_to_localize(folder):
    assert names(open_recording(folder(table(order=KNOWN)))) == ["f2.jpg", "f39.jpg"]


def test_a_table_that_makes_a_map_of_its_own_still_picks_its_images(folder, caplog):
    chosen = NAMES[::-8]
    path = folder("image,x,y\n" + "".join(f"{name},{n},0\n" for n, name in enumerate(chosen)))
    assert names(open_for_mapping(path)) == chosen
    assert "list the other images too" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image\nf0.jpg\n", "x and y, for at least two images, or in odom_x"),
        (table(order=KNOWN).replace("f39", "f93"), "has no image 'f93.jpg'"),
        ("image,x,y,yaw\nf0.jpg,0,0,0\nf9.jpg,3,0,90\n", "line 3: yaw looks like degrees"),
        ("image,x,y,odom_x,odom_y,odom_yaw\nf0.jpg,1,?,0,0,0\n", "y must be a plain number"),
    ],
)
def test_a_table_that_will_not_do_names_the_cause(folder, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        open_for_mapping(folder(text))


def test_images_alone_say_what_to_give(folder):
    path = folder("")
    (path / "poses.csv").unlink()
    with pytest.raises(InputError, match="the columns image, x and y, and rows for two images"):
        open_for_mapping(path)


@pytest.mark.parametrize(("delay", "frames"), [(0, (2, 39)), (0.1, (2, 39)), (0.7, (5, 39))])
def test_a_delay_moves_known_positions_and_makes_no_more(folder, delay, frames):
    text = table(NAMES.__getitem__, "image,stamp,x,y")
    text = re.sub(r"f(\d+)\.jpg", lambda name: f"{name[0]},{int(name[1]) / 4}", text)
    found = positions(open_for_mapping(folder(text)), delay)
    assert found == dict(zip(frames, KNOWN.values(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "stamp,x,y\n0.23,1.5,0\n20,4,-2.5\n",
        "\ufeffTime (s);X;Y\r\n20;4;-2,5\r\n0,23;1,5;0",
        "0.23 1.5 0 0 0 0 0 1\n20 4 -2.5 0 0 0 0 1\n",
    ],
)
def test_a_videos_known_positions_go_to_the_nearest_frames(video, text):
    assert positions(video(text)) == {2: (1.5, 0), 199: (4, -2.5)}
    assert positions(video(text), 0.2) == {4: (1.5, 0), 199: (4, -2.5)}


@pytest.mark.parametrize(("interval", "count"), [(1, 200), (3, 7)])
def test_only_a_trajectory_is_interpolated(video, interval, count):
    rows = [f"{t},{math.sin(t)},{t}\n" for t in np.arange(0, 20.5, interval)]
    assert len(positions(video("stamp,x,y\n" + "".join(rows)))) == count


def test_a_known_position_outside_the_video_is_named(video, caplog):
    with pytest.raises(InputError, match=r"position at 199\.000 s.* from 0\.000 to 19\.900 s"):
        video("stamp,x,y\n0,0,0\n199,5,0\n")
    with pytest.raises(InputError, match="both need the same clock"):
        video("stamp,x,y\n100,0,0\n199,5,0\n")
    assert [*positions(video("stamp,x,y\n0,0,0\n10,3,0\n199,5,0\n"))] == [0, 100]
    assert "using 2 of 3 positions" in caplog.text
