"""What the report says of a sound map, and of the same map with one fault each."""

from dataclasses import replace

import numpy as np
import pytest
from small_world import small_map

from appearance_loc.evaluation.metrics import measure
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report.health import Health
from appearance_loc.evaluation.report.spots import place, weak_spots
from appearance_loc.evaluation.report.verdict import judge
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.localization.estimate import Estimate, Status


@pytest.fixture
def map():
    """The small map, with trials that found nothing wrong and that a test may edit."""
    trials = small_map().trials.copy()
    trials["error"], trials["rival_support"] = 0.01, 0
    trials["support"] = np.median(trials["support"])
    clear = [replace(each, outlier_bits=0 * each.outlier_bits) for each in small_map().keyframes]
    return replace(small_map(), trials=trials, keyframes=tuple(clear))


def findings(map, outcome=None):
    health = Health(map)
    spots = weak_spots(health, outcome)
    return judge(health, spots, outcome and measure(outcome)), spots


def drive_with(statuses, error):
    outcome = Outcome("drive", single_frame=False)
    for status in statuses:
        outcome.add("frame", Pose(3, 2), Estimate(Pose(3 + error, 2), np.eye(3), status, 1.0))
    return outcome


def test_a_sound_map_is_good(map):
    verdict, spots = findings(map, drive_with([Status.OK] * 5, 0.01))
    assert (verdict.grade, spots) == ("good", [])


def test_a_map_without_trials_is_poor(map):
    assert findings(replace(map, trials=map.trials[:0]))[0].grade == "poor"


def test_neighbouring_errors_make_one_spot_where_they_are(map):
    map.trials["error"][20:27] = 0.3
    verdict, (spot,) = findings(map)
    assert verdict.grade == "fair"
    assert "0.42 m" in spot.problem
    assert len(spot.places) == 7
    assert spot.position == pytest.approx(map.poses[map.trials["keyframe"][23], :2], abs=0.3)


def test_a_look_alike_is_named(map):
    map.trials["rival"][5], map.trials["rival_support"][5] = 90, map.trials["support"][5]
    (spot,) = findings(map)[1]
    assert place(map.poses[90, :2]) in spot.problem


@pytest.mark.parametrize("origin", [0.0, 5_412_345.0])
def test_a_gap_is_found_even_on_a_straight_line(map, origin):
    along = 0.1 * np.arange(len(map.keyframes))
    along[40:] += 2
    moved = (
        replace(k, camera=Pose3D(origin + x, origin))
        for k, x in zip(map.keyframes, along, strict=True)
    )
    (spot,) = findings(replace(map, keyframes=tuple(moved)))[1]
    assert "gap of 2.1 m" in spot.problem
    assert spot.position == pytest.approx((origin + 4.95, origin), abs=1e-6, rel=0)


@pytest.mark.parametrize(
    ("member", "value", "words"), [("range_steps", 0, "No parallax"), ("outlier_bits", 255, "hid")]
)
def test_poor_keyframes_are_listed(map, member, value, words):
    first, *others = map.keyframes
    poor = replace(first, **{member: np.full_like(getattr(first, member), value)})
    (spot,) = findings(replace(map, keyframes=(poor, *others)))[1]
    assert words in spot.problem


@pytest.mark.parametrize(("status", "words"), [(Status.OK, "Wrong"), (Status.LOST, "Could not")])
def test_a_failed_drive_overrules_the_self_test(map, status, words):
    verdict, (spot,) = findings(map, drive_with([status] * 5, 4.0))
    assert verdict.grade == "poor"
    assert words in spot.problem


def test_a_drive_that_is_placed_but_uncertain_is_told_from_one_that_is_not(map):
    assert "was placed" in findings(map, drive_with([Status.UNCERTAIN] * 5, 0.01))[0].headline
    assert "not serve" in findings(map, drive_with([Status.UNCERTAIN] * 5, 4.0))[0].headline


def test_a_warning_from_mapping_is_part_of_the_verdict(map):
    warning = "WARNING: the poses contradict the images."
    verdict, _ = findings(replace(map, notes=(warning,)))
    assert verdict.grade == "fair"
    assert warning in verdict.reasons
