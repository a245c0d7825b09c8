from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import cKDTree
from small_world import building, errors, mapped, repeat_frames, small_map, statuses, tour_frames

from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import DAY, EVENING, SimulatedDrive, routes
from appearance_loc.geometry import Pose
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.map_file import load_map, save_map
from appearance_loc.mapping.regions import BORDER_VIEWS, REGION_SIZE, cluster
from appearance_loc.recordings.images.encoded import EncodedImage
from benchmarks import scenarios
from benchmarks.scenarios import with_pose_noise
from benchmarks.trust import counts

pytestmark = pytest.mark.slow

SHORT = 30  # frames of the tour


def located(map, frames):
    localizer = Localizer(map)
    return [localizer.locate(frame) for frame in frames]


def moved(frames, by):
    return [replace(frame, pose=by.compose(frame.pose)) for frame in frames]


@pytest.fixture(scope="module")
def short_map():
    return mapped(tour_frames()[:SHORT], axes=12)


def test_utm_coordinates_lose_no_precision(short_map):
    utm = Pose(654_321.123, 5_432_109.876, 0)
    far = mapped(moved(tour_frames()[:SHORT], utm), axes=12)
    frames = repeat_frames()[2:16:3]
    near_poses, far_poses = ([e.pose for e in located(each, frames)] for each in (short_map, far))
    assert np.subtract(far_poses, utm) == pytest.approx(np.array(near_poses), abs=2e-3)


def test_extending_keeps_the_old_keyframes_and_settings_and_covers_the_new_drive(short_map):
    extended = mapped(tour_frames()[SHORT - 10 : 2 * SHORT], base=short_map)
    old = len(short_map.keyframes)
    assert np.array_equal(extended.poses[:old], short_map.poses)
    assert len(extended.keyframes) == old + SHORT
    assert extended.settings == short_map.settings
    frames = repeat_frames()[2:36:3]
    assert errors(frames, located(extended, frames)).max() < 0.1


@pytest.mark.parametrize("shift", [Pose(20, 0, 0), Pose(0.7, 0, 0), Pose(0, 0, 0.5)])
def test_a_drive_in_another_map_frame_is_refused_with_the_place(short_map, shift):
    with pytest.raises(InputError, match=r"another map frame.*frame \d+\.jpg is posed at"):
        mapped(moved(repeat_frames()[:16], shift), base=short_map)


def test_that_refusal_holds_within_one_command_and_can_be_overruled():
    drives = tour_frames()[:15], moved(tour_frames()[:15], Pose(20, 0, 0))
    with pytest.raises(InputError, match="another map frame"):
        mapped(*drives)
    assert "WARNING" in mapped(*drives, check_poses=False).notes[-1]


def test_twins_within_one_region_are_each_interpolated_in_their_own_place():
    twins = tour_frames()[:15], moved(tour_frames()[:15], Pose(20, 0, 0))
    localizer = Localizer(mapped(*twins, check_poses=False))
    here, there = localizer.search(localizer.camera.look(repeat_frames()[5]))[:2]
    assert here.pose.distance_to(there.pose) == pytest.approx(20, abs=0.1)
    assert max(each.pose.distance_to(each.interpolated) for each in (here, there)) < 0.6


def test_drives_under_two_lights_merge_into_a_map_that_knows_both(short_map):
    route = routes.tour(building())[:SHORT]
    evening = list(SimulatedDrive(building(), route, light=EVENING, people=2, seed=3).frames())
    both = mapped(evening, base=short_map)
    for light in (DAY, EVENING):
        frames = repeat_frames(light=light)[2:16:2]
        estimates = located(both, frames)
        assert set(statuses(estimates)) == {"ok"}
        assert errors(frames, estimates).max() < 0.05
    inliers = [np.mean([e.inliers for e in located(each, frames)]) for each in (short_map, both)]
    assert inliers[1] > inliers[0] + 0.05


def test_damaged_blank_and_unposed_frames_are_skipped_and_counted():
    frames = list(tour_frames()[:15])
    frames[3] = replace(frames[3], image=EncodedImage(b"no picture"))
    frames[6] = replace(frames[6], pose=None)
    (frames[9],) = scenarios.blank(frames[9:10])
    map = mapped(frames)
    assert len(map.keyframes) == 12
    for words in ("1 unreadable", "1 without a pose", "1 blank"):
        assert words in " ".join(map.notes)


def test_a_robot_that_never_moves_gives_no_map():
    with pytest.raises(InputError, match="never move"):
        mapped([tour_frames()[0]] * 8)


def test_a_keyframe_takes_under_10_kb(tmp_path):
    save_map(small_map(), tmp_path / "site.alm")
    assert (tmp_path / "site.alm").stat().st_size / len(small_map().keyframes) < 10_000


def test_keyframes_keep_their_ids_drives_stamps_and_odometry(short_map, tmp_path):
    save_map(mapped(tour_frames()[SHORT : SHORT + 10], base=short_map), tmp_path / "site.alm")
    map = load_map(tmp_path / "site.alm")
    sources = [keyframe.source for keyframe in map.keyframes]
    assert [drive.name for drive in map.drives] == ["clip", "clip"]
    assert sources[:SHORT] == [keyframe.source for keyframe in short_map.keyframes]
    assert len({source.id for source in sources}) == SHORT + 10
    assert sources[-1][1:4] == (
        1,
        tour_frames()[SHORT + 9].stamp,
        tour_frames()[SHORT + 9].odometry,
    )


def test_viewpoints_span_the_free_floor_and_stay_out_of_walls_and_furniture():
    map = small_map()
    assert np.mean(building().clearance(map.viewpoints) > 0) > 0.97
    assert np.mean([map.covers(Pose(*pose)) for pose in routes.wide(building())]) > 0.97


@pytest.mark.parametrize("seed", range(5))
def test_every_viewpoint_has_one_region_and_no_region_grows_with_the_map(seed):
    random = np.random.default_rng(seed)
    positions = np.cumsum(random.normal(0, 0.1, (random.integers(1, 3000), 2)), axis=0)
    groups = cluster(positions)
    owned = np.concatenate([members[:own] for members, own in groups])
    assert sorted(owned) == list(range(len(positions)))
    assert max(len(members) for members, _ in groups) <= REGION_SIZE + BORDER_VIEWS
    assert len(groups) == -(-len(positions) // REGION_SIZE)


def test_no_seam_shows_between_regions():
    map, localizer = small_map(), Localizer(small_map())
    owners = map.region_of[cKDTree(map.viewpoints).query(map.poses[:, :2])[1]]
    borders = np.flatnonzero(np.diff(owners))
    middles = [Pose(*map.poses[k]).compose(Pose(0.05, 0.2, 1.0)) for k in borders]
    frames = list(SimulatedDrive(building(), np.array(middles)).frames())
    estimates = [localizer.locate(frame) for frame in frames]
    assert set(statuses(estimates)) == {"ok"}
    assert errors(frames, estimates).max() < 0.03


@pytest.mark.parametrize(
    ("scale", "every", "cause"), [(1000, 1, "give x and y in metres"), (1, 16, "record a frame")]
)
def test_a_map_that_cannot_place_its_own_frames_is_refused_with_the_cause(scale, every, cause):
    frames = [
        replace(
            frame,
            pose=Pose(scale * frame.pose.x, scale * frame.pose.y, frame.pose.yaw),
            odometry=None,
        )
        for frame in tour_frames()[::every][:20]
    ]
    with pytest.raises(InputError, match=f"placed only .* apart; {cause}"):
        mapped(frames)


def test_the_ellipse_allows_for_what_settling_left_of_the_noise(tmp_path):
    save_map(mapped(with_pose_noise(tour_frames()[:50], 0.03, 1.0)), tmp_path / "site.alm")
    frames, localizer = repeat_frames()[2:30], Localizer(load_map(tmp_path / "site.alm"))
    found = counts(frames, list(map(localizer.locate, frames)))
    assert found["held"] >= 0.9 * found["ok"] > 20
