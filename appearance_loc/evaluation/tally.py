"""A drive's estimates in a few lines: statuses, reasons and notes."""

from __future__ import annotations

import re
from collections import Counter

from appearance_loc.localization.estimate import Estimate, Reason
from appearance_loc.recordings.trajectory_file import UNREADABLE, reason_of

UNREADABLE_ADVICE = "The picture is missing or damaged. Check the recording, or copy it again."
NUMBER = re.compile(r"[-+]?\d")


class Tally:
    """Attributes:
    statuses, reasons: Frames by name. In both, an unreadable frame counts as `unreadable`.
    """

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self._notes: dict[tuple[str, int], str] = {}

    def add(self, estimate: Estimate | None) -> None:
        self.statuses[estimate.status.value if estimate else UNREADABLE] += 1
        if reason := reason_of(estimate):
            self.reasons[reason] += 1
        # A note's figures change as they are refined, so it is known by the words before them.
        openings: Counter[str] = Counter()
        for note in estimate.notes if estimate else ():
            opening = NUMBER.split(note)[0]
            openings[opening] += 1
            self._notes[opening, openings[opening]] = note

    @property
    def frames(self) -> int:
        return self.statuses.total()

    @property
    def notes(self) -> list[str]:
        """The last wording of each."""
        return list(self._notes.values())

    @property
    def advice(self) -> str | None:
        """For the commonest reason."""
        return advice_for(self.reasons.most_common(1)[0][0]) if self.reasons else None


def advice_for(reason: str) -> str:
    return UNREADABLE_ADVICE if reason == UNREADABLE else Reason(reason).advice


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(counts).most_common())


def explained(
    reasons: dict[str, int], advice: str | None, notes: list[str]
) -> list[tuple[str, str]]:
    """Labels and values, for people."""
    rows = [("Not ok", listed(reasons)), ("Advice", advice)] if advice else []
    return [*rows, *(("Note", note) for note in notes)]


def aligned(rows: list[tuple[str, str]]) -> list[str]:
    return [f"{label:<16}{value}" for label, value in rows]
