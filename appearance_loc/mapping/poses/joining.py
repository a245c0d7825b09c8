"""Joins a later drive to the map: the map stays as it is, and the drive's path gives way."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from appearance_loc.arrays import Floats, Integers
from appearance_loc.geometry import Pose
from appearance_loc.localization.belief import POOLED_FRAMES, POOLED_SHARE
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.match import Match
from appearance_loc.localization.support import Support
from appearance_loc.map.map import SAME_LANE
from appearance_loc.mapping.poses.account import Account
from appearance_loc.mapping.poses.drive_graph import DriveGraph
from appearance_loc.mapping.poses.graph import Priors
from appearance_loc.mapping.poses.guide import Guide, GuidedDrive
from appearance_loc.mapping.poses.outside import fitted_to
from appearance_loc.mapping.poses.survey import Survey, metres_driven
from appearance_loc.mapping.poses.ties import (
    NO_TIES,
    Ties,
    confirmed_ties,
    consistent,
    match_at,
    proposed_ties,
    scale_of,
)
from appearance_loc.mapping.strips import Strips

SAMPLES = 16  # strips that are searched for, in a drive whose poses lie apart from the map
SAME_FRAME, SAME_POSES = 0.15, 0.02  # metres between outside poses and their ties
CARRIED = 1e3  # metres that the robot may have moved where the images broke off
LONGEST_MISS = 1.5  # metres of mapped ground that a drive may fail to match at its ends


@dataclass(frozen=True)
class Path:
    """A drive's (n, 6) cameras so far.

    Attributes:
        graph: None if the images cannot follow the drive.
        priors: Those of its outside poses.
        exact: Whether the graph could not better the cameras.
    """

    cameras: Floats
    graph: DriveGraph | None = None
    loops: int = 0
    priors: Priors | None = None
    exact: bool = False
    ties: Ties = NO_TIES


@dataclass(frozen=True)
class Joining:
    localizer: Localizer
    survey: Survey
    strips: Strips
    drive: GuidedDrive
    account: Account

    def joined(self, path: Path, may_move: bool) -> Path:
        """The path in the map's frame. Unless it `may_move`, outside poses keep their own."""
        anchored, map = self.drive.anchored, self.localizer.map
        on_the_floor = np.array([map.covers(Pose(*each)) for each in path.cameras[:, :3].tolist()])
        if anchored and not (on_the_floor.any() or self._looks_familiar(len(path.cameras))):
            self.account.apart()
            return path
        ties, cameras, drift = self._ties(path)
        if not len(ties):
            if not anchored:
                self.account.unplaced()
            self._require_apart(cameras, np.flatnonzero(on_the_floor))
            return path

        self.account.tied(len(ties))
        gap = float(np.median(ties.gaps(cameras)))
        if anchored and gap <= SAME_FRAME:  # Its poses vouch for its ends too.
            return self._pulled(replace(path, ties=ties), drift)
        if anchored:
            self.account.other_frame(gap, kept=not may_move)
            if not may_move:
                return path
            if len(ties) > 1:
                cameras = fitted_to(cameras, ties.priors, with_scale=False)
        path = self._pulled(replace(path, cameras=cameras, ties=ties), drift)
        self._require_recognized(path.cameras, ties)
        return path

    def _looks_familiar(self, strips: int) -> bool:
        sample = range(0, strips, max(strips // SAMPLES, 1))
        found = (self.localizer.matcher.matches(self.survey.view(each)) for each in sample)
        convincing = self.localizer.likelihood.convincing
        return any(matches and matches[0].support > convincing for matches in found)

    def _ties(self, path: Path) -> tuple[Ties, Floats, Floats]:
        """With the (n, 6) cameras in metres, and the (n,) most that those may have drifted."""
        cameras, guide = path.cameras, self.drive.guide
        in_metres = self.drive.anchored or guide is not Guide.IMAGES
        stamps = [each.stamp for each in self.strips.sources]
        odometry = cameras[:, :3] if in_metres else None
        proposed = proposed_ties(self.localizer, self.survey, stamps, odometry)
        if self.drive.anchored:
            confirmed = confirmed_ties(self.localizer, self.survey, cameras)
            proposed = sorted({each.strip: each for each in (*proposed, *confirmed)}.values())
        if not in_metres:
            if not (scale := scale_of(Ties.of(proposed), cameras)):
                self.account.unplaced()
            cameras = cameras * (scale, scale, 1, scale, 1, 1)
        followed = path.graph.followed() if path.graph else np.zeros(len(cameras) - 1, bool)
        drift = guide.drift * metres_driven(cameras) + CARRIED * np.append(0, np.cumsum(~followed))
        return consistent(proposed, cameras, drift, self.drive.anchored), cameras, drift

    def _pulled(self, path: Path, drift: Floats) -> Path:
        """To its ties. Outside poses go on counting, as far as they fit those."""
        ties, priors = path.ties, path.ties.priors
        misfit = float(np.percentile(ties.gaps(path.cameras) - 2 * ties.sigmas[:, 0], 75))
        if path.exact and misfit < SAME_POSES:
            return path
        cameras = ties.moved(path.cameras, drift)
        if path.graph is None:
            return replace(path, cameras=cameras)
        if own := path.priors:
            sigmas = np.sqrt(own.sigmas**2 + max(misfit, 0) ** 2 * len(own.nodes))
            priors = Priors(own.nodes, path.cameras[own.nodes, :3], sigmas).overruled_by(priors)
        path.graph.anchor(cameras, priors)
        return replace(path, cameras=path.graph.cameras, exact=False)

    def _require_apart(self, cameras: Floats, on_the_floor: Integers) -> None:
        """A drive that is recognized nowhere may only brush the map's floor, as behind a wall."""
        steps = np.diff(metres_driven(cameras), prepend=0)
        crosses = steps[on_the_floor].sum() > min(LONGEST_MISS, steps.sum() / 2)
        if crosses and len(self.localizer.map.trials):
            number = int(on_the_floor[len(on_the_floor) // 2])
            self.account.unrecognized(number, cameras[number])
        self.account.apart()

    def _require_recognized(self, cameras: Floats, ties: Ties) -> None:
        """A twin, or another building, gives itself away where it runs on over the mapped route.

        Between two ties the path is certain, and it is the scene that has changed.
        """
        numbers, steps = np.arange(len(cameras)), np.diff(metres_driven(cameras), prepend=0)
        for strips in (numbers[: ties.strips[0]], numbers[ties.strips[-1] + 1 :]):
            missed, matched = self._looks(cameras, strips)
            if steps[missed].sum() > LONGEST_MISS + steps[matched].sum():
                number = missed[len(missed) // 2]
                self.account.unrecognized(number, cameras[number])

    def _looks(self, cameras: Floats, strips: Integers) -> tuple[list[int], list[int]]:
        """Of the `strips` on the mapped route: those that look otherwise, and those that match."""
        likelihood, recent = self.localizer.likelihood, deque[Support](maxlen=POOLED_FRAMES)
        looks: tuple[list[int], list[int]] = [], []
        for strip in strips.tolist():
            if match := match_at(self.localizer, self.survey, cameras, strip):
                recent.append(match.sectors)
                support = max(match.support, POOLED_SHARE * Support.pooled(recent).score)
                fits = support > (likelihood.wrong + likelihood.look_alike) / 2
                looks[fits or self._fits_nearby(match)].append(strip)
        return looks

    def _fits_nearby(self, match: Match) -> bool:
        """As where racks have slid."""
        found = self.localizer.matcher.refiner.shifted(match, SAME_LANE)
        return found.support > self.localizer.likelihood.convincing
