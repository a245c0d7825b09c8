"""Settles a drive's poses: one pose graph of all that is known about them."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.camera.calibration import Calibration
from appearance_loc.geometry import wrap_angle
from appearance_loc.mapping.poses.account import Account
from appearance_loc.mapping.poses.chain import mended_chain, visual_chain
from appearance_loc.mapping.poses.drive_graph import DriveGraph, odometry_edges
from appearance_loc.mapping.poses.graph import Edge, motions_between
from appearance_loc.mapping.poses.guide import Guide, GuidedDrive
from appearance_loc.mapping.poses.headings import compass_steps, filled_headings, first_wrong_turn
from appearance_loc.mapping.poses.loops import LoopFinder
from appearance_loc.mapping.poses.outside import Faults, fitted_to, known_positions
from appearance_loc.mapping.poses.survey import Survey, metres_driven
from appearance_loc.mapping.strips import Strips
from appearance_loc.panorama.appearance import ViewMask
from appearance_loc.parallel import Progress

# The most that the path may drift for each metre that the images followed.
DRIFT = {Guide.POSES: 0.03, Guide.ODOMETRY: 0.03, Guide.IMAGES: 0.15}
MOST_OUTSIDE_DRIFT = 2.5  # metres
SAME_TURN, SAME_SCALE = math.radians(5), 2.0  # of the steps of the odometry and of noisy poses
KNOWN_TO = 0.25  # metres that a known position may be off, besides the drift


def settle_poses(
    strips: Strips,
    drive: GuidedDrive,
    calibration: Calibration,
    mask: ViewMask,
    refuse: bool,
    progress: Progress,
) -> Strips:
    """The strips with their cameras in the map frame, and notes on what was done.

    Raises InputError for what cannot be reconciled. Unless `refuse`, that gives only a warning.
    """
    account = Account(drive, strips, refuse)
    given, usable = _with_headings(strips, drive.guide, calibration, account)
    graph, cameras, error = None, np.pad(np.nan_to_num(given), ((0, 0), (0, 3))), 0.0
    if usable and len(given) > 1:
        survey = Survey(strips.pixels, mask, progress)
        graph = _settled(given, strips, drive, survey, calibration, account)
    if graph:
        cameras, error = graph.cameras, graph.span()[1]
    notes = [*strips.notes, *account.notes]
    return dataclasses.replace(strips, poses=cameras, pose_error=error, notes=notes)


def _settled(
    given: Floats,
    strips: Strips,
    drive: GuidedDrive,
    survey: Survey,
    calibration: Calibration,
    account: Account,
) -> DriveGraph | None:
    """The solved graph, or None if the (n, 3) `given` poses cannot be bettered."""
    guide, posed = drive.guide, drive.guide is Guide.POSES
    guess = (
        visual_chain(survey, len(given)) if guide is Guide.IMAGES else mended_chain(survey, given)
    )
    graph = DriveGraph(survey, guess, _usable_odometry(given, strips, posed, account))
    graph.measure_motion()

    most_drift = MOST_OUTSIDE_DRIFT if posed else math.inf
    finder = LoopFinder(
        survey, calibration, graph.cameras, graph.levels, graph.drift(DRIFT[guide]), most_drift
    )
    loops = finder.find(graph.close_loops)
    graph.close_loops([each for loop in loops for each in loop])
    if not posed and (loose := graph.first_loose_strip()) is not None:
        account.broken_off(loose)

    if posed:
        closing = [each.edge for each in graph.loops]
        faults = Faults.of(given, graph.cameras, graph.first_round, graph.last_round, closing)
        account.found(faults)
        if not faults and np.isfinite(strips.given).all():
            return None
        priors = faults.priors(given, graph.cameras)._replace(poses=strips.given)
        graph.anchor(fitted_to(graph.cameras, priors, with_scale=False), priors)
    elif drive.anchored:
        priors = known_positions([each.outside for each in strips.sources])
        cameras = fitted_to(graph.cameras, priors, with_scale=guide is Guide.IMAGES)
        misses = np.hypot(*(cameras[priors.nodes, :2] - priors.poses[:, :2]).T)
        if misses.max() > KNOWN_TO + DRIFT[guide] * metres_driven(cameras)[-1] / 4:
            account.misplaced(priors.nodes[misses.argmax()], misses.max())
        graph.anchor(cameras, priors)

    graph.measure_motion()
    account.settled(graph.cameras, len(loops), *graph.span())
    return graph


def _usable_odometry(given: Floats, strips: Strips, posed: bool, account: Account) -> list[Edge]:
    """Beside outside poses, it counts only if it tells of the same drive."""
    edges = odometry_edges(strips.sources)
    if not (posed and edges):
        return edges
    starts, wheels = (
        np.array([each.start for each in edges]),
        np.array([each.motion for each in edges]),
    )
    told = motions_between(given[starts], given[starts + 1])
    own, other = (np.percentile(np.hypot(*each[:, :2].T), 75) for each in (wheels, told))
    if not own or np.median(np.abs(wrap_angle(told - wheels)[:, 2])) > SAME_TURN:
        return []
    if own / SAME_SCALE < other < own * SAME_SCALE:
        return edges
    account.other_scale(other / own)
    return []


def _with_headings(
    strips: Strips, guide: Guide, calibration: Calibration, account: Account
) -> tuple[Floats, bool]:
    """The guide's (n, 3) poses with every yaw, and whether they fit the images at all."""
    given = strips.given
    if guide is Guide.IMAGES:
        return given, True
    turns, likenesses = compass_steps(strips.pixels, calibration.mask)
    if (step := first_wrong_turn(given, turns, likenesses)) is not None:
        account.turns_wrongly(step, turns[step])
    if np.isfinite(given[:, 2]).all():
        return given, step is None
    yaws, on_course = filled_headings(given, turns, likenesses, calibration.mount.yaw)
    account.filled_headings(on_course)
    return np.column_stack([given[:, :2], yaws]), on_course and step is None
