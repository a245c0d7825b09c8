from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from small_world import errors, mapped, statuses

from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes
from appearance_loc.geometry import LEVEL
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from benchmarks.scenarios import without_odometry

pytestmark = pytest.mark.slow

TWINS = Building(5, twin_corridors=True)
SECOND_CORRIDOR = TWINS.plan.rooms[3]


@cache
def localizer(share=1.0):
    """In a map of that share of the tour."""
    tour = routes.tour(TWINS, 0.2)
    return Localizer(mapped(list(SimulatedDrive(TWINS, tour[: int(share * len(tour))]).frames())))


@cache
def drive():
    return list(SimulatedDrive(TWINS, routes.repeat(TWINS, 0.25, weave=0.25), seed=1).frames())


def middle_of_the_second_corridor():
    return int(np.argmin([np.hypot(*(f.pose[:2] - SECOND_CORRIDOR.centre)) for f in drive()]))


def followed(frames, tracker):
    return [tracker.update(replace(frame, pose=None)) for frame in frames]


def test_a_single_frame_in_a_twin_names_both_places_and_trusts_neither():
    frame = drive()[middle_of_the_second_corridor()]
    estimate = localizer().locate(frame)
    misses = sorted(frame.pose.distance_to(pose) for pose in (estimate.pose, *estimate.rivals))
    assert estimate.status.value == "uncertain"
    assert misses[0] < 0.1
    assert misses[-1] > 5
    assert np.trace(estimate.covariance[:2, :2]) > 9


def test_no_single_frame_is_ok_in_the_wrong_twin():
    frames = drive()[::2]
    estimates = [localizer().locate(frame) for frame in frames]
    assert errors(frames, estimates)[statuses(estimates) == "ok"].max() < 0.25


def test_a_tracked_robot_passes_both_twins_without_a_jump():
    estimates = followed(drive(), Tracker(localizer()))
    assert errors(drive(), estimates).max() < 0.25
    assert np.mean(statuses(estimates) == "ok") > 0.95


def test_a_robot_that_starts_in_a_twin_waits_until_the_images_decide():
    frames = drive()[middle_of_the_second_corridor() :]
    estimates = followed(frames, Tracker(localizer()))
    ok = statuses(estimates) == "ok"
    assert not ok[:4].any()
    assert ok[-5:].all()
    assert errors(frames, estimates)[ok].max() < 0.25


def test_a_hint_chooses_between_twins():
    frames, tracker = drive()[middle_of_the_second_corridor() :][:4], Tracker(localizer())
    tracker.hint(frames[0].pose, np.diag([0.25, 0.25, 0.07]))
    estimates = followed(frames, tracker)
    assert errors(frames, estimates).max() < 0.25
    assert statuses(estimates)[-1] == "ok"


@pytest.mark.parametrize("prepare", [list, without_odometry])
def test_a_robot_that_drives_into_an_unmapped_twin_is_not_ok_there(prepare):
    partial = localizer(share=0.4)
    frames = prepare(drive()[: middle_of_the_second_corridor() + 5])
    estimates = followed(frames, Tracker(partial))
    assert partial.locate(frames[-1]).status.value == "ok"  # It is the copy of a mapped place.
    assert errors(frames, estimates)[statuses(estimates) == "ok"].max() < 0.25
    assert estimates[-1].reason is Reason.OFF_THE_MAP


def test_a_lost_frame_tries_few_candidates_when_tracked(monkeypatch):
    tried, search = [], localizer().matcher.refiner.search
    monkeypatch.setattr(
        localizer().matcher.refiner, "search", lambda *each: tried.append(1) or search(*each)
    )
    stranger = SimulatedDrive(other := Building(6), routes.repeat(other)[:1])
    live = localizer().camera.look(next(stranger.frames()))
    counts = []
    for find in (localizer().search, lambda live: localizer().search.in_part(live, LEVEL, (), 0)):
        tried.clear()
        assert find(live)
        counts.append(len(tried))
    assert counts[1] <= counts[0] / 2
