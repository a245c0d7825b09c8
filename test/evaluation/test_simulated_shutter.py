"""Blur, rolling shutter and seams, against sharp views from where the camera really was."""

import cv2
import numpy as np
import pytest

from appearance_loc.evaluation.simulation import Building, SimulatedDrive

BUILDING = Building(3, rooms=1, origin=(10.0, -5.0))
BASE = np.array([12.5, -3.4, 0.7])
MOTIONS = {"driving": np.array([0.7, 0.4, 0]), "turning": np.array([0, 0, 0.9])}  # in a second
FRONT, BACK = np.r_[64:192], np.r_[:64, 192:256]


def view(route, index=0, **options):
    """Between the ceiling and the deck, in grey."""
    options = {"width": 256, "tilt": 0, "noise": 0, "period": 1} | options
    return SimulatedDrive(BUILDING, np.array(route), **options).render(index)[20:80].mean(axis=2)


def passing(motion, **options):
    return view([BASE - motion, BASE, BASE + motion], 1, **options)


def difference(one, other):
    """In grey levels, apart from the automatic exposure and the fine detail that warping loses."""
    return np.abs(cv2.blur(one * other.mean() / one.mean() - other, (3, 1))).mean()


@pytest.mark.parametrize("motion", MOTIONS.values(), ids=MOTIONS)
def test_blur_is_the_mean_of_the_views_during_the_exposure(motion):
    expected = np.mean([view([BASE + t * motion]) for t in np.linspace(-0.19, 0.19, 20)], axis=0)
    short, right, long = (
        difference(passing(motion, exposure=t), expected) for t in (0.2, 0.4, 0.6)
    )
    assert right < min(0.85 * short, 0.85 * long, 1.3)


@pytest.mark.parametrize("motion", MOTIONS.values(), ids=MOTIONS)
def test_a_rolling_shutter_takes_each_row_at_its_own_time(motion):
    times = 0.8 * ((np.arange(20, 80) + 0.5) / 128 - 0.5)
    expected = np.array([view([BASE + times[row] * motion])[row] for row in range(0, 60, 4)])
    error = difference(passing(motion, readout=0.8)[::4], expected)
    assert error < 0.5 * difference(passing(motion)[::4], expected)


def test_sway_blurs_a_standing_robots_view():
    moments = [view([BASE] * 2, 1, sway=8, period=t) for t in np.linspace(0.91, 1.09, 10)]
    expected = np.mean(moments, axis=0)
    error = difference(view([BASE] * 2, 1, sway=8, exposure=0.2), expected)
    assert error < 0.65 * difference(view([BASE] * 2, 1, sway=8), expected)


def test_neither_standing_nor_a_kidnapping_blurs():
    blurred = view([BASE, BASE, BASE + np.array([1, 1, 2])], 1, exposure=0.2, readout=0.2)
    assert np.abs(blurred - view([BASE])).max() <= 1


@pytest.mark.parametrize(("half", "ahead"), [(FRONT, 0.03), (BACK, -0.03)])
def test_each_lens_sees_its_half_from_its_own_place(half, ahead):
    expected = view([BASE + ahead * np.array([np.cos(BASE[2]), np.sin(BASE[2]), 0])])[:, half]
    assert difference(view([BASE], lens_gap=0.06)[:, half], expected) < 0.4
    assert difference(view([BASE])[:, half], expected) > 0.8


def test_each_lens_has_its_own_gain():
    ratio = view([BASE], lens_gains=(1.2, 0.8)) / view([BASE])
    assert np.median(ratio[:, FRONT]) / np.median(ratio[:, BACK]) == pytest.approx(1.5, abs=0.01)
