from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from scipy.spatial import cKDTree
from small_world import building, errors, mapped, repeat_frames, small_map, statuses, tour_frames

from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import SimulatedDrive, routes
from appearance_loc.geometry import Pose
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.map_file import load_map, save_map
from appearance_loc.mapping.regions import BORDER_VIEWS, REGION_SIZE, cluster
from appearance_loc.recordings.images.encoded import EncodedImage
from benchmarks import scenarios
from benchmarks.scenarios import with_pose_noise, without_poses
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


def test_twins_within_one_region_are_each_interpolated_in_their_own_place():
    twins = tour_frames()[:15], moved(tour_frames()[:15], Pose(20, 0, 0))
    localizer = Localizer(mapped(*twins, check_poses=False))
    here, there = localizer.search(localizer.camera.look(repeat_frames()[5]))[:2]
    assert here.pose.distance_to(there.pose) == pytest.approx(20, abs=0.1)
    assert max(each.pose.distance_to(each.interpolated) for each in (here, there)) < 0.6


def test_damaged_blank_and_unposed_frames_are_skipped_and_counted():
    frames = list(tour_frames()[:15])
    frames[3] = replace(frames[3], image=EncodedImage(b"no picture"))
    frames[6] = replace(frames[6], pose=None, odometry=None)
    (frames[9],) = scenarios.blank(frames[9:10])
    map = mapped(frames)
    assert len(map.keyframes) == 12
    for words in ("1 unreadable", "1 without a pose", "1 blank"):
        assert words in " ".join(map.notes)


def test_odometry_bridges_the_time_before_slam_starts_and_its_gaps():
    frames = list(tour_frames()[:40])
    late = [
        *without_poses(frames[:10]),
        *frames[10:20],
        *without_poses(frames[20:30]),
        *frames[30:],
    ]
    poses = mapped(late).poses
    assert poses == pytest.approx(np.array([frame.pose for frame in frames]), abs=0.02)


@pytest.mark.parametrize(("veer", "tolerance"), [(0.0, 1e-9), (0.04, 0.1)])
def test_a_static_map_to_odom_gives_the_frame_but_not_the_drift(veer, tolerance):
    frames = [replace(frame, odometry=frame.pose) for frame in tour_frames()[:70]]
    static = [replace(frame, pose=frame.odometry) for frame in scenarios.with_drift(frames, veer)]
    true = np.array([frame.pose for frame in frames])
    assert mapped(static).poses == pytest.approx(true, abs=tolerance)


def test_a_robot_that_never_moves_gives_no_map():
    with pytest.raises(InputError, match="never move"):
        mapped([tour_frames()[0]] * 8)


def test_a_keyframe_takes_under_10_kb(tmp_path):
    save_map(small_map(), tmp_path / "site.alm")
    assert (tmp_path / "site.alm").stat().st_size / len(small_map().keyframes) < 10_000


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


def test_a_pose_that_wanders_off_a_parked_robot_adds_nothing():
    route = routes.paused(routes.tour(building())[:20], 19, 10)
    frames = list(SimulatedDrive(building(), route, people=2).frames())
    steps = np.random.default_rng(0).normal((0.004, 0.003, 0), (0.012, 0.012, 0.002), (400, 3))
    parked = [
        replace(frame, stamp=frames[-1].stamp + number / 4, pose=Pose(*(frame.pose + offset)))
        for number, (frame, offset) in enumerate(zip(cycle(frames[20:]), steps.cumsum(axis=0)), 1)
    ]
    assert parked[-1].pose.distance_to(frames[-1].pose) > 1
    map, steady = mapped(frames + parked), mapped(frames)
    assert len(map.keyframes) <= len(steady.keyframes) + 1
    assert steady.gaps(map.poses[:, :2]).max() < map.settings.keyframe_spacing


def test_stuck_odometry_is_not_taken_for_a_parked_robot():
    frames = tour_frames()[:SHORT]
    stuck = [replace(frame, odometry=frames[10].odometry) for frame in frames[10:]]
    map = mapped([*frames[:10], *stuck])
    assert map.gaps(np.array([frame.pose[:2] for frame in frames])).max() < 0.15
