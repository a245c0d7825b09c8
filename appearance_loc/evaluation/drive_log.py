"""What a report needs of a localized drive. It takes no true poses, and bounded memory."""

from __future__ import annotations

from dataclasses import dataclass, field

from appearance_loc.evaluation.stretches import Stretches
from appearance_loc.evaluation.tally import Tally
from appearance_loc.evaluation.timeline import Timeline
from appearance_loc.frames import Frame
from appearance_loc.localization.estimate import Estimate


@dataclass
class DriveLog:
    name: str
    single_frame: bool
    tally: Tally = field(default_factory=Tally)
    timeline: Timeline = field(default_factory=Timeline)
    stretches: Stretches = field(default_factory=Stretches)

    def add(self, frame: Frame, estimate: Estimate | None) -> None:
        """An estimate of None stands for an unreadable frame."""
        self.stretches.add(self.tally.frames, frame, estimate)
        self.timeline.add(estimate)
        self.tally.add(estimate)
