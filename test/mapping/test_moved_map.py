import re
from dataclasses import replace

import numpy as np
import pytest
from small_world import repeat_frames, small_localizer, small_map

from appearance_loc.geometry import Pose, difference
from appearance_loc.localization.localizer import Localizer
from appearance_loc.map.map import describe_reach
from appearance_loc.mapping.edit import moved
from appearance_loc.mapping.map_arrays import to_arrays
from appearance_loc.mapping.regions import learn_regions
from appearance_loc.parallel import silently

pytestmark = pytest.mark.slow

ORIGIN = Pose(-12.5, 3.0, 0.83)  # The turn ends half way between two of a basis's columns.


@pytest.mark.parametrize("origin", [ORIGIN, Pose(5e5, 5.4e6, -2.5)])
def test_poses_in_a_moved_map_are_the_moved_poses(origin):
    localizer = Localizer(moved(small_map(), origin))
    for frame in repeat_frames()[::4]:
        before, after = small_localizer().locate(frame), localizer.locate(frame)
        assert after.status == before.status
        assert difference(origin.compose(before.pose), after.pose) == pytest.approx(0, abs=0.02)


def test_turned_views_are_like_those_that_are_learnt_there():
    def own_views(map):
        """At the keyframes, in their order."""
        views = {}
        for region in map.regions:
            axes, coordinates = region.unit_space()
            own = [tuple(each) for each in region.positions[: region.own].tolist()]
            views.update(zip(own, coordinates @ axes, strict=False))
        return np.array([views[each.pose[:2]] for each in map.keyframes])

    map = moved(small_map(), ORIGIN)
    learnt = replace(map, regions=learn_regions(map.keyframes, map.mask, map.settings, silently))
    assert np.median(np.sum(own_views(map) * own_views(learnt), axis=1)) > 0.9


def test_moving_back_restores_all_that_has_a_place():
    map = replace(small_map(), changes=np.array([[1.0, 2.0]]))
    there = moved(map, ORIGIN)
    first, back = to_arrays(map), to_arrays(moved(there, ORIGIN.inverse()))
    for name in ("cameras", "viewpoints", "changes"):
        assert back[name] == pytest.approx(first[name], abs=1e-9)
    assert there.changes[0] == pytest.approx(ORIGIN.compose(Pose(1, 2))[:2])
    assert there.keyframes[5].source.given == ORIGIN.compose(map.keyframes[5].source.given)
    assert there.keyframes[5].source.odometry == map.keyframes[5].source.odometry


def test_trials_turn_with_the_map():
    before, after = small_map().trials, moved(small_map(), Pose(7, 8, np.pi / 2)).trials
    for name in ("error", "interpolation_error"):
        assert after[name][:, :2] == pytest.approx(before[name][:, [1, 0]] * (-1, 1))
    assert after["covariance"][:, 0, 0] == pytest.approx(before["covariance"][:, 1, 1])


def test_a_turned_map_covers_as_much_floor():
    maps = small_map(), moved(small_map(), ORIGIN)
    before, after = (int(re.search(r"(\d+) square", describe_reach(each))[1]) for each in maps)
    assert after == pytest.approx(before, abs=1)
