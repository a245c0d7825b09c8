"""The camera's delay against the wheels, measured while driving: a histogram filter."""

from __future__ import annotations

import math

import numpy as np

from appearance_loc.geometry import Pose
from appearance_loc.localization.rig import Rig
from appearance_loc.localization.trail import Trail

LONGEST_DELAY = 5.0  # seconds, either way
# They reach beyond the longest, so that delays which no bend has tested yet never look settled.
DELAYS = np.arange(-120, 121) / 20
SPAN = 0.7  # seconds of motion that each delay is judged by
WAY_ERROR, TURN_ERROR, RELATIVE_ERROR = 0.04, math.radians(1.5), 0.1  # standard, over SPAN
# In nats: a delay is less likely than none, it may change, and no one glitch decides.
PRIOR_COST, MOST_COST, PLAUSIBLE = 3.0, 6.0, 3.0
RULED_OUT = (PRIOR_COST + MOST_COST) / 2
WIDEST = 0.35  # seconds that the plausible delays may span, for the best one to be taken
GOOD_FIT, FIT_MEMORY = 0.5, 6.0  # nats for each SPAN; seconds
ALONG = 0.5  # the tangent of the widest angle between the course and a jump along it
JUMP_ERROR = 0.25  # relative, of the delay that such a jump stands for


class DelayFilter:
    """Attributes:
    explains: Whether another delay than the rig's fits the recent motion well, and better.
    """

    def __init__(self, delay: float = 0.0) -> None:
        self.explains = False
        self._costs = np.where(delay == DELAYS, 0, PRIOR_COST)
        self._suspects = np.zeros(len(DELAYS), bool)
        # Running means of: the cost, the skew times the turn, and the turn squared.
        self._recent = np.zeros((3, len(DELAYS)))

    def confirms(self, delay: float) -> bool:
        """Whether bends or changes of speed have spoken against all others."""
        left = DELAYS[self._costs < RULED_OUT]
        return bool(np.all(np.abs(left - delay) < WIDEST))

    def suspect(self, jump: Pose, wheels: Trail, delay: float) -> bool:
        """Whether a step of the clock explains the camera's `jump` against the wheels.

        The delays that would are then as likely as the present one.
        """
        now = wheels.times[-1]
        course, _ = wheels.chord(now - SPAN, now)
        way = complex(jump.x, jump.y) * np.exp(-0.5j * jump.yaw)  # a chord too
        change = -SPAN * way * course.conjugate() / (abs(course) ** 2 + 1e-9)
        if abs(change.imag) > ALONG * abs(change.real) or abs(change.real) < WIDEST:
            return False
        self._suspects = np.abs(DELAYS - delay - change.real) < JUMP_ERROR * abs(change.real)
        self._costs[self._suspects], self._recent[:, self._suspects] = 0.0, 0.0
        return bool(self._suspects.any())

    def rivals(self, delay: float) -> bool:
        """Whether a suspected delay has been neither taken nor ruled out."""
        self._suspects &= (self._costs < RULED_OUT) & (np.abs(DELAYS - delay) > WIDEST)
        return bool(self._suspects.any())

    def update(self, camera: Trail, wheels: Trail, rig: Rig, noise: float) -> float | None:
        """The delay to use, or None while the rig's is ruled out and no other one is settled."""
        # A late camera is held against what the wheels told earlier, and an early one vice versa.
        ends = camera.times[-1] + np.minimum(DELAYS, 0)
        starts, told_starts = ends - SPAN, ends - DELAYS - SPAN
        seen, seen_turns = camera.chords(starts, ends, rig.mast)
        told, told_turns = wheels.chords(told_starts, told_starts + SPAN)
        lengths = np.abs(told)
        way_error = WAY_ERROR + noise / 2 + RELATIVE_ERROR * lengths
        turn_error = TURN_ERROR + noise / 8 + RELATIVE_ERROR * np.abs(told_turns)
        seen *= np.exp(1j * rig.turn)
        squares = np.abs((seen - told) / way_error) ** 2
        squares += ((seen_turns - told_turns) / turn_error) ** 2
        known = camera.spans(starts) & wheels.spans(told_starts)

        current = int(np.abs(DELAYS - rig.delay).argmin())
        if known[current]:
            costs = np.minimum(np.where(known, squares, squares[current]) / 2, MOST_COST)
            seconds = min(camera.times[-1] - camera.times[-2], SPAN)
            self._costs = self._costs + seconds / SPAN * costs
            self._costs = np.minimum(self._costs - self._costs.min(), MOST_COST)
            turns = known * told_turns * lengths
            latest = np.array([costs, np.angle(seen * told.conj()) * turns, told_turns * turns])
            self._recent += seconds / FIT_MEMORY * (latest - self._recent)
        return self._decide(current, rig.delay)

    def _decide(self, current: int, delay: float) -> float | None:
        misfits, skews, turning = self._recent
        # A stabilizer delays the turns too, but its camera then travels askew by as much.
        stabilized = (DELAYS > 0) & (SPAN * skews > turning * DELAYS / 2)
        best = self._costs.argmin()
        fits = (misfits < GOOD_FIT) & ~stabilized
        self.explains = bool(best != current and fits[best] and misfits[best] < misfits[current])
        if self._costs[current] < PLAUSIBLE:
            return delay
        settled = np.ptp(DELAYS[self._costs < PLAUSIBLE]) < WIDEST
        within_limit = abs(DELAYS[best]) <= LONGEST_DELAY
        return float(DELAYS[best]) if settled and within_limit and fits[best] else None
