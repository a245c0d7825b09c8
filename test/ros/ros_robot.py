"""A simulated robot's topics, and what it hears back from the localizer."""

import math
from array import array
from dataclasses import replace

import cv2
import numpy as np
from bond.msg import Status
from builtin_interfaces.msg import Time
from cv_bridge import CvBridge
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray, PoseWithCovarianceStamped, TransformStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from ros_peer import LATCHED, Peer, as_dictionary
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.ros.messages import pose_message, time_message, transform_message

PERIOD = 0.25
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


def header(stamp, frame):
    return Header(stamp=time_message(stamp), frame_id=frame)


def link(stamp, parent, child, pose):
    return TransformStamped(
        header=header(stamp, parent), child_frame_id=child, transform=transform_message(pose)
    )


def planar(place, turn):
    return Pose(place.x, place.y, 2 * math.atan2(turn.z, turn.w))


def pose_of(message):
    if isinstance(message, TransformStamped):
        return planar(message.transform.translation, message.transform.rotation)
    return planar(message.pose.pose.position, message.pose.pose.orientation)


def initial_pose(pose, variance=0.0, frame="map"):
    message = PoseWithCovarianceStamped(header=Header(stamp=Time(), frame_id=frame))
    message.pose.pose = pose_message(pose)
    message.pose.covariance[[0, 7, 35]] = variance
    return message


def covered(frame):
    return replace(frame, image=ArrayImage(np.zeros_like(frame.image.pixels)))


class Robot(Peer):
    """Sends frames on a simulated clock that advances by `PERIOD` for each."""

    def __init__(self, folder, slash=""):
        super().__init__(folder)
        self.time = 1000.0
        self.slash = slash
        self.camera = None
        self.tf = self.node.create_publisher(TFMessage, "tf", 1000)
        self.tf_static = self.node.create_publisher(TFMessage, "tf_static", LATCHED)
        self.clock = self.node.create_publisher(Clock, "clock", 1)
        self.poses = self.listen(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self._hypotheses = self.listen(PoseArray, "localization/hypotheses")
        self._statuses = self.listen(DiagnosticStatus, "localization/status")
        self._beats = self.listen(Status, "bond")
        self._clock_readings = self.listen(DiagnosticArray, "diagnostics")
        self._transforms = self.listen(TFMessage, "tf")

    @property
    def corrections(self):
        """Every map->odom that was heard."""
        heard = (each for message in self._transforms for each in message.transforms)
        return [each for each in heard if each.child_frame_id == "odom"]

    def forget_transforms(self):
        self._transforms.clear()

    def plug_in(self, kind=Image, qos=100, mount=Pose()):  # noqa: B008 (a Pose is immutable)
        """Start the camera, and wait until a node listens."""
        if self.camera is not None:
            self.node.destroy_publisher(self.camera)
        self.camera = self.node.create_publisher(kind, "image", qos)
        if mount is not None:
            self.tf_static.publish(self.tree(0.0, ("base_footprint", "camera", mount)))
        self.wait(self.camera.get_subscription_count)
        self.wait(lambda: self.tf.get_subscription_count() > 1)
        self.wait_until_known()
        if mount is not None:  # A latched message reaches a late reader only after a while.
            self.tf_static.publish(self.tree(0.0, ("base_footprint", "camera", mount)))

    def tree(self, stamp, *links):
        return TFMessage(
            transforms=[link(stamp, self.slash + a, self.slash + b, pose) for a, b, pose in links]
        )

    def image(self, pixels, stamp):
        if self.camera.msg_type is Image:
            message = CvBridge().cv2_to_imgmsg(pixels, "bgr8")
        else:
            data = array("B", cv2.imencode(".jpg", pixels)[1].tobytes())
            message = CompressedImage(format="jpeg", data=data)
        message.header = header(stamp, self.slash + "camera")
        self._hypotheses.clear()  # An earlier lap may have had this stamp too.
        return message

    def tick(self, stamp=None):
        self.time = self.time + PERIOD if stamp is None else stamp
        self.clock.publish(Clock(clock=time_message(self.time)))
        return self.time

    def send(self, frame, stamp=None, mapped=False):
        """Odometry, then the image. If `mapped`, tf also holds the true pose."""
        stamp = self.tick(stamp)
        links = [("odom", "base_footprint", frame.odometry)] if frame.odometry else []
        if mapped:
            links.append(("map", "odom", frame.pose.compose(frame.odometry.inverse())))
        self.tf.publish(self.tree(stamp, *links))
        self.camera.publish(self.image(frame.image.pixels, stamp))
        return stamp

    def show(self, frames, stamp=None):
        """Send each frame once the localizer is done with the one before. Returns their stamps."""
        stamps = []
        for frame in frames:
            stamps.append(self.send(frame, None if stamps else stamp))
            self.wait_until_seen(stamps[-1])
        return stamps

    def drive(self, frames, stamp_at=lambda time: time):
        """Like `show`, but an image taken at `time` is stamped `stamp_at(time)`.

        Returns each frame's status. Its "error" is the largest, in metres, of a map->base that was
        renewed meanwhile, or None.
        """
        self.catch_up()
        statuses = []
        for frame in frames:
            self._statuses.clear()
            self.forget_transforms()
            time = self.time + PERIOD
            self.tf.publish(self.tree(time, ("odom", "base_footprint", frame.odometry)))
            self.tick(time)
            # A real clock does not move in steps that an image could overtake.
            self.wait(lambda: self._beats and is_at(self._beats[-1], self.time))
            self.camera.publish(self.image(frame.image.pixels, stamp_at(time)))
            (status,) = self.wait(lambda: self._statuses)
            bases = [pose_of(each).compose(frame.odometry) for each in self.corrections]
            error = max(map(frame.pose.distance_to, bases), default=None)
            statuses.append(as_dictionary(status) | {"error": error})
        return statuses

    def catch_up(self):
        """Wait until the node has reported at the present time."""
        self._clock_readings.clear()
        self.wait(
            lambda: any(is_at(each, self.time) for each in self._clock_readings),
            lambda: self.tick(self.time),
        )

    def renews_after(self, seconds):
        """Whether map->odom still keeps ahead of the clock, after so long without a frame."""
        self.catch_up()
        self.forget_transforms()
        later = self.tick(self.time + seconds)
        self.catch_up()
        self.catch_up()
        return any(stamp_of(each.header.stamp) > later for each in self.corrections)

    def wait_until_seen(self, stamp):
        self.wait(lambda: any(is_at(message, stamp) for message in self._hypotheses))

    def pose_at(self, stamp):
        return self.wait(lambda: [each for each in self.poses if is_at(each, stamp)])[-1]

    def error_after(self, frames, stamp=None):
        """Metres between the pose published for the last of `frames` and the truth."""
        self.poses.clear()
        last = self.show(frames, stamp)[-1]
        return pose_of(self.pose_at(last)).distance_to(frames[-1].pose)


def is_at(message, stamp):
    return abs(stamp_of(message.header.stamp) - stamp) < 1e-5
