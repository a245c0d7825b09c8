"""Which camera some pictures speak for: the likeliest one, its mirror image, or the map's own.

A camera that is misjudged in any other way matches nothing, but a mirrored corridor looks much like
another. So the likeliest camera, the leader, has to beat its own mirror image before it is used.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from appearance_loc.localization.belief import MOST_CREDIT, SURE
from appearance_loc.localization.other_camera.search import CameraSearch
from appearance_loc.localization.other_camera.trial import Picture, Trial, evidence
from appearance_loc.localization.other_camera.view import CameraView

DOUBTFUL = math.log(10)  # nats against a camera, from which it is no longer taken on trust
SETTLED = MOST_CREDIT + SURE  # nats; more than any one place can give
SAME_LENS = 0.85  # of a fitted lens's support; the map's own camera does no worse than this
PLACES, LATEST = 8, 3  # pictures that are kept: of distinct places, and the latest of the others


class Contest:
    """`own` is the map's camera, if the pictures may be its. It holds until they show otherwise.

    Attributes:
        view: The camera to look through, or None while that is in doubt.
        lead: Nats for the leader over its mirror image.
        places: Those of the `pictures` that show distinct mapped places.
        fitted: How many places the leader's lens is aligned to.
        turns_alike: Whether the wheels have shown too that `view` is not mirrored.
    """

    def __init__(self, search: CameraSearch, own: CameraView | None) -> None:
        self.view, self.lead, self.fitted, self.turns_alike = own, 0.0, 0, False
        self.pictures: list[Picture] = []
        self.places: list[Picture] = []
        self._search = search
        self._own = self.leader = search.trial(own) if own else None
        self._mirrored = search.mirror_image(self._own) if self._own else None

    @property
    def is_own(self) -> bool:
        return self._own is not None and self.view is self._own.view

    @property
    def known(self) -> bool:
        """Whether the pictures vouch for `view`, which the map's camera gets on trust."""
        return self.view is not None and self.lead > SURE

    @property
    def finished(self) -> bool:
        """Whether more pictures would add nothing."""
        settled = self.lead > SETTLED or self.turns_alike
        return self.known and settled and (self.is_own or self.fitted == PLACES)

    def warm_up(self, picture: Picture) -> None:
        """Plan the unwrapping of such pictures."""
        for trial in filter(None, (self.leader, self._mirrored)):
            trial.view.look(picture.image)

    def add(self, pictures: Sequence[Picture]) -> None:
        latest = [each for each in self.pictures if each not in self.places][-LATEST:]
        self.pictures = [*self.places, *latest, *pictures]
        self._decide()

    def challenge(self, trial: Trial) -> None:
        """Let `trial` lead, if it explains the pictures better."""
        support = trial.mean_support(self.pictures)
        if self.leader and support <= self.leader.mean_support(self.pictures):
            return
        # A lens that is fitted to a few weak matches gains a little by luck.
        luck = self._search.likelihood.chance / len(self.pictures) ** 0.5
        if self._own and SAME_LENS * support <= self._own.mean_support(self.pictures) + luck:
            return
        self.leader, self._mirrored, self.fitted = trial, self._search.mirror_image(trial), 0
        self._decide()

    def _decide(self) -> None:
        if self.leader is None or self._mirrored is None:
            return
        nats = evidence(self.leader, self._mirrored, self.pictures, self._search.likelihood)
        self.places, lead = list(nats)[:PLACES], sum(nats.values())
        if self._search.settings.mirrored is None:
            if lead < 0:
                self.leader, self._mirrored, self.fitted, lead = (
                    self._mirrored,
                    self.leader,
                    0,
                    -lead,
                )
        elif lead > -DOUBTFUL:  # What is set is never changed. Uncontradicted, it need only match.
            lead = self._log_odds(self.leader, None)
        self.lead, self.view = lead, self.leader.view if lead > SURE else None
        if self._own and lead > -DOUBTFUL:
            self._prefer_own(self._own, self.leader)

    def _prefer_own(self, own: Trial, leader: Trial) -> None:
        """It takes two places to replace the map's camera by one that is the same way up.

        One place only casts doubt, since it may be unmapped and happen to suit that camera.
        """
        against = self._log_odds(leader, own)
        if against < DOUBTFUL:
            self.view = own.view
        elif against < SETTLED and leader.view.camera.upside_down == own.view.camera.upside_down:
            self.view = None

    def _log_odds(self, trial: Trial, rival: Trial | None) -> float:
        return sum(evidence(trial, rival, self.pictures, self._search.likelihood).values())
