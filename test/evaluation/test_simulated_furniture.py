"""Furniture that has moved since the map was made."""

from dataclasses import replace

import numpy as np
import pytest

from appearance_loc.evaluation.simulation import Building, routes
from appearance_loc.evaluation.simulation.building import furnished
from appearance_loc.evaluation.simulation.interior import Interior
from appearance_loc.evaluation.simulation.solids import X0, Y0, Textures

BUILDING = Building(1, rooms=2)


def hall():
    plan = Building(0, loop=True).plan
    return Interior(plan.rooms[0], plan, Textures())


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_the_share_asked_for_is_rearranged(share):
    interior = hall()
    before = interior.pieces
    interior.rearrange(share, seed=0)
    after = {piece.solids[0].texture: piece for piece in interior.pieces}
    moves = np.array([np.linalg.norm(after[p.solids[0].texture].centre - p.centre) for p in before])
    assert abs(np.count_nonzero(moves) - share * len(before)) < 1
    assert np.all((moves == 0) | (moves >= 0.5))
    for piece in interior.pieces:
        corners = np.array(piece.solids)[:, [X0, Y0]]
        assert corners.min(axis=0) == pytest.approx(piece.low, abs=0.15)


def test_furniture_slides_by_the_offset_until_something_stops_it():
    interior = hall()
    before = np.array([piece.centre for piece in interior.pieces])
    interior.slide((0.3, -0.2))
    shares = (np.array([piece.centre for piece in interior.pieces]) - before) / (0.3, -0.2)
    assert np.median(shares, axis=0) == pytest.approx([1, 1])
    assert (shares.min(), shares.max()) == pytest.approx((0, 1))
    assert all(np.allclose(interior.room.inside(p.high, 0.1), p.high) for p in interior.pieces)


def test_the_arrangement_is_seeded_and_the_rest_of_the_building_stays():
    first, second = (replace(BUILDING, rearranged=0.5, arrangement=seed) for seed in (0, 1))
    assert np.array_equal(furnished(first).solids, furnished.__wrapped__(first).solids)
    assert not np.array_equal(furnished(first).solids, furnished(second).solids)
    assert np.array_equal(furnished(first).textures, furnished(BUILDING).textures)
    assert np.array_equal(routes.tour(first), routes.tour(BUILDING))


@pytest.mark.parametrize("change", [{"rearranged": 1}, {"slid": (1.5, -1.5)}])
def test_routes_stay_clear_of_moved_furniture(change):
    building = replace(BUILDING, **change)
    ways = [make(building) for make in (routes.repeat, routes.wide, routes.line, routes.grid)]
    assert building.clearance(routes.tour(building)[:, :2]).min() > 0.55
    assert building.clearance(np.vstack(ways)[:, :2]).min() > 0.15


def test_a_share_over_one_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        Building(rearranged=30)
