"""Messages and bags for the tests. Bags are written by rosbags, which shares no code with ours."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.recordings.images.encoded import EncodedImage

ROS2 = get_typestore(Stores.ROS2_JAZZY)
ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS1.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)
START = 1_700_000_000.123456


def new(kind, *fields):
    return ROS2.types[kind.replace("/", "/msg/")](*fields)


def header(stamp, frame):
    seconds, microseconds = divmod(round(stamp * 1e6), 10**6)
    time = new("builtin_interfaces/Time", seconds, microseconds * 1000)
    return new("std_msgs/Header", time, frame)


def turn(yaw):
    return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)


def link(stamp, parent, child, pose=(0.0, 0.0, 0.0), z=0.0, rotation=None):
    transform = new(
        "geometry_msgs/Transform",
        new("geometry_msgs/Vector3", pose[0], pose[1], z),
        new("geometry_msgs/Quaternion", *(turn(pose[2]) if rotation is None else rotation)),
    )
    return new("geometry_msgs/TransformStamped", header(stamp, parent), child, transform)


def tf(*links):
    return new("tf2_msgs/TFMessage", list(links))


def pose_message(kind, stamp, frame, pose, child="base_link"):
    plain = new(
        "geometry_msgs/Pose",
        new("geometry_msgs/Point", pose[0], pose[1], 0.0),
        new("geometry_msgs/Quaternion", *turn(pose[2])),
    )
    if kind == "PoseStamped":
        return new("geometry_msgs/PoseStamped", header(stamp, frame), plain)
    spread = new("geometry_msgs/PoseWithCovariance", plain, np.zeros(36))
    if kind == "PoseWithCovarianceStamped":
        return new("geometry_msgs/PoseWithCovarianceStamped", header(stamp, frame), spread)
    still = new("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    twist = new(
        "geometry_msgs/TwistWithCovariance", new("geometry_msgs/Twist", still, still), np.zeros(36)
    )
    return new("nav_msgs/Odometry", header(stamp, frame), child, spread, twist)


def picture(seed=0, width=64, height=32):
    """Smooth BGR noise that spans nearly all grey levels."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def encoded(pixels, suffix=".jpg"):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def compressed_message(stamp, payload, label="jpeg", frame="camera"):
    data = np.frombuffer(payload, np.uint8)
    return new("sensor_msgs/CompressedImage", header(stamp, frame), label, data)


def raw_message(pixels, encoding, padding=0, big_endian=False, stamp=START, height=None):
    stored = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = stored.reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB)
    shape = len(pixels) if height is None else height, pixels.shape[1]
    layout = encoding, int(big_endian), rows.shape[1]
    return new("sensor_msgs/Image", header(stamp, "camera"), *shape, *layout, rows.ravel())


def drive(count=12, start=START, origin=(500_000.125, 5_400_000.25)):
    """Frames on an arc that crosses yaw = pi, in UTM, with odometry that drifts."""
    return [
        Frame(
            EncodedImage(encoded(picture(n))),
            str(n),
            round(start + n * 0.3, 6),
            Pose(*origin, 2.6).compose(Pose(math.sin(n / 9), 1 - math.cos(n / 9), n / 9)),
            Pose(1.01 * math.sin(n / 9), 1 - math.cos(n / 9), n / 9.05),
            Pose(0.2, -0.1, 0.5),
        )
        for n in range(count)
    ]


def images_of(frames, topic="/image"):
    return [(topic, f.stamp, compressed_message(f.stamp, f.image.payload)) for f in frames]


def poses_of(frames, topic, kind, frame, field="pose"):
    return [(topic, f.stamp, pose_message(kind, f.stamp, frame, getattr(f, field))) for f in frames]


def tf_of(frames, prefix="", topic="/tf", world="map", base="base_link"):
    odom, base = f"{prefix}odom", f"{prefix}{base}"
    mount = tf(link(0, base, "camera", frames[0].mount, z=0.9))
    entries = [(f"{topic}_static", frames[0].stamp, mount)]
    for f in frames:
        entries.append((topic, f.stamp, tf(link(f.stamp, odom, base, f.odometry))))
        if world:
            correction = f.pose.compose(f.odometry.inverse())
            entries.append((topic, f.stamp, tf(link(f.stamp, world, odom, correction))))
    return entries


def save_bag(path, entries, storage="SQLITE3", compression="NONE", in_order=True):
    """`entries` are (topic, time of recording, message). `storage` may also be "ROS1"."""
    if storage == "ROS1":
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 4000
        if compression != "NONE":
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    types, connections = ROS1 if storage == "ROS1" else ROS2, {}
    with writer:
        for topic, time, message in sorted(entries, key=lambda e: e[1]) if in_order else entries:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            if storage == "ROS1":
                payload = ROS1.serialize_ros1(_with_sequence_numbers(message), kind)
            else:
                payload = ROS2.serialize_cdr(message, kind)
            writer.write(connections[topic], round(time * 1e6) * 1000, payload)
    return path


def _with_sequence_numbers(message):
    fields = dict(vars(message))
    if "header" in fields:
        fields["header"] = SimpleNamespace(seq=0, **vars(message.header))
    if "transforms" in fields:
        fields["transforms"] = [_with_sequence_numbers(each) for each in message.transforms]
    return SimpleNamespace(**fields)


def assert_same_frames(actual, expected, tolerance=1e-8, fields=("pose", "odometry", "mount")):
    actual, expected = list(actual), list(expected)
    assert [frame.stamp for frame in actual] == [frame.stamp for frame in expected]
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(got.image.grey(), wanted.image.grey())
        for field in fields:
            error = getattr(wanted, field).motion_to(getattr(got, field))
            np.testing.assert_allclose(error, 0, atol=tolerance, err_msg=field)
