"""The message types that matter here, and their decoding."""

from __future__ import annotations

import functools
import struct
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from appearance_loc.recordings.bag.storage import ZSTD_MAGIC, DamagedError, unpacked

RAW_IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
TF, ODOMETRY = "tf2_msgs/msg/TFMessage", "nav_msgs/msg/Odometry"
IMAGES = (RAW_IMAGE, COMPRESSED_IMAGE)
POSES = (ODOMETRY, "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")


def standard_name(kind: str) -> str:
    """A type's name as ROS 2 spells it."""
    package, _, name = kind.replace("/msg/", "/").partition("/")
    return TF if kind == "tf/tfMessage" else f"{package}/msg/{name}"


def decode(payload: bytes, kind: str) -> Any:
    """The message in `payload`. Only ROS 2 has `/msg/` in its type names. Raises DamagedError."""
    if payload.startswith(ZSTD_MAGIC):
        payload = unpacked(payload, "zstd")
    try:
        if "/msg/" in kind:
            return ros2_types().deserialize_cdr(payload, kind)
        return _ros1_types().deserialize_ros1(payload, standard_name(kind))
    except (SerdeError, struct.error, ValueError, IndexError, AssertionError) as error:
        raise DamagedError(f"a {kind} message is damaged") from error


@functools.cache
def ros2_types() -> Typestore:
    """These types are the same in every release."""
    return get_typestore(Stores.ROS2_HUMBLE)


@functools.cache
def _ros1_types() -> Typestore:
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return types
