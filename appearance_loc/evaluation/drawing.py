"""What the report's and the demo's figures share. Users' names are never drawn into a figure."""

from __future__ import annotations

import io
import math

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.transforms import Affine2D

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.localization.estimate import Status
from appearance_loc.map.map import COVERED
from appearance_loc.mapping.occupancy_file import OCCUPIED, UNKNOWN, OccupancyMap

INK, GREY, BLUE, GREEN, AMBER, RED = (
    "#1f2933",
    "#9aa5b1",
    "#2166ac",
    "#1b9e77",
    "#e69f00",
    "#d7263d",
)
PALE_GREEN, PURPLE = "#bfe5d6", "#a626c4"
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
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncol=5, frameon=False, fontsize=9)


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


def draw_occupancy(axes: Axes, occupancy: OccupancyMap) -> None:
    """Under the paths and over the covered floor. Call it after `frame_floor`, whose view stays."""
    to_map = Affine2D().scale(occupancy.resolution).rotate(occupancy.origin.yaw)
    to_map.translate(*occupancy.origin[:2])
    # Only what can be in view is drawn, and no finer than the figure: a map may have 1e8 cells.
    centre = to_map.inverted().transform(axes.dataLim.get_points().mean(axis=0))
    across = max(axes.dataLim.size) / occupancy.resolution
    left, bottom = np.maximum(centre - 2 * across, 0).astype(int)
    right, top = np.maximum(centre + 2 * across, 0).astype(int)
    cells = occupancy.cells[bottom:top, left:right]
    if not cells.size:
        return
    step = math.ceil(min(across, max(cells.shape)) / (WIDTH * DPI / 2))
    darkest = cv2.erode(cells, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
    colours = np.zeros((256, 4))
    colours[[OCCUPIED, UNKNOWN]] = to_rgba(INK, 0.8), to_rgba(GREY, 0.3)
    image = AxesImage(axes, origin="lower", zorder=0.5)
    image.set_data(np.rint(255 * colours).astype(np.uint8)[darkest.astype(int)])
    placed = Affine2D().translate(0.5, 0.5).scale(step).translate(left, bottom)
    image.set_transform(placed + to_map + axes.transData)
    axes.add_image(image).set_in_layout(False)


def draw_changes(axes: Axes, positions: Floats, marker: str, label: str) -> None:
    """(n, 2) places at which a drive disagreed with the map. What lies under a mark still shows."""
    if len(positions):
        style = {"markersize": 8, "markerfacecolor": "none", "markeredgewidth": 0.9}
        axes.plot(*positions.T, marker, color=PURPLE, label=label, zorder=2.5)[0].set(**style)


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
