"""Settles a drive's poses: one pose graph of all that is known about them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.camera.calibration import Calibration
from appearance_loc.geometry import wrap_angle
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.poses.account import Account
from appearance_loc.mapping.poses.chain import mended_chain, visual_chain
from appearance_loc.mapping.poses.drive_graph import DriveGraph, odometry_edges
from appearance_loc.mapping.poses.graph import Edge, motions_between
from appearance_loc.mapping.poses.guide import Guide, GuidedDrive
from appearance_loc.mapping.poses.headings import compass_steps, filled_headings, first_wrong_turn
from appearance_loc.mapping.poses.joining import Joining, Path
from appearance_loc.mapping.poses.loops import LoopFinder
from appearance_loc.mapping.poses.outside import Faults, fitted_to, known_positions
from appearance_loc.mapping.poses.survey import Survey, metres_driven
from appearance_loc.mapping.poses.ties import NO_TIES
from appearance_loc.mapping.strips import Strips
from appearance_loc.panorama.appearance import ViewMask
from appearance_loc.parallel import Progress

MOST_OUTSIDE_DRIFT = 2.5  # metres
SAME_TURN, SAME_SCALE = math.radians(5), 2.0  # of the steps of the odometry and of noisy poses
OWN_DRIFT = 0.005  # of the images with exact odometry, for each metre
KNOWN_TO = 0.25  # metres that a known position may be off, besides the drift


def settle_poses(
    strips: Strips,
    drive: GuidedDrive,
    calibration: Calibration,
    mask: ViewMask,
    refuse: bool,
    progress: Progress,
    localizer: Localizer | None = None,
) -> Strips:
    """The strips with their cameras in the map frame, and notes on what was done.

    With a `localizer`, that is the frame of its map. Raises InputError for what cannot be
    reconciled. Unless `refuse`, that gives only a warning, and outside poses keep their frame.
    """
    account, survey = Account(drive, strips, refuse), Survey(strips.pixels, mask, progress)
    given, usable = _with_headings(strips, drive.guide, calibration, account)
    path = Path(np.pad(np.nan_to_num(given), ((0, 0), (0, 3))))
    if usable and len(given) > 1:
        path = _own_path(given, strips, drive, survey, calibration, account)
    if localizer:
        path = Joining(localizer, survey, strips, drive, account).joined(path, refuse)

    cameras, graph, stretch, error = path.cameras, path.graph, 0.0, 0.0
    posed, tied = drive.guide is Guide.POSES, len(path.ties) > 0
    if graph and not posed and (loose := graph.first_loose_strip(path.ties.strips)) is not None:
        account.broken_off(loose)
    if graph and not path.exact:
        # The images' own scale wanders by 1% in ten metres, and half as much in finer strips.
        finer = None if graph.weigh_odometry() or posed else strips.finer()
        graph.measure_motion(Survey(*finer, progress) if finer else survey)
        cameras, extent = graph.cameras, None if tied else graph.span()
        account.settled(cameras, path.loops, extent)
        stretch = extent[1] if extent else 0.0
        error = graph.position_error() if tied or posed else 0.0
    cameras, notes = path.ties.levelled(cameras), [*strips.notes, *account.notes]
    return replace(strips, poses=cameras, span_error=stretch, pose_error=error, notes=notes)


def _own_path(
    given: Floats,
    strips: Strips,
    drive: GuidedDrive,
    survey: Survey,
    calibration: Calibration,
    account: Account,
) -> Path:
    """From the drive alone. `given` (n, 3) are its guide's poses."""
    guide, posed = drive.guide, drive.guide is Guide.POSES
    guess = (
        visual_chain(survey, len(given)) if guide is Guide.IMAGES else mended_chain(survey, given)
    )
    graph = DriveGraph(guess, _usable_odometry(given, strips, posed, account))
    graph.measure_motion(survey)

    most_drift = MOST_OUTSIDE_DRIFT if posed and not drive.uncorrected else math.inf
    finder = LoopFinder(
        survey, calibration, graph.cameras, graph.levels, graph.drift(guide.drift), most_drift
    )
    loops = finder.find(graph.close_loops)
    graph.close_loops([each for loop in loops for each in loop])

    priors, gaps = None, np.hypot(*(graph.cameras[:, :2] - given[:, :2]).T)
    if drive.uncorrected and gaps.max() > KNOWN_TO + OWN_DRIFT * metres_driven(given)[-1]:
        account.only_odometry()
    elif posed:
        closing = [each.edge for each in graph.loops]
        rounds = graph.first_round, graph.last_round
        faults = Faults.of(given, strips.posed, graph.cameras, *rounds, closing)
        account.found(faults)
        priors = faults.priors(given, graph.cameras)._replace(poses=strips.given).only(strips.posed)
        if not faults and np.isfinite(strips.given).all() and strips.posed.all():
            return Path(np.pad(given, ((0, 0), (0, 3))), graph, len(loops), priors, exact=True)
        graph.anchor(fitted_to(graph.cameras, priors, with_scale=False), priors)
    elif drive.anchored and graph.first_loose_strip(NO_TIES.strips) is None:
        known = known_positions([each.outside for each in strips.sources])
        cameras = fitted_to(graph.cameras, known, with_scale=guide is Guide.IMAGES)
        misses = np.hypot(*(cameras[known.nodes, :2] - known.poses[:, :2]).T)
        if misses.max() > KNOWN_TO + guide.drift * metres_driven(cameras)[-1] / 4:
            account.misplaced(known.nodes[misses.argmax()], misses.max())
        graph.anchor(cameras, known)
    return Path(graph.cameras, graph, len(loops), priors)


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
