"""The answer at the top of a report, in plain words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from appearance_loc.evaluation.metrics import (
    ANOTHER_FRAME,
    WRONG_MEANS,
    Metrics,
    is_in_another_frame,
    measure,
)
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report.health import IMPRECISE, Health
from appearance_loc.evaluation.report.spots import Spot, counted
from appearance_loc.evaluation.tally import Tally, listed
from appearance_loc.localization.estimate import Reason, Status
from appearance_loc.map.map import describe_reach
from appearance_loc.recordings.trajectory_file import UNREADABLE

FEW, MANY = 0.05, 0.4  # shares of the map, or of a drive, that are weak
LEAST_COVERAGE = 0.85
ROBOT_FAULTS = Reason.FROZEN, Reason.TURNED, Reason.LATE, Reason.SLIPPING


@dataclass(frozen=True)
class Verdict:
    """`grade` is good, fair or poor."""

    grade: str
    headline: str
    reasons: list[str]


def judge(health: Health, spots: list[Spot], outcome: Outcome | None) -> Verdict:
    metrics, tally = (measure(outcome), outcome.log.tally) if outcome else (None, Tally())
    reasons = [_self_test(health), *([_drive(metrics)] if metrics else []), *_causes(tally)]
    if outcome and is_in_another_frame(outcome):
        reasons.insert(0, ANOTHER_FRAME)
    if metrics and (held := metrics.ellipse_coverage) is not None and held < LEAST_COVERAGE:
        reasons.append(
            f"The 95% ellipse held the true position only {_percent(held)} of the time: "
            "the covariance is too small here, the map's scale or shape is a little off, or this "
            "drive's true poses are rough."
        )
    reasons += _warnings(health)
    reasons.append(f"The map covers {describe_reach(health.map)}.")
    return Verdict(*_grade(health, len(spots), metrics, tally), reasons)


def judge_drive(tally: Tally) -> Verdict:
    """Without true poses, and so with no word on the map."""
    ok, lost = (tally.statuses[each.value] for each in (Status.OK, Status.LOST))
    share = 1 - ok / tally.frames
    doubtful = share > FEW or lost or tally.statuses[UNREADABLE] or tally.notes
    grade = "poor" if share > MANY else "fair" if doubtful else "good"
    headline = f"Ok in {ok:,} of {counted(tally.frames, 'frame')}"
    headline += f", and lost in {lost:,}." if lost else "."
    caveat = "This is the localizer's own account. To measure errors, evaluate needs true poses."
    return Verdict(grade, headline, [*_causes(tally), caveat])


def _grade(health: Health, spots: int, metrics: Metrics | None, tally: Tally) -> tuple[str, str]:
    if metrics and metrics.wrongly_ok:
        return "poor", "On this drive, some wrong poses were reported as ok."
    if not health.convincing.any():
        return "poor", "This map does not recognise its own frames, so no pose will be ok."
    if health.too_vague:
        return "poor", "This map places its own frames so roughly that no pose will be ok."
    failed = health.imprecise | health.ambiguous | ~health.convincing
    weak = max(_of_tested(health, failed.sum() + health.unmatched), health.flat.mean())
    if weak > MANY:
        cause = "has look-alikes" if health.ambiguous.mean() > MANY else "is weak"
        return "poor", f"This map {cause} along much of its route."
    if sum(tally.reasons[each.value] for each in ROBOT_FAULTS) > MANY * tally.frames:
        return "poor", "On much of this drive, the camera and the odometry disagreed."
    if metrics and max(metrics.wrong, metrics.lost) > MANY:
        return "poor", "This map does not serve this drive."
    if metrics and metrics.ok < MANY:
        return "poor", "Most of this drive was placed, but seldom surely enough for an ok."
    if _warnings(health):
        return "fair", "This map may be usable, but mapping gave a warning."
    # The tally also counts the frames that have no true pose.
    if tally.statuses[Status.LOST.value] or (metrics and metrics.wrong):
        return "fair", "This map is usable, but some frames of this drive were lost or misplaced."
    if health.unmatched or (health.lost | health.wrong).any():
        return "fair", "This map is usable, but it lost or misplaced some of its own frames."
    if tally.statuses[UNREADABLE]:
        return "fair", "This map is usable, but some frames of this drive were unreadable."
    if tally.statuses[Status.UNCERTAIN.value] > FEW * tally.frames:
        return "fair", "This map is usable, but parts of this drive were uncertain."
    if not spots:
        return "good", "This map is good. No weak spot was found."
    if weak <= FEW and not len(health.gaps):
        return "good", f"This map is good, apart from {counted(spots, 'small weak spot')}."
    return "fair", f"This map is usable, but has {counted(spots, 'weak spot')}."


def _of_tested(health: Health, count: int) -> float:
    return count / (len(health.errors) + health.unmatched)


def _causes(tally: Tally) -> list[str]:
    causes = [f"Frames that were not ok: {listed(tally.reasons)}. {tally.advice}"]
    return [*(causes if tally.reasons else []), *tally.notes]


def _warnings(health: Health) -> list[str]:
    return [note for note in health.map.notes if "WARNING" in note]


def _self_test(health: Health) -> str:
    if not len(health.errors):
        return "No keyframe could be held out and found again from the others."
    found = _of_tested(health, (~health.imprecise).sum())
    return (
        f"Of {counted(len(health.errors) + health.unmatched, 'keyframe')} hidden from the search, "
        f"{_percent(found)} were found again within {IMPRECISE} m, "
        f"typically within {np.median(health.errors):.3f} m; "
        f"{_percent(health.ambiguous.mean())} have a look-alike elsewhere. They share the mapping "
        "drive's light and path, so other days will be harder."
    )


def _percent(share: float) -> str:
    """Never rounds a few away to none, nor most up to all."""
    return f"{share if share in (0, 1) else np.clip(share, 0.01, 0.99):.0%}"


def _drive(metrics: Metrics) -> str:
    wrong = round((metrics.wrongly_ok or 0) * metrics.ok * metrics.evaluated)
    fitted = ", after a rigid fit of the map" if metrics.alignment else ""
    return (
        f"On the evaluated drive the median error was {metrics.position_m.median:.3f} m{fitted}. "
        f"Of {counted(metrics.evaluated, 'frame')}, {_percent(metrics.wrong)} were {WRONG_MEANS}, "
        f"and {_percent(metrics.ok)} were ok; {wrong or 'none'} of those wrongly."
    )
