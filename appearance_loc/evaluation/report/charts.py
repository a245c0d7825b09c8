"""Errors and statuses along a route."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from appearance_loc.arrays import Floats
from appearance_loc.evaluation import drawing
from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.metrics import WRONG, WRONG_HEADING
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report.health import IMPRECISE, Health
from appearance_loc.evaluation.timeline import Timeline
from appearance_loc.localization.error_model import TRUSTED_RADIUS
from appearance_loc.localization.estimate import Status

SMALLEST, LARGEST = 0.001, 10.0  # metres; errors beyond are drawn at these
ROW_HEIGHT, RADIUS_HEIGHT = 0.38, 1.5  # inches


def held_out_errors(health: Health) -> Figure:
    figure, axes = _error_chart("distance along the mapped route (m)", IMPRECISE)
    trials = health.map.trials
    along = health.route[trials["keyframe"]]
    _dots(axes, along, np.hypot(*trials["interpolation_error"].T), drawing.GREY, "interpolated")
    _dots(axes, along, np.hypot(*trials["error"][:, :2].T), drawing.BLUE, "refined by parallax")
    drawing.legend_above(axes)
    return figure


def drive_errors(outcome: Outcome) -> Figure:
    figure, axes = _error_chart("evaluated frame", WRONG)
    for status, colour in drawing.STATUS_COLOURS.items():
        frames = np.flatnonzero(outcome.having(status))
        _dots(axes, frames, outcome.errors[frames], colour, status.value)
    if len(turned := np.flatnonzero(outcome.heading_errors > WRONG_HEADING)):
        errors = outcome.errors[turned].clip(SMALLEST, LARGEST)
        label = f"heading over {WRONG_HEADING:.0f} degrees off"
        axes.plot(turned, errors, "x", color=drawing.INK, markersize=6, label=label, zorder=1)
    drawing.legend_above(axes)
    return figure


def timeline(log: DriveLog) -> Figure:
    """A row of bars for ok and for each reason, above the radius of the 95% ellipse."""
    spans, width = log.timeline.spans, log.timeline.width
    reasons = ["", *(reason for reason, _ in log.tally.reasons.most_common())]
    heights = ROW_HEIGHT * len(reasons), RADIUS_HEIGHT
    figure = drawing.new_figure(sum(heights) + 0.9)
    rows, below = figure.subplots(2, sharex=True, gridspec_kw={"height_ratios": heights})
    for status, colour in drawing.STATUS_COLOURS.items():
        rows.plot([], [], color=colour, linewidth=8, label=status.value)
        for row, reason in enumerate(reasons):
            # The edge keeps one frame in thousands visible.
            bars = _bars(log.timeline, status, reason)
            rows.broken_barh(bars, (row - 0.1, 0.5), color=colour, linewidth=0.6)
    for letter, stretch in log.stretches.lettered.items():
        corner = stretch.first - 0.5, reasons.index(stretch.reason) - 0.18
        rows.text(*corner, letter, fontsize=8, weight="bold")
    rows.set_yticks(np.arange(len(reasons)) + 0.15)
    rows.set(yticklabels=["ok", *reasons[1:]], ylim=(len(reasons) - 0.4, -0.5))
    drawing.tidy(rows, "", "")
    drawing.legend_above(rows)
    _metres(below, "frame", "95% radius (m)", TRUSTED_RADIUS)
    radii = np.array([span.radius or np.nan for span in spans])
    _dots(below, width * np.arange(len(spans)), radii, drawing.INK, "")
    below.set_xlim(-0.5, log.timeline.frames - 0.5)
    below.ticklabel_format(axis="x", style="plain")
    below.locator_params(axis="x", integer=True)
    return figure


def _bars(timeline: Timeline, status: Status, reason: str) -> list[tuple[float, float]]:
    """The start and length, in frames, of each run of spans that saw both."""
    seen = [(status, reason) in span.seen for span in timeline.spans]
    edges = timeline.width * np.flatnonzero(np.diff([False, *seen, False])).reshape(-1, 2)
    return [(start - 0.5, end - start) for start, end in edges]


def _error_chart(x_label: str, limit: float) -> tuple[Figure, Axes]:
    figure = drawing.new_figure(2.8)
    axes = figure.add_subplot()
    _metres(axes, x_label, "position error (m)", limit)
    return figure, axes


def _metres(axes: Axes, x_label: str, y_label: str, limit: float) -> None:
    axes.set(yscale="log", ylim=(SMALLEST / 1.5, LARGEST * 1.5))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.axhline(limit, color=drawing.RED, linewidth=0.8, linestyle="--", label=f"{limit} m")
    drawing.tidy(axes, x_label, y_label)


def _dots(axes: Axes, x: Floats, errors: Floats, colour: str, label: str) -> None:
    axes.plot(x, np.clip(errors, SMALLEST, LARGEST), ".", color=colour, markersize=4, label=label)
