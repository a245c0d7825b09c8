"""A camera, a clock or wheels that fail, and what the tracker makes of it."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from small_world import building, errors, mapped, repeat_frames, small_localizer, statuses, tracked

from appearance_loc.evaluation.simulation import SimulatedDrive, routes
from appearance_loc.frames import ArrayImage
from appearance_loc.localization.error_model import radius
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from benchmarks import faults, scenarios
from benchmarks.trust import counts

pytestmark = pytest.mark.slow

ONSET = 15


def reasons(estimates):
    return [each.reason for each in estimates]


def radii(estimates):
    return np.array([radius(each.covariance) for each in estimates])


def test_a_frozen_picture_is_named_despite_its_noise_and_the_wheels_lead():
    frames = faults.frozen(repeat_frames()[:40], ONSET)
    estimates = tracked(frames)
    assert set(reasons(estimates[ONSET + 3 :])) == {Reason.FROZEN}
    assert counts(frames, estimates)["wrong"] == 0
    assert errors(frames, estimates).max() < 0.3
    assert estimates[-1].since_fix[1] > 3


def test_a_camera_that_thaws_is_ok_again():
    drive = repeat_frames()[:40]
    frames = [*faults.frozen(drive[:25], ONSET), *drive[25:]]
    estimates = tracked(frames)
    assert counts(frames, estimates)["wrong"] == 0
    assert set(statuses(estimates)[-3:]) == {"ok"}


@pytest.mark.parametrize("onset", [0, ONSET])
@pytest.mark.parametrize("degrees", [15, -90, 180])
def test_a_turned_camera_is_measured_and_corrected(degrees, onset):
    frames = faults.remounted(repeat_frames()[:40], onset, degrees)
    estimates = tracked(frames)
    assert counts(frames, estimates, faults.unshown(frames, onset))["wrong"] == 0
    assert Reason.TURNED in reasons(estimates)
    assert estimates[-1].status.value == "ok"
    assert frames[-1].pose.is_near(estimates[-1].pose, 0.1, math.radians(3))
    assert "turned by" in estimates[-1].notes[0]


@pytest.mark.parametrize("seconds", [math.inf, 1.5])
def test_a_stabilizer_is_never_wrongly_ok(seconds):
    frames = faults.stabilized(repeat_frames(), ONSET, seconds)
    estimates = tracked(frames)
    assert counts(frames, estimates)["wrong"] == 0
    assert reasons(estimates).count(Reason.TURNED) > 10


@pytest.mark.parametrize("by", [-6, 4, 10])
def test_a_delay_is_measured_and_corrected(by):
    frames = faults.late(repeat_frames(), 0, by)
    estimates = tracked(frames)
    assert counts(frames, estimates, faults.unshown(frames, 0, faults.FIRST_BEND))["wrong"] == 0
    assert Reason.LATE in reasons(estimates)
    assert estimates[-1].status.value == "ok"
    assert errors(frames, estimates)[-1] < 0.1
    assert ("late" if by > 0 else "early") in estimates[-1].notes[0]
    doubted = (statuses(estimates) != "ok") & (errors(frames, estimates) > 0.5)
    assert np.all(radii(estimates)[doubted] > 0.5)


def test_one_stamp_on_every_image_is_called_late():
    frames = faults.one_stamp(repeat_frames()[:30], ONSET)
    assert set(reasons(tracked(frames)[ONSET + 3 :])) == {Reason.LATE}


def test_a_carried_robot_is_followed_by_its_camera():
    frames = faults.carried(repeat_frames()[:45], ONSET)
    estimates = tracked(frames)
    assert Reason.SLIPPING in reasons(estimates)
    assert errors(frames, estimates).max() < 0.25
    assert estimates[-1].status.value == "ok"


def test_a_robot_that_is_put_down_and_stands_still_is_ok_again():
    frames = faults.carried(repeat_frames()[:30], ONSET, count=6)[: ONSET + 7]
    frames += [replace(frames[-1], stamp=frames[-1].stamp + n / 4) for n in range(1, 10)]
    estimates = tracked(frames)
    assert Reason.SLIPPING in reasons(estimates)
    assert estimates[-1].status.value == "ok"
    assert errors(frames, estimates)[-1] < 0.1


@pytest.mark.parametrize("onset", [2, 5, 25])
def test_odometry_that_is_reset_behind_a_covered_lens_leaves_no_trusted_pose(onset):
    frames = faults.covered_and_reset(repeat_frames()[: onset + 12], onset, count=6)
    estimates = tracked(frames)
    assert np.all(radii(estimates)[errors(frames, estimates) > 0.5] > 0.5)
    assert set(reasons(estimates[onset : onset + 6])) == {Reason.DARK}
    assert estimates[-1].status.value == "ok"


def test_a_wrong_hint_in_the_dark_does_not_delay_the_search():
    frames, tracker = repeat_frames()[:6], Tracker(small_localizer())
    tracker.hint(repeat_frames()[60].pose, np.zeros((3, 3)))
    estimates = tracked([*scenarios.blank(frames[:1]), *frames[1:]], tracker)
    assert estimates[-1].status.value == "ok"
    assert errors(frames, estimates)[-1] < 0.1


@cache
def on_a_swaying_mast():
    route = routes.repeat(building())[:50]
    return list(SimulatedDrive(building(), route, camera_height=1.25, sway=5, seed=3).frames())


def test_a_swaying_mast_gives_the_pose_of_the_base():
    estimates = tracked(on_a_swaying_mast())
    assert np.median(errors(on_a_swaying_mast(), estimates)[25:]) < 0.02
    assert np.mean(statuses(estimates) == "ok") > 0.95


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_straight_map_cannot_tell_left_from_right_until_the_wheels_do(mirrored):
    def drive(route):
        frames = SimulatedDrive(building(), route).frames()
        flip = np.s_[:, :: -1 if mirrored else 1]
        return [replace(f, image=ArrayImage(f.image.grey()[flip].copy())) for f in frames]

    x, y = building().plan.rooms[0].centre
    along = np.linspace(-1.5, 1.5, 31)
    localizer = Localizer(mapped(drive(np.column_stack([x + along, y + 0 * along, 0 * along]))))
    aside, heading = 0.35 * np.sin(2 * along), np.arctan(0.7 * np.cos(2 * along))
    frames = drive(np.column_stack([x + along, y + aside, heading]))
    singly, estimates = list(map(localizer.locate, frames)), tracked(frames, Tracker(localizer))
    assert Reason.MIRRORED in reasons(singly)
    assert counts(frames, singly)["wrong"] == counts(frames, estimates)["wrong"] == 0
    assert (estimates[-1].status.value == "ok") != mirrored
