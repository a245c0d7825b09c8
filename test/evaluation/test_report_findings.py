"""What the report says of a sound map, and of the same map with one fault each."""

from dataclasses import replace

import numpy as np
import pytest
from small_world import small_map

from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report.health import Health
from appearance_loc.evaluation.report.spots import place, weak_spots
from appearance_loc.evaluation.report.verdict import judge, judge_drive
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose, Pose3D
from appearance_loc.localization.estimate import Estimate, Reason, Status
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.map.map import DriveRecord, describe

HERE = Pose(3, 2)
FRAME = Frame(ArrayImage(np.zeros((4, 8), np.uint8)), pose=HERE)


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
    return judge(health, spots, outcome), spots


def estimate(status, error=0.01, turn=0.0, reason=Reason.HIDDEN):
    pose = HERE.compose(Pose(error, 0, np.radians(turn)))
    return Estimate(pose, np.eye(3), status, 1.0, reason=None if status is Status.OK else reason)


def drive_with(statuses, error=0.01, single_frame=False, **more):
    outcome = Outcome(DriveLog("drive", single_frame))
    for status in statuses:
        outcome.add(FRAME, estimate(status, error, **more))
    return outcome


def along_x(map, keyframes, viewpoints, origin=0.0):
    """The map with its keyframes and viewpoints at those metres along a line."""
    moved = (
        replace(each, camera=Pose3D(origin + x, origin))
        for each, x in zip(map.keyframes, keyframes, strict=True)
    )
    positions = origin + np.outer(viewpoints, (1, 0))
    region = replace(map.regions[0], positions=positions, own=len(positions))
    return replace(map, keyframes=tuple(moved), regions=(region,))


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


def test_a_twin_that_the_localizer_would_not_take_seriously_is_no_look_alike(map):
    faint = 0.9 * Likelihood.from_trials(map.trials).look_alike
    map.trials["rival"][5], map.trials["rival_support"][5] = 90, faint
    map.trials["support"][5] = 1.5 * faint
    assert findings(map)[1] == []


@pytest.mark.parametrize("origin", [0.0, 5_412_345.0])
def test_a_gap_is_what_no_viewpoint_covers(map, origin):
    along = 0.1 * np.arange(len(map.keyframes))
    along[40:] += 3
    (spot,) = findings(along_x(map, along, [*along, 4.4], origin))[1]
    assert "gap of 1.6 m" in spot.problem
    assert spot.position == pytest.approx((origin + 5.7, origin), abs=1e-6, rel=0)
    assert findings(along_x(map, along, [*along, 4.7, 5.5, 6.3], origin))[1] == []


def test_floor_that_was_only_glimpsed_makes_no_gap(map):
    along = 0.1 * np.arange(len(map.keyframes))
    assert findings(along_x(map, along, [*along, -2.0]))[1] == []


def test_a_map_with_views_only_from_its_keyframes_is_told_to_be_built_again(map):
    along = 0.1 * np.arange(len(map.keyframes))
    for each, told in ((map, False), (along_x(map, along, along), True)):
        for lines in (describe(each), findings(each)[0].reasons):
            assert ("building it again" in " ".join(lines)) is told
            assert "2.2 m" in " ".join(lines)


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


@pytest.mark.parametrize("single_frame", [False, True])
@pytest.mark.parametrize(
    ("bad", "grade", "words"),
    [
        (estimate(Status.OK, error=0.6), "poor", "0.60 m off"),
        (estimate(Status.OK, turn=20), "poor", "20 degrees"),
        (estimate(Status.UNCERTAIN, error=0.6), "fair", "1 hidden"),
        (estimate(Status.UNCERTAIN, turn=20), "fair", "1 hidden"),
        (estimate(Status.LOST, reason=Reason.DARK), "fair", "1 dark"),
    ],
)
def test_one_lost_or_wrong_frame_in_hundreds_is_not_good(map, single_frame, bad, grade, words):
    outcome = drive_with([Status.OK] * 300, single_frame=single_frame)
    outcome.add(FRAME, bad)
    verdict, (spot,) = findings(map, outcome)
    assert verdict.grade == grade
    assert words in spot.problem


@pytest.mark.parametrize("lost", [estimate(Status.LOST), None])
def test_a_lost_or_unreadable_frame_counts_even_without_a_true_pose(map, lost):
    outcome = drive_with([Status.OK] * 300)
    outcome.add(replace(FRAME, pose=None), lost)
    assert findings(map, outcome)[0].grade == judge_drive(outcome.log.tally).grade == "fair"


@pytest.mark.parametrize(("uncertain", "grade"), [(2, "good"), (20, "fair")])
def test_only_a_few_uncertain_frames_are_good(map, uncertain, grade):
    outcome = drive_with([Status.OK] * 100 + [Status.UNCERTAIN] * uncertain)
    assert findings(map, outcome)[0].grade == grade


@pytest.mark.parametrize(
    ("column", "value"), [("error", (0.6, 0, 0)), ("error", (0, 0, 0.3)), ("support", 0)]
)
def test_one_lost_or_wrong_trial_is_not_good(map, column, value):
    map.trials[column][5] = value
    verdict, spots = findings(map)
    assert (verdict.grade, len(spots)) == ("fair", 1)


def test_a_keyframe_that_left_no_trial_is_not_good(map):
    assert findings(replace(map, trials=map.trials[1:]))[0].grade == "fair"


def test_a_map_too_vague_for_any_ok_is_poor(map):
    map.trials["error"], map.trials["interpolation_error"] = 0.02, 0.01
    map.trials["interpolation_error"][:10] = 0.34
    assert "no pose will be ok" in findings(map)[0].headline


def test_a_frozen_camera_is_not_blamed_on_the_map(map):
    verdict, _ = findings(map, drive_with([Status.UNCERTAIN] * 5, 4.0, reason=Reason.FROZEN))
    assert "camera" in verdict.headline
    assert Reason.FROZEN.advice in " ".join(verdict.reasons)


@pytest.mark.parametrize(("notes", "blamed"), [((), "camera"), (("Late.",), "map this place")])
def test_wrong_poses_from_before_a_correction_are_blamed_on_the_camera(map, notes, blamed):
    outcome = drive_with([])
    outcome.add(FRAME, replace(estimate(Status.OK, error=1.0), notes=notes))
    outcome.add(FRAME, replace(estimate(Status.OK), notes=("Late.",)))
    verdict, (spot,) = findings(map, outcome)
    assert verdict.grade == "poor"
    assert blamed in spot.remedy


def test_a_warning_from_mapping_is_part_of_the_verdict(map):
    warning = "WARNING: the poses contradict the images."
    verdict, _ = findings(replace(map, drives=(DriveRecord("tour", notes=(warning,)),)))
    assert verdict.grade == "fair"
    assert warning in verdict.reasons
