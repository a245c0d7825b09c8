"""The camera's path against the wheels', without images."""

import math
from itertools import accumulate

import numpy as np
import pytest

from appearance_loc.geometry import Pose, Pose3D, wrap_angle
from appearance_loc.localization.cross_check import CrossCheck
from appearance_loc.localization.estimate import Estimate, Reason, Status
from appearance_loc.localization.track import Measurement, Track
from appearance_loc.settings.localization import LocalizationSettings


def reasons_along(steps):
    """The wheels drive straight on, while the camera sees these steps."""
    check, camera, reasons = CrossCheck(LocalizationSettings()), Pose(), []
    for number, step in enumerate(steps):
        camera = camera.compose(step)
        check.expect(0.25 * number, Pose(0.15 * number), Pose())
        check.update(Pose3D(*camera), 0.02, from_map=False)
        reasons.append(check.checked(Estimate(camera, 1e-4 * np.eye(3), Status.OK, 1.0)).reason)
    return reasons


AHEAD, ASKEW = Pose(0.15), Pose(0.15 * math.cos(0.3), 0.15 * math.sin(0.3))


def test_a_turn_that_has_shown_for_long_outlasts_a_short_agreement():
    reasons = reasons_along([AHEAD] * 40 + [ASKEW] * 40 + [AHEAD] * 50)
    assert Reason.TURNED in reasons
    assert None not in reasons[50:98]
    assert reasons[-1] is None


def test_a_turn_outlasts_a_freeze():
    reasons = reasons_along([AHEAD] * 40 + [ASKEW] * 40 + [Pose()] * 3 + [AHEAD] * 15)
    assert Reason.FROZEN in reasons[80:]
    assert reasons[-1] is not None


def test_a_knock_against_a_bend_is_never_taken_for_a_passing_skid():
    check, base, wrong = CrossCheck(LocalizationSettings()), Pose(), []
    turns = [0] * 40 + [3, 5, 6, 7, 9, 11, 14, 15, 15, 13, 9, 5, 2, 1] + [0] * 30
    for number, degrees in enumerate(turns):
        turn = math.radians(degrees)
        base = base.compose(Pose(0.15, 0.075 * turn, turn))
        camera = base.compose(Pose(yaw=math.radians(-12) * (number >= 42)))
        check.expect(0.25 * number, base, Pose())
        check.update(Pose3D(*camera), 0.01, from_map=False)
        estimate = check.checked(Estimate(camera, 1e-4 * np.eye(3), Status.OK, 1.0))
        wrong.append(estimate.status is Status.OK and not check.rig.turn)
    assert not any(wrong[42:])
    assert estimate.status is Status.OK
    assert math.degrees(check.rig.turn) == pytest.approx(-12, abs=1)


def test_a_turn_behind_a_break_in_the_images_is_never_ok():
    check, wrong = CrossCheck(LocalizationSettings()), []
    for number in range(60):
        camera = Pose(0.15 * number, 0, math.radians(11) * (number >= 40))
        check.expect(0.25 * number, Pose(0.15 * number), Pose())
        if number == 40:
            check.interrupt()
        check.update(Pose3D(*camera), 0.01, from_map=True)
        pose, covariance = check.base(Track(camera, 1e-4 * np.eye(3)), Pose())
        estimate = check.checked(Estimate(pose, covariance, Status.OK, 1.0))
        wrong.append(abs(estimate.pose.yaw) > math.radians(2))
    assert not any(wrong)
    assert estimate.status is Status.OK


@pytest.mark.parametrize("degrees", [0, 20])
def test_fixes_show_a_turn_while_the_cameras_steps_only_follow_the_wheels(degrees):
    check, reasons = CrossCheck(LocalizationSettings()), []
    for number in range(20):
        wheels = Pose(0.15 * number)
        fix = Measurement(None, wheels._replace(yaw=math.radians(degrees)), 1e-4 * np.eye(3))
        check.expect(0.25 * number, wheels, Pose())
        check.update(Pose3D(*wheels), 0.0, False, fix=fix if number % 2 else None)
        reasons.append(check.checked(Estimate(wheels, fix.covariance, Status.OK, 1.0)).reason)
    assert math.degrees(check.rig.turn) == pytest.approx(degrees, abs=1)
    assert any(reasons[:8]) == bool(degrees)


def test_a_stabilizer_that_lags_a_steady_spin_stays_a_fault():
    check, held, reasons = CrossCheck(LocalizationSettings()), 0.0, []
    for number in range(120):
        base = Pose(0.15 * min(number, 40), 0, math.radians(15) * max(number - 40, 0))
        held += 0.3 * (base.yaw - held)
        check.expect(0.25 * number, base._replace(yaw=wrap_angle(base.yaw)), Pose())
        camera = base._replace(yaw=wrap_angle(held))
        check.update(Pose3D(*camera), 0.01, from_map=True)
        reasons.append(check.checked(Estimate(camera, 1e-4 * np.eye(3), Status.OK, 1.0)).reason)
    assert all(reasons[42:])


def after_a_jump(frames_ahead, clock):
    """Whether each pose is ok, and right, from a jump on a straight until after the next bend."""
    turns = np.radians([0] * 70 + [4, 8, 12, 12, 8, 4] + [0] * 50)
    path = list(accumulate((Pose(0.15, 0.075 * turn, turn) for turn in turns), Pose.compose))
    check, found = CrossCheck(LocalizationSettings()), []
    for number in range(len(path) - 10):
        ahead = frames_ahead * (number >= 40)
        # A kidnapped robot's wheels go on from where it is, but know nothing of the jump.
        wheels = Pose(-0.15 * ahead).compose(path[number + ahead]) if not clock else path[number]
        camera = path[number + ahead]
        check.expect(0.25 * number, wheels, Pose())
        if number == 40:
            check.interrupt()
        check.update(Pose3D(*camera), 0.01, from_map=True, placed=camera)
        estimate = check.checked(
            Estimate(*check.base(Track(camera, 1e-4 * np.eye(3)), Pose()), Status.OK, 1.0)
        )
        truth = path[number] if clock else camera
        found.append((estimate.status is Status.OK, estimate.pose.distance_to(truth) < 0.1))
    return found[40:]


@pytest.mark.parametrize("frames_ahead", [-6, -2, 2, 6])
@pytest.mark.parametrize("clock", [True, False])
def test_a_jump_along_the_path_waits_for_the_bend_that_shows_its_cause(frames_ahead, clock):
    found = after_a_jump(frames_ahead, clock)
    assert (True, False) not in found
    assert found[-1] == (True, True)


def test_a_robot_that_was_carried_along_its_path_is_ok_at_once():
    check = CrossCheck(LocalizationSettings())
    for number in range(42):
        camera = Pose(0.15 * number + 1.5 * (number >= 40))
        check.expect(0.25 * number, Pose(0.15 * (number - (number >= 40))), Pose())
        if number == 40:
            check.interrupt()
        check.update(Pose3D(*camera), 0.01, from_map=True)
        assert check.checked(Estimate(camera, 1e-4 * np.eye(3), Status.OK, 1.0)).reason is None
