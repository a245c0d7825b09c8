"""The map from above: coverage, gaps, weak spots, look-alikes and paths."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from appearance_loc.arrays import Floats, Integers
from appearance_loc.evaluation import drawing
from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report.health import Health
from appearance_loc.evaluation.report.spots import Spot
from appearance_loc.localization.estimate import Reason, Status
from appearance_loc.localization.likelihood import TWIN
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import DESCRIPTOR_SHRINK

WALL_ELEVATIONS = (-0.05, 0.35)  # radians; mostly above the furniture and below the ceiling
FURTHEST_WALL = 4.0  # metres; beyond it the ranges are too rough to draw
MOST_SKETCHED = 3000  # keyframes
LARGE_SITE = 50.0  # metres across, from which weak spots get close-ups
CLOSE_UP = 7.0  # metres around a spot
CLOSE_UPS = 3
MOST_LINKS = 80  # between a path before and after settling
LABEL_OFFSETS = ((18, -24), (-18, 18), (18, 18), (-18, -24))  # points; neighbours take turns


def coverage(health: Health, spots: list[Spot], numbered: int) -> Figure:
    weak = [spot.places for spot in spots]
    figure, axes = _floor(
        health, np.vstack([health.keyframes, health.map.changes, *weak]), margin=3
    )
    _draw_coverage(axes, health)
    drawing.draw_changes(axes, health.map.changes, "s", "found outdated")
    if weak:
        axes.plot(*np.vstack(weak).T, ".", color=drawing.RED, markersize=5, label="weak")
    for number, spot in reversed(list(enumerate(spots[:numbered], 1))):
        _mark(axes, number, str(number), spot.position, drawing.RED)
    drawing.legend_above(axes)
    return figure


def close_ups(health: Health, spots: list[Spot]) -> Figure | None:
    if not spots or np.ptp(health.keyframes, axis=0).max() < LARGE_SITE:
        return None
    figure = drawing.new_figure(3.3)
    for number, spot in enumerate(spots[:CLOSE_UPS], 1):
        axes = figure.add_subplot(1, CLOSE_UPS, number)
        _frame(axes, health, spot.position[None], CLOSE_UP)
        _draw_coverage(axes, health, spot.position)
        axes.locator_params(nbins=3)
        _mark(axes, number, str(number), spot.position, drawing.RED)
    return figure


def look_alikes(health: Health) -> Figure:
    figure, axes = _floor(health, health.keyframes, margin=1, tallest=5)
    alike, order = health.ambiguous, np.argsort(health.likeness)
    drawing.draw_route(axes, health.keyframes, color=drawing.GREY, linewidth=0.8, zorder=1)
    links = health.tested[alike], health.rivals[alike]
    drawing.draw_links(axes, *links, color=drawing.RED, linewidth=0.7, alpha=0.4)
    x, y = health.tested[order].T
    dots = axes.scatter(x, y, 22, health.likeness[order], cmap="YlOrRd", vmin=0, vmax=1, zorder=3)
    scale = figure.colorbar(dots, label="best score elsewhere / score here", aspect=30)
    scale.ax.axhline(TWIN, color=drawing.INK)
    return figure


def settling(health: Health) -> Figure:
    known = np.flatnonzero(~np.isnan(health.given[:, 0]))
    figure, axes = _floor(health, np.vstack([health.keyframes, health.given[known]]), margin=1)
    order = np.argsort(health.map.drive_of, kind="stable")
    new_drives = np.flatnonzero(np.diff(health.map.drive_of[order])) + 1
    before, after = (
        np.insert(each[order], new_drives, np.nan, axis=0)
        for each in (health.given, health.keyframes)
    )
    drawing.draw_route(axes, before, color=drawing.AMBER, linewidth=1.5, label="before")
    drawing.draw_route(axes, after, color=drawing.GREEN, linewidth=1.5, label="after")
    linked = known[:: len(known) // MOST_LINKS + 1]
    links = health.given[linked], health.keyframes[linked]
    drawing.draw_links(axes, *links, color=drawing.GREY, linewidth=0.6, label="same keyframe")
    drawing.legend_above(axes)
    return figure


def paths(health: Health, outcome: Outcome) -> Figure:
    figure, axes = _floor(health, outcome.truths[:, :2], margin=1)
    drawing.draw_estimates(axes, outcome)
    drawing.draw_reach(axes, health.map.viewpoints)
    _draw_changed_scenes(axes, outcome.log)
    drawing.legend_above(axes)
    return figure


def estimated_path(health: Health, log: DriveLog) -> Figure:
    path = {status: log.timeline.positions(status) for status in Status}
    shown = np.vstack(list(path.values()))
    figure, axes = _floor(health, shown if len(shown) else health.keyframes, margin=3)
    _draw_coverage(axes, health)
    for status, positions in path.items():
        drawing.draw_positions(axes, positions, status)
    _draw_changed_scenes(axes, log)
    for turn, (letter, stretch) in enumerate(log.stretches.lettered.items()):
        if stretch.start:
            _mark(axes, turn, letter, np.array(stretch.start), drawing.INK)
    drawing.legend_above(axes)
    return figure


def _floor(
    health: Health, points: Floats, margin: float, tallest: float = 6.5
) -> tuple[Figure, Axes]:
    width, height = np.ptp(points, axis=0) + 2 * margin
    figure = drawing.new_figure(np.clip(drawing.WIDTH * height / width, 3, tallest))
    axes = figure.add_subplot()
    _frame(axes, health, points, margin)
    return figure, axes


def _frame(axes: Axes, health: Health, points: Floats, margin: float) -> None:
    drawing.frame_floor(axes, points, margin)
    if health.occupancy:
        drawing.draw_occupancy(axes, health.occupancy)


def _draw_changed_scenes(axes: Axes, log: DriveLog) -> None:
    reason = Reason.SCENE_CHANGED
    drawing.draw_changes(axes, log.timeline.positions(reason), "o", reason.value)


def _draw_coverage(axes: Axes, health: Health, close_to: Floats | None = None) -> None:
    keyframes, viewpoints = _near(health.keyframes, close_to), health.map.viewpoints
    positions = health.keyframes[keyframes]
    drawing.draw_reach(axes, viewpoints[_near(viewpoints, close_to)])
    if not health.occupancy:
        walls = _walls(health.map, keyframes[:: len(keyframes) // MOST_SKETCHED + 1])
        axes.plot(*walls.T, ".", color=drawing.INK, markersize=2.5, markeredgewidth=0, alpha=0.25)
    axes.plot(*positions.T, ".", color=drawing.GREEN, markersize=2.5, label="keyframes")
    if len(gaps := health.gaps):
        drawing.draw_links(axes, gaps[:, 0], gaps[:, 1], color=drawing.RED, ls=":", label="gap")


def _near(positions: Floats, centre: Floats | None) -> Integers:
    """The rows that a close-up of `centre` shows, or all."""
    if centre is None:
        return np.arange(len(positions))
    return np.flatnonzero(np.abs(positions - centre).max(axis=1) < CLOSE_UP)


def _walls(map: Map, keyframes: Integers) -> Floats:
    """(n, 2) what the keyframes saw at about eye level, placed by their learnt ranges."""
    grid, points = map.grid.shrunk(DESCRIPTOR_SHRINK), [np.empty((0, 2))]
    rows = (grid.elevations > WALL_ELEVATIONS[0]) & (grid.elevations < WALL_ELEVATIONS[1])
    seen = map.mask.descriptor[rows].mean(axis=0) > 0.5
    for keyframe in (map.keyframes[each] for each in keyframes):
        inverse = np.median(keyframe.inverse_ranges[rows], axis=0)
        near = seen & (inverse > 1 / FURTHEST_WALL)
        bearings = grid.azimuths[near] + keyframe.pose.yaw
        offsets = np.column_stack([np.cos(bearings), np.sin(bearings)]) / inverse[near, None]
        points.append(offsets + keyframe.pose[:2])
    return np.vstack(points)


def _mark(axes: Axes, turn: int, label: str, position: Floats, colour: str) -> None:
    axes.annotate(
        label,
        tuple(position),
        LABEL_OFFSETS[turn % len(LABEL_OFFSETS)],
        textcoords="offset points",
        color="white",
        weight="bold",
        ha="center",
        bbox={"boxstyle": "circle,pad=0.25", "color": colour},
        arrowprops={"arrowstyle": "-", "color": colour, "shrinkB": 0},
        zorder=5,
    )
