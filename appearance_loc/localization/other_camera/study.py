"""Learning the camera of one kind of picture as its frames come in, with little work."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from appearance_loc.errors import InputError
from appearance_loc.frames import Image
from appearance_loc.localization.other_camera.contest import PLACES, Contest
from appearance_loc.localization.other_camera.search import CameraSearch
from appearance_loc.localization.other_camera.trial import Picture, Trial
from appearance_loc.localization.other_camera.view import CameraView
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.filters import is_blank

SAME_VIEW = 0.8  # correlation of two strips, above which the second tells nothing new
# Frames between looks at a camera that is known. It doubles after each that finds no new place.
LEAST_SPACING, MOST_SPACING = 4, 32
SEARCH_WAITS = (4, 16, 64, 256)  # frames between searches that leave the camera unknown


class CameraStudy:
    """Feeds a `Contest` with pictures and cameras. `own` is as for that.

    Attributes:
        size: Of the first picture.
        fault: Why the pictures give no camera to try, if they do not.
    """

    def __init__(self, search: CameraSearch, size: tuple[int, int], own: CameraView | None) -> None:
        self.contest, self.size, self.fault = Contest(search, own), size, ""
        self._search, self._waits = search, iter(SEARCH_WAITS)
        self._until_search = next(self._waits) if own else 0
        self._skipped, self._spacing = 0, LEAST_SPACING
        self._last: Appearance | None = None  # the latest frame that was learnt from

    def glance(self, image: Image) -> Appearance | None:
        """Through the camera in use, or else the likeliest. Raises InputError as `CameraView`."""
        view = self.contest.view or (self.contest.leader and self.contest.leader.view)
        return view.look(image) if view else None

    def look(self, image: Image, glance: Appearance | None) -> Appearance | None:
        """Learn from the next frame of a stream. Returns its strip, or None while in doubt."""
        if not self.contest.finished:
            self._until_search, self._skipped = self._until_search - 1, self._skipped + 1
            if self._search_is_due or (glance and self._is_news(glance)):
                self._last, self._skipped, glance = glance, 0, None
                self._learn([Picture.of(image)])
        view = self.contest.view
        return (glance or view.look(image)) if view else None

    def learn(self, pictures: Sequence[Picture]) -> None:
        """From pictures that are spread over a drive."""
        self._until_search = 0
        self._learn(pictures)

    @property
    def _search_is_due(self) -> bool:
        return self._until_search <= 0 and not self.contest.known

    def _is_news(self, glance: Appearance) -> bool:
        """Until the camera is known, any new view may be the one that it would misplace."""
        if self.contest.known and self._skipped < self._spacing:
            return False
        return self._last is None or _correlation(glance, self._last) < SAME_VIEW

    def _learn(self, pictures: Sequence[Picture]) -> None:
        if not (pictures := [each for each in pictures if not is_blank(each.image.pixels)]):
            return
        contest, before = self.contest, len(self.contest.places)
        contest.add(pictures)
        # Once all places are seen, one more search finds the rims better, or leaves a local fit.
        complete = contest.fitted < len(contest.places) == PLACES and not contest.is_own
        if self._search_is_due or complete:
            self._search_anew()
        if contest.leader and len(contest.places) >= _next_fit(contest.fitted):
            self._fit_lens(contest.leader)
        stalled = contest.known and len(contest.places) <= before
        self._spacing = min(2 * self._spacing, MOST_SPACING) if stalled else LEAST_SPACING

    def _search_anew(self) -> None:
        self._until_search, self.fault = next(self._waits, SEARCH_WAITS[-1]), ""
        try:
            self.contest.challenge(self._search.search(self.contest.pictures, self.size))
        except InputError as error:
            self.fault = "" if self.contest.leader else str(error)

    def _fit_lens(self, leader: Trial) -> None:
        contest, places = self.contest, self.contest.places
        matches_clearly = max(map(leader.support, places)) > self._search.likelihood.clear
        if not (contest.is_own and matches_clearly):
            contest.challenge(self._search.refined(leader, places))
        contest.fitted = len(places)


def _next_fit(fitted: int) -> int:
    """A lens is aligned again whenever the places have doubled, and last to all of them."""
    return max(min(2 * fitted, PLACES), fitted + 1)


def _correlation(one: Appearance, other: Appearance) -> float:
    a, b = one.coarse, other.coarse
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))
