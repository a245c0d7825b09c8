"""The tf tree over time, without ROS. It follows tf2's rules for lookups."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from appearance_loc.recordings.stamps import rounded, stamp_of
from appearance_loc.recordings.tf.frame_history import FrameHistory, Link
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


def parsed(stamped: Any) -> tuple[str, str, Transform | None]:
    """A TransformStamped's parent, child and value. The value is None if tf2 would reject it."""
    parent, child = frame_name(stamped.header.frame_id), frame_name(stamped.child_frame_id)
    value = Transform.from_message(stamped.transform.translation, stamped.transform.rotation)
    return parent, child, value if parent and child and parent != child else None


def walk_to_root(frame: str, parent_of: Callable[[str], str | None]) -> list[str]:
    """`frame`, its parent, and so on up to the root, or to where a loop closes."""
    path = [frame_name(frame)]
    while (parent := parent_of(path[-1])) and parent not in path:
        path.append(parent)
    return path


class TfHistory:
    """Thread-safe. Keeps `span` seconds of each moving frame, or everything (see `Timeline`)."""

    def __init__(self, span: float | None = None) -> None:
        self._span = span
        self._frames: dict[str, FrameHistory] = {}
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
                del self._frames[child]

    def frames(self) -> set[str]:
        with self._lock:
            return set(self._frames).union(*(each.parents for each in self._frames.values()))

    def path_to_root(self, frame: str, stamp: float | None = None) -> list[str]:
        """`frame` and its ancestors at `stamp`, or its latest ones."""
        time = None if stamp is None else rounded(stamp)

        def parent_of(child: str) -> str | None:
            return self._frames[child].link(time).parent if child in self._frames else None

        with self._lock:
            return walk_to_root(frame, parent_of)

    def common_ancestor(self, first: str, second: str, stamp: float | None = None) -> str | None:
        above = self.path_to_root(second, stamp)
        return next((frame for frame in self.path_to_root(first, stamp) if frame in above), None)

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Transform:
        """`source` in `target` at `stamp`, or at the latest time that the whole chain knows.

        Only the links below the two frames' common ancestor are consulted.
        """
        stamp = None if stamp is None else rounded(stamp)
        with self._lock:
            to_target, to_source = self._paths(target, source, stamp)
            if stamp is None:
                motions = (link.motion for link in to_target + to_source)
                stamp = min((m.newest for m in motions if isinstance(m, Timeline)), default=0.0)
            return _composed(to_target, stamp).inverse().compose(_composed(to_source, stamp))

    def _paths(self, target: str, source: str, stamp: float | None) -> list[list[Link]]:
        """The links from the common ancestor down to each of the two frames."""
        first, second = self.path_to_root(target, stamp), self.path_to_root(source, stamp)
        common = next((frame for frame in first if frame in second), None)
        if common is None:
            raise self._unconnected(first, second)
        return [
            [self._frames[frame].link(stamp) for frame in reversed(path[: path.index(common)])]
            for path in (first, second)
        ]

    def _unconnected(self, first: list[str], second: list[str]) -> MissingTransformError:
        ends = first[0], second[0]
        if not all(ends):
            cause = "no transform {!r} -> {!r}: a message has an empty frame_id".format(*ends)
            return MissingTransformError(cause, pending=False)
        cause = f"their trees end at {first[-1]!r} and {second[-1]!r}"
        if unknown := [repr(frame) for frame in ends if frame not in self.frames()]:
            cause = f"tf has no frame {' or '.join(unknown)}"
        return MissingTransformError(f"no transform {ends[0]} -> {ends[1]}: {cause}", pending=True)

    def _add(self, stamped: Any, static: bool, received: float) -> bool:
        parent, child, value = parsed(stamped)
        if value is None or (child not in self._frames and not self._make_room()):
            return False
        gap = DRIFT_GAP_SECONDS if is_odometry_frame(child) else GAP_SECONDS
        history = self._frames.pop(child, None) or FrameHistory(child, self._span, gap)
        self._frames[child] = history  # Put back last: the order is that of use.
        if static:
            history.set_static(parent, value)
        else:
            history.add(parent, stamp_of(stamped.header.stamp, received), value)
        return True

    def _make_room(self) -> bool:
        if len(self._frames) >= MAX_TF_FRAMES and (moving := self._moving()):
            del self._frames[moving[0]]
        return len(self._frames) < MAX_TF_FRAMES

    def _moving(self) -> list[str]:
        return [child for child, history in self._frames.items() if history.moves]


def _composed(links: list[Link], stamp: float) -> Transform:
    result = Transform()
    for link in links:
        result = result.compose(link.at(stamp))
    return result
