"""The tf tree over time, without ROS. It follows tf2's rules for lookups."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

from appearance_loc.recordings.stamps import rounded, stamp_of
from appearance_loc.recordings.tf.timeline import GAP_SECONDS, MissingTransformError, Timeline
from appearance_loc.recordings.tf.transform import Transform

# Object detectors add frames without end. Past this many, the least recently updated is dropped.
MAX_TF_FRAMES = 2000
# map -> odom only drifts, and a busy localizer pauses. tf2's cache also spans 10 s.
DRIFT_GAP_SECONDS = 10.0


def frame_name(frame_id: str) -> str:
    """ROS 1's leading slash means nothing."""
    return frame_id.lstrip("/")


def is_odometry_frame(frame: str) -> bool:
    return "odom" in frame.rpartition("/")[2].lower()


class Link(NamedTuple):
    parent: str
    motion: Transform | Timeline

    def at(self, stamp: float) -> Transform:
        return self.motion.at(stamp) if isinstance(self.motion, Timeline) else self.motion


class TfHistory:
    """Thread-safe. Keeps `span` seconds of each moving frame, or everything (see `Timeline`)."""

    def __init__(self, span: float | None = None) -> None:
        self._span = span
        self._links: dict[str, Link] = {}
        self._lock = threading.RLock()

    def add(self, message: Any, static: bool = False, received: float = 0.0) -> bool:
        """Take in a TFMessage. False if one of its transforms had to be rejected."""
        with self._lock:
            accepted = [self._add(stamped, static, received) for stamped in message.transforms]
        return all(accepted)

    def clear(self) -> None:
        """Forget the moving frames. Static ones are sent only once, so they stay."""
        with self._lock:
            for child in self._moving():
                del self._links[child]

    def frames(self) -> set[str]:
        with self._lock:
            return {*self._links, *(link.parent for link in self._links.values())}

    def path_to_root(self, frame: str) -> list[str]:
        """`frame`, its parent, and so on up to the root."""
        chain = [frame_name(frame)]
        with self._lock:
            while (link := self._links.get(chain[-1])) and link.parent not in chain:
                chain.append(link.parent)
        return chain

    def common_ancestor(self, first: str, second: str) -> str | None:
        above_second = self.path_to_root(second)
        return next((frame for frame in self.path_to_root(first) if frame in above_second), None)

    def moves(self, frame: str) -> bool:
        """Whether `frame` moves against its parent."""
        with self._lock:
            link = self._links.get(frame_name(frame))
        return link is not None and isinstance(link.motion, Timeline)

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Transform:
        """`source` in `target` at `stamp`, or at the latest time that the whole chain knows.

        Only the links below the two frames' common ancestor are consulted.
        """
        with self._lock:
            to_target, to_source = self._paths(target, source)
            if stamp is None:
                motions = (link.motion for link in to_target + to_source)
                stamp = min((m.newest for m in motions if isinstance(m, Timeline)), default=0.0)
            stamp = rounded(stamp)
            return _composed(to_target, stamp).inverse().compose(_composed(to_source, stamp))

    def _paths(self, target: str, source: str) -> tuple[list[Link], list[Link]]:
        """The links from the common ancestor down to each frame."""
        first, second = self.path_to_root(target), self.path_to_root(source)
        common = self.common_ancestor(target, source)
        if common is None:
            unknown = [repr(f) for f in (first[0], second[0]) if f not in self.frames()]
            cause = f"their trees end at {first[-1]!r} and {second[-1]!r}"
            if unknown:
                cause = f"tf has no frame {' or '.join(unknown)}"
            raise MissingTransformError(f"no transform {first[0]} -> {second[0]}: {cause}", True)
        return (
            [self._links[frame] for frame in reversed(first[: first.index(common)])],
            [self._links[frame] for frame in reversed(second[: second.index(common)])],
        )

    def _add(self, stamped: Any, static: bool, received: float) -> bool:
        parent, child = frame_name(stamped.header.frame_id), frame_name(stamped.child_frame_id)
        value = Transform.from_message(stamped.transform.translation, stamped.transform.rotation)
        if value is None or not parent or not child or parent == child:
            return False
        if child not in self._links and not self._make_room():
            return False
        if static:
            self._links[child] = Link(parent, value)
            return True
        old = self._links.pop(child, None)  # Put back last: the order is that of use.
        timeline = old.motion if old and old.parent == parent else None
        if not isinstance(timeline, Timeline):
            gap = DRIFT_GAP_SECONDS if is_odometry_frame(child) else GAP_SECONDS
            timeline = Timeline(f"the transform {parent} -> {child}", self._span, gap)
        timeline.add(stamp_of(stamped.header.stamp, received), value)
        self._links[child] = Link(parent, timeline)
        return True

    def _make_room(self) -> bool:
        if len(self._links) >= MAX_TF_FRAMES and (moving := self._moving()):
            del self._links[moving[0]]
        return len(self._links) < MAX_TF_FRAMES

    def _moving(self) -> list[str]:
        return [child for child, link in self._links.items() if isinstance(link.motion, Timeline)]


def _composed(links: list[Link], stamp: float) -> Transform:
    result = Transform()
    for link in links:
        result = result.compose(link.at(stamp))
    return result
