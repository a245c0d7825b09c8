"""Rival tracks fall behind by how much worse they explain each frame, until one is left."""

from __future__ import annotations

import math

from appearance_loc.localization.confidence import Confidence
from appearance_loc.localization.match import CLOSE_RIVAL, Match, same_place
from appearance_loc.localization.track import Track
from appearance_loc.map.map import Map

MOST_TRACKS = 4
DECIDED = 0.35  # the penalty at which a track is dropped; rivals of a trusted one start there
CHALLENGE_FADES = 0.05  # penalty per frame, for a rival of a trusted track
# The least penalty per frame for a track that a convincing match contradicts. Off the map, that
# match may be no more than a look-alike of the unmapped place.
CONTRADICTED, CONTRADICTED_OFF_MAP = 0.45, 0.05
# The most, for one that still matches: a few poor keyframes must not hand it to their twins.
MOST_AGAINST_A_MATCH = 0.15
OFF_MAP = 0.7  # metres from the nearest keyframe


class Contest:
    """Weighs the tracks of one map against each other."""

    def __init__(self, confidence: Confidence, map: Map) -> None:
        self._confidence, self._map = confidence, map

    def survivors(self, tracks: list[Track], best: Match | None) -> list[Track]:
        """The tracks that stay after a frame whose best match is `best`, the leader first."""
        defended = any(track.trusted and track.match for track in tracks)
        for track in tracks:
            track.penalty += self._evidence_against(track, best) if best else 0.0
            track.penalty += CHALLENGE_FADES * (defended and not track.trusted)
        ranked = sorted(tracks, key=lambda track: (track.penalty, -track.bits))
        lead = ranked[0].penalty
        kept: list[Track] = []
        for track in ranked:
            track.penalty -= lead
            if track.penalty < DECIDED and not any(same_place(track.pose, k.pose) for k in kept):
                kept.append(track)
        return kept[:MOST_TRACKS]

    def handicap(self, tracks: list[Track]) -> float:
        """The penalty that a new rival of `tracks` starts with."""
        return DECIDED if any(track.trusted for track in tracks) else 0.0

    def credit(self, track: Track) -> float:
        """The bits that a track counts as explaining. A hidden view is no evidence against it."""
        least = 1.0
        if track.trusted:
            confidence = self._confidence
            least += (
                confidence.look_alike_bits if self._off_map(track) else confidence.min_tracking_bits
            )
        return max(track.bits, least)

    def _evidence_against(self, track: Track, best: Match) -> float:
        if track.match is not None and track.match.rivals(best):
            return 0.0
        evidence = math.log(max(CLOSE_RIVAL * best.bits / self.credit(track), 1.0))
        enough = (
            self._confidence.wrong_place_support
            if track.trusted
            else self._confidence.min_ok_support
        )
        if track.support > enough:
            return min(evidence, MOST_AGAINST_A_MATCH)
        if self._confidence.is_sufficient(best):
            return max(evidence, CONTRADICTED_OFF_MAP if self._off_map(track) else CONTRADICTED)
        return evidence

    def _off_map(self, track: Track) -> bool:
        """Whether it has driven out of the map. A hint that never matched has not."""
        return bool(track.supports) and not len(self._map.keyframes_within(track.pose, OFF_MAP))
