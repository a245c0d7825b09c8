from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from small_world import building, small_map

from appearance_loc.errors import InputError
from appearance_loc.mapping.map_file import load_map
from appearance_loc.mapping.occupancy import derive_occupancy
from appearance_loc.mapping.occupancy_file import FREE, OCCUPIED
from benchmarks.occupancy import LEAST_FREE, MOST_INSIDE, copies, floor_of, score

pytestmark = pytest.mark.slow


def with_keyframes(**fields):
    keyframes = tuple(replace(each, **fields) for each in small_map().keyframes)
    return replace(small_map(), keyframes=keyframes)


def with_calibration(**fields):
    return replace(small_map(), calibration=replace(small_map().calibration, **fields))


def without_ranges():
    return with_keyframes(range_steps=np.zeros_like(small_map().keyframes[0].range_steps))


def looking_up():
    mask = small_map().calibration.mask & (small_map().grid.elevations > 0)[:, None]
    return with_calibration(mask=mask)


def bare_walls():
    """Nothing has a pattern, and the ranges say that all is far away."""
    first = small_map().keyframes[0]
    levels = np.ones(first.range_steps.shape)
    bare = first.pack(
        first.source, first.camera, np.full(first.view.shape, 128), levels, levels < 0
    )
    return with_keyframes(jpeg=bare.jpeg, range_steps=bare.range_steps)


def test_the_floor_is_free_and_the_walls_are_occupied():
    occupancy, path = derive_occupancy(small_map()), small_map().poses[:, :2]
    free, inside, phantom = score(occupancy, path, floor_of(building()))

    assert free >= LEAST_FREE and inside <= MOST_INSIDE and phantom < 5
    assert (occupancy.cells == OCCUPIED).sum() * occupancy.resolution**2 > 2
    assert occupancy.origin.yaw == 0


@pytest.mark.parametrize("blind", [without_ranges, looking_up, bare_walls])
def test_where_no_floor_was_seen_only_the_path_is_free(blind):
    occupancy, path = derive_occupancy(blind()), small_map().poses[:, :2]

    assert (occupancy.at(path) == FREE).all()
    assert score(occupancy, path, floor_of(building())).free < 20


def test_the_way_between_sparse_keyframes_is_free_but_a_jump_is_not():
    map = without_ranges()
    sparse = replace(map, keyframes=map.keyframes[::4])
    ends = replace(map, keyframes=(map.keyframes[0], map.keyframes[-1]))

    assert (derive_occupancy(sparse).at(map.poses[:-4, :2]) == FREE).all()
    assert derive_occupancy(ends).at(ends.poses[:, :2].mean(axis=0)[None]) != FREE


def test_while_left_may_be_right_only_what_is_free_either_way_is_free():
    known = derive_occupancy(small_map()).cells == FREE
    unknown = derive_occupancy(with_calibration(unknown=("mirrored",))).cells == FREE

    assert not (unknown & ~known).any()
    assert 0.4 < unknown.sum() / known.sum() < 0.95


def test_utm_coordinates_change_nothing_but_the_origin():
    near = derive_occupancy(small_map())
    far = derive_occupancy(copies(small_map(), [(500_000, 5_000_000)]))

    assert np.subtract(far.origin, near.origin).tolist() == [500_000, 5_000_000, 0]
    assert np.mean(far.cells != near.cells) < 0.001


def test_a_site_that_is_too_large_is_refused_with_the_limit():
    with pytest.raises(InputError, match="at most 250,000 square metres"):
        derive_occupancy(copies(small_map(), [(0, 0), (500_000, 5_000_000)]))


def test_a_map_of_format_1_has_one_too():
    map = load_map(Path(__file__).with_name("stored") / "format-1.alm")
    assert (derive_occupancy(map).at(map.poses[:, :2]) == FREE).all()
