import dataclasses
import math
import re

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from sample_messages import (
    assert_same_frames,
    compressed_message,
    drive,
    images_of,
    link,
    poses_of,
    raw_message,
    save_bag,
    tf,
    tf_of,
)
from shared_data import shared

from appearance_loc.errors import InputError
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.settings.recording import RecordingSettings

FRAMES = drive()
OTHER = drive(origin=(7.0, 7.0))
IMAGES, TF = images_of(FRAMES), tf_of(FRAMES)
WHEELS = poses_of(FRAMES, "/odom", "Odometry", "odom", "odometry")


@pytest.fixture
def read(tmp_path):
    def frames_of(entries, need_poses=True, in_order=True, **settings):
        path = tmp_path / "bag"
        if not path.exists():
            save_bag(path, entries, in_order=in_order)
        return list(open_recording(path, RecordingSettings(**settings), need_poses).frames())

    return frames_of


def beside(topic, message):
    return [(topic, frame.stamp, message) for frame in FRAMES]


@pytest.mark.parametrize(
    "extra",
    [
        beside("/robot/localization/comparison", raw_message(np.zeros((4, 8, 3), "u1"), "bgr8")),
        beside("/front/image_rect_raw", raw_message(np.zeros((4, 8), "u2"), "16UC1")),
        beside("/front/depth/image", raw_message(np.zeros((4, 8), "u2"), "mono16")),
        beside("/front/packed", compressed_message(1, b"1234", "32FC1; compressedDepth")),
        beside("/image/compressed", compressed_message(1, b"\0\0\0\1", "h264")) * 2,
        images_of(FRAMES, "/image/compressed"),
        poses_of(OTHER, "/amcl_pose", "PoseWithCovarianceStamped", "map") + WHEELS,
        [("/tf", f.stamp, tf(link(f.stamp, "earth", "map", (9, 9, 1)))) for f in FRAMES],
        tf_of(OTHER, topic="/other_robot/tf"),
    ],
)
def test_the_camera_and_its_poses_are_found_among_other_topics(read, extra):
    assert_same_frames(read(IMAGES + TF + extra), FRAMES)


@pytest.mark.parametrize(
    "tree",
    [
        tf_of(FRAMES, prefix="robot1/"),
        tf_of(FRAMES, prefix="/", topic="/robot1/tf"),
        tf_of(FRAMES, world="world", base="chassis"),
        tf_of(OTHER, prefix="other/")[1:] + tf_of(FRAMES, prefix="mine/"),
    ],
)
def test_frames_are_found_under_other_names(read, tree):
    assert_same_frames(read(IMAGES + tree), FRAMES)


@pytest.mark.parametrize("kind", ["Odometry", "PoseStamped", "PoseWithCovarianceStamped"])
def test_a_pose_topic_is_found_without_tf(read, kind):
    goals = poses_of(OTHER, "/goal_pose", "PoseStamped", "map")
    frames = read(IMAGES + WHEELS + goals + poses_of(FRAMES, "/pose", kind, "map"))
    assert_same_frames(frames, FRAMES, fields=("pose", "odometry"))


def test_the_footprint_is_the_base_also_below_base_link(read):
    footprint = tf(link(0, "base_link", "base_footprint", (0.1, 0, 0)))
    frames = read([*IMAGES, *TF, ("/tf_static", FRAMES[0].stamp, footprint)])
    assert frames[0].odometry == pytest.approx((0.1, 0, 0))


def test_a_real_nav2_bag_needs_no_settings(read):
    with AnyReader([shared("bags/nav2_turtlebot.mcap")]) as bag:
        entries = [(c.topic, t / 1e9, bag.deserialize(m, c.msgtype)) for c, t, m in bag.messages()]
    amcl = [entry for entry in entries if entry[0] == "/amcl_pose"][1:]
    payload, camera = FRAMES[0].image.payload, "oakd_rgb_camera_optical_frame"
    for _, time, message in amcl:
        image = compressed_message(stamp_of(message.header.stamp), payload, frame=camera)
        entries.append(("/image", time, image))
    frames = read(entries)
    places = [(m.pose.pose.position.x, m.pose.pose.position.y) for _, _, m in amcl]
    errors = [math.dist(frame.pose[:2], place) for frame, place in zip(frames, places, strict=True)]
    assert np.median(errors) < 0.035
    assert all(frame.odometry for frame in frames)
    assert frames[0].mount == pytest.approx((-0.06, 0, 0), abs=0.005)


def test_offered_options_work_when_pasted(read):
    entries = IMAGES + images_of(FRAMES[:3], "/rear") + tf_of(FRAMES, world=None)
    entries += poses_of(FRAMES, "/a", "PoseStamped", "map") + poses_of(
        OTHER, "/b", "PoseStamped", "map"
    )
    with pytest.raises(
        InputError, match=r"--image-topic /image or --image-topic /rear, or join two"
    ):
        read(entries)
    with pytest.raises(
        InputError, match="--pose-topic /a or --pose-topic /b or --global-frame-id odom"
    ):
        read(entries, image_topic="/image")
    assert_same_frames(read(entries, image_topic="image", pose_topic="/a"), FRAMES)
    assert read(entries, image_topic="/image", global_frame_id="odom")[0].pose == (0, 0, 0)


def test_localization_needs_no_poses(read, caplog):
    entries = IMAGES + WHEELS + poses_of(FRAMES, "/filtered", "Odometry", "odom")
    entries += poses_of(FRAMES, "/a", "PoseStamped", "map") + poses_of(
        OTHER, "/b", "PoseStamped", "map"
    )
    assert {(f.pose, f.odometry) for f in read(entries, need_poses=False)} == {(None, None)}
    assert "--odom-topic /filtered or --odom-topic /odom" in caplog.text
    frames = read(entries, need_poses=False, odom_topic="/odom", pose_topic="/gone")
    assert_same_frames(frames, FRAMES, fields=["odometry"])


@pytest.mark.parametrize(("topic", "frame"), [("/odom", "map"), ("/ground_truth/odom", "odom")])
def test_the_truth_is_never_taken_for_odometry(read, topic, frame):
    frames = read(IMAGES + poses_of(FRAMES, topic, "Odometry", frame))
    assert {frame.odometry for frame in frames} == {None}
    assert_same_frames(frames, FRAMES, fields=["pose"])


def test_where_poses_are_needed_odometry_serves_with_a_warning(read, caplog):
    frames = read(IMAGES + tf_of(FRAMES, world=None))
    assert_same_frames(frames, [dataclasses.replace(f, pose=f.odometry) for f in FRAMES])
    assert "the poses are odometry" in caplog.text


@pytest.mark.parametrize(
    ("entries", "settings", "cause"),
    [
        (IMAGES, {}, "no poses"),
        (IMAGES + TF, {"image_topic": "/imag"}, "on /imag; use --image-topic /image"),
        (IMAGES + TF, {"base_frame_id": "base"}, "use --base-frame-id base_link"),
        (IMAGES + TF, {"odom_frame_id": "wheels"}, "use --odom-frame-id odom"),
        (IMAGES + TF, {"global_frame_id": "world"}, "choose with --global-frame-id map"),
        (IMAGES + tf_of(drive(start=50)), {}, "are the clocks the same? the transform map -> odom"),
        (beside("/image", compressed_message(1, b"\0\0\0\1", "h264")), {}, "/image is H.264"),
        ([], {}, "no messages at all"),
    ],
)
def test_the_cause_is_named(read, entries, settings, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(entries, **settings)


def test_a_zero_stamp_counts_as_the_time_of_recording(read):
    images = [("/image", f.stamp, compressed_message(0, f.image.payload)) for f in FRAMES]
    assert_same_frames(read(images + TF), FRAMES)


@pytest.mark.parametrize("lag", [-0.7, 0.0, 0.7])
def test_each_lap_keeps_its_own_poses_when_the_clock_restarts(read, lag):
    entries = []
    for lap, frames in enumerate([FRAMES, OTHER, FRAMES]):
        entries += [(topic, time + 3.6 * lap, m) for topic, time, m in tf_of(frames)]
        entries += [(topic, time + 3.6 * lap + lag, m) for topic, time, m in images_of(frames)]
    assert_same_frames(read(entries), FRAMES + OTHER + FRAMES)


def test_messages_may_be_stored_topic_by_topic(read):
    assert_same_frames(read(IMAGES + TF, in_order=False), FRAMES)


def test_one_stray_image_stamp_costs_only_that_frame(read):
    stray = ("/image", FRAMES[5].stamp + 0.01, compressed_message(5, FRAMES[0].image.payload))
    frames = read([*IMAGES, stray, *TF])
    assert frames.pop(6).pose is None
    assert_same_frames(frames, FRAMES)


@pytest.mark.parametrize("sent", [-1.0, 1.0, 9.0], ids=["before", "between", "after"])
def test_a_static_transform_does_not_beat_a_moving_one(read, sent, caplog):
    leftover = ("/tf_static", FRAMES[0].stamp + sent, tf(link(0, "map", "odom")))
    assert_same_frames(read([*IMAGES, *TF, leftover]), FRAMES)
    assert "odom is given in map on tf and map on tf_static" in caplog.text


@pytest.mark.parametrize("child", ["odom", "base_link"])
@pytest.mark.parametrize("after", [0, 8, 11])
def test_a_stray_parent_does_not_erase_a_frames_history(read, child, after):
    stamp = FRAMES[after].stamp + 0.1
    stray = ("/tf", stamp, tf(link(stamp, "odom_combined", child)))
    assert_same_frames(read([*IMAGES, *TF, stray]), FRAMES)


def test_a_stray_parent_does_not_erase_the_static_mount(read):
    stamp = FRAMES[-1].stamp + 1
    assert_same_frames(read([*IMAGES, *TF, ("/tf", stamp, tf(link(stamp, "a", "camera")))]), FRAMES)


def test_an_empty_frame_id_of_the_images_is_named(read, caplog):
    images = [
        ("/image", f.stamp, compressed_message(f.stamp, f.image.payload, frame="")) for f in FRAMES
    ]
    assert_same_frames(read(images + TF, camera_frame_id="camera"), FRAMES)
    assert not caplog.text
    assert {frame.mount for frame in read(images + TF)} == {None}
    assert "the images have an empty frame_id" in caplog.text


def test_an_empty_frame_id_in_tf_is_named(read):
    nameless = [("/tf", f.stamp, tf(link(f.stamp, "", "base_link", f.pose))) for f in FRAMES]
    with pytest.raises(InputError, match=r"no poses.*'' -> 'base_link' .* empty frame id"):
        read(IMAGES + nameless)
