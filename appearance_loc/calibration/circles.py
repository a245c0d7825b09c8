"""Circles that stay put in a camera's pictures: the rims of mirrors and lenses.

A `picture` is (rows, columns) log brightness, and a point in it is column + 1j * row.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates, maximum_filter

from appearance_loc.arrays import Floats, Integers
from appearance_loc.robust_statistics import (
    cauchy_weights,
)

SPOKES = np.exp(1j * np.arange(180) * math.tau / 180)  # the directions of polar sampling
HOUGH_SIDE = 180  # pixels; pictures are shrunk to about this for the Hough transform
CANDIDATE_CENTRES = 6
# Brightness is compared by ratio, down to about this grey level, where noise takes over.
DARK = 20.0
# Log brightness per pixel. Edges well above this slope count fully, however strong they are.
FAINT_SLOPE = 0.01
EDGE_WIDTH = 4  # pixels
MIN_VISIBLE = 0.4  # of a circle; with less of it in the picture, its support is scaled down
# A pixel is lit from this share of the way from black to bright, and this many grey levels. With
# more, the outline would lean towards the bright side of the scene.
LIT_SHARE, MIN_LIT_STEP = 0.05, 3.0
ROUNDNESS, MIN_ROUND_SHARE = 0.02, 0.6  # of the radius, along that share of the circle


def log_brightness(pictures: Floats) -> Floats:
    return np.log(pictures.astype(np.float32) + DARK)


def clearest_circle(picture: Floats, min_radius: float) -> tuple[complex, float, float]:
    """Centre, radius and support of the best circle around the middle of a log picture."""
    best = (0j, 0.0, 0.0)
    for start in _likely_centres(picture):
        radii, support = find_rims(cv2.GaussianBlur(picture, (0, 0), 1.0), start)
        order = np.argsort(-np.abs(support))
        for index in order[radii[order] >= min_radius][:2]:
            centre, radius = fit_circle(picture, start, radii[index], np.sign(support[index]))
            found, strengths = find_rims(picture, centre)
            for strength in strengths[np.abs(found - radius) <= 1.5]:
                best = max(best, (centre, radius, strength), key=lambda each: abs(each[2]))
    return best


def lit_circle(grey: Floats) -> tuple[complex, float] | None:
    """Centre and radius of the lit part of a grey picture, if that is a disc on black.

    This needs no sharp rim, but is only good to a few percent. The convex hull bridges dark things.
    """
    grey = cv2.GaussianBlur(grey, (0, 0), 1.0)
    black, bright = np.percentile(grey, (5, 75))
    lit = grey > black + max(MIN_LIT_STEP, LIT_SHARE * (bright - black))
    contours, _ = cv2.findContours(lit.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if black > DARK or not contours:
        return None
    hull = np.zeros(grey.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(max(contours, key=cv2.contourArea)), 1)
    # Erosion leaves the picture's own border alone, so a cropped disc's cuts are no outline.
    y, x = np.nonzero(hull - cv2.erode(hull, np.ones((3, 3), np.uint8)))
    design, weights = np.column_stack([2 * x, 2 * y, np.ones(len(x))]), np.ones(len(x))
    if len(x) < min(grey.shape):
        return None
    for _ in range(5):
        weighted = design.T * weights
        column, row, _ = np.linalg.lstsq(weighted @ design, weighted @ (x**2 + y**2), rcond=None)[0]
        spokes = x - column + 1j * (y - row)
        radius = float(np.median(np.abs(spokes)))
        weights = cauchy_weights(np.abs(spokes) / radius - 1, ROUNDNESS)
    on_circle = spokes[weights > 0.5]
    covered = len(np.unique(np.round(np.angle(on_circle, deg=True) / 10))) / 36
    return (complex(column, row), radius) if covered > MIN_ROUND_SHARE else None


def find_rims(picture: Floats, centre: complex) -> tuple[Floats, Floats]:
    """The radii of the sharp circles around `centre`, and their support.

    Support is about the share of a circle that is an edge; negative if darker outside.
    """
    radii = np.arange(0.75 * max(picture.shape))
    slopes = np.gradient(polar(picture, centre, radii), axis=0)
    # Shading and vignetting are as steep a few pixels further on, and a rim is not.
    beside = np.nan_to_num([np.roll(slopes, shift, 0) for shift in (-EDGE_WIDTH, EDGE_WIDTH)])
    edges = slopes / (np.abs(slopes) + np.abs(beside).sum(axis=0) + FAINT_SLOPE)
    visible = np.maximum(np.isfinite(edges).sum(axis=1), MIN_VISIBLE * len(SPOKES))
    support = np.nansum(edges, axis=1) / visible
    peaks = local_maxima(np.abs(support))
    return radii[peaks], support[peaks]


def local_maxima(curve: Floats) -> Integers:
    """Their indices, never an end's. Importing `scipy.signal` for this would cost a node 30 MB."""
    return 1 + np.flatnonzero((curve[1:-1] > curve[:-2]) & (curve[1:-1] >= curve[2:]))


def fit_circle(
    picture: Floats, centre: complex, radius: float, sign: float
) -> tuple[complex, float]:
    """The given centre and radius, refined to follow the nearby edge.

    `sign` is +1 if the picture is brighter outside the circle, -1 if darker.
    """
    for reach in (6.0, 3.0, 2.0):
        offsets = np.arange(-reach, reach + 0.1, 0.5)
        slopes = sign * np.gradient(polar(picture, centre, radius + offsets), axis=0)
        whole = np.isfinite(slopes).all(axis=0)
        steep = np.maximum(slopes[:, whole], 0) ** 4 + 1e-30
        found = offsets @ steep / steep.sum(axis=0)
        design = np.column_stack([SPOKES.real, SPOKES.imag, np.ones(len(SPOKES))])[whole]
        change, weights = np.zeros(3), np.ones(len(found))
        for _ in range(8):
            weighted = design.T * weights
            change = np.linalg.solve(weighted @ design + 1e-3 * np.eye(3), weighted @ found)
            weights = cauchy_weights(found - design @ change, reach / 4)
        centre, radius = centre + complex(*change[:2]), radius + change[2]
    return centre, radius


def polar(picture: Floats, centre: complex, radii: Floats) -> Floats:
    """(radii, spokes) samples around `centre`. NaN outside the picture."""
    points = centre + radii[:, None] * SPOKES
    return map_coordinates(picture, [points.imag, points.real], order=1, cval=np.nan)


def _likely_centres(picture: Floats) -> list[complex]:
    """Where the lines across most edges meet. A Hough transform, with a prior for the middle."""
    zoom = min(1.0, HOUGH_SIDE / math.sqrt(picture.size))
    small = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    slope = gaussian_filter(small, 1.0, (0, 1)) + 1j * gaussian_filter(small, 1.0, (1, 0))
    steepness = np.abs(slope) + 1e-9
    y, x = np.nonzero(steepness >= np.quantile(steepness, 0.85))
    reach = np.arange(0.2 * min(small.shape), 0.6 * max(small.shape))
    lines = (x + 1j * y) + np.concatenate([reach, -reach])[:, None] * (slope / steepness)[y, x]
    height, width = small.shape
    votes, _, _ = np.histogram2d(
        lines.imag.ravel() + 0.5, lines.real.ravel() + 0.5, small.shape, [(0, height), (0, width)]
    )
    votes = gaussian_filter(votes, 1.0) - gaussian_filter(votes, 5.0)
    middle = np.zeros(small.shape, bool)
    middle[height // 4 : -height // 4, width // 4 : -width // 4] = True
    y, x = np.nonzero(middle & (votes == maximum_filter(votes, 5)))
    best = np.argsort(-votes[y, x])[:CANDIDATE_CENTRES]
    return list((x[best] + 1j * y[best] + 0.5 + 0.5j) / zoom - 0.5 - 0.5j)
