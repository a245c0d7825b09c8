"""Frames as a rosbag2 that `ros2 bag play` replays."""

from __future__ import annotations

import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import Writer

from appearance_loc.errors import InputError
from appearance_loc.files import Kind, draft_folder, starts_like
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.recordings.bag.messages import COMPRESSED_IMAGE, TF, ros2_types
from appearance_loc.recordings.images.sources import compressed
from appearance_loc.recordings.stamps import nanoseconds
from appearance_loc.recordings.tf.transform import Transform

# Up to this version QoS profiles are text, which Humble needs and later releases still read.
BAG_VERSION: Final = 8
TYPES = ros2_types()
TOPICS = {
    "/image": (COMPRESSED_IMAGE, QosDurability.VOLATILE),
    "/tf": (TF, QosDurability.VOLATILE),
    "/tf_static": (TF, QosDurability.TRANSIENT_LOCAL),
}
BASE, CAMERA = "base_footprint", "camera"


def write_bag(path: Path, frames: Iterable[Frame]) -> None:
    """Write stamped frames to the new folder `path`, whole or not at all.

    Images go to /image, map -> odom -> base_footprint to /tf, and the mount to /tf_static.
    """
    if path.exists():
        raise InputError(f"cannot write the bag {path}: it exists already")
    with draft_folder(path.parent, path) as drafts:
        try:
            with Writer(drafts / path.name, version=BAG_VERSION) as bag:
                _fill(bag, frames, path)
        except sqlite3.OperationalError as error:  # SQLite's way to report a full disk.
            raise InputError(f"cannot write the bag {path}: {error}") from error
        (drafts / path.name).rename(path)


def bag_files(path: Path) -> dict[Path, Kind]:
    """The files that `write_bag` makes."""
    is_metadata = starts_like(rb"rosbag2_bagfile_information:.*ros_distro: rosbags")
    return {
        path / f"{path.name}.db3": Kind("a bag", _is_own_database),
        path / "metadata.yaml": Kind("a bag's metadata", is_metadata),
    }


def _is_own_database(path: Path) -> bool:
    """A recorder names its ROS release, and a converted recording has its robot's topics."""
    uri = f"{path.absolute().as_uri()}?immutable=1"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as database:
            found = set(database.execute("SELECT ros_distro, name, type FROM schema, topics"))
    except sqlite3.Error:
        return False
    return found == {("rosbags", topic, kind) for topic, (kind, _) in TOPICS.items()}


def _fill(bag: Writer, frames: Iterable[Frame], path: Path) -> None:
    connections = {
        topic: bag.add_connection(
            topic, kind, typestore=TYPES, offered_qos_profiles=[_qos(durability)]
        )
        for topic, (kind, durability) in TOPICS.items()
    }
    for number, frame in enumerate(frames):
        if frame.stamp is None:
            raise InputError(f"cannot write the bag {path}: frame {number} has no stamp")
        time = nanoseconds(frame.stamp)
        for topic, message in _messages(frame, time, is_first=number == 0):
            bag.write(connections[topic], time, TYPES.serialize_cdr(message, TOPICS[topic][0]))


def _messages(frame: Frame, time: int, is_first: bool) -> Iterator[tuple[str, Any]]:
    if is_first:
        yield "/tf_static", _new(TF, [_link(time, BASE, CAMERA, frame.mount or Pose())])
    links = []
    if frame.odometry:
        links.append(_link(time, "odom", BASE, frame.odometry))
    if frame.pose and not math.isnan(frame.pose.yaw):
        if frame.odometry:
            links.append(_link(time, "map", "odom", frame.pose.compose(frame.odometry.inverse())))
        else:
            links.append(_link(time, "map", BASE, frame.pose))
    if links:
        yield "/tf", _new(TF, links)
    image = compressed(frame.image)
    data = np.frombuffer(image.payload, np.uint8)
    yield "/image", _new(COMPRESSED_IMAGE, _header(time, CAMERA), image.format, data)


def _new(kind: str, *fields: Any) -> Any:
    return TYPES.types[kind](*fields)


def _header(time: int, frame: str) -> Any:
    stamp = _new("builtin_interfaces/msg/Time", *divmod(time, 10**9))
    return _new("std_msgs/msg/Header", stamp, frame)


def _link(time: int, parent: str, child: str, pose: Pose) -> Any:
    numbers = Transform.from_pose(pose)
    transform = _new(
        "geometry_msgs/msg/Transform",
        _new("geometry_msgs/msg/Vector3", *numbers[:3]),
        _new("geometry_msgs/msg/Quaternion", *numbers[3:]),
    )
    return _new("geometry_msgs/msg/TransformStamped", _header(time, parent), child, transform)


def _qos(durability: QosDurability) -> Qos:
    unset = QosTime(0, 0)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=100,
        reliability=QosReliability.RELIABLE,
        durability=durability,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
