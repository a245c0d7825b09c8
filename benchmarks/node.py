"""The real localization node under load: its memory over many frames, and its latency when flooded.

Needs rclpy on loopback, which `make bench` provides. Memory is read from Linux's /proc.
"""

from __future__ import annotations

import itertools
import os
import re
import statistics
import struct
import subprocess
import sys
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import rclpy
from bond.msg import Status
from geometry_msgs.msg import PoseArray, TransformStamped
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.recordings.images.sources import compressed
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.ros.messages import time_message, transform_message

FLOOD_SIZE = (3840, 1920)
FLOOD_IMAGES = 8
SETTLING_SHARE = 0.1
PATIENCE = 180.0


class Memory(NamedTuple):
    """Resident megabytes after the first tenth of the frames, after all of them, and at most.

    Each includes `transport`: the shared memory that the Fast DDS profile sets aside.
    """

    settled: float
    final: float
    peak: float
    transport: float


class Latency(NamedTuple):
    """Frames a second offered and answered; the rest is seconds.

    `early` and `late` are the median delay from stamp to answer in the first and last quarter.
    """

    offered: float
    answered: float
    early: float
    late: float
    worst: float
    longest_heartbeat_gap: float


def node_memory(map_file: Path, frames: Sequence[Frame], count: int = 20_000) -> Memory:
    """Feed `count` JPEG frames, to and fro along `frames`, each once the last is answered."""
    payloads = [array("B", compressed(frame.image).payload) for frame in frames]
    with _running(map_file, CompressedImage) as robot:
        for number, index in zip(range(count), _to_and_fro(len(frames)), strict=False):
            header = robot.move(frames[index].odometry)
            robot.camera.publish(CompressedImage(header=header, data=payloads[index]))
            robot.wait(lambda: robot.latencies)
            robot.latencies.clear()
            if number == int(count * SETTLING_SHARE):
                settled = robot.megabytes("VmRSS")
        return Memory(settled, *map(robot.megabytes, ("VmRSS", "VmHWM", "RssShmem")))


def node_latency(map_file: Path, frames: Sequence[Frame], seconds: float = 20.0) -> Latency:
    """Publish the first few of `frames` as 3840x1920 rgb8, as fast as they can be sent."""
    messages = [_large_message(frame) for frame in frames[:FLOOD_IMAGES]]
    with _running(map_file, Image) as robot:
        robot.beats.clear()
        end, offered = time.monotonic() + seconds, 0
        for index in _to_and_fro(len(messages)):
            stamp = robot.move(frames[index].odometry).stamp
            struct.pack_into("<iI", messages[index], 4, stamp.sec, stamp.nanosec)
            robot.camera.publish(bytes(messages[index]))
            offered += 1
            for _ in range(3):
                rclpy.spin_once(robot.node, timeout_sec=0)
            if time.monotonic() > end:
                break
    delays, quarter = robot.latencies, len(robot.latencies) // 4
    early, late = statistics.median(delays[:quarter]), statistics.median(delays[-quarter:])
    gap = max(after - before for before, after in itertools.pairwise(robot.beats))
    return Latency(offered / seconds, len(delays) / seconds, early, late, max(delays), gap)


class _Robot:
    def __init__(self, process: subprocess.Popen[bytes], kind: type) -> None:
        self.latencies: list[float] = []
        self.beats: list[float] = []
        self.node = node = rclpy.create_node("benchmark")
        self.camera = node.create_publisher(kind, "image", 1)
        self._process = process
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        # Unlike amcl_pose, this topic answers every frame, placed or not.
        node.create_subscription(PoseArray, "localization/hypotheses", self._answered, 100)
        node.create_subscription(Status, "bond", self._beat, 100)

    def move(self, odometry: Pose | None) -> Header:
        """Publish the odometry for now, and return the header of the image that goes with it."""
        stamp = time_message(time.time())
        link = TransformStamped(header=Header(stamp=stamp, frame_id="odom"))
        link.child_frame_id, link.transform = "base_link", transform_message(odometry or Pose())
        self._tf.publish(TFMessage(transforms=[link]))
        return Header(stamp=stamp, frame_id="base_link")

    def wait(self, condition: Callable[[], Any]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("the node does not answer")
            rclpy.spin_once(self.node, timeout_sec=0.1)

    def megabytes(self, field: str) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6

    def _answered(self, message: PoseArray) -> None:
        self.latencies.append(time.time() - stamp_of(message.header.stamp))

    def _beat(self, message: Status) -> None:
        self.beats.append(stamp_of(message.header.stamp))


@contextmanager
def _running(map_file: Path, kind: type) -> Iterator[_Robot]:
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    executable = Path(sys.executable).with_name("localization_node")
    arguments = ["--ros-args", "-p", f"map_file:={map_file}", "--log-level", "warn"]
    rclpy.init()
    process = subprocess.Popen([executable, *arguments])
    robot = _Robot(process, kind)
    try:
        robot.wait(robot.camera.get_subscription_count)
        beats = len(robot.beats)
        robot.wait(lambda: len(robot.beats) > beats + 10)  # Both sides have matched by then.
        yield robot
    finally:
        process.terminate()
        process.wait()
        robot.node.destroy_node()  # Else the next node would listen to this camera.
        rclpy.shutdown()


def _to_and_fro(count: int) -> Iterator[int]:
    return itertools.cycle([*range(count), *range(count - 2, 0, -1)])


def _large_message(frame: Frame) -> bytearray:
    """Serialized once, so that sending costs less than the node's work. Its stamp comes first."""
    width, height = FLOOD_SIZE
    pixels = cv2.cvtColor(cv2.resize(frame.image.grey(), FLOOD_SIZE), cv2.COLOR_GRAY2RGB)
    message = Image(width=width, height=height, step=3 * width, encoding="rgb8")
    message.header.frame_id, message.data = "base_link", array("B", pixels.tobytes())
    return bytearray(serialize_message(message))
