"""Direct alignment of a lens: the camera under which the map's keyframes best explain its pictures.

The keyframes' ranges are known, so each picture adds six unknowns and thousands of equations.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.calibration.lens_fit import split_fields
from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose3D
from appearance_loc.localization.match import Match
from appearance_loc.localization.other_camera.guesses import ScaledCamera
from appearance_loc.localization.other_camera.view import Preview
from appearance_loc.panorama import projection
from appearance_loc.panorama.alignment import (
    FREE,
    LEAST_VARIANCE,
    POINTS,
    STRIDE,
    WEIGHT_EXPONENT,
    DepthPoints,
    align,
)
from appearance_loc.panorama.filters import enlarged
from appearance_loc.panorama.grid import StripGrid, to_angles

COARSE_ROUNDS, FINE_ROUNDS, POSE_ROUNDS = 8, 6, 2
SETTLED = 0.04  # pixels that a step moves the picture, as a root mean square
PARAMETER_STEP = 1e-4  # of finite differences
FLOW_SHRINK = 4  # strip pixels between the places where a lens's derivatives are taken
# Neighbouring pixels share their errors, so they weigh less than their number says.
PIXEL_WEIGHT = 0.05


def align_lens(
    camera: ScaledCamera, priors: dict[str, Floats], matched: Sequence[tuple[Bytes, Match]]
) -> ScaledCamera:
    """Gauss-Newton over the fields in `priors` and all poses, which are eliminated one by one.

    `matched` are small pictures, each with the match that it has through `camera`.
    """
    pictures, matches = zip(*matched, strict=True)
    lens, prior = _Lens(camera, priors), block_diag(*priors.values())
    grid, poses = matches[0].live.mask.grid, [match.alignment.camera for match in matches]
    start = values = lens.start
    # If a step gives an invalid camera, the last valid one is returned.
    with suppress(InputError):
        for level, rounds in (("coarse", COARSE_ROUNDS), ("fine", FINE_ROUNDS)):
            references = [_points(match, level) for match in matches]
            for _ in range(rounds):
                preview, flow = Preview(camera, grid), lens.flow(values, grid.shrunk(FLOW_SHRINK))
                # The priors are Cauchy's: a rim is mostly true to its lens, but may be far off.
                hessian = prior.T / (1 + (prior @ (start - values)) ** 2) @ prior
                gradient = hessian @ (start - values)
                for number, reference in enumerate(references):
                    contrast = getattr(preview.look(pictures[number]), level)
                    poses[number], *terms = _reduced(reference, contrast, poses[number], flow)
                    hessian, gradient = hessian + terms[0], gradient + terms[1]
                step = STRIDE * np.linalg.solve(hessian, gradient)
                values = values + step / max(1.0, np.abs(prior @ step).max())
                camera = lens.camera_at(values)
                if np.sqrt(np.mean((flow @ step) ** 2)) < SETTLED * references[0].grid.step:
                    break
    return camera


def warm_up() -> None:
    """Compile the kernels that matching does not call by themselves."""
    strip, points = np.zeros((2, 2), np.float32), np.ones((4, 1), np.float32)
    projection.sampled(strip, points[:2])
    projection.seen_with_jacobian(strip, 0.0, points, np.zeros(6, np.float32))


@dataclass(frozen=True, eq=False)
class _Lens:
    """A camera's free fields as one vector of p values."""

    camera: ScaledCamera
    priors: dict[str, Floats]

    @property
    def start(self) -> Floats:
        return np.hstack([self.camera.field(name) for name in self.priors])

    def camera_at(self, values: Floats) -> ScaledCamera:
        return self.camera.changed(**split_fields(values, self.priors))

    def flow(self, values: Floats, grid: StripGrid) -> Floats:
        """(rows, columns, 2, p): radians down and across that each value moves a sample by."""
        camera = self.camera_at(values)
        pixels, seen = camera.pixels(grid.directions())
        before = np.stack(to_angles(camera.directions(pixels))[::-1], -1)
        after = [
            np.stack(to_angles(self.camera_at(values + each).directions(pixels))[::-1], -1)
            for each in PARAMETER_STEP * np.eye(len(values))
        ]
        change = np.sin(np.stack(after, -1) - before[..., None])
        return change * seen[..., None, None] / PARAMETER_STEP


def _points(match: Match, level: str) -> DepthPoints:
    view = match.reference.view
    contrast, seen, grid = getattr(view, level), getattr(view.mask, level), view.mask.grid
    ranges = match.reference.inverse_ranges
    ranges = enlarged(ranges, len(seen) // len(ranges))
    return DepthPoints.of(contrast, grid.shrunk(grid.rows // len(seen)), ranges, seen)


def _reduced(
    reference: DepthPoints, contrast: Floats, start: Pose3D, flow: Floats
) -> tuple[Pose3D, Floats, Floats]:
    """One picture's pose, and the lens's (p, p) Hessian and (p,) gradient with it eliminated."""
    aligned, grid = align(reference, contrast, start, POSE_ROUNDS), reference.grid
    motion = projection.as_motion(aligned.camera)
    places = projection.pixels(projection.moved(reference.points, motion), grid.top, grid.columns)
    values, down, across = projection.sampled(contrast, places)
    by_pose = projection.seen_with_jacobian(contrast, grid.top, reference.points, motion)[1:]
    row, column = ((places + 0.5) * flow.shape[1] / grid.columns).astype(int)
    moves = flow[row.clip(0, len(flow) - 1), column % flow.shape[1]].astype(np.float32)
    by_lens = (down[:, None] * moves[:, 0] + across[:, None] * moves[:, 1]).T / grid.step

    agreement = aligned.agreement
    weights = PIXEL_WEIGHT * agreement**WEIGHT_EXPONENT / (1 - agreement**2 + LEAST_VARIANCE)
    rows = np.vstack([by_pose, by_lens, reference.values.ravel() - values]).astype(float)
    normal = rows * np.tile(weights, POINTS) @ rows.T
    pose, coupling = normal[:6, :6] + PIXEL_WEIGHT * np.diag(FREE), normal[:6, 6:]
    schur = normal[6:, 6:] - coupling.T @ np.linalg.solve(pose, coupling)
    return aligned.camera, schur[:-1, :-1], schur[:-1, -1]
