"""Where the furniture has slid, most of a frame fits a pose that is off by that slide."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from small_world import building, errors, mapped, repeat_frames, small_localizer

from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes
from appearance_loc.geometry import Pose
from appearance_loc.localization.error_model import radius
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from benchmarks.scenarios import without_odometry
from benchmarks.trust import counts, rendered, tracked

pytestmark = pytest.mark.slow

ROOMS, AISLE = Building(10004, slid=(0.7197, 0.0)), Building(9001, aisle=True, slid=(0.6133, 0.0))


@cache
def mapped_before(site):
    """A localizer from before the slide, and a drive after it."""
    tour = rendered(replace(site, slid=(0.0, 0.0)), routes.tour(site), people=3)
    return Localizer(mapped(tour)), rendered(site, routes.repeat(site), seed=6)


@pytest.mark.parametrize("slid", [(0.7, 0.0), (0.0, -0.6)])
def test_the_pose_does_not_slide_with_the_furniture(slid):
    route = routes.repeat(building())
    frames = list(SimulatedDrive(replace(building(), slid=slid), route, seed=6).frames())
    found = counts(frames, tracked(small_localizer(), frames))
    assert found["wrong"] == 0
    assert found["ok"] > len(frames) / 2


def test_a_robot_that_is_switched_on_there_does_not_follow_it():
    localizer, frames = mapped_before(ROOMS)
    estimates = tracked(localizer, frames[:30])
    assert counts(frames[:30], estimates)["wrong"] == 0
    assert errors(frames[:30], estimates)[-1] < 0.1


@pytest.mark.parametrize("site", [ROOMS, AISLE])
def test_nor_does_a_robot_without_odometry(site):
    localizer, frames = mapped_before(site)
    assert counts(frames, tracked(localizer, without_odometry(frames)))["wrong"] == 0


def test_the_building_tells_single_frames_where_they_are():
    localizer, frames = mapped_before(ROOMS)
    found = counts(frames[:30], list(map(localizer.locate, frames[:30])))
    assert found["wrong"] == 0
    assert found["ok"] > 20


def test_the_end_of_an_aisle_casts_doubt_on_its_racks():
    localizer, frames = mapped_before(AISLE)
    ends = frames[44:50] + frames[112:118]
    assert counts(ends, list(map(localizer.locate, ends)))["wrong"] == 0


def test_racks_that_slid_carry_the_track_through_their_aisle():
    localizer, frames = mapped_before(AISLE)
    estimates = tracked(localizer, frames)
    gaps, radii = errors(frames, estimates), [radius(each.covariance) for each in estimates]
    assert gaps[30:].max() < 0.1
    assert np.mean(gaps < radii) > 0.9
    assert estimates[80].reason is Reason.SCENE_CHANGED
    assert estimates[-1].reason is None


def test_a_track_that_has_drifted_unseen_is_not_taken_for_a_slide():
    frames, tracker = repeat_frames()[:26], Tracker(small_localizer())
    for frame in frames[:20]:
        tracker.update(frame)
    (track,) = tracker._belief.tracks
    drifted = track.pose.compose(Pose(0.35))
    tracker._belief.tracks = [replace(track, pose=drifted, match=None, seconds_unseen=3.0)]
    estimates = list(map(tracker.update, frames[20:]))
    assert estimates[-1].reason is None
    assert errors(frames[20:], estimates)[-1] < 0.03
