"""Direct alignment: the motion under which a view with ranges best explains another strip."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import ZERO, kernel
from appearance_loc.linear import add_products, add_scaled, dot, solved
from appearance_loc.panorama.projection import seen_with_jacobian
from appearance_loc.panorama.relief import FAINT_CELL, POINTS, Relief

SECTORS = 24  # parts of the horizon whose errors count as independent
CHANCE_BITS = 0.1  # per point; what a cell saves by chance, and so the price of calling it a match
SCEPTICISM = 4  # a cell's weight is its correlation to this power
# Gauss-Newton's steps fall short on noisy slopes; lengthening them saves a third of the rounds.
STRIDE = 1.5
SETTLED = 0.03  # pixels that a step moves things one metre away
# How strongly x, y, yaw, roll and pitch are pulled toward the start.
FREE = np.array([1.0, 1.0, 1.0, 1e3, 1e3])
ROTATION_ONLY = np.array([1e12, 1e12, 1.0, 1e3, 1e3])


@dataclass(frozen=True)
class Alignment:
    """A motion, and how well the strip agrees with the relief there.

    Attributes:
        motion: (5,) x, y, yaw, roll and pitch of the strip's camera in the view's frame.
        bits: The description length that the view saves on the strip.
        agreement: (cells,) each cell's correlation with the strip, from 0 to 1.
        covariance: (3, 3) of x, y and yaw, from how much the sectors disagree on them.
        settled: Whether the steps had died down by the last round.
    """

    motion: Floats
    bits: float
    agreement: Floats
    covariance: Floats
    settled: bool


def align(
    relief: Relief, contrast: Floats, start: Floats, rounds: int, prior: Floats = FREE
) -> Alignment:
    """Reweighted Gauss-Newton from the (5,) motion `start`, on (rows, columns) local contrast."""
    start = np.asarray(start, np.float32)
    motion = start.copy()
    for _ in range(rounds):
        sampled = seen_with_jacobian(contrast, relief.grid.top, relief.points, motion)
        agreement = _agreement(sampled, relief.values)
        stiffness, pulls = _normal_equations(sampled, relief.values, agreement, prior)
        length = _step(motion, start, stiffness, pulls, prior)
        if settled := length < SETTLED * relief.grid.step:
            break
    covariance = _covariance(stiffness, pulls, prior, relief.around)
    return Alignment(motion, _bits_saved(agreement), agreement, covariance, settled)


@kernel
def _agreement(sampled: Floats, expected: Floats) -> Floats:
    """Each cell's correlation, from 0 to 1. Cells too faint to tell get little."""
    cells = expected.shape[1]
    live, sums = sampled[0].reshape(POINTS, cells), np.zeros((3, cells), np.float32)
    shared, own, other = sums[0], sums[1], sums[2]
    for point in range(POINTS):
        add_products(shared, live[point], expected[point])
        add_products(own, live[point], live[point])
        add_products(other, expected[point], expected[point])
    for cell in range(cells):
        energy = (own[cell] + FAINT_CELL) * (other[cell] + FAINT_CELL)
        shared[cell] = max(shared[cell], ZERO) / np.sqrt(energy)
    return shared


@kernel
def _normal_equations(
    sampled: Floats, expected: Floats, agreement: Floats, prior: Floats
) -> tuple[Floats, Floats]:
    """The lower half of the (5, 5) normal matrix, and the (5, cells) gradients."""
    cells = len(agreement)
    planes, pulls = sampled.reshape(6, POINTS, cells), np.zeros((5, cells), np.float32)
    weights, residuals = agreement.copy(), expected.copy()
    for cell in range(cells):
        weights[cell] **= SCEPTICISM
    add_scaled(residuals.reshape(POINTS * cells), sampled[0], -1.0)
    stiffness = np.zeros((5, 5))
    for axis in range(5):
        weighted = np.zeros((POINTS, cells), np.float32)
        for point in range(POINTS):
            add_products(weighted[point], weights, planes[1 + axis, point])
            add_products(pulls[axis], weighted[point], residuals[point])
        for other in range(axis + 1):
            stiffness[axis, other] = dot(weighted.reshape(POINTS * cells), sampled[1 + other])
        stiffness[axis, axis] += prior[axis]
    return stiffness, pulls


@kernel
def _step(motion: Floats, start: Floats, stiffness: Floats, pulls: Floats, prior: Floats) -> float:
    """Move `motion` in place. Returns the step's length."""
    pull = np.empty(5)
    for axis in range(5):
        pull[axis] = prior[axis] * (start[axis] - motion[axis])
        for cell in range(pulls.shape[1]):
            pull[axis] += pulls[axis, cell]
    step, squared = solved(stiffness, pull), 0.0
    for axis in range(5):
        motion[axis] += STRIDE * step[axis]
        squared += step[axis] ** 2
    return math.sqrt(squared)


@kernel
def _covariance(stiffness: Floats, pulls: Floats, prior: Floats, around: Floats) -> Floats:
    """(3, 3): the scatter of the steps that each sector, and each prior, would take alone."""
    votes, covariance = np.zeros((SECTORS + 5, 5)), np.zeros((3, 3))
    for axis in range(5):
        votes[SECTORS + axis, axis] = math.sqrt(prior[axis])
        for cell in range(len(around)):
            votes[int(around[cell] * SECTORS), axis] += pulls[axis, cell]
    for voter in range(len(votes)):
        step = solved(stiffness, votes[voter])
        for row in range(3):
            for column in range(3):
                covariance[row, column] += step[row] * step[column]
    return covariance


@kernel
def _bits_saved(agreement: Floats) -> float:
    bits = 0.0
    for correlation in agreement:
        bits += max(-0.5 * np.log2(1.0 - correlation**2) - CHANCE_BITS, 0.0)
    return bits * POINTS
