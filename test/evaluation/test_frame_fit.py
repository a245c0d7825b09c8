import math

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

from appearance_loc.evaluation.frame_fit import FrameFit, fit_frames
from appearance_loc.geometry import Pose

ORIGIN = Pose(500_000.0, 5_000_000.0, -2.5)
ALONG = np.linspace(0, 20, 200)
PATH = np.column_stack([ALONG, 3 * np.sin(ALONG / 3), ALONG / 10])


def seen(poses, scale=1.0):
    return np.array([ORIGIN.compose(Pose(scale * x, scale * y, yaw)) for x, y, yaw in poses])


@pytest.mark.parametrize("scale", [1.0, 0.5])
@pytest.mark.parametrize("wrong", [0, 5, 70])
def test_a_stretch_in_a_look_alike_does_not_pull_the_fit(scale, wrong):
    estimates = PATH.copy()
    estimates[:wrong] += (8, 1, 0)
    fit = fit_frames(estimates, seen(PATH, scale), with_scale=scale != 1)
    assert (*fit.origin, fit.scale) == pytest.approx((*ORIGIN, scale), abs=1e-6)
    assert fit.inliers == len(PATH) - wrong


def test_without_outliers_it_is_least_squares_and_a_rigid_fit_keeps_the_scale():
    target = seen(PATH + np.random.default_rng(0).normal(0, 0.02, PATH.shape), 1.01)
    target[:, 2] = np.nan
    fit = fit_frames(PATH, target)
    points, goals = (each[:, :2] - each[:, :2].mean(axis=0) for each in (PATH, target))
    expected = points @ orthogonal_procrustes(points, goals)[0] + target[:, :2].mean(axis=0)
    np.testing.assert_allclose([fit.apply(Pose(*p))[:2] for p in PATH], expected, 0, 1e-6)


def test_a_mirrored_path_does_not_fit():
    target = seen(PATH * (1, -1, -1))
    fit = fit_frames(PATH, target)
    errors = [math.dist(fit.apply(Pose(*a))[:2], b[:2]) for a, b in zip(PATH, target, strict=True)]
    assert np.mean(errors) > 1


@pytest.mark.parametrize("with_scale", [False, True])
def test_headings_turn_the_fit_of_a_robot_that_stands(with_scale):
    noise = np.random.default_rng(0).normal(0, 0.002, (2, 50, 3))
    fit = fit_frames(noise[0], seen(noise[1]), with_scale)
    assert (*fit.origin, fit.scale) == pytest.approx((*ORIGIN, 1), abs=0.005)


def test_undo_is_the_inverse_of_apply():
    fit, pose = FrameFit(ORIGIN, 1.3, 0), Pose(1, 2, 3)
    assert fit.undo(fit.apply(pose)) == pytest.approx(pose)
