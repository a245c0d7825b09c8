"""The figures that sum up localization against true poses."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.evaluation.frame_fit import FrameFit
from appearance_loc.evaluation.outcome import FEWEST_TO_ALIGN, Outcome
from appearance_loc.evaluation.tally import aligned, explained
from appearance_loc.localization.error_model import CHI2_XY
from appearance_loc.localization.estimate import Status

CLOSE = 0.25  # metres
WRONG, WRONG_HEADING = 0.5, 10.0  # metres and degrees; a pose further off than either is wrong
WRONG_MEANS = f"over {WRONG} m or {WRONG_HEADING:.0f} degrees off"
ANOTHER_FRAME = (
    "The map's frame seems not to be the recording's, as after mapping from odometry. Use --align."
)


@dataclass(frozen=True)
class Spread:
    median: float
    mean: float
    p90: float
    p99: float
    max: float

    @classmethod
    def of(cls, errors: Floats) -> Spread:
        median, p90, p99, largest = np.percentile(errors, [50, 90, 99, 100]).tolist()
        return cls(median, float(errors.mean()), p90, p99, largest)


@dataclass(frozen=True)
class Alignment:
    """The map's origin in the recording's frame, and how many ok poses that rests on."""

    x_m: float
    y_m: float
    yaw_deg: float
    inliers: int

    @classmethod
    def of(cls, fit: FrameFit) -> Alignment:
        return cls(fit.origin.x, fit.origin.y, math.degrees(fit.origin.yaw), fit.inliers)

    def __str__(self) -> str:
        return (
            f"the map is turned by {self.yaw_deg:.2f} degrees and moved by"
            f" ({self.x_m:.3f}, {self.y_m:.3f}) m, to fit {self.inliers} ok poses"
        )


@dataclass(frozen=True)
class Metrics:
    """Errors cover every evaluated frame, whatever its status. Shares run from 0 to 1.

    Attributes:
        frames: All of the recording: `evaluated`, `unreadable` and `without_pose`.
        alignment: None unless the map's frame was fitted to the recording's.
        heading_deg: None if the recording has no yaw.
        wrongly_ok: The share of `ok` poses that are wrong. None if none is `ok`.
        ellipse_coverage: The share of `ok` poses whose 95% ellipse holds the truth. Likewise.
        wrong: The share of poses that are wrong, whatever their status.
        reasons: How many of all `frames` were not ok for each reason, commonest first.
        advice: For the commonest reason, if there is any.
        notes: What the localizer found out about the camera.
    """

    frames: int
    evaluated: int
    unreadable: int
    without_pose: int
    alignment: Alignment | None
    position_m: Spread
    position_rmse_m: float
    heading_deg: Spread | None
    within_25cm: float
    within_50cm: float
    ok: float
    uncertain: float
    lost: float
    wrongly_ok: float | None
    ellipse_coverage: float | None
    wrong: float
    reasons: dict[str, int]
    advice: str | None
    notes: list[str]

    def rows(self) -> list[tuple[str, str]]:
        """Labels and values, for people."""
        counts = f"{self.evaluated} evaluated, {self.unreadable} unreadable"
        return [
            ("Frames", f"{counts}, {self.without_pose} without a true pose"),
            *([("Aligned", str(self.alignment))] if self.alignment else []),
            ("Position error", _spread(self.position_m, "{:.3f}", "m")),
            ("Position RMSE", f"{self.position_rmse_m:.3f} m"),
            ("Heading error", _spread(self.heading_deg, "{:.2f}", "degrees")),
            (f"Within {CLOSE} m", f"{self.within_25cm:.1%}"),
            (f"Within {WRONG} m", f"{self.within_50cm:.1%}"),
            ("Status", f"{self.ok:.1%} ok, {self.uncertain:.1%} uncertain, {self.lost:.1%} lost"),
            ("Wrong", f"{self.wrong:.1%} of all poses are {WRONG_MEANS}"),
            ("Wrongly ok", _of_ok(self.wrongly_ok, f"are {WRONG_MEANS}")),
            ("95% ellipse", _of_ok(self.ellipse_coverage, "have the truth inside it")),
            *explained(self.reasons, self.advice, self.notes),
        ]

    def __str__(self) -> str:
        return "\n".join(aligned(self.rows()))


def is_wrong(metres: Floats, degrees: Floats) -> Mask:
    """For each pair of errors. An unknown (NaN) heading is not wrong."""
    return (metres > WRONG) | (degrees > WRONG_HEADING)


def measure(outcome: Outcome) -> Metrics:
    errors, ok = outcome.errors, outcome.having(Status.OK)
    offsets = outcome.poses - outcome.truths
    turns, tally = outcome.heading_errors, outcome.log.tally
    wrong, turns = is_wrong(errors, turns), turns[~np.isnan(turns)]
    covariances = np.array([result.estimate.covariance[:2, :2] for result in outcome.results])
    return Metrics(
        frames=len(errors) + outcome.unreadable + outcome.unposed,
        evaluated=len(errors),
        unreadable=outcome.unreadable,
        without_pose=outcome.unposed,
        alignment=Alignment.of(outcome.fit) if outcome.fit else None,
        position_m=Spread.of(errors),
        position_rmse_m=float(np.sqrt(np.mean(errors**2))),
        heading_deg=Spread.of(turns) if len(turns) else None,
        within_25cm=float(np.mean(errors <= CLOSE)),
        within_50cm=float(np.mean(errors <= WRONG)),
        ok=float(ok.mean()),
        uncertain=float(outcome.having(Status.UNCERTAIN).mean()),
        lost=float(outcome.having(Status.LOST).mean()),
        wrongly_ok=_share(wrong[ok]),
        ellipse_coverage=_share(_inside_ellipse(offsets[ok, :2], covariances[ok])),
        wrong=float(wrong.mean()),
        reasons=dict(tally.reasons.most_common()),
        advice=tally.advice,
        notes=tally.notes,
    )


def is_in_another_frame(outcome: Outcome) -> bool:
    """Whether most ok poses are wrong, and a fit would mend that."""
    if outcome.fit or outcome.having(Status.OK).sum() < FEWEST_TO_ALIGN:
        return False
    before, after = (measure(each).wrongly_ok or 0 for each in (outcome, outcome.aligned()))
    return before > 0.5 > after


def _inside_ellipse(offsets: Floats, covariances: Floats) -> Mask:
    scaled = np.linalg.solve(covariances, offsets[..., None])[..., 0]
    return (offsets * scaled).sum(axis=1) <= CHI2_XY


def _share(flags: Mask) -> float | None:
    return float(flags.mean()) if len(flags) else None


def _spread(spread: Spread | None, form: str, unit: str) -> str:
    if spread is None:
        return "not known: the recording has no yaw"
    return (
        ", ".join(f"{name} {form.format(value)}" for name, value in vars(spread).items())
        + f" {unit}"
    )


def _of_ok(share: float | None, what: str) -> str:
    return "no pose is ok" if share is None else f"{share:.1%} of ok poses {what}"
