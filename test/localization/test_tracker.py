import math
from dataclasses import replace

import numpy as np
import pytest
from small_world import (
    errors,
    foreign_frames,
    mapped,
    repeat_frames,
    small_localizer,
    small_map,
    statuses,
    tour_frames,
    tracked,
)

from appearance_loc.evaluation.simulation import CROWD_RADIUS, DAY, EVENING
from appearance_loc.geometry import Pose
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from benchmarks import scenarios


@pytest.mark.parametrize("prepare", [list, scenarios.without_odometry])
def test_a_drive_is_followed_from_its_first_frame(prepare):
    frames = prepare(repeat_frames())
    estimates = tracked(frames)
    assert set(statuses(estimates)) == {"ok"}
    assert np.median(errors(frames, estimates)) < 0.02
    assert errors(frames, estimates).max() < 0.1


@pytest.mark.parametrize("prepare", [list, scenarios.without_odometry])
def test_a_drive_is_followed_through_a_crowd(prepare):
    frames = prepare(repeat_frames(light=EVENING, people=14, people_within=CROWD_RADIUS))
    estimates = tracked(frames)
    assert np.mean(errors(frames, estimates)[20:] < 0.25) >= 0.95
    assert np.mean(statuses(estimates)[20:] == "ok") > 0.5


@pytest.mark.parametrize("options", [{"light": DAY}, {"light": EVENING, "people": 2}])
@pytest.mark.parametrize(("start", "end"), [(0, 50), (55, 10)])
def test_a_kidnapped_robot_recovers_unaided(options, start, end):
    drive = repeat_frames(**options)
    frames = scenarios.kidnapped(drive[start : start + 12], drive[end : end + 10])
    estimates = tracked(frames)
    wrong = errors(frames, estimates) > 0.25
    assert not wrong[12 + 4 :].any()
    assert "ok" not in statuses(estimates)[wrong]
    assert statuses(estimates)[-1] == "ok"


@pytest.mark.parametrize("cover", [scenarios.blank, scenarios.noise])
def test_a_covered_lens_coasts_on_odometry_with_growing_doubt(cover):
    drive = repeat_frames()
    frames = [*drive[:10], *cover(drive[10:30]), *drive[30:35]]
    estimates = tracked(frames)
    doubts = [np.trace(each.covariance[:2, :2]) for each in estimates[9:30]]
    assert np.all(np.diff(doubts) > 0)
    assert errors(frames, estimates).max() < 0.3
    assert list(statuses(estimates)[[10, 29, 31]]) == ["uncertain", "lost", "ok"]
    assert "ok" not in statuses(estimates)[10:30]


def test_a_robot_that_leaves_the_map_coasts_and_is_found_on_its_return():
    partial = Localizer(mapped(tour_frames()[:50]))
    out = repeat_frames()[:65]
    frames = [*out, *(replace(f, stamp=2 * out[-1].stamp - f.stamp) for f in out[-2:15:-1])]
    estimates = tracked(frames, Tracker(partial))
    misses, ok = errors(frames, estimates), statuses(estimates) == "ok"
    assert statuses(estimates)[len(out)] == "lost"
    assert misses.max() < 0.5
    assert ok[-5:].all()


def test_another_building_is_never_ok():
    estimates = tracked(scenarios.kidnapped(repeat_frames()[:10], foreign_frames()))
    assert "ok" not in statuses(estimates)[10:]


@pytest.mark.parametrize("when", [0, 5])
def test_the_images_overrule_a_wrong_hint(when):
    frames, tracker = repeat_frames()[:12], Tracker(small_localizer())
    estimates = tracked(frames[:when], tracker)
    tracker.hint(repeat_frames()[60].pose, np.zeros((3, 3)))
    estimates += tracked(frames[when:], tracker)
    assert "ok" not in statuses(estimates)[errors(frames, estimates) > 0.25]
    assert set(statuses(estimates)[when + 3 :]) == {"ok"}


def test_a_hint_alone_is_the_best_guess_but_not_ok():
    tracker, hint = Tracker(small_localizer()), Pose(1.0, 2.0, 0.5)
    tracker.hint(hint, np.full((3, 3), np.nan))
    (estimate,) = tracked(scenarios.blank(repeat_frames()[:1]), tracker)
    assert (estimate.pose, estimate.status.value) == (hint, "lost")
    assert np.isfinite(estimate.covariance).all()


@pytest.mark.parametrize("odometry", [Pose(math.nan, 0, 0), Pose(1e300, 0, 0), Pose(3, 0, 1), None])
def test_one_broken_odometry_reading_does_no_lasting_harm(odometry):
    frames = list(repeat_frames()[:14])
    frames[6] = replace(frames[6], odometry=odometry)
    estimates = tracked(frames)
    assert all(np.isfinite(each.covariance).all() for each in estimates)
    assert errors(frames, estimates)[statuses(estimates) == "ok"].max() < 0.1
    assert statuses(estimates)[-1] == "ok"


def test_a_hint_in_a_map_that_trusts_nothing_is_never_ok():
    tracker = Tracker(Localizer(replace(small_map(), trials=small_map().trials[:0])))
    tracker.hint(repeat_frames()[60].pose, np.eye(3))
    assert "ok" not in statuses(tracked(repeat_frames()[:7], tracker))


def test_standing_still_does_not_shrink_the_covariance_to_nothing():
    frame = repeat_frames()[20]
    estimates = tracked([replace(frame, stamp=0.03 * number) for number in range(100)])
    first, last = (np.trace(estimates[each].covariance[:2, :2]) for each in (0, -1))
    assert last > 0.25 * first
