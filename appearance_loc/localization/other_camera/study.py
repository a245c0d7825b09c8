"""Deciding, as its frames come in, which camera takes one kind of picture.

A camera that is misjudged in any other way matches nothing, but a mirrored corridor looks much like
another. So the likeliest camera, the leader, has to beat its own mirror image before it is used.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from appearance_loc.errors import InputError
from appearance_loc.frames import Image
from appearance_loc.localization.belief import MOST_CREDIT, SURE
from appearance_loc.localization.other_camera.search import CameraSearch
from appearance_loc.localization.other_camera.trial import Picture, Trial, log_odds, places
from appearance_loc.localization.other_camera.view import CameraView
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.filters import is_blank

SETTLED = MOST_CREDIT + SURE  # nats; more than any one place can give
SAME_LENS = 0.85  # of a fitted lens's support; the map's own camera does no worse than this
SAME_VIEW = 0.8  # correlation of two strips, above which the second tells nothing new
PLACES, LATEST = 8, 3  # pictures that are kept: of distinct places, and the latest of the others
# Frames between looks at a camera that is known. It doubles after each that finds no new place.
LEAST_SPACING, MOST_SPACING = 4, 32
SEARCH_WAITS = (4, 16, 64, 256)  # frames between searches that leave the camera in doubt


class CameraStudy:
    """`own` is the map's camera, if the pictures may be its. It holds until they show otherwise.

    Attributes:
        size: Of the first picture.
        view: The camera to look through, or None while that is in doubt.
        fault: Why the pictures give no camera to try, if they do not.
    """

    def __init__(self, search: CameraSearch, size: tuple[int, int], own: CameraView | None) -> None:
        self.size, self.view, self.fault = size, own, ""
        self._search, self._likelihood = search, search.likelihood
        self._own = self._leader = search.trial(own) if own else None
        self._mirrored = search.mirror_image(self._own) if self._own else None
        self._lead = 0.0  # nats for the leader over its mirror image
        self._pictures: list[Picture] = []
        self._places: list[Picture] = []  # those of the pictures that show distinct places
        self._last: Appearance | None = None  # the latest frame that was learnt from
        self._fitted = 0  # places that the leader's lens is aligned to
        self._skipped, self._spacing, self._waits = 0, LEAST_SPACING, iter(SEARCH_WAITS)
        self._until_search = next(self._waits) if own else 0

    @property
    def is_own(self) -> bool:
        return self._own is not None and self.view is self._own.view

    @property
    def known(self) -> bool:
        """Whether the pictures vouch for `view`, rather than only the map's having that camera."""
        return self.view is not None and self._lead > SURE

    @property
    def finished(self) -> bool:
        """Whether it needs no more frames."""
        return self.known and self._lead > SETTLED and (self.is_own or self._fitted == PLACES)

    def glance(self, image: Image) -> Appearance | None:
        """Through the camera in use, or else the likeliest. Raises InputError as `CameraView`."""
        view = self.view or (self._leader and self._leader.view)
        return view.look(image) if view else None

    def look(self, image: Image, glance: Appearance | None) -> Appearance | None:
        """Learn from the next frame of a stream. Returns its strip, or None while in doubt."""
        if not self.finished:
            self._until_search, self._skipped = self._until_search - 1, self._skipped + 1
            if self._search_is_due or (glance and self._is_news(glance)):
                self._last, self._skipped, glance = glance, 0, None
                self._learn([Picture.of(image)])
        return (glance or self.view.look(image)) if self.view else None

    def learn(self, pictures: Sequence[Picture]) -> None:
        """From pictures that are spread over a drive."""
        self._until_search = 0
        self._learn(pictures)

    @property
    def _search_is_due(self) -> bool:
        return self._until_search <= 0 and not self.known

    def _is_news(self, glance: Appearance) -> bool:
        """Until the camera is known, any new view may be the one that it would misplace."""
        if self.known and self._skipped < self._spacing:
            return False
        return self._last is None or _correlation(glance, self._last) < SAME_VIEW

    def _learn(self, pictures: Sequence[Picture]) -> None:
        if not (pictures := [each for each in pictures if not is_blank(each.image.pixels)]):
            return
        before, self._pictures = len(self._places), [*pictures, *self._pictures]
        self._decide()
        # Once all places are seen, one more search finds the rims better, or leaves a local fit.
        complete = self._fitted < len(self._places) == PLACES and not self.is_own
        if self._search_is_due or complete:
            self._until_search = next(self._waits, SEARCH_WAITS[-1])
            self._search_anew()
        doubled = len(self._places) >= min(2 * self._fitted, PLACES)
        if self._leader and doubled and len(self._places) > self._fitted:
            self._fit_lens(self._leader)
        latest = [each for each in self._pictures if each not in self._places][:LATEST]
        self._pictures = self._places + latest
        stalled = self.known and len(self._places) <= before
        self._spacing = min(2 * self._spacing, MOST_SPACING) if stalled else LEAST_SPACING

    def _search_anew(self) -> None:
        try:
            found = self._search.search(self._pictures, self.size)
        except InputError as error:
            self.fault = "" if self._leader else str(error)
        else:
            self.fault = ""
            self._challenge(found)

    def _fit_lens(self, leader: Trial) -> None:
        count = len(self._places)
        if not (self.is_own and leader.support(self._places[0]) > self._likelihood.clear):
            self._challenge(self._search.refined(leader, self._places))
        self._fitted = count

    def _challenge(self, trial: Trial) -> None:
        """Let `trial` lead, if it explains the pictures better."""
        support = trial.mean_support(self._pictures)
        if self._leader and support <= self._leader.mean_support(self._pictures):
            return
        if self._own and SAME_LENS * support <= self._own.mean_support(self._pictures):
            return
        self._leader, self._mirrored, self._fitted = trial, self._search.mirror_image(trial), 0
        self._decide()

    def _decide(self) -> None:
        """Weigh the leader against its mirror image and the map's camera, and set `view`."""
        if self._leader is None:
            return
        lead = log_odds(self._leader, self._mirrored, self._pictures, self._likelihood)
        if lead < 0 and self._mirrored:
            self._leader, self._mirrored, self._fitted = self._mirrored, self._leader, 0
        self._lead, trials = abs(lead), [self._leader, self._mirrored or self._leader]
        self._places = places(trials, self._pictures, self._likelihood.look_alike)[:PLACES]
        self.view = self._leader.view if self._lead > SURE else None
        if self._own:
            # One place may cast doubt on the map's camera, but it takes two to replace it.
            against = log_odds(self._leader, self._own, self._pictures, self._likelihood)
            if against < SETTLED:
                self.view = self._own.view if against < SURE else None


def _correlation(one: Appearance, other: Appearance) -> float:
    a, b = one.coarse, other.coarse
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))
