"""Where a frame is looked for, and how hard. The surer a track, the less work a frame takes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from appearance_loc.geometry import Pose3D
from appearance_loc.localization.candidates import Window
from appearance_loc.localization.error_model import ErrorModel
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.match import Match, distinct
from appearance_loc.localization.matcher import SECTORS, Matcher
from appearance_loc.localization.twins import with_slide, with_twins
from appearance_loc.panorama.appearance import Appearance

LIKELIEST = 2  # candidates that a tracked frame tries
SECTOR_STRIDE = 3  # from frame to frame, so that any five cover the horizon


class Search:
    """Each method gives the places that explain a frame, best first, and polishes the best."""

    def __init__(
        self, matcher: Matcher, likelihood: Likelihood, errors: ErrorModel, parallax: bool
    ) -> None:
        self._matcher, self._refiner = matcher, matcher.refiner
        self._likelihood, self._errors, self._parallax = likelihood, errors, parallax

    def __call__(self, live: Appearance) -> list[Match]:
        """In the whole map."""
        matches = self._matcher.matches(live)
        if not self._is_plausible(matches):
            matches = self._matcher.partial_matches(live, found=matches)
        return self._concluded(matches, ())

    def in_part(
        self, live: Appearance, attitude: Pose3D, known: Sequence[Match], turn: int
    ) -> list[Match]:
        """Likewise beside the `known` places, but spread over the frames.

        It tries the likeliest candidates, and the sector whose `turn` it is. A weak track takes
        longer to be confirmed than the sectors take to cover the horizon. A match that could be
        confirmed sooner meets all of its rivals at once.
        """
        matches = self._matcher.matches(live, None, attitude, known, LIKELIEST)
        if not self._is_plausible(matches):
            sector = turn * SECTOR_STRIDE % SECTORS
            matches = self._matcher.partial_matches(live, attitude, matches, [sector], most=1)
        elif self._likelihood.look_alike < matches[0].support < self._likelihood.clear:
            matches = self._matcher.matches(live, None, attitude, matches)
        return self._concluded(matches, known)

    def challenge(self, live: Appearance, attitude: Pose3D, match: Match | None) -> list[Match]:
        """What may beat a settled track's `match`: its surroundings, or the likeliest place."""
        around = [self._refiner.unshifted(match)] if match else []
        matches = self._matcher.matches(live, None, attitude, around, most=1)
        return self._new(matches, [match] if match else [])

    def within(
        self, live: Appearance, window: Window, least: float, enough: float
    ) -> Iterator[Match]:
        """Those in `window` that have the `least` support.

        Where the window is tight, alignment alone is tried first, and is `enough` at that support.
        """
        found = []
        if window.tight and self._parallax:
            match = self._matcher.in_best_drive(self._refiner.touch_up(live, window.camera))
            if self._errors.refines(match, self._errors.covariance(match)):
                found.append(match)
                if match.support > enough:
                    yield self._finished(found.pop())
        found += self._matcher.matches(live, window, most=LIKELIEST)
        found.sort(key=lambda each: -each.support)
        yield from (self._finished(each) for each in found if each.support >= least)

    def _is_plausible(self, matches: list[Match]) -> bool:
        return bool(matches) and matches[0].support > self._likelihood.plausible

    def _concluded(self, matches: list[Match], known: Sequence[Match]) -> list[Match]:
        """Look around the best match, and at its twins."""
        if not matches:
            return []
        if matches[0].support < self._likelihood.clear:
            best = self._refiner.unshifted(matches[0])
            best = best if best in known else self._refiner.best_keyframe(best)
            matches = distinct([best, *matches[1:]])
        found = with_twins(self._matcher, matches)
        if found[0].support > self._likelihood.plausible:
            found = with_slide(self._matcher, found, self._likelihood.typical)
        return self._new(found, known)

    def _new(self, matches: list[Match], known: Sequence[Match]) -> list[Match]:
        numbered = ((number, each) for number, each in enumerate(matches) if each not in known)
        return [each if number else self._finished(each) for number, each in numbered]

    def _finished(self, match: Match) -> Match:
        blunt = self._errors.miss_support
        return self._refiner.polish(self._refiner.climbed(match) if blunt else match)
