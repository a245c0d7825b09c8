"""How well pictures match the map through one camera, and which of two cameras they speak for."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from appearance_loc.calibration.thumbnails import thumbnail
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage, Image
from appearance_loc.localization.belief import MOST_CREDIT
from appearance_loc.localization.error_model import NEAR_MISS
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.match import Match
from appearance_loc.localization.matcher import Matcher
from appearance_loc.localization.other_camera.view import CameraView


@dataclass(frozen=True, eq=False)
class Picture:
    """A grey thumbnail of a frame, kept to try cameras on."""

    image: ArrayImage

    @classmethod
    def of(cls, image: Image) -> Picture:
        return cls(ArrayImage(thumbnail(image)))


class Trial:
    """Matches pictures through `view`. Each is matched once, and remembered while it is kept."""

    def __init__(self, view: CameraView, matcher: Matcher) -> None:
        self.view, self._matcher = view, matcher
        self._matches: WeakKeyDictionary[Picture, Match | None] = WeakKeyDictionary()

    def match(self, picture: Picture) -> Match | None:
        """The best in the whole map."""
        if picture not in self._matches:
            matches = []
            with suppress(InputError):  # Another camera's picture matches nothing.
                matches = self._matcher.matches(self.view.look(picture.image))
            self._matches[picture] = matches[0] if matches else None
        return self._matches[picture]

    def support(self, picture: Picture) -> float:
        match = self.match(picture)
        return match.support if match else 0.0

    def mean_support(self, pictures: Sequence[Picture]) -> float:
        return float(np.mean([self.support(each) for each in pictures]))


def places(trials: Sequence[Trial], pictures: Sequence[Picture], least: float) -> list[Picture]:
    """The best picture of each place that any trial sees with over `least` support. Best first."""
    found = [(match, each) for each in pictures for one in trials if (match := one.match(each))]
    best: dict[Picture, Match] = {}
    for match, picture in sorted(found, key=lambda pair: -pair[0].support):
        best.setdefault(picture, match)
    kept: list[Picture] = []
    for picture, match in best.items():
        apart = all(match.pose.distance_to(best[each].pose) > NEAR_MISS for each in kept)
        if match.support > least and apart:
            kept.append(picture)
    return kept


def log_odds(
    trial: Trial, rival: Trial | None, pictures: Sequence[Picture], likelihood: Likelihood
) -> float:
    """Nats for `trial`'s camera over `rival`'s, or else over one that matches nothing.

    Each place counts once, and only so far: an unmapped place may be a mapped one's mirror image.
    """
    total = 0.0
    for picture in places([trial, rival or trial], pictures, likelihood.look_alike):
        against = likelihood.log_ratio(rival.support(picture)) if rival else 0.0
        nats = likelihood.log_ratio(trial.support(picture)) - against
        total += min(max(nats, -MOST_CREDIT), MOST_CREDIT)
    return total
