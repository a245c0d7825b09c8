"""The filter: a log-probability for each track, and one for "somewhere unmapped".

All evidence is in nats, against the frame showing no mapped place.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from appearance_loc.localization.error_model import NEAR_MISS, is_precise
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.furniture import DECISIVE, lead
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.match import Match, same_place
from appearance_loc.localization.support import Support
from appearance_loc.localization.track import Measurement, Track
from appearance_loc.map.map import Map

# Priors.
NEW_PLACE = -1.6  # that the camera is at a search's match, against nowhere
HINT = 6.0  # that it is where the user says, against all else
NO_JUMP = -20.0  # that it left a confirmed track, although the images ran on unbroken
# That it did, where a frame fits the last one only as a look-alike would, and where it does not at
# all. The latter rises by one for each second that the images stay broken.
WEAK_LINK, BROKEN_LINK = -8.0, -5.5
# That a track which is astray has come to a mapped place rather than to an unmapped copy of it,
# if the match is farther from it than AS_EXPECTED, and has not yet outlasted any copy.
NO_COPY, AS_EXPECTED, LONGEST_COPY = -4.0, 1.5, 20.0  # the last two in metres
CHI2_POSE = 7.81  # at 95%, of x, y and yaw

# Evidence.
MOST_CREDIT = 9.0  # an unmapped place may be an exact copy, however long it goes on matching
OUTSHONE = -5.5  # the most that it costs to match worse than another place does
AS_GOOD, FAR_WORSE = 0.9, 0.65  # shares of the best support, between which that cost sets in
WORST_TWIN = 0.4  # likewise; the right one of two twins may have had people in its keyframes
TWIN_LASTS = 2.0  # metres, over which a place that was seen to be a twin ceases to count as one
NO_MATCH = -1.0  # for a track on the map
HALVING_OFFSET = 1.5  # metres from its keyframe, at which the right place's support has halved
INDEPENDENT = 5.0  # metres between frames whose evidence is independent
POOLED_FRAMES, POOLED_SHARE = 5, 0.8  # pooling also lifts a wrong place, so it counts for less

# Decisions, as log-odds against everything else together.
SURE, CONFIRMED = math.log(100), 6.5
MOST_TRACKS, RECENT = 6, 4  # the latter in frames


@dataclass(frozen=True)
class Posterior:
    """What one frame leaves of the tracks.

    Attributes:
        log_odds: Of the leader, against everything else.
        rivals: The other tracks that are not ruled out.
    """

    leader: Track
    log_odds: float
    rivals: tuple[Track, ...]


class Belief:
    """Starts with no tracks, sure to be nowhere."""

    def __init__(self, map: Map, likelihood: Likelihood) -> None:
        self.tracks: list[Track] = []
        self._map, self._likelihood = map, likelihood
        self._nowhere, self._seconds_broken = 0.0, 0.0

    @property
    def settled(self) -> bool:
        """Whether one track is left, and not even the best match elsewhere would unsettle it."""
        if len(self.tracks) != 1:
            return False
        return self.tracks[0].log_weight - (self._nowhere + NEW_PLACE + MOST_CREDIT) > SURE

    @property
    def broken(self) -> bool:
        """Whether nothing tied the latest frame to the one before."""
        return self._seconds_broken > 0

    def allow_jump(self, link: float, seconds: float) -> None:
        """The camera may have left its tracks, unless a match of support `link` rules that out."""
        if link > self._likelihood.chance:
            likelihood, self._seconds_broken = self._likelihood, 0.0
            weak = np.interp(link, (likelihood.chance, likelihood.wrong), (BROKEN_LINK, WEAK_LINK))
            jump = float(weak) - likelihood.log_ratio(link)
        else:
            jump = min(BROKEN_LINK + self._seconds_broken, 0.0)
            self._seconds_broken += seconds
            self.tracks = [replace(each, doubt=each.doubt or Reason.HIDDEN) for each in self.tracks]
        self._nowhere = max([self._nowhere, *(each.log_weight + jump for each in self.tracks)])

    def add_match(self, measurement: Measurement) -> None:
        self.tracks.append(Track.starting_at(measurement, self._nowhere + NEW_PLACE))

    def add_hint(self, track: Track) -> None:
        heaviest = max([self._nowhere, *(each.log_weight for each in self.tracks)])
        self.tracks.append(replace(track, log_weight=heaviest + HINT, vouched_for=True))

    def update(self, metres: float, found: list[Match]) -> Posterior | None:
        """Weigh a frame that is `metres` on from the last, and in which a search `found` these.

        A frame counts in full for its own posterior. The next ones inherit only the share that
        the distance makes independent, so a parked robot grows no surer by looking longer.
        """
        matches = [*found, *(track.match for track in self.tracks if track.match)]
        best = max(matches, key=lambda match: match.support, default=None)
        tracks = [
            self._with_standing(self._sponsored(each), best, found, metres) for each in self.tracks
        ]
        penalties = [self._penalty(each, best) for each in tracks]
        tracks = [self._with_doubt(t, p) for t, p in zip(tracks, penalties, strict=True)]
        credits = [self._credit(each, best) for each in tracks]
        most = max((t.credit + c for t, c in zip(tracks, credits, strict=True)), default=0.0)
        share, weighed = min(metres / INDEPENDENT, 1.0), []
        for track, penalty, credit in zip(tracks, penalties, credits, strict=True):
            if best and (self._as_a_twin(track, best) > WORST_TWIN or _just_missed(track, best)):
                credit = most - track.credit  # Only the penalty parts them.
            log_weight = track.log_weight + share * (credit + penalty)
            inherited = replace(track, log_weight=log_weight, credit=track.credit + share * credit)
            weighed.append((track.log_weight + credit + penalty, inherited))
        if not weighed:
            return None
        (top, leader), *others = _distinct(weighed)
        log_odds = top - float(np.logaddexp.reduce([self._nowhere, *(each for each, _ in others)]))
        if log_odds > CONFIRMED and leader.match:
            leader = replace(leader, log_weight=0.0, credit=0.0, twin_share=0.0, vouched_for=True)
            self.tracks, self._nowhere = [leader], NO_JUMP
        else:
            alive = [
                each for weight, each in others if weight > top - CONFIRMED or each.vouched_for
            ]
            self.tracks = [leader, *alive][:MOST_TRACKS]
        rivals = tuple(track for weight, track in others if weight > top - SURE)
        return Posterior(leader, log_odds, rivals)

    def _with_doubt(self, track: Track, penalty: float) -> Track:
        """Weak matches are found anywhere, so they cannot show that a track has not slid off."""
        if track.match and penalty < -SURE:
            return replace(track, doubt=Reason.SCENE_CHANGED)
        if not is_precise(track.covariance):
            return replace(track, doubt=Reason.IMPRECISE)
        recent, least = track.standings[-1:], self._likelihood.plausible
        if track.slide:  # Shelves agree in part anywhere, and a search may miss where they fit.
            recent, least = track.standings, self._likelihood.look_alike
        proven = min(recent) > AS_GOOD and track.support > least
        cleared = proven and (track.doubt or track.slide)
        return replace(track, doubt=None, slide=None) if cleared else track

    def _sponsored(self, track: Track) -> Track:
        """Within the ellipse of a track that is astray, a place is as likely as after a start."""
        weights = [track.log_weight]
        for sponsor in self.tracks:
            if sponsor.astray and track.match:
                outside = max(sponsor.surprise(track.pose, track.covariance) - CHI2_POSE, 0) / 2
                unexpected = sponsor.pose.distance_to(track.pose) > AS_EXPECTED
                prior = NEW_PLACE + NO_COPY * (unexpected and track.followed < LONGEST_COPY)
                weights.append(sponsor.log_weight + prior + track.credit - outside)
        return replace(track, log_weight=max(weights)) if weights[1:] else track

    def _with_standing(
        self, track: Track, best: Match | None, found: list[Match], metres: float
    ) -> Track:
        """A twin stands at least as the two keyframes show, which no crowd or night can dim."""
        leads = best and same_place(best.pose, track.pose)
        near = [each for each in found if leads or same_place(each.pose, track.pose, NEAR_MISS)]
        shares = [each.twin_support / self._likelihood.typical for each in near]
        twin_share = max([track.twin_share * math.exp(-metres / TWIN_LASTS), *shares])
        standing = max(track.support / max(best.support if best else 0.0, 1e-9), twin_share)
        standings = *track.standings[1 - RECENT :], standing
        return replace(track, standings=standings, twin_share=twin_share)

    def _credit(self, track: Track, best: Match | None) -> float:
        """For matching better than an unmapped look-alike would.

        A place that comes close to the `best` one shares its credit: only the penalty parts them.
        """
        if track.match is None or best is None:
            return 0.0
        lift = best.support / max(track.support, 1e-9)
        if not self._fits_the_building(track.match, best):
            lift = min(lift, 1 / FAR_WORSE)
        own, most = map(self._likelihood.as_if_mapped, (track.match, best))
        support = min(lift * own, most)
        pooling = len(track.supports) >= POOLED_FRAMES and track.doubt in (None, Reason.IMPRECISE)
        if pooling and support < self._likelihood.clear:
            support = max(support, POOLED_SHARE * Support.pooled(track.supports).score)
        return min(self._likelihood.log_ratio(support), MOST_CREDIT - track.credit)

    def _penalty(self, track: Track, best: Match | None) -> float:
        """For matching worse than this frame's light and crowd allow, as `best` shows them."""
        unseen = track.match is None and track.supports
        if track.astray or (unseen and not self._map.covers(track.pose)):
            return 0.0
        if best is None:
            return NO_MATCH
        if any(self._fits_the_building(each.match, track.match) for each in self.tracks):
            return OUTSHONE
        if self._fits_the_building(track.match, best):
            return 0.0
        likelihood, offset = self._likelihood, track.match.offset if track.match else 0.0
        farther = max((HALVING_OFFSET + offset) / (HALVING_OFFSET + best.offset), 1)
        relative = farther * track.support / max(best.support, 1e-9)
        as_a_twin = 0.0 if track.vouched_for else self._as_a_twin(track, best)
        shortfall = min(
            np.interp(relative, (FAR_WORSE, AS_GOOD), (1, 0)),
            np.interp(as_a_twin, (WORST_TWIN, AS_GOOD), (1, 0)),
        )
        telling = np.interp(best.support, (likelihood.chance, likelihood.look_alike), (0, 1))
        if best.support < likelihood.clear and self._share_the_scene(track.match, best):
            shortfall /= 2  # No one frame can say which part has moved.
        return float(OUTSHONE * shortfall * telling) + NO_MATCH * (track.match is None)

    def _as_a_twin(self, track: Track, best: Match) -> float:
        """The share of the best support that a track gets, or 0 if that is little.

        Among twins that are followed for long, some frame favours the wrong one by chance. So a
        frame counts no worse than the latest few together, unless the track has been confirmed.
        """
        recent = track.standings[-1:] if track.vouched_for else track.standings
        share = max(recent[-1], sum(recent) / len(recent))
        plausible = share * best.support > FAR_WORSE * self._likelihood.look_alike
        return share if plausible else 0.0

    def _share_the_scene(self, match: Match | None, other: Match) -> bool:
        """Whether `match` lies beside `other` and explains a part too, as when furniture slid."""
        if match is None or match is other or match.support < self._likelihood.look_alike:
            return False
        return same_place(match.pose, other.pose, NEAR_MISS)

    def _fits_the_building(self, match: Match | None, other: Match | None) -> bool:
        """Whether `other` has followed the furniture, and `match` has not."""
        if not (match and other and self._share_the_scene(match, other)):
            return False
        return lead(match.camera, other) > DECISIVE


def _just_missed(track: Track, best: Match) -> bool:
    """Whether a confirmed track lost its match a moment ago, beside `best`, as among slid racks."""
    lately = track.vouched_for and track.match is None and any(track.standings)
    return lately and not track.astray and same_place(track.pose, best.pose, NEAR_MISS)


def _distinct(weighed: list[tuple[float, Track]]) -> list[tuple[float, Track]]:
    """The heaviest track of each place, heaviest first."""
    kept: list[tuple[float, Track]] = []
    for weight, track in sorted(weighed, key=lambda each: (-each[0], -each[1].support)):
        if not any(same_place(track.pose, other.pose) and not other.astray for _, other in kept):
            kept.append((weight, track))
    return kept
