"""The filter's arithmetic, on matches that are only a pose and a support."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from appearance_loc.geometry import Pose
from appearance_loc.localization.belief import CONFIRMED, LONGEST_COPY, SURE, Belief
from appearance_loc.localization.error_model import is_precise
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.support import SECTORS, Support
from appearance_loc.localization.track import Measurement, Motion

LIKELIHOOD = Likelihood(typical=0.7, wrong=0.08, look_alike=0.25)
TIGHT = 1e-4 * np.eye(3)
HERE, TWIN = Pose(), Pose(0, 11)


def seen(pose, support, twin_support=0.0):
    sectors = Support(np.ones(SECTORS), np.full(SECTORS, support))
    match = SimpleNamespace(
        pose=pose, support=support, sectors=sectors, offset=0.2, change_of_light=0.0
    )
    match.twin_support = twin_support
    return Measurement(match, pose, TIGHT)


def belief():
    return Belief(SimpleNamespace(covers=lambda pose: pose.x < 5), LIKELIHOOD)


def started(filter, *measurements):
    for each in measurements:
        filter.add_match(each)
    return filter.update(0.0, [each.match for each in measurements])


@pytest.mark.parametrize(("rival", "sure"), [(0.33, False), (0.2, True)])
def test_one_frame_rules_out_a_look_alike_but_not_a_twin_with_a_poor_keyframe(rival, sure):
    posterior = started(belief(), seen(TWIN, 0.6), seen(HERE, rival))
    assert (posterior.log_odds > SURE) == sure


def test_one_chance_frame_does_not_part_twins_that_have_kept_pace():
    filter = belief()
    started(filter, seen(TWIN, 0.6), seen(HERE, 0.6))
    odds = []
    for own in [0.6] * 3 + [0.2] * 4:
        filter.tracks = [
            each.corrected(seen(each.pose, own if each.pose.y < 1 else 0.6), 0.0, 0.0)
            for each in filter.tracks
        ]
        odds.append(filter.update(0.15, []).log_odds)
    assert odds[3] < SURE < odds[-1]


def test_a_twin_that_is_missed_in_one_frame_stays_a_rival():
    filter = belief()
    started(filter, seen(TWIN, 0.3), seen(HERE, 0.3))
    for missed in (False, False, True):
        moved = [each.predicted(Motion(Pose(), np.zeros(3), 0.0, 0.25)) for each in filter.tracks]
        filter.tracks = [
            each if missed and each.pose.y < 1 else each.corrected(seen(each.pose, 0.34), 0.0, 0.0)
            for each in moved
        ]
        posterior = filter.update(0.15, [])
    assert posterior.log_odds < SURE
    assert len(posterior.rivals) == 1


@pytest.mark.parametrize(("gap", "metres"), [(1.0, 0), (4.0, LONGEST_COPY)])
def test_after_a_long_way_off_the_map_an_unexpected_place_must_outlast_a_copy(gap, metres):
    filter = belief()
    started(filter, seen(HERE, 0.7))
    blind = Motion(Pose(15), np.full(3, 1e-4), bias=0.15, seconds=25)
    filter.tracks = [each.predicted(blind) for each in filter.tracks]
    posterior, driven = started(filter, seen(Pose(15, gap), 0.7)), 0
    while posterior.log_odds < SURE and driven < 40:
        moved = [each.predicted(Motion(Pose(1), np.zeros(3), 0.01, 1)) for each in filter.tracks]
        filter.tracks = [
            each if each.astray else each.corrected(seen(each.pose, 0.7), 0.0, 0.0)
            for each in moved
        ]
        posterior, driven = filter.update(1.0, []), driven + 1
    assert driven == metres
    assert posterior.leader.pose.y == pytest.approx(gap)


def test_a_pose_is_not_precise_while_its_heading_is_in_doubt():
    assert is_precise(np.diag([0.1, 0.1, np.radians(4)]) ** 2)
    assert not is_precise(np.diag([0.1, 0.1, np.radians(6)]) ** 2)


def moved_on(filter, support, found=(), covariance=None):
    """One more frame, in which the leader matches where it is."""
    track = filter.tracks[0].predicted(Motion(Pose(), np.zeros(3), 0.0, 0.25))
    track = track.corrected(seen(track.pose, support), 0.0, 0.0)
    filter.tracks[0] = track if covariance is None else replace(track, covariance=covariance)
    return filter.update(0.15, [each.match for each in found])


@pytest.mark.parametrize(("twin_support", "sure"), [(0.0, True), (0.55, False)])
def test_a_twin_stays_a_rival_however_poorly_the_frame_fits_it(twin_support, sure):
    posterior = started(belief(), seen(TWIN, 0.4), seen(HERE, 0.08, twin_support))
    assert (posterior.log_odds > SURE) == sure


def test_a_confirmed_place_is_not_given_up_for_its_twin_after_a_break():
    filter = belief()
    started(filter, seen(HERE, 0.7))
    filter.allow_jump(0.0, 3.0)
    filter.allow_jump(0.0, 0.25)
    filter.add_match(twin := seen(TWIN, 0.4))
    assert moved_on(filter, 0.17, [twin]).log_odds < SURE


@pytest.mark.parametrize("cause", [Reason.SCENE_CHANGED, Reason.IMPRECISE])
def test_doubt_lasts_until_a_track_is_a_plausible_best_match_again(cause):
    filter = belief()
    started(filter, seen(HERE, 0.7))
    if cause is Reason.IMPRECISE:
        moved_on(filter, 0.1, covariance=0.3**2 * np.diag([1, 1, 1e-3]))
    else:
        moved_on(filter, 0.1, [seen(Pose(2), 0.4)])
    assert moved_on(filter, 0.1).leader.doubt is cause
    assert moved_on(filter, 0.22, [seen(Pose(2), 0.28)]).leader.doubt is cause
    assert moved_on(filter, 0.22).leader.doubt is None


def test_a_link_that_barely_beats_chance_rules_out_no_jump():
    odds = []
    for link in (0.99 * LIKELIHOOD.chance, 1.01 * LIKELIHOOD.chance, LIKELIHOOD.wrong):
        filter = belief()
        started(filter, seen(HERE, 0.7))
        filter.allow_jump(link, 0.25)
        odds.append(moved_on(filter, 0.05).log_odds)
    assert odds[1] == pytest.approx(odds[0], abs=0.1)
    assert odds[2] > odds[0] + 2


@pytest.mark.parametrize(("gap", "sure"), [(0.6, False), (6.0, True)])
def test_one_missed_frame_does_not_hand_the_pose_to_racks_that_slid(gap, sure):
    filter = belief()
    started(filter, seen(HERE, 0.7))
    filter.allow_jump(0.0, 0.25)
    filter.tracks = [
        each.predicted(Motion(Pose(), np.zeros(3), 0.0, 0.25)) for each in filter.tracks
    ]
    posterior = started(filter, seen(Pose(gap), 0.6))
    assert (posterior.log_odds > SURE and posterior.leader.match is not None) == sure


def test_after_a_break_a_weak_match_does_not_vouch_for_the_old_place():
    filter = belief()
    started(filter, seen(HERE, 0.7))
    for _ in range(6):
        moved_on(filter, 0.7)
    filter.allow_jump(0.0, 0.25)
    posterior = moved_on(filter, 0.05)
    assert posterior.leader.doubt and posterior.log_odds < CONFIRMED
    assert moved_on(filter, 0.3).leader.doubt is None
