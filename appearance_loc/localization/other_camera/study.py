"""Learning, from a few of its frames, which camera takes one kind of picture."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from appearance_loc.arrays import Bytes
from appearance_loc.calibration.thumbnails import thumbnail
from appearance_loc.errors import InputError
from appearance_loc.frames import Image
from appearance_loc.localization.other_camera.search import LEAST_GAIN, CameraSearch
from appearance_loc.localization.other_camera.trial import CLEAR_VOTES, Contest, Trial
from appearance_loc.localization.other_camera.view import CameraView
from appearance_loc.panorama.filters import is_blank

KNOWN, FINAL = CLEAR_VOTES, 3 * CLEAR_VOTES  # votes by which a camera leads its mirror image
PLACES, UNPLACED = 8, 2  # pictures that are kept: of distinct places, and the latest of none
SHORTEST_WAIT, LONGEST_WAIT = 4, 64  # frames; it doubles after each that shows no new place


class CameraStudy:
    """`own` is the map's camera, if the pictures may be its. It holds until they show otherwise.

    Attributes:
        size: Of the first picture.
        view: The camera to look through, or None while that is in doubt.
        fault: Why the pictures give no camera to try, if they do not.
        finished: Whether it needs no more frames.
    """

    def __init__(self, search: CameraSearch, size: tuple[int, int], own: CameraView | None) -> None:
        self.size, self.view, self.fault, self.finished = size, own, "", False
        self._search, self._own = search, own
        self._contest = search.against_mirror_image(Trial(own)) if own else None
        self._undetected: list[Bytes] = []
        self._places = self._wait = self._countdown = 0

    @property
    def leader(self) -> CameraView | None:
        """The likeliest camera so far, known or not."""
        return self._contest.leader.view if self._contest else None

    @property
    def is_own(self) -> bool:
        return self._own is not None and self.view is self._own

    def offer(self, image: Image) -> None:
        """Learn from the next frame of a stream, if it is time to."""
        self._countdown -= 1
        if self._countdown <= 0 and not self.finished:
            self.learn([thumbnail(image)])

    def learn(self, pictures: Sequence[Bytes]) -> None:
        """`pictures` are thumbnails."""
        if not (pictures := [each for each in pictures if not is_blank(each)]):
            return
        places = self._places
        if self._contest:
            self._continue(self._contest, pictures)
        elif found := self._searched(pool := [*self._undetected[-UNPLACED:], *pictures]):
            self._decide(self._search.against_mirror_image(found))
        else:
            self._undetected = pool
        # While the map's camera is in use, the search for another must die down.
        longest = math.inf if self.is_own else LONGEST_WAIT
        doubled = int(min(max(2 * self._wait, SHORTEST_WAIT), longest))
        self._wait = self._countdown = SHORTEST_WAIT if self._places > places else doubled

    def _continue(self, contest: Contest, pictures: Sequence[Bytes]) -> None:
        """Refine the leader at a new place. Search again if it is in doubt and does not match."""
        search, first_new = self._search, len(contest.leader.pictures)
        rival = contest.rival and search.extended(contest.rival, pictures)
        contest = replace(contest, leader=search.extended(contest.leader, pictures), rival=rival)
        trusted = (self.view and not self.is_own) or (
            contest.supports[:, first_new:].max() > search.likelihood.convincing
        )
        if trusted and max(contest.places[:PLACES], default=-1) < first_new:
            return
        best = search.refined(rival if rival and contest.votes < 0 else contest.leader)
        # With all its pictures, one more search finds the rims better, or leaves a local fit.
        complete = self._places < PLACES <= len(contest.places)
        found = self._searched(best.pictures) if complete or not trusted else None
        if found and found.support * LEAST_GAIN > best.support:
            best = found
        self._decide(contest if best is contest.leader else search.against_mirror_image(best))

    def _searched(self, pictures: Sequence[Bytes]) -> Trial | None:
        try:
            found, self.fault = self._search.search(pictures, self.size), ""
        except InputError as error:
            found, self.fault = None, str(error)
        return found

    def _decide(self, contest: Contest) -> None:
        search = self._search
        if contest.rival and contest.votes < 0:
            contest = search.against_mirror_image(search.refined(contest.rival))
        best = contest.leader
        self.view = best.view if contest.votes >= KNOWN else None
        if self._own:
            contest = self._against_own(contest, self._own)
        places = contest.places[:PLACES]
        if contest.leader.view is self._own:
            self.finished = contest.votes >= KNOWN
        else:
            self.finished = len(places) == PLACES and contest.votes >= FINAL and bool(self.view)
        unplaced = [each for each in range(len(best.pictures)) if each not in places]
        self._contest, self._places = contest.only(places + unplaced[-UNPLACED:]), len(places)

    def _against_own(self, contest: Contest, own: CameraView) -> Contest:
        """Let the map's camera have the view, unless the leader beats it. Returns who leads."""
        search, best = self._search, contest.leader
        if best.view is own:
            self.view = own
            return contest
        trial = search.extended(Trial(own), best.pictures)
        votes = Contest(best, trial, search.likelihood).votes
        # An unmapped corridor may be a mapped one's mirror image, so that takes two places. One
        # vote for it already stops the map's camera, which would find that corridor in turn.
        mirrored = best.view.camera.mirrored != own.camera.mirrored
        if votes < (1 if mirrored else KNOWN):
            self.view = own
        elif mirrored and votes < 2 * KNOWN:
            self.view = None
        return contest if votes > 0 else search.against_mirror_image(trial)
