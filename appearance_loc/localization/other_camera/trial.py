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
from appearance_loc.geometry import Pose
from appearance_loc.localization.belief import MOST_CREDIT
from appearance_loc.localization.error_model import NEAR_MISS
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.match import Match
from appearance_loc.localization.matcher import CANDIDATES, Matcher
from appearance_loc.localization.other_camera.view import CameraView
from appearance_loc.localization.search import LIKELIEST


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

    def match(self, picture: Picture, candidates: int = CANDIDATES) -> Match | None:
        """The best in the whole map, among so many `candidates` when it is first asked for."""
        if picture not in self._matches:
            matches = []
            with suppress(InputError):  # Another camera's picture matches nothing.
                matches = self._matcher.matches(self.view.look(picture.image), most=candidates)
            self._matches[picture] = matches[0] if matches else None
        return self._matches[picture]

    def support(self, picture: Picture) -> float:
        match = self.match(picture)
        return match.support if match else 0.0

    def mean_support(self, pictures: Sequence[Picture]) -> float:
        return float(np.mean([self.support(each) for each in pictures]))


def evidence(
    trial: Trial, rival: Trial | None, pictures: Sequence[Picture], likelihood: Likelihood
) -> dict[Picture, float]:
    """Nats for `trial`'s camera over `rival`'s, or else over one that matches nothing.

    Each place that either camera sees has its most telling picture, and the most telling come
    first. A place counts only so far, since an unmapped one may be a mapped one's mirror image.
    """
    seen: list[tuple[float, Picture, Pose]] = []
    for picture in pictures:
        # Only a clear match can contend with a clear one, and that would be among the likeliest.
        candidates = LIKELIEST if trial.support(picture) > likelihood.clear else CANDIDATES
        matches = trial.match(picture), rival.match(picture, candidates) if rival else None
        own, theirs = (likelihood.as_if_mapped(each) if each else 0.0 for each in matches)
        if (match := matches[theirs > own]) and max(own, theirs) > likelihood.look_alike:
            nats = likelihood.log_ratio(own) - likelihood.log_ratio(theirs)
            seen.append((min(max(nats, -MOST_CREDIT), MOST_CREDIT), picture, match.pose))
    places: list[tuple[float, Picture, Pose]] = []
    for nats, picture, pose in sorted(seen, key=lambda each: -abs(each[0])):
        if all(pose.distance_to(other) > NEAR_MISS for _, _, other in places):
            places.append((nats, picture, pose))
    return {picture: nats for nats, picture, _ in places}
