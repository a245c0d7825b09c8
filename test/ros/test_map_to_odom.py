"""map->odom is renewed while the pose is good, and never while it is wrong."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from nav2_msgs.srv import SetInitialPose
from ros_robot import PERIOD, covered, initial_pose, pose_of
from small_world import building
from std_srvs.srv import Empty

from appearance_loc.evaluation.simulation import SimulatedDrive, routes
from appearance_loc.geometry import Pose

WRONG = 0.5  # metres


def worst(statuses):
    return max((each["error"] or 0.0 for each in statuses), default=0.0)


def renewed(statuses):
    return any(each["error"] is not None for each in statuses)


def good(statuses):
    return any(each["level"] == DiagnosticStatus.OK for each in statuses)


@cache
def from_rest():
    """Four seconds parked, and then a drive."""
    route = routes.paused(routes.repeat(building()), 0, 16)[:70]
    return tuple(SimulatedDrive(building(), route, seed=7).frames())


@pytest.fixture
def fresh(robot, map_file):
    """A node of its own. Its quick heartbeat lets `drive` go faster."""
    options = {"use_sim_time": True, "bond_heartbeat_period": 0.02}
    robot.start("localization_node", map_file=map_file, **options)
    robot.plug_in()
    return robot


def test_it_stops_when_the_camera_dies_and_resumes_with_it(localized, second_drive):
    assert localized.renews_after(1.5)
    assert not localized.renews_after(1.0)
    report = localized.explanation("nothing arrives")
    assert (report["level"], report["reason"]) == (DiagnosticStatus.ERROR, "no images")

    statuses = localized.drive(second_drive[5:9])
    assert renewed(statuses) and worst(statuses) < 0.2


def test_a_paused_bag_does_not_use_up_the_timeout(localized):
    localized.explanation("nothing arrives")
    assert localized.renews_after(1.5)


def test_damaged_frames_count_as_silence(localized, second_drive):
    for _ in range(10):
        stamp = localized.tick()
        localized.tf.publish(
            localized.tree(stamp, ("odom", "base_footprint", second_drive[4].odometry))
        )
        image = localized.image(second_drive[4].image.pixels, stamp)
        image.height *= 2
        localized.camera.publish(image)
    localized.diagnosis(lambda report: report["reason"] == "unusable image")

    assert not localized.renews_after(1.0)


def test_a_blind_robot_is_carried_until_its_pose_is_too_vague(localized, second_drive):
    blind = localized.drive(map(covered, second_drive[5:60]))
    assert renewed(blind[4:8]) and not renewed(blind[-5:])
    assert worst(blind) < WRONG and not good(blind)
    assert "max_pose_error is 0.5" in blind[-1]["message"]
    assert not localized.renews_after(1.25)

    seeing = localized.drive(second_drive[60:66])
    assert renewed(seeing) and worst(seeing) < 0.2


def test_a_covered_lens_and_an_odometry_reset(localized, second_drive):
    localized.drive(second_drive[5:25])
    origin = second_drive[27].odometry
    reset = [replace(each, odometry=origin.motion_to(each.odometry)) for each in second_drive[27:]]
    statuses = localized.drive(map(covered, [*second_drive[25:27], *reset[:30]]))

    # Until the frame after the reset has been seen, the old transform still goes out.
    assert worst(statuses[4:]) < WRONG and not good(statuses)
    assert not renewed(statuses[-5:])
    assert localized.error_after(reset[30:35]) < 0.2


def test_a_frozen_camera(localized, second_drive):
    statuses = localized.drive(replace(f, image=second_drive[4].image) for f in second_drive[5:20])

    assert worst(statuses) < WRONG and not good(statuses[3:])
    assert statuses[-1]["reason"] == "frozen"
    assert not localized.renews_after(1.25)
    assert localized.error_after(second_drive[20:35]) < 0.2


@pytest.mark.parametrize("moving", [True, False])
def test_one_stamp_on_every_image(localized, second_drive, moving):
    stuck = localized.time
    frames = second_drive[5:20] if moving else [second_drive[4]] * 4
    statuses = localized.drive(frames, lambda _: stuck)

    assert worst(statuses) < WRONG and not good(statuses) and not renewed(statuses[2:])
    assert "repeat one stamp" in statuses[-1]["message"]
    assert statuses[-1]["reason"] == ("late" if moving else "")


@pytest.mark.parametrize("offset", [-3.0, -1.0, -0.5, 0.5, 1.0, 3.0])
def test_a_camera_clock_that_is_off(fresh, offset):
    statuses = fresh.drive(from_rest(), lambda time: time + offset)

    assert worst(statuses) < WRONG and not good(statuses[3:])
    assert renewed(statuses[-5:]) and worst(statuses[-5:]) < 0.2
    assert f"{abs(offset):.1f} s {'ahead' if offset > 0 else 'old'}" in statuses[-1]["message"]


@pytest.mark.parametrize("offset", [-3.0, 1.0, 3.0])
def test_a_camera_clock_that_steps_while_driving(fresh, second_drive, offset):
    fresh.drive(second_drive[:20])
    statuses = fresh.drive(second_drive[20:], lambda time: time + offset)

    assert worst(statuses) < WRONG and not good(statuses[3:])
    assert renewed(statuses[-5:])


def test_true_stamps_on_a_slow_link_are_followed(fresh):
    frames = from_rest()
    delayed = [
        replace(now, image=then.image) for then, now in zip(frames, frames[6:], strict=False)
    ]
    statuses = fresh.drive(delayed, lambda time: time - 6 * PERIOD)

    assert worst(statuses) < 0.2
    assert not any("no pose" in each["message"] for each in statuses[10:])


def test_both_limits_are_settings_but_a_guess_is_never_followed(robot, map_file, second_drive):
    limits = {"camera_timeout": 30.0, "max_pose_error": 1000.0}
    robot.start("localization_node", map_file=map_file, use_sim_time=True, **limits)
    robot.plug_in()
    robot.call(SetInitialPose, "set_initial_pose", pose=initial_pose(Pose(1.0), 0.01))
    assert not renewed(robot.drive([covered(second_drive[0])] * 3))
    assert robot.poses == []

    robot.call(Empty, "reinitialize_global_localization")
    robot.drive(second_drive[:5])
    assert renewed(robot.drive(map(covered, second_drive[5:60]))[-5:])
    assert pose_of(robot.poses[-1]).distance_to(second_drive[59].pose) < 1
    assert np.sqrt(robot.poses[-1].pose.covariance[0]) > 0.25
    assert robot.renews_after(25.0) and not robot.renews_after(10.0)
