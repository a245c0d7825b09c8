from dataclasses import replace

import numpy as np
import pytest
from small_world import (
    building,
    errors,
    foreign_frames,
    mapped,
    repeat_frames,
    statuses,
    tour_frames,
)

from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import (
    CROWD_RADIUS,
    DAY,
    EVENING,
    Building,
    SimulatedDrive,
    routes,
)
from appearance_loc.geometry import Pose
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.map_file import load_map, save_map
from appearance_loc.mapping.refresh import MOST_DRIVES, Score, _judged
from appearance_loc.mapping.revision import revised
from benchmarks.scenarios import kidnapped, without_odometry, without_poses

pytestmark = pytest.mark.slow

MAPPED = 45  # frames of the tour
ONWARD = slice(MAPPED - 20, MAPPED + 35)


@pytest.fixture(scope="module")
def map():
    return mapped(tour_frames()[:MAPPED], axes=12)


def located(map, frames):
    localizer = Localizer(map)
    return [localizer.locate(frame) for frame in frames]


def moved(frames, by):
    return [replace(frame, pose=by.compose(frame.pose)) for frame in frames]


def added_errors(extended, frames):
    """Metres between the last drive's keyframes and the truth."""
    truth = {frame.stamp: frame.pose for frame in frames}
    added = [each for each in extended.keyframes if each.source.drive == len(extended.drives) - 1]
    return np.array([each.pose.distance_to(truth[each.source.stamp]) for each in added])


@pytest.mark.parametrize(
    ("prepared", "tolerance"),
    [
        (list, 1e-9),
        (lambda frames: moved(frames, Pose(20, -3, 2.0)), 0.01),
        (lambda frames: moved(frames, Pose(0.4, 0, 0)), 0.01),
        (without_poses, 0.04),
        (lambda frames: without_odometry(without_poses(frames)), 0.06),
    ],
    ids=["poses", "another frame", "a shifted frame", "odometry", "images"],
)
def test_new_ground_joins_the_map_whatever_the_drive_has(map, prepared, tolerance):
    extended = mapped(prepared(tour_frames()[ONWARD]), base=map)
    assert extended.keyframes[:MAPPED] == map.keyframes
    assert extended.settings == map.settings
    assert len(added := added_errors(extended, tour_frames())) >= 25
    assert added.max() < tolerance
    assert np.hypot(*np.diff(extended.poses[:, :2], axis=0).T).max() < 0.25
    frames = repeat_frames()[2:50:4]
    assert errors(frames, located(extended, frames)).max() < tolerance + 0.04


def test_drives_with_only_odometry_make_one_map_in_the_frame_of_the_first():
    first, second = tour_frames()[:MAPPED], repeat_frames()[15:55]
    both = mapped(without_poses(first), without_poses(second))
    in_that_frame = moved(second, first[0].pose.inverse())
    assert added_errors(both, in_that_frame).max() < 0.15  # The wheels misjudge the scale.


def test_a_drive_that_was_carried_halfway_is_placed_in_both_parts(map):
    frames = kidnapped(repeat_frames()[:10], tour_frames()[ONWARD][5:])
    assert added_errors(mapped(without_poses(frames), base=map), frames).max() < 0.05


def test_keyframes_keep_their_ids_drives_stamps_and_odometry(map, tmp_path):
    save_map(mapped(tour_frames()[ONWARD], base=map), tmp_path / "site.alm")
    loaded, last = load_map(tmp_path / "site.alm"), tour_frames()[ONWARD][-1]
    sources = [keyframe.source for keyframe in loaded.keyframes]
    assert [drive.name for drive in loaded.drives] == ["clip", "clip (2)"]
    assert sources[:MAPPED] == [keyframe.source for keyframe in map.keyframes]
    assert len({source.id for source in sources}) == len(sources)
    assert sources[-1][1:4] == (1, last.stamp, last.odometry)


def test_a_drive_is_dated_by_its_stamps_where_they_are_a_clock(map):
    frames = [replace(each, stamp=each.stamp + 1.7e9) for each in repeat_frames()[:12]]
    first, second = mapped(frames, base=map).drives
    assert (first.date[:6], second.date) == ("added ", "2023-11-14 22:30 UTC")


@pytest.mark.parametrize("crowd", [{}, {"people": 14, "people_within": CROWD_RADIUS}])
def test_a_drive_that_shows_nothing_new_changes_nothing(map, crowd):
    again = mapped(without_poses(repeat_frames(**crowd)[:28]), base=map)
    assert (again.keyframes, again.regions) == (map.keyframes, map.regions)
    assert "is as it was" in again.notes[-1]
    assert len(mapped(repeat_frames()[:12], base=again).drives) == 2


def test_a_parked_robot_outdates_nothing(map):
    beside = Pose(*map.poses[20]).compose(Pose(0, 0.7, 0))
    parked = SimulatedDrive(building(), np.tile(beside, (30, 1)), light=(DAY, EVENING))
    assert mapped(list(parked.frames()), base=map).keyframes[:MAPPED] == map.keyframes


def test_another_light_is_added_and_the_old_one_stays(map):
    both = mapped(without_poses(repeat_frames(light=EVENING)[:28]), base=map)
    assert both.keyframes[:MAPPED] == map.keyframes
    assert MAPPED < len(both.keyframes) < 1.5 * MAPPED
    localizer = Localizer(both)
    for light in (DAY, EVENING):
        frames = repeat_frames(light=light, people=1)[5:24:3]
        estimates = located(both, frames)
        assert set(statuses(estimates)) == {"ok"}
        assert errors(frames, estimates).max() < 0.03
    best = [localizer.search(localizer.camera.look(frame))[0] for frame in frames]
    assert np.median(both.drive_of[[each.reference.keyframe for each in best]]) == 1


@pytest.fixture(scope="module")
def aisle():
    building = Building(3, aisle=True)
    return building, mapped(list(SimulatedDrive(building, routes.tour(building, 0.2)).frames()))


@pytest.mark.parametrize(("metres", "prepared"), [(0.3, list), (0.6, without_poses)])
def test_racks_that_slid_are_replaced_and_the_building_stays(aisle, metres, prepared):
    building, map = aisle
    slid = replace(building, slid=(metres, 0.0))
    route = routes.repeat(slid, 0.2, weave=0.2)
    refreshed = mapped(prepared(list(SimulatedDrive(slid, route, seed=1).frames())), base=map)
    frames = list(SimulatedDrive(slid, map.poses[35:80:5], seed=2).frames())
    assert np.median(errors(frames, located(map, frames))) == pytest.approx(metres, abs=0.05)
    assert np.median(errors(frames, located(refreshed, frames))) < 0.02
    assert refreshed.keyframes[0] is map.keyframes[0]
    assert len(refreshed.changes) > 30 and np.ptp(refreshed.changes[:, 0]) < 17
    assert f"removed {len(refreshed.changes)} whose scene has changed" in refreshed.notes[-1]


@pytest.mark.parametrize("prepared", [list, without_poses])
def test_a_drive_may_end_among_racks_that_slid(aisle, prepared):
    building, map = aisle
    slid = replace(building, slid=(0.5, 0.0))
    frames = list(SimulatedDrive(slid, routes.repeat(slid, 0.2, weave=0.2)[:70], seed=1).frames())
    added = added_errors(mapped(prepared(frames), base=map), frames)
    assert len(added) > 10 and np.median(added) < 0.1


def test_a_place_keeps_the_lights_that_differ_most():
    lights = {number: Score(0.3, 0.7, light, 0) for number, light in enumerate((0.3, 0.1, 0.2))}
    assert len(lights) == MOST_DRIVES
    assert _judged(lights, convincing=0.3) == (True, [], [1])
    assert _judged(lights | {1: Score(0.3, 0.7, 0.1, 1)}, convincing=0.3) == (True, [1], [])


def test_another_building_is_refused_with_or_without_poses(map):
    onto_the_route = Pose(*map.poses[0]).compose(foreign_frames()[0].pose.inverse())
    with pytest.raises(InputError, match=r"frame \d+\.jpg would lie on mapped ground"):
        mapped(moved(foreign_frames(), onto_the_route), base=map)
    beside_it = (
        Pose(*map.poses[15]).compose(Pose(0, 0.9)).compose(foreign_frames()[0].pose.inverse())
    )
    with pytest.raises(InputError, match="would lie on mapped ground"):
        mapped(moved(foreign_frames()[:6], beside_it), base=map)
    across_it = Pose(*map.poses[25]).compose(Pose(0, -1.0, 1.57))
    across_it = across_it.compose(foreign_frames()[0].pose.inverse())
    with pytest.raises(InputError, match="would lie on mapped ground"):
        mapped(moved(foreign_frames(), across_it), base=map)
    with pytest.raises(InputError, match="cannot be placed"):
        mapped(without_poses(foreign_frames()), base=map)


def test_a_posed_drive_apart_from_the_map_is_added_as_it_is(map):
    frames = moved(foreign_frames()[:15], Pose(40, 0, 0))
    extended = mapped(frames, base=map)
    assert added_errors(extended, frames).max() < 1e-9
    assert any("only its poses place it" in note for note in extended.notes)


def test_an_unmapped_twin_that_leads_into_another_room_is_refused():
    twins = Building(4, twin_corridors=True)
    frames = list(SimulatedDrive(twins, routes.tour(twins, 0.2)).frames())
    first_half = [each for each in frames if each.pose.y < 11]
    second_corridor = [each for each in frames if each.pose.x > 17]
    with pytest.raises(InputError, match="shows another place"):
        mapped(without_poses(second_corridor), base=mapped(first_half))


def test_without_checks_poses_keep_their_own_frame(map):
    frames = moved(tour_frames()[:15], Pose(20, 0, 0))
    extended = mapped(frames, base=map, check_poses=False)
    assert added_errors(extended, frames).max() < 0.01
    assert any("WARNING: Its poses are in another frame" in note for note in extended.notes)


def test_a_revision_learns_only_what_is_near_and_leaves_no_hole(map):
    site = mapped(moved(foreign_frames()[:15], Pose(40, 0, 0)), base=map)
    assert site.regions[: len(map.regions)] == map.regions
    shorter = revised(site, np.arange(10, 20))
    assert np.array_equal(shorter.poses, np.delete(site.poses, np.s_[10:20], axis=0))
    assert len(np.unique(shorter.viewpoints, axis=0)) == len(shorter.viewpoints)
    assert all(shorter.covers(Pose(*each), margin=-0.49) for each in shorter.poses)
    distances = np.hypot(*(shorter.viewpoints - shorter.poses[shorter.drawn_from, :2]).T)
    assert distances.max() < 3
    assert shorter.trials["keyframe"].max() == len(shorter.keyframes) - 1
    assert [each.name for each in revised(site, np.arange(MAPPED)).drives] == ["clip (2)"]
