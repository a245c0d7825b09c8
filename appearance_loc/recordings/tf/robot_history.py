"""Where the robot and its camera were. Bags and live nodes both ask here."""

from __future__ import annotations

import threading
from collections.abc import Container
from contextlib import suppress
from typing import Any

from appearance_loc.geometry import Pose
from appearance_loc.recordings.stamps import rounded, stamp_of
from appearance_loc.recordings.tf.timeline import MissingTransformError, Timeline
from appearance_loc.recordings.tf.transform import Transform
from appearance_loc.recordings.tf.tree import TfHistory, frame_name
from appearance_loc.settings.recording import RecordingSettings

# Poses further apart than this are interpolated by odometry. AMCL publishes only after moving.
SPARSE_SECONDS = 0.5
EMPTY_CAMERA_FRAME = (
    "the images have an empty frame_id, so tf cannot tell where the camera is mounted;"
    " set camera_frame_id to its frame"
)


class RobotHistory:
    """tf, and the pose and odometry topics that `settings` name. Thread-safe.

    The `add` methods return False for a rejected message; `received` stands in for a zero stamp.
    Lookups raise MissingTransformError, and take a stamp of None for "the latest".
    """

    def __init__(self, settings: RecordingSettings, span: float | None = None) -> None:
        self.settings = settings
        self.tf = TfHistory(span)
        self._span = span
        self._topics: dict[str | None, PoseHistory] = {}

    @property
    def global_frame(self) -> str:
        return frame_name(self.settings.global_frame_id or "map")

    @property
    def odom_frame(self) -> str:
        return frame_name(self.settings.odom_frame_id or "odom")

    @property
    def base_frame(self) -> str:
        if self.settings.base_frame_id:
            return frame_name(self.settings.base_frame_id)
        known = self.tf.frames()
        only_link = "base_link" in known and "base_footprint" not in known
        return "base_link" if only_link else "base_footprint"

    @property
    def pose_source(self) -> str:
        return self.settings.pose_topic or f"{self.global_frame} -> {self.base_frame}"

    @property
    def odometry_source(self) -> str:
        return self.settings.odom_topic or f"{self.odom_frame} -> {self.base_frame}"

    @property
    def expects_poses(self) -> bool:
        """Whether a pose topic is set, or tf joins the base to the map frame at whatever stamps."""
        joined = self.tf.common_ancestor(self.global_frame, self.base_frame)
        return bool(self.settings.pose_topic or joined)

    def topic(self, name: str | None) -> PoseHistory:
        """The history of a topic. A bag fills several before it knows which ones to use."""
        return self._topics.get(name) or self._topics.setdefault(
            name, PoseHistory(self._span, f"the pose on {name}")
        )

    def add_tf(self, message: Any, static: bool = False, received: float = 0.0) -> bool:
        return self.tf.add(message, static, received)

    def add_pose(self, message: Any, received: float = 0.0) -> bool:
        return self.topic(self.settings.pose_topic).add(message, received)

    def add_odometry(self, message: Any, received: float = 0.0) -> bool:
        return self.topic(self.settings.odom_topic).add(message, received)

    def pose(self, stamp: float | None = None) -> Pose:
        """The base in the map frame."""
        if not self.settings.pose_topic:
            return self.tf.lookup(self.global_frame, self.base_frame, stamp).planar()
        if stamp is not None and (between := self._interpolated_by_odometry(stamp)):
            return between.planar()
        return self._base_from(self.topic(self.settings.pose_topic), stamp).planar()

    def odometry(self, stamp: float | None = None) -> Pose:
        """The base in the odometry frame. The map frame plays no part in it."""
        return self._odometry_at(stamp).planar()

    def mount(self, camera_frame: str, stamp: float | None = None) -> Pose:
        """The camera in the base frame, given the `frame_id` of its images."""
        base, camera = self.base_frame, self.settings.camera_frame_id or camera_frame
        if not frame_name(camera):
            raise MissingTransformError(EMPTY_CAMERA_FRAME, pending=False)
        with suppress(MissingTransformError):
            return self._lookup_avoiding((self.global_frame,), base, camera, stamp).planar_mount()
        # A fixed mount may have been sent on /tf, and only now and then.
        return self._lookup_avoiding((self.global_frame,), base, camera, None).planar_mount()

    def _odometry_at(self, stamp: float | None) -> Transform:
        if self.settings.odom_topic:
            return self._base_from(self.topic(self.settings.odom_topic), stamp)
        worlds = self.tf.path_to_root(self.odom_frame, stamp)[1:]
        return self._lookup_avoiding(worlds, self.odom_frame, self.base_frame, stamp)

    def _lookup_avoiding(
        self, worlds: Container[str], target: str, source: str, stamp: float | None
    ) -> Transform:
        """A chain through a world frame holds the true pose, or the localizer's own last output."""
        common = self.tf.common_ancestor(target, source, stamp)
        if common and common in worlds and common != source:
            message = f"no transform {target} -> {source}, except by way of {common!r}"
            raise MissingTransformError(message, pending=False)
        return self.tf.lookup(target, source, stamp)

    def _base_from(self, topic: PoseHistory, stamp: float | None) -> Transform:
        """Odometry messages may follow a sensor's frame; tf then says where the base is."""
        pose = topic.at(stamp)
        with suppress(MissingTransformError):
            return pose.compose(self.tf.lookup(topic.child, self.base_frame, stamp))
        return pose

    def _interpolated_by_odometry(self, stamp: float) -> Transform | None:
        """Propagate the sparse poses on either side to `stamp` by odometry, and blend them."""
        poses = self.topic(self.settings.pose_topic)
        ends = poses.around(stamp)
        if len(ends) < 2 or ends[1] - ends[0] <= SPARSE_SECONDS or stamp in ends:
            return None
        try:
            now = self._odometry_at(stamp)
            before, after = (
                self._base_from(poses, end).compose(self._odometry_at(end).inverse().compose(now))
                for end in ends
            )
        except MissingTransformError:
            return None
        return before.interpolate(after, (stamp - ends[0]) / (ends[1] - ends[0]))


class PoseHistory:
    """Thread-safe. Keeps `span` seconds, or everything (see `Timeline`).

    Attributes:
        child: The frame whose pose the messages give, or "" if they do not say.
    """

    def __init__(self, span: float | None = None, name: str = "the pose") -> None:
        self.child = ""
        self._timeline = Timeline(name, span)
        self._lock = threading.Lock()

    def add(self, message: Any, received: float = 0.0) -> bool:
        """Take in an Odometry, PoseStamped or PoseWithCovarianceStamped. False if rejected."""
        pose = getattr(message.pose, "pose", message.pose)
        transform = Transform.from_message(pose.position, pose.orientation)
        if transform is None:
            return False
        with self._lock:
            self.child = frame_name(getattr(message, "child_frame_id", ""))
            self._timeline.add(stamp_of(message.header.stamp, received), transform)
        return True

    def at(self, stamp: float | None = None) -> Transform:
        """The pose at `stamp`, or the newest. Raises MissingTransformError."""
        with self._lock:
            return self._timeline.at(self._timeline.newest if stamp is None else rounded(stamp))

    def around(self, stamp: float) -> list[float]:
        """The stamps of the messages on either side of `stamp`."""
        with self._lock:
            return self._timeline.around(rounded(stamp))
