"""Keyframes against the same views rendered without people."""

from functools import cache

import numpy as np
import pytest
from small_world import building, mapped

from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.evaluation.simulation import DAY, EVENING, SimulatedDrive, routes

pytestmark = pytest.mark.slow

PERSON = 25  # grey levels by which a person's pixel differs from the wall's
PAUSE_AT, PAUSE = 12, 40


def share_of_people_left(map, keyframes, crowded, empty):
    unwrap = Unwrapper(map.calibration.camera, map.grid).unwrap
    before = after = 0
    for keyframe, full, clear in zip(keyframes, crowded, empty, strict=True):
        truth = unwrap(clear.image)
        people = differing(unwrap(full.image), truth) & map.mask.fine
        before, after = (
            before + people.sum(),
            after + np.sum(people & differing(keyframe.view, truth)),
        )
    return after / before


def differing(strip, truth):
    exposure = np.median(truth / np.maximum(strip, 1))
    return np.abs(exposure * strip - truth) > PERSON


@cache
def drive(people):
    return list(SimulatedDrive(building(), routes.tour(building())[:40], people=people).frames())


def test_most_of_the_people_who_pass_a_moving_robot_stay_out_of_the_map():
    left = [
        share_of_people_left(map, map.keyframes, drive(3), drive(0))
        for map in (mapped(drive(3)), mapped(drive(3), robust_learning=False))
    ]
    assert left[0] < 0.5 * left[1]


def test_a_pause_gives_a_view_for_each_light_and_none_of_the_people():
    route = routes.paused(routes.tour(building())[:20], PAUSE_AT, PAUSE)
    crowded, empty = (
        list(
            SimulatedDrive(building(), route, light=(DAY, EVENING), people=people, tilt=0).frames()
        )
        for people in (4, 0)
    )
    map = mapped(crowded)
    looks = [each for each in map.keyframes if np.allclose(each.pose[:2], route[PAUSE_AT, :2])]
    unwrap = Unwrapper(map.calibration.camera, map.grid).unwrap
    pause = slice(PAUSE_AT, PAUSE_AT + PAUSE)
    backgrounds = [unwrap(frame.image) for frame in empty[pause]]

    def stray_pixels(strip):
        return min(np.mean(differing(strip, each)[map.mask.fine]) for each in backgrounds)

    usual = np.median([stray_pixels(unwrap(frame.image)) for frame in crowded[pause][::5]])
    assert looks
    assert max(stray_pixels(each.view) for each in looks) < 0.25 * usual
