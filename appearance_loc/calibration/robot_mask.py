"""The robot's own parts in the picture, as a mask: drawn by the user, or found from the drive.

They are the edges that stay put while the robot turns, and the plain areas within those.
"""

from __future__ import annotations

import math
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.views import Views
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.unwrap import Unwrapper, same_shape
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage
from appearance_loc.panorama.compass import best_turn, likeness, spectrum
from appearance_loc.panorama.filters import neighbourhood_mean
from appearance_loc.panorama.grid import StripGrid

# Edges that stay put.
MAX_FRAMES = 64
FAINT_EDGE = 0.03  # squared gradient of local contrast
BORDER_PERSISTENCE, MIN_PERSISTENCE, CLEAR_PERSISTENCE = 0.6, 0.7, 0.86
MIN_CLEAR_PIXELS, MIN_CLEAR_SHARE = 6, 0.15  # of a connected edge, above CLEAR_PERSISTENCE
GAP = 4  # pixels; a thin mast's edges are lost here and there against a busy scene

# The turning that it takes to tell them from the scene.
HEADING_BIN = math.radians(10)
MIN_RUN_BINS, MIN_BINS, MIN_FRAMES = 3, 6, 30
MIN_ADVANTAGE = 0.02  # of persistence
MIN_CIRCLE = 0.5  # of a row

# Plain areas within them.
MAX_PLAIN_VARIATION = 0.4  # over time, as a share of that in the busy part of the scene
MIN_ENCLOSED = 0.65  # the share of an area's border that must be such edges
MIN_DECK = 0.04  # of the view; an area this large is taken for the robot's top

MAX_ROBOT_SHARE, MIN_USABLE_SHARE = 0.75, 0.05  # of the view, and of the map's grid


def edge_persistence(contrasts: Floats) -> Floats:
    """(rows, columns), from 0 up to 1 where all n strips have an edge of the same direction.

    It is the length of the mean normalized structure tensor of the (n, rows, columns) `contrasts`.
    """
    chosen = contrasts[:: len(contrasts) // MAX_FRAMES + 1]
    total = np.zeros((*contrasts.shape[1:], 2), np.float32)
    for contrast in chosen:
        across = (np.roll(contrast, -1, axis=1) - np.roll(contrast, 1, axis=1)) / 2
        down = np.gradient(contrast, axis=0)
        tensor = neighbourhood_mean(cv2.merge([across**2, down**2, 2 * across * down]), 3)
        upright, level, diagonal = cv2.split(tensor)
        total += cv2.merge([upright - level, diagonal]) / (upright + level + FAINT_EDGE)[..., None]
    return np.linalg.norm(total, axis=-1) / len(chosen)


def compass_turns(views: Views, persistent: Floats) -> Floats:
    """(n - 1,) radians from each view to the next, judged mostly by what is not the robot."""
    weights = ((1.05 - persistent) ** 2).astype(np.float32)
    spectra = (spectrum(contrast * weights) for contrast in views.contrasts)
    return np.array([best_turn(likeness(*pair))[0] for pair in pairwise(spectra)])


def moving_pixels(views: Views, persistent: Floats) -> Mask:
    """Where corners are worth tracking, before the robot's own pixels are known."""
    still = _persistent_edges(persistent) & (len(views.runs) >= MIN_FRAMES)
    return views.valid & ~still


def find_robot_pixels(views: Views, persistent: Floats, turns: Floats) -> Mask | None:
    """The robot's pixels, or None if the views do not turn enough to tell it from a corridor."""
    headings = np.append(0, np.cumsum(turns))
    turning = _one_per_heading(views.runs, headings)
    if len(turning) < MIN_BINS or len(views.runs) < MIN_FRAMES:
        return None
    on_robot = edge_persistence(views.contrasts[turning])
    in_world = edge_persistence(_turned_back(views, turning, headings))
    persistent = np.minimum(persistent, on_robot)
    persistent[_scene_edges(persistent > MIN_PERSISTENCE, on_robot - in_world)] = 0
    edges = _persistent_edges(persistent)
    # Around a large area a fainter edge will do: a deck may be nearly as grey as the floor.
    deck = _enclosed_areas(views, persistent > BORDER_PERSISTENCE, MIN_DECK * views.valid.sum())
    outline = _dilated(edges | deck | _enclosed_areas(views, _dilated(edges, 1), 0), GAP + 1)
    robot = ~_dilated(~outline, GAP) & views.valid
    return robot if robot.sum() < MAX_ROBOT_SHARE * views.valid.sum() else None


def read_mask_file(path: Path, views: Views) -> Mask:
    """The dark pixels of a mask file, on the views' grid."""
    picture = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.is_file() else None
    if picture is None:
        raise InputError(f"mask_file {path} is missing, or is no picture")
    if not same_shape(ArrayImage(picture).size, views.camera.size):
        sizes = "{}x{}, but the camera's pictures are {}x{}"
        raise InputError(
            f"mask_file {path} is " + sizes.format(*picture.shape[::-1], *views.camera.size)
        )
    height, width = picture.shape
    pixels, _ = views.camera.pixels(views.grid.directions())
    places = ((pixels + 0.5) * (width, height) / views.camera.size).astype(int)
    x, y = np.moveaxis(np.clip(places, 0, (width - 1, height - 1)), -1, 0)
    return (picture[y, x] <= picture.max() // 2) & views.valid


def robot_excess_above(robot: Mask | None, views: Views, camera: Camera) -> float:
    """The robot's share of what `camera` sees above the horizon, less its share below."""
    if robot is None:
        return 0.0
    heights = camera.directions(views.camera.pixels(views.grid.directions())[0])[..., 2]
    halves = [robot[views.valid & (sign * heights > 0)] for sign in (1, -1)]
    above, below = (half.sum() / max(half.size, 1) for half in halves)
    return float(above - below)


def usable_mask(robot: Mask | None, views: Views, camera: Camera, grid: StripGrid) -> Finding[Mask]:
    """What `camera` sees on `grid`, less the `robot`, which is on the views' grid."""
    seen = Unwrapper(camera, grid).valid
    if robot is None:
        return Finding(
            seen,
            "Robot in view: nothing masked. The drive cannot tell without more turns.",
            False,
        )
    pixels, _ = camera.pixels(grid.directions())
    x, y = np.moveaxis(np.rint(views.positions(views.camera.directions(pixels))).astype(int), -1, 0)
    mask = seen & ~robot[np.clip(y, 0, views.grid.rows - 1), x % views.grid.columns]
    if mask.mean() < MIN_USABLE_SHARE:
        raise InputError("almost nothing of the view is left; check mask_file and elevations")
    share = 1 - mask.sum() / seen.sum()
    found = f"{share:.1%} of the panorama is masked" if share else "nothing to mask"
    return Finding(mask, f"Robot in view: {found}.")


def _one_per_heading(runs: Integers, headings: Floats) -> Integers:
    """From each run that turns, one view for each of its headings."""
    bins = np.round(headings % math.tau / HEADING_BIN)
    frames = (np.flatnonzero(runs == run) for run in np.unique(runs))
    firsts = [each[np.unique(bins[each], return_index=True)[1]] for each in frames]
    return np.array([i for each in firsts if len(each) >= MIN_RUN_BINS for i in each], int)


def _turned_back(views: Views, frames: Integers, headings: Floats) -> Floats:
    """(k, rows, columns) contrasts of the k `frames`, each as at the mean heading of its run."""
    runs, headings = views.runs[frames], headings[frames]
    yaws = headings - [headings[runs == run].mean() for run in runs]
    shifts = np.rint(-yaws / views.grid.step).astype(int)
    return np.array(
        [np.roll(views.contrasts[i], by, 1) for i, by in zip(frames, shifts, strict=True)]
    )


def _scene_edges(edges: Mask, advantage: Floats) -> Mask:
    """Connected `edges` that stay put no better on the robot than in the world.

    Small turns only slide a corridor's lines along themselves. No turn moves a level circle, such
    as a round deck's rim, but no building draws one around a moving robot either.
    """
    labels, _ = ndimage.label(edges, np.ones((3, 3)))
    circle = np.broadcast_to(edges.mean(axis=1, keepdims=True), edges.shape)
    excesses = advantage - MIN_ADVANTAGE, circle - MIN_CIRCLE
    scene = np.all([np.bincount(labels.ravel(), each.ravel()) < 0 for each in excesses], axis=0)
    return edges & scene[labels]


def _persistent_edges(persistent: Floats) -> Mask:
    """Connected edges, a good part of which is clearly persistent. A corridor's lines are not."""
    labels, _ = ndimage.label(persistent > MIN_PERSISTENCE, np.ones((3, 3)))
    clear = np.bincount(labels.ravel(), (persistent > CLEAR_PERSISTENCE).ravel())
    kept = clear >= np.maximum(MIN_CLEAR_PIXELS, MIN_CLEAR_SHARE * np.bincount(labels.ravel()))
    return kept[labels]


def _enclosed_areas(views: Views, edges: Mask, min_pixels: float) -> Mask:
    """Areas that hardly change and end at `edges`. A plain ceiling fades into the scene."""
    activity = views.contrasts[:: len(views.contrasts) // MAX_FRAMES + 1].std(axis=0)
    quiet = cv2.medianBlur(activity, 5) < MAX_PLAIN_VARIATION * np.percentile(
        activity[views.valid], 90
    )
    labels, count = ndimage.label(quiet & views.valid & ~_dilated(edges, 1))
    near = cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8)).astype(int)
    border = (labels == 0) & views.valid
    closed = np.bincount(near[border & _dilated(edges, 3)], minlength=count + 1)
    inside = closed > MIN_ENCLOSED * np.bincount(near[border], minlength=count + 1)
    inside &= np.bincount(labels.ravel()) >= min_pixels
    inside[0] = False
    return _dilated(inside[labels], 4) & (inside[labels] | _dilated(edges, 3))


def _dilated(mask: Mask, pixels: int) -> Mask:
    return neighbourhood_mean(mask.astype(np.float32), 2 * pixels + 1) > 1e-3
