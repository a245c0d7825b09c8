"""One drive's pose graph as it grows: the camera's motion, the odometry, loops and priors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.mapping.poses.graph import (
    METRES,
    Edge,
    Priors,
    Round,
    Solution,
    motions_between,
    solve,
)
from appearance_loc.mapping.poses.survey import (
    SHARED,
    Sighting,
    Survey,
    choose_references,
    with_attitudes,
)
from appearance_loc.mapping.strips import FrameInfo
from appearance_loc.robust_statistics import robust_sigma

# Standard errors, relative to a step. Wheels veer steadily, so only their distances count for much.
WHEEL_ERRORS, GUESS_ERRORS = np.array([0.02, 0.1, 0.1]), np.ones(3)
NOISY_WHEELS = 1.5  # times those errors
GUESSED = -2  # the unit of the steps of the last guess, which hold together what nothing else does
TOP_SPEED, SHORTEST_PERIOD = 5.0, 0.1  # m/s and seconds; odometry that moves faster was reset
BLIND_DRIFT = 20.0  # for each metre that the images did not follow, since the heading is then lost
ERROR_SAMPLES = 20
# Ranges are learnt again while the typical step between references changes by more than this.
MOST_ROUNDS, SETTLED_TURN, SETTLED_SHARE = 3, math.radians(0.2), 0.03


class DriveGraph:
    """Starts from the (n, 6) `guess`, whose first pose it keeps until it is anchored.

    Attributes:
        cameras: (n, 6) the best estimate so far.
        levels: The ranges of each reference.
        first_round, last_round: The edges that were measured from the guess and most recently,
            each with their (m, 3) misfits.
    """

    first_round: Round
    last_round: Round
    _solution: Solution

    def __init__(self, guess: Floats, odometry: Sequence[Edge]) -> None:
        self.cameras = guess
        self.levels: dict[int, Floats] = {}
        self.loops: list[Sighting] = []
        self._odometry = odometry
        self._survey: Survey | None = None  # that the last round measured with
        self._measured = guess  # the cameras that it learnt its ranges from
        self._motion: list[Sighting] = []
        self._priors = Priors(np.zeros(1, int), guess[:1, :3], np.full((1, 3), 1e-4))

    def measure_motion(self, survey: Survey) -> None:
        """Learn ranges from the poses, and poses from the ranges, until they agree."""
        for _ in range(MOST_ROUNDS):
            if survey is self._survey and self._fits_its_ranges():
                break
            self._survey, self._measured, first = survey, self.cameras, not self.levels
            starts = np.array([each.edge.start for each in self.loops], int)
            references = np.union1d(choose_references(self.cameras), starts)
            self._motion, self.loops, self.levels = survey.sight(
                self.cameras, references, self.loops
            )
            self._solve()
            edges = [each.edge for each in self._motion]
            self.last_round = edges, self._solution.misfits[: len(edges)]
            if first:
                self.first_round = self.last_round

    def weigh_odometry(self) -> bool:
        """Take it to be as noisy as the images show it. Returns whether it holds the scale."""
        seen = {each.edge[:2]: each.edge for each in self._motion}
        pairs = [(each, seen[each[:2]]) for each in self._odometry if each[:2] in seen]
        if not pairs:
            return bool(self._odometry)
        gaps, wheels, images = np.transpose(
            [(a.motion.x - b.motion.x, a.covariance[0, 0], b.covariance[0, 0]) for a, b in pairs]
        )
        excess = robust_sigma(gaps / np.sqrt(wheels)) ** 2 - np.median(images / wheels) / SHARED
        if excess > 1:
            self._odometry = [e._replace(covariance=e.covariance * excess) for e in self._odometry]
            self._solve()
        return bool(excess < NOISY_WHEELS**2)

    def close_loops(self, loops: Sequence[Sighting]) -> Floats:
        """Returns the cameras."""
        if len(loops) != len(self.loops):
            self.loops = list(loops)
            self._solve()
        return self.cameras

    def anchor(self, cameras: Floats, priors: Priors) -> None:
        """Go on from the same path in the frame of the `priors`."""
        self.cameras, self._priors = cameras, priors
        self._solve()

    def drift(self, rate: float) -> Floats:
        """(n,) the most that the path has drifted by each strip, at `rate` for each metre."""
        rates = np.where(self.followed(), rate, BLIND_DRIFT)
        return np.append(0, np.cumsum(rates * np.hypot(*np.diff(self.cameras[:, :2], axis=0).T)))

    def followed(self) -> Mask:
        """(n - 1,) the steps that some sighting spans."""
        spans = np.zeros(len(self.cameras))
        for edge, _ in self._motion:
            spans[min(edge[:2])] += 1
            spans[max(edge[:2])] -= 1
        return np.cumsum(spans)[:-1] > 0

    def first_loose_strip(self, placed: Integers) -> int | None:
        """One that neither images nor odometry tie to a `placed` one, or else to the first."""
        edges = [*self._odometry, *(each.edge for each in (*self._motion, *self.loops))]
        starts, ends = np.reshape([each[:2] for each in edges], (-1, 2)).astype(int).T
        if not (edges or len(placed)):
            return 1
        links = sparse.coo_matrix((np.ones(len(edges)), (starts, ends)), (len(self.cameras),) * 2)
        parts = connected_components(links, directed=False)[1]
        # A lone strip is one that somebody hid. It keeps its place between its neighbours.
        tied = np.union1d(starts, ends)
        held = parts[placed if len(placed) else tied[:1]]
        return next(iter(tied[~np.isin(parts[tied], held)].tolist()), None)

    def span(self) -> tuple[float, float]:
        """Metres from one end of the map to the other, and the standard error of that."""
        places = self.cameras[:, :2]
        first = int(np.hypot(*(places - places.mean(axis=0)).T).argmax())
        second = int(np.hypot(*(places - places[first]).T).argmax())
        error = math.sqrt(self._solution.distance_variance(first, second))
        return math.dist(places[first], places[second]), error

    def position_error(self) -> float:
        """Metres, standard, in the part of the path that its priors hold least."""
        nodes = range(0, len(self.cameras), max(len(self.cameras) // ERROR_SAMPLES, 1))
        return math.sqrt(np.percentile(list(map(self._solution.position_variance, nodes)), 75))

    def _fits_its_ranges(self) -> bool:
        """Whether the steps between references are still those that the ranges were learnt from."""
        if len(references := choose_references(self._measured)) < 2:
            return True
        paths = self._measured[references], self.cameras[references]
        old, new = (motions_between(each[:-1], each[1:]) for each in paths)
        shift, length = (np.median(np.hypot(*each[:, :2].T)) for each in (new - old, new))
        turn = np.median(np.abs(wrap_angle(new[:, 2] - old[:, 2])))
        return bool(turn < SETTLED_TURN and shift < SETTLED_SHARE * length)

    def _solve(self) -> None:
        sightings = [*self._motion, *self.loops]
        steps = motions_between(self.cameras[:-1], self.cameras[1:]).tolist()
        guessed = [_step(n, Pose(*each), GUESS_ERRORS, GUESSED) for n, each in enumerate(steps)]
        edges = [*(each.edge for each in sightings), *self._odometry, *guessed]
        self._solution = solve(self.cameras, edges, self._priors)
        self.cameras = with_attitudes(self._solution.poses, sightings)


def odometry_edges(sources: Sequence[FrameInfo]) -> list[Edge]:
    edges = []
    for number, (first, second) in enumerate(pairwise(sources)):
        if first.wheels and second.wheels:
            step, seconds = first.wheels.motion_to(second.wheels), math.inf
            if first.stamp is not None and second.stamp is not None:
                seconds = max(abs(second.stamp - first.stamp), SHORTEST_PERIOD)
            if math.hypot(step.x, step.y) <= TOP_SPEED * seconds:
                edges.append(_step(number, step, WHEEL_ERRORS, METRES))
    return edges


def _step(number: int, step: Pose, errors: Floats, unit: int) -> Edge:
    """A turn counts as a way too, since the camera's place on the robot is not exact."""
    size = math.hypot(step.x, step.y) + abs(step.yaw) + 0.03
    return Edge(number, number + 1, step, np.diag(errors * size) ** 2, unit)
