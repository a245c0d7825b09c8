"""The filter's arithmetic, on matches that are only a pose and a support."""

from types import SimpleNamespace

import numpy as np
import pytest

from appearance_loc.geometry import Pose
from appearance_loc.localization.belief import LONGEST_COPY, SURE, Belief
from appearance_loc.localization.error_model import is_precise
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.support import SECTORS, Support
from appearance_loc.localization.track import Measurement, Motion

LIKELIHOOD = Likelihood(typical=0.7, wrong=0.08, look_alike=0.25)
TIGHT = 1e-4 * np.eye(3)
HERE, TWIN = Pose(), Pose(0, 11)


def seen(pose, support):
    sectors = Support(np.ones(SECTORS), np.full(SECTORS, support))
    match = SimpleNamespace(
        pose=pose, support=support, sectors=sectors, offset=0.2, overhead=0.5, change_of_light=0.0
    )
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
