"""Two passes over a bag: first its topics, then its tf, its poses and where each image lies."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Image
from appearance_loc.recordings.bag.files import BagFiles
from appearance_loc.recordings.bag.messages import IMAGES, POSES, TF, decode, standard_name
from appearance_loc.recordings.bag.storage import DamagedError, Record, Storage
from appearance_loc.recordings.images.sources import from_message
from appearance_loc.recordings.limits import check_frame_count
from appearance_loc.recordings.stamps import in_step, jumped_back, stamp_of
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.recordings.tf.structure import TfStructure
from appearance_loc.recordings.tf.tree import frame_name
from appearance_loc.settings.recording import RecordingSettings

History = TypeVar("History")


@dataclass
class Topic:
    """`sample` is the first readable message, for the types that matter here."""

    name: str
    kind: str
    count: int = 0
    sample: Any = None

    @property
    def frame(self) -> str:
        return frame_name(self.sample.header.frame_id)

    @property
    def namespace(self) -> str:
        return self.name.rpartition("/")[0]


def list_topics(files: BagFiles) -> list[Topic]:
    """The topics that have messages, by name."""
    topics: dict[str, Topic] = {}
    for storage, record in files.records():
        if record.topic not in topics:
            topics[record.topic] = Topic(record.topic, standard_name(record.kind))
        topic = topics[record.topic]
        topic.count += 1
        if topic.kind in IMAGES:
            check_frame_count(topic.count, topic.name)
        if topic.sample is None and topic.kind in (*IMAGES, *POSES, TF):
            with suppress(DamagedError):
                topic.sample = decode(storage.fetch(record.place), record.kind)
    return [topics[name] for name in sorted(topics)]


def leaf(name: str) -> str:
    """A topic's or frame's name without its namespace."""
    return name.rpartition("/")[2]


class Laps(Generic[History]):
    """Hands each message the history of its lap. Messages come in the order of recording.

    A lap starts when the images' stamps jump back. Other streams may jump a little before or after.
    """

    def __init__(self, new_history: Callable[[], History]) -> None:
        self.histories: dict[int, History] = defaultdict(new_history)
        self._lap = 0
        self._image_stamp = -math.inf
        self._streams: dict[Hashable, tuple[int, float]] = {}

    def of_image(self, stamp: float) -> History:
        self._lap += jumped_back(self._image_stamp, stamp)
        self._image_stamp = stamp
        return self.histories[self._lap]

    def of_message(self, stream: Hashable, stamp: float) -> History:
        lap, previous = self._streams.get(stream, (self._lap, stamp))
        if jumped_back(previous, stamp):
            lap = min(lap, self._lap) + 1
        elif in_step(stamp, self._image_stamp):
            lap = self._lap  # This also undoes a false restart, caused by one wrong stamp.
        self._streams[stream] = lap, stamp
        return self.histories[lap]


class BagImage(NamedTuple):
    """One image, with the history of its lap."""

    fetch: Callable[[], Image]
    stamp: float
    camera_frame: str
    history: RobotHistory


class Contents:
    """Reads the topics that it is given.

    Attributes:
        images: For each camera topic, its images in the order of recording.
        tree: The structure of the tf tree, without its history.
    """

    def __init__(
        self, bag: BagFiles, cameras: list[Topic], tf: list[Topic], poses: list[Topic]
    ) -> None:
        self.images: dict[str, list[BagImage]] = {camera.name: [] for camera in cameras}
        self._front = cameras[0].name
        self.tree = TfStructure()
        self._laps = Laps(self._new_history)
        self._static: list[Any] = []
        kinds = {topic.name: topic.kind for topic in (*cameras, *tf, *poses)}
        for storage, record in bag.records(kinds):
            if kinds.get(record.topic) != standard_name(record.kind):
                continue
            if record.topic in self.images:
                self._add_image(storage, record)
                continue
            try:
                message = decode(record.payload, record.kind)
            except DamagedError:
                storage.damaged = True
                continue
            add = self._add_tf if kinds[record.topic] == TF else self._add_pose
            add(message, record)
        for topic, images in self.images.items():
            if not images:
                raise InputError(f"no message on {topic} can be read")

    def use(self, settings: RecordingSettings) -> None:
        """Tell every lap which frames and topics to look up."""
        for history in self._laps.histories.values():
            history.settings = settings

    def _new_history(self) -> RobotHistory:
        """Static transforms are sent only once, so they hold in every lap."""
        history = RobotHistory(RecordingSettings())
        for message in self._static:
            history.add_tf(message, static=True)
        return history

    def _add_image(self, storage: Storage, record: Record) -> None:
        fetch = partial(_fetch_image, storage, record.place, record.kind)
        images = self.images[record.topic]
        try:
            header = decode(record.payload, record.kind).header
        except DamagedError:  # It stays a frame, to be counted as unreadable.
            storage.damaged = True
            if images:
                images.append(images[-1]._replace(fetch=fetch))
            return
        stamp = stamp_of(header.stamp, record.received)
        if record.topic == self._front:
            history = self._laps.of_image(stamp)
        else:
            history = self._laps.of_message(record.topic, stamp)
        images.append(BagImage(fetch, stamp, header.frame_id, history))

    def _add_tf(self, message: Any, record: Record) -> None:
        static = leaf(record.topic) == "tf_static"
        self.tree.add(message, static)
        if static:
            self._static.append(message)
            for history in self._laps.histories.values():
                history.add_tf(message, static=True)
        elif message.transforms:
            first = message.transforms[0]
            stamp = stamp_of(first.header.stamp, record.received)
            history = self._laps.of_message((record.topic, first.child_frame_id), stamp)
            history.add_tf(message, received=record.received)

    def _add_pose(self, message: Any, record: Record) -> None:
        stamp = stamp_of(message.header.stamp, record.received)
        history = self._laps.of_message(record.topic, stamp)
        history.topic(record.topic).add(message, record.received)


def _fetch_image(storage: Storage, place: Any, kind: str) -> Image:
    try:
        return from_message(decode(storage.fetch(place), kind))
    except DamagedError as error:
        raise UnreadableImageError(str(error)) from error
