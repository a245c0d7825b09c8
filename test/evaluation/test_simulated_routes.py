import itertools

import numpy as np
import pytest

from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes, site
from appearance_loc.evaluation.simulation.building import furnished
from appearance_loc.evaluation.simulation.solids import X0, X1, Y0, Y1, Z0, Z1
from appearance_loc.geometry import Pose, wrap_angle

BUILDING = Building(2)
RING = Building(0, loop=True, origin=(40.0, -3.0))


@pytest.mark.parametrize("building", [*map(Building, range(5)), Building(twin_corridors=True)])
def test_routes_keep_clear_of_walls_and_furniture(building):
    solids = furnished(building).solids
    solids = solids[(solids[:, Z1] > 0.05) & (solids[:, Z0] < 1)]
    ways = [routes.tour(building), routes.repeat(building), routes.grid(building)]
    points = np.vstack(ways + [routes.line(building, room) for room in range(3)])[:, None, :2]
    nearest = np.clip(points, solids[:, [X0, Y0]], solids[:, [X1, Y1]])
    assert np.linalg.norm(nearest - points, axis=2).min() > 0.15


def test_the_repeat_weaves_around_the_tour():
    offsets = routes.repeat(BUILDING)[:, None, :2] - routes.tour(BUILDING, 0.02)[:, :2]
    assert np.linalg.norm(offsets, axis=2).min(axis=1).max() == pytest.approx(0.4, abs=0.02)


def test_clearance_is_the_distance_to_the_nearest_wall_or_furniture():
    doorway = RING.plan.doors[1] + RING.origin
    across = doorway + np.array([(0, 0), (0, 0.5), (0, 0.9)])
    assert RING.clearance(across) == pytest.approx([0.74, 0.24, 0])  # to the skirting
    assert RING.clearance(RING.plan.rooms[0].centre + RING.origin) > 2.5


@pytest.mark.parametrize("building", [BUILDING, RING, Building(5, twin_corridors=True)])
def test_the_wide_route_goes_two_metres_aside_and_keeps_clear(building):
    positions = routes.wide(building, turns=0)[:, :2]
    offsets = positions[:, None] - routes.tour(building, 0.02)[:, :2]
    aside = np.linalg.norm(offsets, axis=2).min(axis=1)
    assert 1.8 < aside.max() < 2.05
    assert np.median(aside) > 0.5
    assert building.clearance(positions).min() > 0.3
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1) == pytest.approx(0.15, abs=0.02)


def test_the_wide_route_turns_on_the_spot():
    steps = np.diff(routes.wide(BUILDING, turns=2), axis=0)
    turning = np.degrees(wrap_angle(steps[~steps[:, :2].any(axis=1), 2]))
    assert np.abs(turning) == pytest.approx([15] * 48)


def test_the_loop_passes_every_room_and_returns_to_its_start():
    route = routes.loop(RING, laps=2)
    assert route[-1] == pytest.approx(route[0])
    assert np.linalg.norm(np.diff(route[:, :2], axis=0), axis=1).max() < 0.13
    assert np.unwrap(route[:, 2])[-1] - route[0, 2] == pytest.approx(4 * np.pi)
    assert len({id(RING.plan.room_at(place)) for place in route[:, :2] - RING.origin}) == 6
    assert RING.clearance(route[:, :2]).min() > 0.65


def test_a_loop_needs_its_own_plan():
    with pytest.raises(ValueError, match="no loop"):
        routes.loop(BUILDING)
    with pytest.raises(ValueError, match="choose one"):
        Building(loop=True, twin_corridors=True)


def test_the_rooms_of_a_site_never_overlap():
    rooms = [(r.low + b.origin, r.high + b.origin) for b in site(25) for r in b.plan.rooms]
    for (low, high), (other_low, other_high) in itertools.combinations(rooms, 2):
        assert (np.minimum(high, other_high) - np.maximum(low, other_low)).min() < 1e-9


def test_odometry_drifts_slowly_and_misses_a_kidnapping():
    tour = routes.tour(BUILDING)
    wheels = SimulatedDrive(BUILDING, tour).odometry
    assert 0.02 < Pose(*tour[0]).compose(Pose(*wheels[-1])).distance_to(Pose(*tour[-1])) < 4
    wheels = SimulatedDrive(BUILDING, tour[[0, 1, 150]]).odometry
    assert wheels[2] == pytest.approx(wheels[1])


def test_a_late_camera_pairs_images_with_later_poses_until_its_delay_is_known():
    tour = routes.tour(BUILDING)
    drive = SimulatedDrive(BUILDING, tour, camera_delay=0.25, period=0.25)
    assert next(drive.frames()).pose == pytest.approx(tour[1])
    assert next(drive.frames(delay=0.25)).pose == pytest.approx(tour[0])
