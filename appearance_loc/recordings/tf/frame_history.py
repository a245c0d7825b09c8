"""One tf frame over time: which parent it had, and where it was in it."""

from __future__ import annotations

import math
from typing import NamedTuple

from appearance_loc.recordings.stamps import jumped_back
from appearance_loc.recordings.tf.timeline import MAX_EXTRAPOLATION_SECONDS, Timeline
from appearance_loc.recordings.tf.transform import Transform


class Link(NamedTuple):
    parent: str
    motion: Transform | Timeline

    def at(self, stamp: float) -> Transform:
        return self.motion.at(stamp) if isinstance(self.motion, Timeline) else self.motion


class FrameHistory:
    """As in tf2, each sample has its own parent, and of /tf and /tf_static the last writer wins.

    Live (with a `span`), the winner erases what the other topic said. A recording keeps it for the
    time before, as its images were taken before tf2 would have erased it. Not thread-safe.
    """

    def __init__(self, name: str, span: float | None, gap: float) -> None:
        self._name, self._span, self._gap = name, span, gap
        self._timelines: dict[str, Timeline] = {}  # by parent, the last written first
        self._static: Link | None = None
        self._static_is_last = False

    @property
    def moves(self) -> bool:
        return bool(self._timelines)

    @property
    def parents(self) -> list[str]:
        return [*self._timelines, *([self._static.parent] if self._static else [])]

    def set_static(self, parent: str, transform: Transform) -> None:
        self._static, self._static_is_last = Link(parent, transform), True
        if self._span is not None:
            self._timelines = {}

    def add(self, parent: str, stamp: float, transform: Transform) -> None:
        self._static_is_last = False
        if self._span is not None:
            self._static = None
            self._forget_outdated(stamp, self._span, parent)
        timeline = self._timelines.pop(parent, None) or Timeline(
            f"the transform {parent} -> {self._name}", self._span, self._gap
        )
        timeline.add(stamp, transform)
        self._timelines = {parent: timeline, **self._timelines}

    def link(self, stamp: float | None) -> Link:
        """The link that holds at `stamp`, or the latest."""
        time = math.inf if stamp is None else stamp
        if self._static and self._static_holds(self._static.parent, time):
            return self._static
        # The sample before `time` decides. Before all samples, the first one does.
        parent, timeline = max(
            self._timelines.items(), key=lambda each: (each[1].last_until(time), -each[1].oldest)
        )
        # Nothing can be interpolated towards another parent, so tf2 holds the older sample.
        if timeline.newest < time <= min(self._newest(), timeline.newest + self._gap):
            return Link(parent, timeline.at(timeline.newest))
        return Link(parent, timeline)

    def _static_holds(self, parent: str, time: float) -> bool:
        if not self._timelines:
            return True
        if time > self._newest() + MAX_EXTRAPOLATION_SECONDS:
            return self._static_is_last
        # Under a parent that it later moves in, a static transform was only a placeholder.
        oldest = min(timeline.oldest for timeline in self._timelines.values())
        return time < oldest - MAX_EXTRAPOLATION_SECONDS and parent not in self._timelines

    def _newest(self) -> float:
        return max((timeline.newest for timeline in self._timelines.values()), default=-math.inf)

    def _forget_outdated(self, stamp: float, span: float, current: str) -> None:
        restarted = jumped_back(self._newest(), stamp)
        self._timelines = {
            parent: timeline
            for parent, timeline in self._timelines.items()
            if not restarted and (parent == current or timeline.newest >= stamp - span)
        }
