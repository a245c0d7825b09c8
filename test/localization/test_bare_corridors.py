"""Where little tells the way along a corridor, the filter must know how little."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from small_world import mapped, repeat_frames, small_localizer

from appearance_loc.evaluation.simulation import Building, routes
from appearance_loc.geometry import Pose
from appearance_loc.localization.error_model import ErrorModel, radius
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.track import Measurement, Motion, Track
from appearance_loc.localization.twins import _far_apart_first
from appearance_loc.localization.visual_odometry import Link, VisualOdometry
from appearance_loc.panorama.appearance import Appearance
from benchmarks.scenarios import without_odometry
from benchmarks.trust import counts, rendered, tracked

STEP = Motion(Pose(0.15), np.square([0.015, 0.015, 0.01]), 0.02, 0.25)
ERRORS = ErrorModel(0.7, np.ones(3), interpolation=0.15**2, typical_variance=0.004**2)


def measured(x, sigma):
    return Measurement(SimpleNamespace(sectors=None), Pose(x), np.square(np.diag([sigma] * 3)))


def match(along, support=0.7):
    covariance = np.square(np.diag([along, 0.004, 0.001]))
    places = {"pose": Pose(), "interpolated": Pose(1), "offset": 0.0}
    return SimpleNamespace(covariance=covariance, support=support, **places)


def test_the_ellipse_holds_the_wheels_pose_while_vague_matches_confirm_a_stalled_camera():
    track, stalled = Track(Pose(), 1e-4 * np.eye(3)), replace(STEP, step=Pose()).against(STEP)
    for _ in range(5):
        track = track.predicted(stalled).corrected(measured(0.0, 1.0), 0.0, 0.0)
    assert radius(track.covariance) > 5 * STEP.distance
    assert replace(STEP, step=Pose(0.13)).against(STEP).dissent == 0


def test_a_doubtful_match_pulls_less_the_farther_it_lies():
    track = Track(Pose(), 0.01 * np.eye(3))
    near, far = (track.corrected(measured(x, 0.1), 0.0, 0.05).pose.x / x for x in (0.1, 0.55))
    assert near > 0.45
    assert far < 0.1


def test_a_vague_match_is_taken_for_vaguer_still_but_only_along_its_long_axis():
    usual, vague = (np.sqrt(np.diag(ERRORS.covariance(match(each)))) for each in (0.004, 0.06))
    assert usual[0] == pytest.approx(0.004, rel=0.02)
    assert vague[0] > 2 * 0.06
    assert vague[1] == pytest.approx(usual[1])


def test_interpolation_does_not_make_a_weak_match_precise():
    _, covariance = ERRORS.measurement(match(0.2, support=0.1), parallax=True)
    assert radius(covariance) > 1


def test_a_corridor_does_not_crowd_out_its_own_copies():
    along, copy = [Pose(x) for x in (0.8, -0.8, 1.6, -1.6, 2.4)], Pose(0, 11)
    assert _far_apart_first([*along, copy], Pose()) == [copy, *along]


def odometry_after(strips):
    localizer = small_localizer()
    odometry = VisualOdometry(localizer.likelihood, localizer.errors)
    for each in strips:
        odometry.advance(each, Link(STEP, 0.0), None)
    return odometry


def test_a_frozen_picture_never_confirms_the_wheels():
    live = small_localizer().camera.look(repeat_frames()[5])
    assert odometry_after([live] * 4).link(live, STEP).motion.distance < 0.03


def test_a_knock_is_seen_through_a_view_that_is_not_clear():
    localizer, still = small_localizer(), replace(STEP, step=Pose())
    before, other = (localizer.camera.look(repeat_frames()[each]) for each in (5, 35))
    strip = np.roll(before.grey, 9, axis=1)
    strip[:, :70] = other.grey[:, :70]
    link = odometry_after([before]).link(Appearance(strip, before.mask), still)
    assert localizer.likelihood.convincing < link.support < localizer.likelihood.clear
    assert link.motion.step.yaw == pytest.approx(9 * math.tau / 256, abs=0.02)


@pytest.mark.slow
def test_without_wheels_an_aisle_does_not_pull_the_pose_back_to_the_maps_end():
    site = Building(13013, aisle=True)
    tour = rendered(site, routes.tour(site), people=3)
    localizer = Localizer(mapped(tour[: len(tour) * 2 // 5]))
    frames = without_odometry(rendered(site, routes.repeat(site), seed=1)[:90])
    found = counts(frames, tracked(localizer, frames))
    assert found["wrong"] == 0
    assert found["ok"] > 65
