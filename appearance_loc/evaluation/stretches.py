"""The stretches of a drive that were not ok, each with pictures of one frame."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_uppercase

import cv2

from appearance_loc.arrays import Bytes
from appearance_loc.errors import UnreadableImageError
from appearance_loc.evaluation.timeline import position_of
from appearance_loc.frames import Frame
from appearance_loc.localization.estimate import Comparison, Estimate, Status
from appearance_loc.recordings.trajectory_file import reason_of

MOST_KEPT = 24  # each gets a letter
LONGEST_BREAK = 5  # frames without its reason, that a stretch runs on across
THUMBNAIL = 512  # pixels along the longer side


@dataclass(frozen=True)
class Example:
    """One frame.

    Attributes:
        thumbnail: (height, width, 3) RGB, unless it is unreadable.
        comparison: None if it matched nothing.
    """

    name: str
    thumbnail: Bytes | None = None
    comparison: Comparison | None = None

    @classmethod
    def of(cls, frame: Frame, estimate: Estimate | None) -> Example:
        if estimate is None:
            return cls(frame.name)
        comparison = estimate.compare() if estimate.compare else None
        return cls(frame.name, _thumbnail(frame), comparison)


@dataclass
class Stretch:
    """Frames that follow each other closely, and share a reason.

    Attributes:
        first, last: Frame numbers, from 0.
        start: The position of its first frame, or else of the last one that had any.
        frames, lost: How many had the reason, and how many of those were lost.
        since_fix: Seconds and metres without an ok pose, at its end.
    """

    reason: str
    first: int
    last: int
    start: tuple[float, float] | None
    example: Example
    frames: int = 0
    lost: int = 0
    since_fix: tuple[float, float] | None = None

    def add(self, number: int, frame: Frame, estimate: Estimate | None) -> None:
        self.last, self.frames = number, self.frames + 1
        if estimate is None:
            return
        self.lost += estimate.status is Status.LOST
        self.since_fix = estimate.since_fix
        # A new example each time that the length doubles is cheap, and ends up well inside.
        due = self.frames > 1 and self.frames.bit_count() == 1
        matched, had_match = estimate.compare is not None, self.example.comparison is not None
        if matched > had_match or (due and matched == had_match):
            self.example = Example.of(frame, estimate)


class Stretches:
    """Keeps MOST_KEPT. The reasons take turns, longest first, so that none crowds out another.

    Attributes:
        count: Of all stretches, kept or not.
    """

    def __init__(self) -> None:
        self.count = 0
        self._latest: dict[str, Stretch] = {}  # of each reason; these may still grow
        self._ended: list[Stretch] = []
        self._position: tuple[float, float] | None = None

    def add(self, number: int, frame: Frame, estimate: Estimate | None) -> None:
        if estimate:
            self._position = position_of(estimate) or self._position
        if not (reason := reason_of(estimate)):
            return
        latest = self._latest.get(reason)
        if latest is None or number - latest.last - 1 > LONGEST_BREAK:
            if latest:
                self._ended = _foremost([*self._ended, latest])
            example = Example.of(frame, estimate)
            self._latest[reason] = Stretch(reason, number, number, self._position, example)
            self.count += 1
        self._latest[reason].add(number, frame, estimate)

    @property
    def lettered(self) -> dict[str, Stretch]:
        """Those that are kept, in the order of the drive."""
        kept = sorted(_foremost([*self._ended, *self._latest.values()]), key=lambda s: s.first)
        return dict(zip(ascii_uppercase, kept, strict=False))


def _foremost(stretches: list[Stretch]) -> list[Stretch]:
    turns: Counter[str] = Counter()
    ranked = []
    for stretch in sorted(stretches, key=lambda each: -each.frames):
        turns[stretch.reason] += 1
        ranked.append((turns[stretch.reason], stretch))
    return [stretch for _, stretch in sorted(ranked, key=lambda each: each[0])[:MOST_KEPT]]


def _thumbnail(frame: Frame) -> Bytes | None:
    with suppress(UnreadableImageError):  # Localization may have read only the sound part.
        pixels = frame.image.colour()
        scale = min(THUMBNAIL / max(pixels.shape[:2]), 1)
        height, width = (max(round(side * scale), 1) for side in pixels.shape[:2])
        return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)[..., ::-1]
    return None
