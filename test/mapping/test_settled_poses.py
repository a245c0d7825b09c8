"""The pose graph, on simulated drives with known faults."""

import math
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from camera_scenes import BUILDING, rendered, weaving_frames

from appearance_loc.camera.calibration import Calibration
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Band
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import EVENING, Building, routes
from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.mapping.poses.graph import Edge, Priors, solve
from appearance_loc.mapping.poses.guide import GuidedDrive
from appearance_loc.mapping.poses.settle import settle_poses
from appearance_loc.mapping.strips import read_strips
from appearance_loc.panorama.appearance import ViewMask
from appearance_loc.panorama.grid import STRIP
from appearance_loc.parallel import silently
from appearance_loc.settings.mapping import MappingSettings
from benchmarks.scenarios import (
    Clip,
    blank,
    with_drift,
    with_known_positions,
    with_pose_noise,
    without_odometry,
    without_poses,
)

pytestmark = pytest.mark.slow


def numbered(frames):
    return [replace(f, name=str(number), stamp=number / 4) for number, f in enumerate(frames)]


@cache
def weave():
    return numbered(weaving_frames())


@cache
def there_and_back():
    """Out along the weave, and back along the tour under other lamps."""
    tour = routes.tour(BUILDING)
    end = np.argmin(np.hypot(*(tour[:, :2] - weave()[-1].pose[:2]).T))
    back = rendered(routes.backwards(tour[:end]), people=2, seed=1, width=256, light=EVENING)
    return numbered([replace(frame, odometry=frame.pose) for frame in (*weave(), *back)])


def settled(frames, truth, mount_yaw=0.0, refuse=True):
    """The (n, 3) poses of the frames that were kept, the same of `truth`, and the notes."""
    camera = Camera(Band(frames[0].image.size))
    calibration = Calibration(camera, Unwrapper(camera, STRIP).valid, Pose(yaw=mount_yaw))
    drive, mask = GuidedDrive.of(Clip(frames)), ViewMask(STRIP, calibration.mask)
    strips = read_strips(drive, calibration, mask, MappingSettings(), silently)
    strips = settle_poses(strips, drive, calibration, mask, refuse, silently)
    true = np.array([truth[int(each.name)].pose for each in strips.sources])
    return strips.poses[:, :3], true, " ".join(strips.notes)


def misses(poses, true):
    return np.hypot(*(poses - true)[:, :2].T)


def shape_error(poses, true):
    """The RMSE after a fit with scale."""
    own, wanted = ((each[:, :2] - each[:, :2].mean(axis=0)) @ (1, 1j) for each in (poses, true))
    return np.sqrt(np.mean(np.abs(own * np.vdot(own, wanted) / np.vdot(own, own) - wanted) ** 2))


def moved(frames, change):
    return [replace(f, pose=Pose(*map(float, change(n, f.pose)))) for n, f in enumerate(frames)]


def test_the_graph_finds_a_square_and_each_unit_and_ignores_a_wrong_edge():
    square = [Pose(0, 0, 0), Pose(2, 0, math.pi / 2), Pose(2, 2, 3), Pose(0, 2, -math.pi / 2)]
    noise = np.eye(3) * 1e-4

    def seen(start, end, unit, scale):
        x, y, yaw = square[start].motion_to(square[end])
        return Edge(start, end, Pose(scale * x, scale * y, yaw), noise, unit)

    edges = [seen(a, b, a, 0.7 + a / 5) for a in range(4) for b in range(4) if a != b]
    edges += [seen(0, 1, -1, 1.0), Edge(1, 3, Pose(5, 5, 1), noise, 1)]
    start = np.array(square) + np.random.default_rng(0).normal(0, 0.02, (4, 3))
    held = Priors(np.zeros(1, int), np.zeros((1, 3)), np.full((1, 3), 1e-4))
    assert solve(start, edges, held).poses == pytest.approx(np.array(square), abs=0.005)


def test_exact_poses_stay_exact():
    frames = moved(there_and_back(), lambda _, pose: np.add(pose, (5e5, 5.4e6, 0)))
    poses, true, notes = settled(frames, frames)
    assert poses == pytest.approx(true, abs=1e-8, rel=0)
    assert "as given" in notes


def test_noise_is_taken_out_and_the_frame_kept():
    frames = without_odometry(with_pose_noise(weave(), 0.03, 1.0))
    poses, true, notes = settled(frames, weave())
    assert np.median(misses(poses, true)) < 0.02  # The given ones miss by 0.035.
    assert np.median(np.abs(wrap_angle(poses - true)[:, 2])) < math.radians(0.25)
    assert "noise" in notes


@pytest.mark.parametrize("before", [Pose(0.2, -0.2, 0), Pose(0.5, 0.5, 0.4), Pose(30, 2, -2)])
def test_after_a_jump_the_later_frame_counts(before):
    frames = moved(weave(), lambda number, pose: before.compose(pose) if number < 40 else pose)
    poses, true, notes = settled(without_odometry(frames), weave())
    assert misses(poses, true).max() < 0.06
    assert misses(poses, true)[-20:].max() < 0.005
    assert "a jump at frame 40 " in notes


@pytest.mark.parametrize("degrees_per_metre", [1, -6])
def test_drifting_odometry_is_mended_by_a_loop_the_other_way_under_other_lamps(degrees_per_metre):
    frames = with_drift(there_and_back(), math.radians(degrees_per_metre))
    poses, true, notes = settled(without_poses(frames), there_and_back())
    assert frames[-1].odometry.distance_to(frames[-1].pose) > 0.5
    assert poses[0] == pytest.approx(true[0], abs=1e-3)
    assert shape_error(poses, true) < 0.02
    assert re.search(r"wheel odometry, with [1-9] loops? closed. The largest correction", notes)


def test_drifting_poses_are_mended_too():
    frames = with_drift(there_and_back(), math.radians(1))
    frames = [replace(frame, pose=frame.odometry, odometry=None) for frame in frames]
    poses, true, _ = settled(frames, there_and_back())
    assert shape_error(poses, true) < 0.04


@pytest.mark.parametrize("known", [None, (0, -1)])
def test_exact_twins_do_not_bend_the_map(known):
    building = Building(1, rooms=4, twin_corridors=True)
    truth = numbered(rendered(routes.tour(building, 0.2), building, width=256))
    frames = with_known_positions(truth, known) if known else without_poses(truth)
    poses, true, notes = settled(frames, truth)
    assert shape_error(poses, true) < (0.3 if known else 0.1)
    assert "0 loops" in notes


def test_two_known_positions_give_a_handheld_video_its_scale_and_frame():
    route = routes.tour(BUILDING)[:90]
    truth = numbered(rendered(route, width=256, sway=4, pivot_at_camera=True))
    poses, true, notes = settled(with_known_positions(truth, (3, 85)), truth)
    assert misses(poses, true).max() < 0.08
    assert "images alone" in notes


def test_known_positions_put_odometry_into_their_frame():
    frames = with_known_positions(weave(), (5, 80))
    frames = [replace(f, odometry=true.odometry) for f, true in zip(frames, weave(), strict=True)]
    poses, true, _ = settled(frames, weave())
    assert misses(poses, true).max() < 0.08


def test_without_any_scale_one_line_says_what_to_give():
    with pytest.raises(InputError, match="record wheel odometry or poses, or give x and y of two"):
        GuidedDrive.of(Clip(with_known_positions(weave(), (5,))))


def test_a_known_position_that_does_not_fit_is_named():
    frames = with_known_positions(weave(), (0, 20, 45, 65, -1))
    frames[45] = replace(frames[45], pose=frames[45].pose._replace(y=frames[45].pose.y + 3))
    with pytest.raises(InputError, match=r"frame 45 at .* does not fit the drive"):
        settled(frames, weave())


def test_a_video_that_breaks_off_is_refused_with_the_place():
    frames = [*weave()[:20], *blank(weave()[20:70]), *weave()[70:]]
    with pytest.raises(InputError, match="nothing ties frame 70 ") as refusal:
        settled(with_known_positions(frames, (0, -1)), weave())
    assert "check_poses" not in str(refusal.value)


def test_poses_in_feet_are_refused_by_the_odometry():
    frames = moved(weave(), lambda _, pose: np.multiply(pose, (3.28, 3.28, 1)))
    with pytest.raises(InputError, match=r"3\.\d+ times as far as the odometry"):
        settled(frames, weave())


def test_odometry_that_stands_still_does_not_spoil_good_poses():
    frames = [replace(frame, odometry=Pose()) for frame in weave()]
    assert "as given" in settled(frames, weave())[2]


def test_missing_frames_are_no_jump():
    for gap in (3, 8, 18):
        frames = [frame for number, frame in enumerate(weave()) if number % (gap + 12) < 12]
        assert "as given" in settled(frames, weave())[2]


@pytest.mark.parametrize("seed", [6, 8])
def test_a_crowd_that_circles_the_robot_is_neither_a_jump_nor_noise(seed):
    building = Building(seed, rooms=3)
    frames = rendered(routes.tour(building)[:32], building, people=8, people_within=2, tilt=1)
    frames = numbered(frames[20:27] + frames[28:])
    assert "as given" in settled(frames, frames)[2]


def test_degrees_are_refused_or_else_reported():
    frames = moved(weave(), lambda _, pose: pose._replace(yaw=math.degrees(pose.yaw)))
    with pytest.raises(InputError, match="radians, not degrees"):
        settled(frames, weave())
    assert "WARNING" in settled(frames, weave(), refuse=False)[2]


@pytest.mark.parametrize(("noise", "limit"), [(0, 0.3), (0.03, 1)])
def test_missing_yaw_comes_from_the_images(noise, limit):
    frames = moved(with_pose_noise(weave(), noise, 0), lambda _, pose: (*pose[:2], math.nan))
    turned = [replace(f, image=ArrayImage(np.roll(f.image.grey(), 128, axis=1))) for f in frames]
    poses, true, notes = settled(without_odometry(turned), weave(), mount_yaw=math.pi / 2)
    assert np.median(np.abs(wrap_angle(poses - true - math.pi / 2)[:, 2])) < math.radians(limit)
    assert "direction of travel" in notes


def test_reversing_does_not_turn_the_heading_around():
    truth = numbered([weave()[each] for each in np.r_[:60, 58:40:-1, 42:90]])
    frames = moved(without_odometry(truth), lambda _, pose: (*pose[:2], math.nan))
    poses, true, _ = settled(frames, truth)
    assert np.abs(wrap_angle(poses - true)[:, 2]).max() < math.radians(2)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_the_shortest_drives_get_headings(count):
    frames = moved(weave()[:count], lambda _, pose: (*pose[:2], math.nan))
    assert np.isfinite(settled(frames, weave())[0]).all()
