import math
import threading
import tracemalloc

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from sample_messages import link, tf
from scipy.spatial.transform import Rotation, Slerp
from shared_data import shared

from appearance_loc.recordings.stamps import rounded, stamp_of
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.recordings.tf.transform import Transform
from appearance_loc.recordings.tf.tree import MAX_TF_FRAMES, TfHistory


def driven(stamps, span=None):
    """A robot whose x equals the time."""
    history = TfHistory(span)
    for stamp in stamps:
        history.add(tf(link(stamp, "odom", "base", (stamp, 0, 0))))
    return history


def matrix(translation, rotation):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_quat(rotation).as_matrix(), translation
    return result


def test_chains_in_space_agree_with_matrices():
    random, history, placed = np.random.default_rng(0), TfHistory(), {"a": np.eye(4)}
    for parent, child in ("ab", "bc", "cd", "be", "ef"):
        place, rotation = random.normal(size=3), Rotation.from_rotvec(random.normal(size=3))
        message = tf(link(5, parent, child, place, place[2], rotation.as_quat()))
        history.add(message, static=child in "df")
        placed[child] = placed[parent] @ matrix(place, rotation.as_quat())
    for target, source in ("ad", "da", "df", "fc", "cc"):
        found = history.lookup(target, source, 5)
        expected = np.linalg.inv(placed[target]) @ placed[source]
        np.testing.assert_allclose(matrix(found[:3], found[3:]), expected, atol=1e-12)


@pytest.mark.parametrize("sign", [1, -1])
def test_rotations_are_interpolated_the_short_way(sign):
    ends, history = Rotation.from_rotvec([[0.1, 0.2, 3.0], [-0.3, 0.1, -2.5]]), TfHistory()
    history.add(tf(link(1, "a", "b", (0, 0), rotation=ends[0].as_quat())))
    history.add(tf(link(2, "a", "b", (4, 8), rotation=sign * ends[1].as_quat())))
    found = history.lookup("a", "b", 1.25)
    expected = matrix((1, 2, 0), Slerp([1, 2], ends)(1.25).as_quat())
    np.testing.assert_allclose(matrix(found[:3], found[3:]), expected, atol=1e-12)


def test_leading_slashes_mean_nothing():
    history = TfHistory()
    history.add(tf(link(1, "/odom", "base", (1, 0, 0)), link(1, "/base", "/camera", (2, 0, 0))))
    assert history.lookup("odom", "/camera", 1).x == 3


def test_no_stamp_means_the_latest_that_the_whole_chain_knows():
    history = driven([1, 2, 3])
    history.add(tf(link(2.5, "map", "odom", (10, 0, 0)), link(4, "map", "odom", (10, 0, 0))))
    assert history.lookup("map", "base").x == 13


@pytest.mark.parametrize(
    "bad",
    [
        link(2, "odom", "base", (math.nan, 0, 0)),
        link(2, "odom", "base", (0, math.inf, 0)),
        link(2, "odom", "base", (1e300, 0, 0)),
        link(2, "odom", "base", rotation=(0, 0, 0, 0)),
        link(2, "odom", "base", rotation=(0, 0, math.nan, 1)),
        link(2, "odom", "base", rotation=(0, 0, 1e200, 1)),
        link(2, "base", "base"),
        link(2, "", "base"),
    ],
)
def test_bad_transforms_are_rejected(bad):
    history = driven([1, 3])
    assert not history.add(tf(bad))
    assert history.lookup("odom", "base", 2) == Transform(2)


def test_slightly_late_stamps_are_not_a_restart():
    history = driven([10, 10.5, 11, 10.75, 10.25], span=10)
    assert [history.lookup("odom", "base", t).x for t in (10.125, 11)] == [10.125, 11]


def test_time_jumping_back_starts_afresh():
    history = driven([10, 11, 12, 13, 14, 3, 4], span=30)
    assert history.lookup("odom", "base").x == 4
    with pytest.raises(MissingTransformError):
        history.lookup("odom", "base", 12)


def test_one_stamp_from_the_far_future_does_no_lasting_harm():
    history = driven([10, 10.5], span=30)
    history.add(tf(link(2e9, "odom", "base")))
    history.add(tf(link(11, "odom", "base", (11, 0, 0))))
    assert history.lookup("odom", "base").x == 11


def test_a_zero_stamp_counts_as_the_time_of_receipt():
    history = TfHistory(10)
    history.add(tf(link(0, "odom", "base", (1, 0, 0))), received=50)
    assert history.lookup("odom", "base", 50).x == 1


@pytest.mark.parametrize(
    ("source", "stamp", "cause", "pending"),
    [
        ("camera", 10, "odom -> camera: tf has no frame 'camera'", True),
        ("base", 14.1, "odom -> base .* newest stamp is 0.100 s earlier", True),
        ("base", 12.5, "odom -> base .* silent from 10.400 to 14.000", False),
    ],
)
def test_what_is_missing_is_named(source, stamp, cause, pending):
    with pytest.raises(MissingTransformError, match=cause) as missing:
        driven([10, 10.1, 10.2, 10.3, 10.4, 14], span=30).lookup("odom", source, stamp)
    assert missing.value.pending == pending


def test_a_loop_of_frames_does_not_hang():
    history = TfHistory()
    history.add(tf(link(1, "a", "b"), link(1, "b", "a")), static=True)
    with pytest.raises(MissingTransformError):
        history.lookup("a", "c", 1)


def test_memory_is_bounded_when_live():
    tracemalloc.start()
    history = driven((n / 50 for n in range(1, 5000)), span=2)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 50_000
    for number in range(MAX_TF_FRAMES + 50):
        history.add(tf(link(100, "base", f"tag{number}"), link(100, "odom", "base", (7, 0, 0))))
    assert len(history.frames()) == MAX_TF_FRAMES + 1
    assert history.lookup("odom", "base").x == 7


def test_lookups_stay_right_while_another_thread_adds():
    history = driven([1], span=0.05)
    messages = [tf(link(n / 100, "odom", "base", (n, n, 0))) for n in range(101, 6000)]
    writer = threading.Thread(target=lambda: [history.add(message) for message in messages])
    history.add(messages[0])
    writer.start()
    while writer.is_alive():
        found = history.lookup("odom", "base")
        assert found.x == found.y


def test_a_nav2_bag_gives_its_own_amcl_poses():
    history, poses, corrected = TfHistory(), [], set()
    with AnyReader([shared("bags/nav2_turtlebot.mcap")]) as bag:
        for connection, _, payload in bag.messages():
            if connection.topic.startswith("/tf"):
                message = bag.deserialize(payload, connection.msgtype)
                history.add(message, static=connection.topic == "/tf_static")
                if message.transforms[0].header.frame_id == "map":
                    corrected.add(rounded(stamp_of(message.transforms[0].header.stamp) - 1.0))
            elif connection.topic == "/amcl_pose":
                poses.append(bag.deserialize(payload, connection.msgtype))
    exact, plain = [], []
    for message in poses[1:]:  # The first is latched from before the recording.
        stamp, pose = stamp_of(message.header.stamp), message.pose.pose
        amcl = Transform.from_message(pose.position, pose.orientation).planar()
        plain.append(amcl.distance_to(history.lookup("map", "base_footprint", stamp).planar()))
        if stamp in corrected:  # The bag lacks the map -> odom of four poses.
            odometry = history.lookup("odom", "base_footprint", stamp)
            with_lead = history.lookup("map", "odom", stamp + 1.0).compose(odometry)
            exact.append(amcl.motion_to(with_lead.planar()))
    assert (len(plain), len(exact)) == (134, 130)
    assert np.abs(exact).max() < 1e-9
    assert np.median(plain) < 0.035


@pytest.mark.parametrize("span", [None, 30])
def test_each_sample_keeps_its_own_parent(span):
    history = driven([1, 1.25, 1.5], span)
    history.add(tf(link(1.75, "other", "base", (9, 0, 0))))
    assert history.lookup("other", "base").x == 9
    assert history.lookup("odom", "base", 1.625).x == 1.5  # Held, as tf2 does.
    history.add(tf(link(2, "odom", "base", (2, 0, 0))))
    assert [history.lookup("odom", "base", t).x for t in (1.125, 2, None)] == [1.125, 2, 2]
    assert history.lookup("other", "base", 1.875).x == 9
    with pytest.raises(MissingTransformError, match="end at 'odom' and 'other'"):
        history.lookup("odom", "base", 1.875)


def test_a_restart_forgets_every_parent():
    history = driven([10, 11], span=30)
    history.add(tf(link(12, "other", "base")))
    history.add(tf(link(3, "odom", "base", (3, 0, 0))))
    assert history.frames() == {"odom", "base"}
    assert history.lookup("odom", "base").x == 3


def test_live_the_last_writer_of_static_and_moving_wins():
    history = driven([1, 2], span=30)
    history.add(tf(link(0, "odom", "base", (9, 0, 0))), static=True)
    assert history.lookup("odom", "base", 1.5).x == 9
    history.add(tf(link(3, "odom", "base", (3, 0, 0))))
    assert history.lookup("odom", "base").x == 3
    with pytest.raises(MissingTransformError):
        history.lookup("odom", "base", 1.5)


def test_in_a_recording_a_late_static_transform_holds_only_from_then_on():
    history = driven([1, 2])
    history.add(tf(link(0, "odom", "base", (9, 0, 0))), static=True)
    assert [history.lookup("odom", "base", t).x for t in (1.5, 5, None)] == [1.5, 9, 9]


def test_an_empty_frame_id_is_named_and_not_waited_for():
    with pytest.raises(MissingTransformError, match="empty frame_id") as missing:
        driven([1]).lookup("odom", "")
    assert not missing.value.pending
