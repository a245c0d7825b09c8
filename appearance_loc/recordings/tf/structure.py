"""The shape that a recording's tf tree has most of the time."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from appearance_loc.recordings.tf.tree import frame_name, parsed, walk_to_root


class TfStructure:
    """Gives each frame the parent that most of its samples name, whatever a stray one says."""

    def __init__(self) -> None:
        self._static: dict[str, str] = {}
        self._moving: dict[str, Counter[str]] = defaultdict(Counter)
        self._unnamed: set[str] = set()

    def add(self, message: Any, static: bool) -> None:
        """Take in a TFMessage."""
        for stamped in message.transforms:
            parent, child, transform = parsed(stamped)
            if not parent or not child:
                self._unnamed.add(f"{parent!r} -> {child!r}")
            elif transform and static:
                self._static[child] = parent
            elif transform:
                self._moving[child][parent] += 1

    def frames(self) -> set[str]:
        children = {*self._static, *self._moving}
        return children | {parent for child in children if (parent := self._parent(child))}

    def path_to_root(self, frame: str) -> list[str]:
        return walk_to_root(frame, self._parent)

    def moves(self, frame: str) -> bool:
        """Whether `frame` moves against its parent."""
        return frame_name(frame) in self._moving

    def conflicts(self, frame: str) -> list[str]:
        """A line for each frame from `frame` up to the root that has more than one source."""
        found = []
        for child in self.path_to_root(frame):
            sources = [f"{parent} on tf" for parent in self._moving.get(child, ())]
            sources += [f"{self._static[child]} on tf_static"] if child in self._static else []
            if len(sources) > 1:
                listed = " and ".join(sources[:3])
                found.append(f"{child} is given in {listed}; as in tf2, the last writer wins")
        return found

    @property
    def faults(self) -> list[str]:
        cause = "the transform {} is ignored, as it has an empty frame id"
        return [cause.format(min(self._unnamed))] if self._unnamed else []

    def _parent(self, child: str) -> str | None:
        if child in self._moving:
            return self._moving[child].most_common(1)[0][0]
        return self._static.get(child)
