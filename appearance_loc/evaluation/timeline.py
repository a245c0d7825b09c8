"""Status, reason and position along a drive of any length, in bounded memory."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.localization.error_model import radius
from appearance_loc.localization.estimate import Estimate, Reason, Status
from appearance_loc.recordings.trajectory_file import reason_of

MOST_SPANS = 4000  # even
NO_HEADING = math.radians(90) ** 2  # variance


@dataclass
class Span:
    """Consecutive frames. It keeps all that happened in them, so one bad frame still shows.

    Attributes:
        seen: Each status with each reason that it had, which is "" for ok.
        positions: One for each status, and for each reason.
        radius: Metres, of the widest 95% ellipse.
    """

    seen: set[tuple[Status, str]] = field(default_factory=set)
    positions: dict[Status | Reason, tuple[float, float]] = field(default_factory=dict)
    radius: float = 0.0

    def joined(self, later: Span) -> Span:
        widest = max(self.radius, later.radius)
        return Span(self.seen | later.seen, later.positions | self.positions, widest)


class Timeline:
    """Attributes:
    width: Frames to a span. It doubles whenever there would be over MOST_SPANS.
    """

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.width, self.frames = 1, 0

    def add(self, estimate: Estimate | None) -> None:
        if self.frames == MOST_SPANS * self.width:
            self.spans = list(map(Span.joined, self.spans[::2], self.spans[1::2]))
            self.width *= 2
        if self.frames % self.width == 0:
            self.spans.append(Span())
        self.frames += 1
        span = self.spans[-1]
        span.seen.add((estimate.status if estimate else Status.LOST, reason_of(estimate)))
        if estimate:
            span.radius = max(span.radius, radius(estimate.covariance))
            if position := position_of(estimate):
                span.positions.setdefault(estimate.status, position)
                if estimate.reason:
                    span.positions.setdefault(estimate.reason, position)

    def positions(self, kind: Status | Reason) -> Floats:
        """(n, 2) of frames with that status or reason."""
        found = [span.positions[kind] for span in self.spans if kind in span.positions]
        return np.array(found).reshape(-1, 2)


def position_of(estimate: Estimate) -> tuple[float, float] | None:
    """None if nothing fits the frame, and so its pose is a mere placeholder."""
    nowhere = estimate.status is Status.LOST and estimate.covariance[2, 2] > NO_HEADING
    return None if nowhere else (estimate.pose.x, estimate.pose.y)
