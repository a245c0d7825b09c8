"""The demo in one picture: the building and both drives, and what one frame showed."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.evaluation import drawing
from appearance_loc.evaluation.metrics import measure
from appearance_loc.evaluation.outcome import Outcome, Result
from appearance_loc.evaluation.simulation import Building, SimulatedDrive
from appearance_loc.evaluation.simulation.building import furnished
from appearance_loc.evaluation.simulation.interior import DOOR_HEIGHT, ROOF
from appearance_loc.evaluation.simulation.solids import Solid
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import tinted
from appearance_loc.localization.localizer import Localizer
from appearance_loc.panorama.grid import STRIP

SHOWN_WIDTH, THUMBNAIL_WIDTH = 1024, 64


def summary(
    first: SimulatedDrive, second: SimulatedDrive, outcome: Outcome, localizer: Localizer
) -> Figure:
    figure = drawing.new_figure(5.6)
    cells = figure.add_gridspec(4, 2, width_ratios=(1.3, 1))
    floor = figure.add_subplot(cells[:, 0])
    _draw_building(floor, first.building)
    viewpoints, on_plan = _on_the_plan(localizer.map.viewpoints, outcome)
    drawing.draw_reach(floor, viewpoints)
    drawing.draw_route(floor, first.route[:, :2], color=drawing.GREEN, lw=2, label="mapping drive")
    drawing.draw_estimates(floor, on_plan)
    shown = _busiest(second)
    floor.plot(
        *second.route[shown, :2], "o", ms=13, mfc="none", mec=drawing.RED, label="frame shown"
    )
    floor.legend(loc="best", frameon=False, fontsize=9)
    error = 100 * measure(outcome).position_m.median
    title = f"A simulated building, mapped with no lidar and no SLAM\nMedian error {error:.1f} cm"
    floor.set_title(f"{title}, after a rigid fit", loc="left", fontsize=12)
    nearest = int(np.linalg.norm(first.route[:, :2] - second.route[shown, :2], axis=1).argmin())
    panels = [
        (_band(first, nearest), "Mapped by day"),
        (_band(second, shown), "The same place in the evening, driven the other way"),
    ]
    if compare := localizer.locate(Frame(ArrayImage(second.render(shown)))).compare:
        seen = compare()
        panels += [
            (tinted(seen.live, seen.outliers), "In red: what differs from the map"),
            (seen.reconstruction, "What the map expects there"),
        ]
    for row, (image, title) in enumerate(panels):
        drawing.show(figure.add_subplot(cells[row, 1]), image, title)
    return figure


def _on_the_plan(viewpoints: Floats, outcome: Outcome) -> tuple[Floats, Outcome]:
    """The map's (n, 2) viewpoints and the aligned results, in the building's frame."""
    assert outcome.fit
    move = outcome.fit.apply
    results = [
        Result(each.name, move(each.truth), replace(each.estimate, pose=move(each.estimate.pose)))
        for each in outcome.results
    ]
    moved = np.array([move(Pose(x, y))[:2] for x, y in viewpoints])
    return moved, replace(outcome, results=results)


def _busiest(drive: SimulatedDrive) -> int:
    """The frame in which people change the picture most, judged from thumbnails."""
    busy = replace(drive, width=THUMBNAIL_WIDTH)
    empty = replace(busy, people=0)
    changes = [cv2.absdiff(busy.render(n), empty.render(n)).mean() for n in range(len(drive))]
    return int(np.argmax(changes))


def _band(drive: SimulatedDrive, index: int) -> Bytes:
    """The rows of a frame that the strip covers, sharp and in RGB."""
    pixels = replace(drive, width=SHOWN_WIDTH).render(index)
    top = round((0.5 - STRIP.top / np.pi) * len(pixels))
    return pixels[top : top + SHOWN_WIDTH * STRIP.rows // STRIP.columns, :, ::-1]


def _draw_building(axes: Axes, building: Building) -> None:
    """Everything below the lintels from above, in its own colour; walls are dark."""
    scene = furnished(building)
    for solid in sorted(map(Solid._make, scene.solids), key=lambda solid: solid.z1):
        if solid.z0 >= DOOR_HEIGHT:
            continue
        # The map's reach is drawn over the floor, and under all else.
        strength, layer = (0.2, -1) if solid.z1 < 0.05 else (0.75, 1)
        own = scene.textures[int(solid.texture), -1, ::-1] / 255  # the last texel is the mean
        colour = drawing.INK if solid.z1 >= ROOF else tuple(1 - strength * (1 - own))
        width, depth = solid.x1 - solid.x0, solid.y1 - solid.y0
        box = Rectangle((solid.x0, solid.y0), width, depth)
        patch = (
            Circle((solid.x0 + width / 2, solid.y0 + depth / 2), width / 2) if solid.round else box
        )
        axes.add_patch(patch).set(facecolor=colour, zorder=layer)
    axes.margins(0.01)
    axes.set_aspect("equal", "datalim")
    drawing.tidy(axes, "x (m)", "y (m)")
