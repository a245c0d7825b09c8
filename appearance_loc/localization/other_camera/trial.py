"""How well a camera's pictures match the map, and which of two cameras they vote for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.localization.error_model import NEAR_MISS
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.match import Match
from appearance_loc.localization.other_camera.view import CameraView

BEATEN = 0.85  # of the other camera's support; a picture that both explain alike has no vote
CLEAR_VOTES = 3  # for a clear match. One that is only convincing has a single vote.


@dataclass(frozen=True)
class Trial:
    """Grey `pictures`, and the best match that each has through `view`."""

    view: CameraView
    pictures: tuple[Bytes, ...] = ()
    matches: tuple[Match | None, ...] = ()

    @property
    def supports(self) -> Floats:
        return np.array([match.support if match else 0.0 for match in self.matches])

    @property
    def support(self) -> float:
        return float(self.supports.mean())

    def only(self, numbers: Sequence[int]) -> Trial:
        pictures = tuple(self.pictures[each] for each in numbers)
        return replace(self, pictures=pictures, matches=tuple(self.matches[n] for n in numbers))


@dataclass(frozen=True)
class Contest:
    """Two trials of the same pictures. Without a `rival`, `leader` need only match."""

    leader: Trial
    rival: Trial | None
    likelihood: Likelihood

    @property
    def supports(self) -> Floats:
        """(2, pictures): the leader's and the rival's."""
        own = self.leader.supports
        return np.array([own, self.rival.supports if self.rival else 0 * own])

    @property
    def places(self) -> list[int]:
        """For each place that either camera convincingly sees, its best picture. Best first."""
        supports, trials = self.supports, (self.leader, self.rival or self.leader)
        kept: dict[int, Match] = {}
        for number in np.argsort(-supports.max(axis=0)).tolist():
            match = trials[supports[:, number].argmax()].matches[number]
            if (
                match
                and match.support > self.likelihood.convincing
                and all(match.pose.distance_to(each.pose) > NEAR_MISS for each in kept.values())
            ):
                kept[number] = match
        return list(kept)

    @property
    def votes(self) -> int:
        """Those for the leader, less those for the rival. Each place votes once."""
        own, theirs = self.supports[:, self.places]
        votes = np.where(np.maximum(own, theirs) > self.likelihood.clear, CLEAR_VOTES, 1)
        return int(votes[theirs < BEATEN * own].sum() - votes[own < BEATEN * theirs].sum())

    def only(self, numbers: Sequence[int]) -> Contest:
        rival = self.rival and self.rival.only(numbers)
        return replace(self, leader=self.leader.only(numbers), rival=rival)
