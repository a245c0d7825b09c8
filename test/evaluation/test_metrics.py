import json
import math
from dataclasses import asdict

import numpy as np
import pytest

from appearance_loc.errors import InputError
from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.metrics import is_in_another_frame, measure
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Estimate, Status

ORIGIN = Pose()
SPREAD = 0.01 * np.eye(3)


def outcome_of(poses, statuses=None, truth=ORIGIN, covariance=SPREAD):
    outcome = Outcome(DriveLog("drive", single_frame=True))
    for pose, status in zip(poses, statuses or [Status.OK] * len(poses), strict=True):
        outcome.add(Frame(None, pose=truth), Estimate(pose, covariance, status, 1.0))
    return outcome


def test_position_errors_in_utm_coordinates():
    truth = Pose(500_000.0, 5_000_000.0)
    poses = [Pose(truth.x + 0.6 * e, truth.y + 0.8 * e) for e in np.arange(101) / 100 + 0.001]
    metrics = measure(outcome_of(poses, truth=truth))
    expected = {"median": 0.501, "mean": 0.501, "p90": 0.901, "p99": 0.991, "max": 1.001}
    assert asdict(metrics.position_m) == pytest.approx(expected)
    assert (metrics.within_25cm, metrics.within_50cm) == pytest.approx((25 / 101, 50 / 101))


def test_the_rmse_weighs_large_errors():
    assert measure(outcome_of([Pose(1), Pose(0, -7)])).position_rmse_m == pytest.approx(5)


def test_aligning_turns_the_ellipses_too_and_heeds_only_ok_poses():
    origin, covariance = Pose(40, -7, math.pi / 2), np.diag([0.05, 0.001, 0.01]) ** 2
    outcome = Outcome(DriveLog("drive", single_frame=True))
    for n in range(100):
        status, error = (Status.OK, 0.05 * (-1) ** n) if n < 40 else (Status.UNCERTAIN, 3)
        frame = Frame(ArrayImage(np.zeros((2, 4), np.uint8)), pose=origin.compose(Pose(n)))
        outcome.add(frame, Estimate(Pose(n + error), covariance, status, 1.0))
    metrics = measure(outcome.aligned())
    assert tuple(vars(metrics.alignment).values()) == pytest.approx((40, -7, 90, 40))
    assert (metrics.ellipse_coverage, metrics.wrongly_ok, metrics.wrong) == (1, 0, 0.6)
    assert is_in_another_frame(outcome)
    assert not is_in_another_frame(outcome.aligned())


def test_too_few_ok_poses_are_not_aligned():
    with pytest.raises(InputError, match="cannot align: 2 poses"):
        outcome_of([Pose(1)] * 3, [Status.OK, Status.OK, Status.LOST]).aligned()


def test_heading_errors_wrap_around():
    outcome = outcome_of([Pose(yaw=math.radians(179))], truth=Pose(yaw=math.radians(-179)))
    assert measure(outcome).heading_deg.max == pytest.approx(2)


def test_only_ok_poses_can_be_wrongly_ok():
    statuses = [Status.OK, Status.OK, Status.UNCERTAIN, Status.LOST]
    metrics = measure(outcome_of([Pose(0.1), Pose(0.6), Pose(3), Pose(9)], statuses))
    assert (metrics.ok, metrics.uncertain, metrics.lost) == (0.5, 0.25, 0.25)
    assert metrics.wrongly_ok == 0.5
    assert metrics.position_m.max == 9


@pytest.mark.parametrize(("true_yaw", "share"), [(0.0, 0.5), (math.nan, 0.0)])
def test_a_heading_over_ten_degrees_off_is_wrong_where_it_is_known(true_yaw, share):
    poses = [Pose(yaw=math.radians(degrees)) for degrees in (9, -11)]
    metrics = measure(outcome_of(poses, truth=Pose(yaw=true_yaw)))
    assert (metrics.wrong, metrics.wrongly_ok, metrics.within_50cm) == (share, share, 1)


def test_an_honest_ellipse_holds_the_truth_95_percent_of_the_time():
    covariance = np.array([[4, 1.8, 0], [1.8, 1, 0], [0, 0, 1]]) * 1e-4
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, 4000)
    metrics = measure(outcome_of([Pose(*draw) for draw in draws], covariance=covariance))
    assert metrics.ellipse_coverage == pytest.approx(0.95, abs=0.01)


def test_what_cannot_be_known_is_null_not_nan():
    metrics = measure(outcome_of([Pose(1)], [Status.LOST], truth=Pose(yaw=math.nan)))
    figures = json.loads(json.dumps(asdict(metrics), allow_nan=False))
    assert figures["heading_deg"] is figures["wrongly_ok"] is figures["ellipse_coverage"] is None
    assert "nan" not in str(metrics)


def test_unreadable_and_unposed_frames_are_counted_apart():
    outcome = outcome_of([Pose(0.1)])
    outcome.add(Frame(None, pose=ORIGIN), None)
    outcome.add(Frame(None), outcome.results[0].estimate)
    metrics = measure(outcome)
    assert (metrics.frames, metrics.evaluated) == (3, 1)
    assert (metrics.unreadable, metrics.without_pose) == (1, 1)
    assert metrics.reasons == {"unreadable": 1}
