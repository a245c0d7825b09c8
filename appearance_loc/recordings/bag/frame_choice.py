"""Where a bag's poses and odometry come from, as far as the settings leave it open."""

from __future__ import annotations

import dataclasses
import logging
import re
from collections.abc import Sequence

from appearance_loc.errors import InputError
from appearance_loc.recordings.bag.contents import Topic, leaf
from appearance_loc.recordings.bag.messages import ODOMETRY
from appearance_loc.recordings.bag.topic_choice import options
from appearance_loc.recordings.tf.structure import TfStructure
from appearance_loc.recordings.tf.tree import frame_name, is_odometry_frame
from appearance_loc.settings.recording import RecordingSettings

BASE_NAMES = ("base_footprint", "base_link")
TRUTH = re.compile(r"truth|\bgt\b|mocap", re.IGNORECASE)

log = logging.getLogger(__name__)


def with_odometry(
    settings: RecordingSettings, tree: TfStructure, topics: list[Topic], camera_frame: str
) -> RecordingSettings:
    """`settings` with the base frame and the source of odometry filled in."""
    base = _base_frame(settings, tree, frame_name(settings.camera_frame_id or camera_frame))
    settings = dataclasses.replace(settings, base_frame_id=base)
    if settings.odom_topic:
        return settings
    above = tree.path_to_root(base)[1:]
    if settings.odom_frame_id and frame_name(settings.odom_frame_id) in above:
        return settings
    found = [frame for frame in above if is_odometry_frame(frame)]
    if found and settings.odom_frame_id:
        choices = options("--odom-frame-id", found)
        raise InputError(f"tf has no {settings.odom_frame_id} -> {base}; use {choices}")
    if found:
        return dataclasses.replace(settings, odom_frame_id=found[0])
    wheels = [topic.name for topic in topics if _is_odometry(topic)]
    if len(wheels) > 1:
        log.warning(
            "several odometry topics, so none is used; choose with %s",
            options("--odom-topic", wheels),
        )
        return settings
    return dataclasses.replace(settings, odom_topic=next(iter(wheels), None))


def with_poses(
    settings: RecordingSettings, tree: TfStructure, topics: list[Topic]
) -> RecordingSettings | None:
    """`settings`, which `with_odometry` has seen, with the source of poses filled in.

    None if the bag has no source but odometry. Raises InputError if it is unclear which to take.
    """
    if settings.pose_topic:
        return settings
    base = str(settings.base_frame_id)
    above = tree.path_to_root(base)[1:]
    if settings.global_frame_id:
        if frame_name(settings.global_frame_id) not in above:
            raise _no_poses(f"tf has no {settings.global_frame_id} -> {base}", above, topics)
        return settings
    worlds = [frame for frame in above if leaf(frame) == "map"] or above[-1:]
    if worlds and not is_odometry_frame(worlds[0]) and _moves_in(tree, base, worlds[0]):
        return dataclasses.replace(settings, global_frame_id=worlds[0])
    absolute = [topic for topic in topics if not _is_odometry(topic)]
    if len(absolute) > 1:
        raise _no_poses("several topics hold poses", above, absolute)
    return dataclasses.replace(settings, pose_topic=absolute[0].name) if absolute else None


def with_odometry_as_poses(
    settings: RecordingSettings, tree: TfStructure, topics: list[Topic]
) -> RecordingSettings:
    """For a bag without poses, where there is no doing without them."""
    if settings.odom_topic:
        return dataclasses.replace(settings, pose_topic=settings.odom_topic)
    if _has_tf_odometry(settings, tree):
        return dataclasses.replace(settings, global_frame_id=settings.odom_frame_id)
    raise _no_poses(f"no poses: tf has no map -> {settings.base_frame_id}", [], topics)


def require_odometry(settings: RecordingSettings, tree: TfStructure, topics: list[Topic]) -> None:
    """For mapping from a bag without poses."""
    if settings.odom_topic or _has_tf_odometry(settings, tree):
        return
    base = settings.base_frame_id
    if choices := options("--odom-topic", (topic.name for topic in topics)):
        raise InputError(f"no poses: tf has no map -> {base}; choose the odometry with {choices}")
    raise InputError(
        f"no poses and no odometry: tf has no odom -> {base}, and no topic holds either; record"
        " /tf or the odometry, or give two known positions with --poses FILE"
    )


def _has_tf_odometry(settings: RecordingSettings, tree: TfStructure) -> bool:
    above = tree.path_to_root(str(settings.base_frame_id))[1:]
    return frame_name(settings.odom_frame_id or "") in above


def _base_frame(settings: RecordingSettings, tree: TfStructure, camera: str) -> str:
    known, camera_path = sorted(tree.frames()), tree.path_to_root(camera)
    # The robot is the ancestor of the camera that moves in the odometry or the map frame.
    moving = [frame for frame in camera_path if tree.moves(frame)] or [
        frame for frame in known if tree.moves(frame) and _is_child_of_world(tree, frame)
    ]
    usual = [frame for name in BASE_NAMES for frame in known if leaf(frame) == name]
    if settings.base_frame_id:
        if usual and frame_name(settings.base_frame_id) not in known:
            choices = options("--base-frame-id", usual)
            raise InputError(f"tf has no frame {settings.base_frame_id}; use {choices}")
        return frame_name(settings.base_frame_id)
    driven = [frame for frame in moving if _is_child_of_world(tree, frame)] or moving
    robots = [frame for frame in usual if frame in camera_path] or usual or driven
    found = sorted({_footprint_of(frame, known) for frame in robots})
    if len(found) > 1:
        raise InputError(f"several robots in tf; choose with {options('--base-frame-id', found)}")
    return (found or camera_path[1:][-1:] or BASE_NAMES)[0]


def _footprint_of(frame: str, known: list[str]) -> str:
    """Of a robot that has both usual frames, the nodes take the footprint. So do bags."""
    footprint = frame.replace("base_link", "base_footprint")
    return footprint if footprint in known else frame


def _is_child_of_world(tree: TfStructure, frame: str) -> bool:
    parent = tree.path_to_root(frame)[1]
    in_world = is_odometry_frame(parent) or leaf(parent) in ("map", "world")
    return in_world and not is_odometry_frame(frame) and leaf(frame) != "map"


def _moves_in(tree: TfStructure, frame: str, ancestor: str) -> bool:
    path = tree.path_to_root(frame)
    return any(tree.moves(link) for link in path[: path.index(ancestor)])


def _is_odometry(topic: Topic) -> bool:
    """Whether a topic is dead reckoning. Anything that may be the truth is kept from tracking."""
    relative = is_odometry_frame(topic.frame or topic.name)
    return topic.kind == ODOMETRY and relative and not TRUTH.search(topic.name.replace("_", " "))


def _no_poses(cause: str, frames: Sequence[str], topics: list[Topic]) -> InputError:
    choices = [
        options("--pose-topic", (topic.name for topic in topics)),
        options("--global-frame-id", reversed(frames)),
    ]
    listed = " or ".join(filter(None, choices))
    return InputError(
        f"{cause}; choose with {listed}" if listed else f"{cause}, and no topic holds poses"
    )
