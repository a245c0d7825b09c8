import math
from dataclasses import replace

import numpy as np
import pytest
from small_world import (
    building,
    errors,
    foreign_frames,
    repeat_frames,
    small_localizer,
    small_map,
    statuses,
)

from appearance_loc.evaluation.simulation import EVENING, SimulatedDrive, routes
from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.localizer import Localizer
from appearance_loc.settings.localization import LocalizationSettings
from benchmarks import scenarios


def located(frames, localizer=None):
    return [(localizer or small_localizer()).locate(frame) for frame in frames]


@pytest.mark.parametrize(
    ("options", "median"),
    [({}, 0.02), ({"light": EVENING, "people": 2}, 0.04), ({"tilt": 2}, 0.02)],
)
def test_frames_off_the_mapped_path_are_placed_within_centimetres(options, median):
    frames = repeat_frames(**options)[::2]
    estimates = located(frames)
    turns = [wrap_angle(e.pose.yaw - f.pose.yaw) for f, e in zip(frames, estimates, strict=True)]
    assert np.median(errors(frames, estimates)) < median
    assert errors(frames, estimates).max() < 0.5
    assert np.degrees(np.median(np.abs(turns))) < 0.2
    assert np.mean(statuses(estimates) == "ok") >= 0.9


@pytest.mark.parametrize("seed", range(8))
def test_a_turned_frame_gives_a_turned_pose(seed):
    random = np.random.default_rng(seed)
    frame = repeat_frames()[random.integers(len(repeat_frames()))]
    pixels = frame.image.grey()
    columns = random.integers(pixels.shape[1])
    turned = replace(frame, image=ArrayImage(np.roll(pixels, columns, axis=1)))
    before, after = (estimate.pose for estimate in located([frame, turned]))
    turn = columns / pixels.shape[1] * math.tau
    assert before.distance_to(after) < 0.02
    assert abs(math.degrees(wrap_angle(after.yaw - before.yaw - turn))) < 0.3


def test_the_ellipse_holds_the_truth_about_as_often_as_it_claims():
    frames = repeat_frames() + repeat_frames(light=EVENING, people=2)
    surprises = []
    for frame, estimate in zip(frames, located(frames), strict=True):
        error = np.subtract(estimate.pose, frame.pose)[:2]
        surprises.append(error @ np.linalg.solve(estimate.covariance[:2, :2], error))
    assert np.mean(np.less(surprises, 5.991)) >= 0.85
    assert np.median(surprises) > 0.3


def test_a_half_hidden_frame_is_placed_and_its_outliers_are_the_hidden_half():
    frame = repeat_frames()[20]
    pixels = frame.image.grey().copy()
    pixels[:, :256] = foreign_frames()[5].image.grey()[:, :256]
    whole, half = located([frame, replace(frame, image=ArrayImage(pixels))])
    hidden, seen = np.hsplit(half.compare().outliers, 2)
    assert half.pose.distance_to(frame.pose) < 0.05
    assert 0.3 < half.inliers / whole.inliers < 0.7
    assert hidden.mean() > 3 * seen.mean()


def test_mostly_hidden_frames_are_found_from_parts_of_the_horizon():
    frames = scenarios.hidden(repeat_frames()[::4], 0.6, foreign_frames())
    estimates = located(frames)
    right = errors(frames, estimates) < 0.5
    assert right.mean() >= 0.8
    assert "ok" not in statuses(estimates)[~right]


@pytest.mark.parametrize("make", [list, scenarios.blank, scenarios.noise])
def test_what_is_not_in_the_map_is_never_ok_and_still_has_a_guess(make):
    estimates = located(make(foreign_frames()[::3]))
    assert "ok" not in statuses(estimates)
    for estimate in estimates:
        assert np.isfinite(estimate.pose).all()
        assert np.linalg.eigvalsh(estimate.covariance[:2, :2]).min() > 0.25**2


def test_an_off_centre_turned_camera_gives_the_pose_of_the_base():
    route = routes.repeat(building(), weave=0.1)[10:50:8]
    frames = list(SimulatedDrive(building(), route, mount=Pose(0.25, -0.1, 2.0)).frames())
    estimates = located(frames)
    assert errors(frames, estimates).max() < 0.04
    assert abs(wrap_angle(estimates[0].pose.yaw - frames[0].pose.yaw)) < 0.01


def test_the_embedding_alone_sees_sideways_and_between_its_viewpoints():
    frames, medians = repeat_frames()[::2], []
    for interpolation in (True, False):
        settings = LocalizationSettings(parallax=False, interpolation=interpolation)
        estimates = located(frames, Localizer(small_map(), settings))
        medians.append(np.median(errors(frames, estimates)))
    assert medians[0] < 0.09 < medians[1] < 0.2
    for estimate in estimates:
        assert np.hypot(*(small_map().viewpoints - estimate.pose[:2]).T).min() < 1e-6


def test_hypothesize_and_test_is_what_places_a_mostly_hidden_frame():
    frames = scenarios.hidden(repeat_frames()[::3], 0.7, foreign_frames())
    plain = Localizer(small_map(), LocalizationSettings(hypothesize_and_test=False))
    robust, projected = (errors(frames, located(frames, each)) < 0.5 for each in (None, plain))
    assert robust.mean() > projected.mean() + 0.1
    assert errors(repeat_frames()[::8], located(repeat_frames()[::8], plain)).max() < 0.05


def test_frames_up_to_two_metres_aside_are_placed():
    frames = list(SimulatedDrive(building(), routes.wide(building())[::3], seed=2).frames())
    misses = errors(frames, located(frames))
    assert np.mean(misses < 0.25) >= 0.97
    assert np.median(misses) < 0.015


def test_a_higher_tilted_camera_is_placed():
    frames = repeat_frames(camera_height=1.25, sway=6, pivot_at_camera=True)[::3]
    misses = errors(frames, located(frames))
    assert np.mean(misses < 0.25) >= 0.9
    assert np.median(misses) < 0.015


def test_a_scene_without_parallax_leaves_the_interpolated_pose():
    flat = [replace(each, range_steps=0 * each.range_steps) for each in small_map().keyframes]
    far_away = replace(small_map(), keyframes=tuple(flat))
    frames = repeat_frames()[5:40:6]
    refined = located(frames, Localizer(far_away))
    interpolated = located(frames, Localizer(far_away, LocalizationSettings(parallax=False)))
    assert [each.pose for each in refined] == [each.pose for each in interpolated]


def test_a_map_that_could_not_test_itself_trusts_nothing():
    untested = Localizer(replace(small_map(), trials=small_map().trials[:0]))
    assert "ok" not in statuses(located(repeat_frames()[:3], untested))
