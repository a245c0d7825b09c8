"""What the report's and the demo's figures share. Users' names are never drawn into a figure."""

from __future__ import annotations

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.localization.estimate import Status
from appearance_loc.map.map import COVERED

INK, GREY, BLUE, GREEN, AMBER, RED = (
    "#1f2933",
    "#9aa5b1",
    "#2166ac",
    "#1b9e77",
    "#e69f00",
    "#d7263d",
)
PALE_GREEN = "#bfe5d6"
STATUS_COLOURS = {Status.OK: BLUE, Status.UNCERTAIN: AMBER, Status.LOST: RED}
WIDTH = 10.0  # inches
DPI = 130
LONGEST_STEP = 1.0  # metres; a path is not drawn across a longer jump
UNIT_CIRCLE = np.sin(np.linspace(0, 2 * np.pi, 17)[:, None] + (np.pi / 2, 0))


def new_figure(height: float) -> Figure:
    return Figure((WIDTH, height), dpi=DPI, constrained_layout=True)


def png(figure: Figure, **metadata: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata=metadata)
    return buffer.getvalue()


def tidy(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.tick_params(labelsize=8, color=GREY)
    for side, spine in axes.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=GREY)


def legend_above(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=6, frameon=False, fontsize=9)


def frame_floor(axes: Axes, points: Floats, margin: float) -> None:
    """Show (n, 2) `points` to scale. Coordinates are written in full, even UTM's."""
    axes.update_datalim([points.min(axis=0) - margin, points.max(axis=0) + margin])
    axes.margins(0.01)
    axes.set_aspect("equal", "datalim")
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.locator_params(nbins=6)
    tidy(axes, "x (m)", "y (m)")


def draw_links(axes: Axes, starts: Floats, ends: Floats, **style: object) -> None:
    links = LineCollection(list(np.stack([starts, ends], axis=1)))
    axes.add_collection(links, autolim=False).set(**style)


def draw_route(axes: Axes, points: Floats, **style: object) -> None:
    jumps = np.flatnonzero(np.linalg.norm(np.diff(points, axis=0), axis=1) > LONGEST_STEP)
    axes.plot(*np.insert(points, jumps + 1, np.nan, axis=0).T)[0].set(**style)


def draw_reach(axes: Axes, viewpoints: Floats) -> None:
    """The floor that a map with these (n, 2) viewpoints covers."""
    discs = PolyCollection(list(viewpoints[:, None] + COVERED * UNIT_CIRCLE))
    axes.add_collection(discs, autolim=False).set(color=PALE_GREEN, zorder=0)
    axes.plot([], [], color=PALE_GREEN, linewidth=8, label="covered by the map")


def draw_positions(axes: Axes, positions: Floats, status: Status) -> None:
    if len(positions):
        colour, label = STATUS_COLOURS[status], f"estimate, {status.value}"
        axes.plot(*positions.T, "o", color=colour, markersize=3, label=label, zorder=3)


def draw_estimates(axes: Axes, outcome: Outcome) -> None:
    """The true path, and each estimate in its status's colour, tied to its true position."""
    truths, poses = outcome.truths[:, :2], outcome.poses[:, :2]
    draw_route(axes, truths, color=INK, linewidth=0.8, label="true path", zorder=4)
    draw_links(axes, truths, poses, color=GREY, linewidth=0.6)
    for status in Status:
        draw_positions(axes, poses[outcome.having(status)], status)


def show(axes: Axes, image: Bytes, title: str) -> None:
    axes.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation="bilinear")
    axes.set_title(title, fontsize=9, loc="left")
    axes.set_axis_off()
