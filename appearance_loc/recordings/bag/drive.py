"""A bag as a drive."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.recordings.bag import frame_choice, topic_choice
from appearance_loc.recordings.bag.contents import BagImage, Contents, Topic, leaf, list_topics
from appearance_loc.recordings.bag.files import BagFiles
from appearance_loc.recordings.bag.lenses import joined
from appearance_loc.recordings.bag.messages import ODOMETRY, POSES
from appearance_loc.recordings.images.stored import StoredImages
from appearance_loc.recordings.need import Need
from appearance_loc.recordings.stamps import rounded
from appearance_loc.recordings.tf.robot_history import EMPTY_CAMERA_FRAME, RobotHistory
from appearance_loc.recordings.tf.structure import TfStructure
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.settings.recording import RecordingSettings

log = logging.getLogger(__name__)


class BagDrive:
    """A `Drive`. Poses are held in memory; images stay in the bag until they are used.

    Attributes:
        settings: The topics and frames in use, those that were found included.
    """

    def __init__(
        self, path: Path, files: list[Path], settings: RecordingSettings, need: Need
    ) -> None:
        self.name = str(path)
        self.settings = settings
        self._has_poses = False
        self._tree = TfStructure()
        bag = BagFiles(path, files)
        try:
            self._read(bag, need)
        except InputError as error:
            causes = f"{path}: {error}", *bag.faults, *self._tree.faults
            raise InputError("; ".join(causes)) from None
        images = self._images
        self._stored = StoredImages(
            len(images), lambda n: images[n].fetch(), lambda n: f"frame {n} of {path}"
        )
        if bag.faults:
            log.warning("%s: using %d frames; %s", path, len(self), "; ".join(bag.faults))
        for problem in self._tf_problems():
            log.warning("%s: %s", path, problem)

    def __len__(self) -> int:
        return len(self._images)

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        for number, entry in enumerate(self._images):
            stamp, history = rounded(entry.stamp - delay), entry.history
            yield Frame(
                self._stored[number],
                str(number),
                stamp,
                _known(history.pose, stamp) if self._has_poses else None,
                _known(history.odometry, stamp),
                _known(partial(history.mount, entry.camera_frame), stamp),
            )

    def _read(self, bag: BagFiles, need: Need) -> None:
        topics = list_topics(bag)
        cameras = topic_choice.image_topics(topics, self.settings)
        camera = cameras[0]
        candidates = self._pose_topics(topics, camera, need)
        contents = Contents(bag, cameras, topic_choice.tf_topics(topics, camera), candidates)
        self._images: list[BagImage] = contents.images[camera.name]
        if len(cameras) > 1:
            self._images = joined(*contents.images.values())
            self.settings = dataclasses.replace(self.settings, back_image_topic=cameras[1].name)
        self._tree = contents.tree
        self.settings = dataclasses.replace(self.settings, image_topic=camera.name)
        self.settings = frame_choice.with_odometry(
            self.settings, contents.tree, candidates, camera.frame
        )
        with self._forgiving(need):
            self._choose_poses(candidates, need)
        contents.use(self.settings)
        if need is Need.NOTHING:
            return
        with self._forgiving(need):
            if self._has_poses:
                self._check_poses()
            elif self.settings.odom_topic or self.settings.odom_frame_id:
                self._check_odometry()

    @contextmanager
    def _forgiving(self, need: Need) -> Iterator[None]:
        """Where no poses are needed, a fault in them only leaves them unknown."""
        try:
            yield
        except InputError as error:
            if need is Need.WHAT_IT_HAS:
                log.warning("%s: %s; going on without", self.name, error)
            elif need is not Need.NOTHING:
                raise

    def _choose_poses(self, topics: list[Topic], need: Need) -> None:
        found = frame_choice.with_poses(self.settings, self._tree, topics)
        if found is None and need is Need.POSES:
            found = frame_choice.with_odometry_as_poses(self.settings, self._tree, topics)
        if found is None and need is Need.MOTION:
            frame_choice.require_odometry(self.settings, self._tree, topics)
        self.settings = found or self.settings
        named = self.settings.pose_topic
        is_recorded = not named or any(topic.name == named for topic in topics)
        self._has_poses = found is not None and is_recorded

    def _pose_topics(self, topics: list[Topic], camera: Topic, need: Need) -> list[Topic]:
        """The topics worth reading. Those that the settings name get their full names there."""
        found = topic_choice.pose_topics(topics, camera)
        if name := self.settings.odom_topic:
            found.append(topic_choice.named_topic(topics, [ODOMETRY], "--odom-topic", name))
            self.settings = dataclasses.replace(self.settings, odom_topic=found[-1].name)
        if name := self.settings.pose_topic:
            with self._forgiving(need):
                found.append(topic_choice.named_topic(topics, POSES, "--pose-topic", name))
                self.settings = dataclasses.replace(self.settings, pose_topic=found[-1].name)
        return list({topic.name: topic for topic in found}.values())

    def _tf_problems(self) -> list[str]:
        found = self._tree.faults + self._tree.conflicts(str(self.settings.base_frame_id))
        has_frame = self.settings.camera_frame_id or self._images[0].camera_frame
        return [*found, EMPTY_CAMERA_FRAME] if self._tree.frames() and not has_frame else found

    def _check_poses(self) -> None:
        self._check_clocks(RobotHistory.pose, "a pose")
        settings = self.settings
        source = settings.pose_topic or settings.global_frame_id
        if source in (settings.odom_topic, settings.odom_frame_id):
            log.warning("%s: the poses are odometry (%s), which drifts", self.name, source)

    def _check_odometry(self) -> None:
        self._check_clocks(RobotHistory.odometry, "odometry")
        for frame in sorted(self._tree.frames()):
            if leaf(frame) == "map":
                cause = f"tf has {frame}, but no {frame} -> {self.settings.base_frame_id}"
                log.warning("%s: %s, so only the odometry is used", self.name, cause)

    def _check_clocks(self, lookup: Callable[[RobotHistory, float], Pose], what: str) -> None:
        if not any(_known(partial(lookup, each.history), each.stamp) for each in self._images):
            middle = self._images[len(self) // 2]
            try:
                lookup(middle.history, middle.stamp)
            except MissingTransformError as error:
                raise InputError(f"no image has {what}; are the clocks the same? {error}") from None


def _known(lookup: Callable[[float], Pose], stamp: float) -> Pose | None:
    try:
        return lookup(stamp)
    except MissingTransformError:
        return None
