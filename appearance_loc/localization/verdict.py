"""The status and the estimate that a set of tracks amounts to."""

from __future__ import annotations

from appearance_loc.localization.confidence import Confidence, precise, spread
from appearance_loc.localization.estimate import Estimate, Status
from appearance_loc.localization.localizer import DOUBT
from appearance_loc.localization.match import Support
from appearance_loc.localization.track import Track

LOST_AFTER, FORGOTTEN_AFTER = 2.0, 60.0  # seconds unseen
SUDDEN_DROP = 0.5  # of a track's usual support
GLIMPSES = 5  # frames from which support over time can confirm a track


def judge(tracks: list[Track], best_bits: float, confidence: Confidence) -> Status:
    """The leader's status. Records the frame in each track, and grants or withdraws its trust."""
    leader, alone = tracks[0], len(tracks) == 1
    usual = leader.usual_support
    for track in tracks:
        if track.match is not None:
            track.supports.append(track.match.support)
        if track.support > confidence.min_tracking_support:
            track.unseen = 0.0
        if track.unseen > FORGOTTEN_AFTER and track.supports:
            track.trusted = False
    if leader.unseen > LOST_AFTER:
        leader.confirmed = False
        return Status.LOST
    if leader.match is None:
        return Status.UNCERTAIN

    convincing = confidence.is_sufficient(leader.match)
    persists = (
        len(leader.supports) >= GLIMPSES and leader.usual_support > confidence.wrong_place_support
    )
    if alone and not leader.confirmed:
        glimpsed = persists and Support.over_time(leader.supports).score > confidence.min_ok_support
        leader.confirmed = convincing or glimpsed
        leader.trusted |= leader.confirmed or persists
    steady = leader.support > max(SUDDEN_DROP * usual, confidence.wrong_place_support)
    steady &= leader.within_prediction and leader.bits >= best_bits
    if alone and leader.confirmed and (convincing or steady) and precise(leader.covariance):
        return Status.OK
    return (
        Status.UNCERTAIN
        if leader.trusted or leader.support > confidence.wrong_place_support
        else Status.LOST
    )


def estimate(tracks: list[Track], status: Status, nowhere: Estimate) -> Estimate:
    leader, *others = tracks
    rivals, covariance = tuple(track.pose for track in others), leader.covariance
    if status is Status.LOST and not leader.trusted:
        covariance = nowhere.covariance
    elif not leader.confirmed:
        covariance = covariance + DOUBT
    if rivals:
        covariance = covariance + spread(leader.pose, rivals)
    if leader.match is None:
        return Estimate(leader.pose, covariance, status, 0.0, rivals)
    match = leader.match
    return Estimate(leader.pose, covariance, status, match.inliers, rivals, match.compare)
