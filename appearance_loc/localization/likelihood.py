"""What a match's support says about its place, calibrated from the map's self-test."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.localization.candidates import TIGHT_REACH
from appearance_loc.localization.error_model import NEAR_MISS
from appearance_loc.localization.match import Match
from appearance_loc.panorama.appearance import OTHER_LIGHT

# A hidden place has a twin if another one gets this share of its support. Twins are told apart as
# rivals, and must not raise the bar for every other place.
TWIN = 0.6
# An unmapped place may look more like the map than any mapped one does. These bound what a
# look-alike is expected to reach, as shares of the typical support.
LEAST_LOOK_ALIKE, MOST_LOOK_ALIKE = 0.24, 0.42
CHANCE = 0.6  # of the best wrong place's support
# Other lamps, or a metre from the keyframe, halve the right place's support. A look-alike's
# is taken to fall only to this share.
WEAKENED, LAMPS_CHANGED, ASIDE = 0.78, (OTHER_LIGHT, 3 * OTHER_LIGHT), (0.6, 1.4)
SPURIOUS = 0.01  # of the matches that are only as good as a look-alike
CONVINCING = 1.3  # times the look-alikes' support
CONVINCING_NATS = 6.3  # the log-likelihood ratio there: enough for a single frame to be ok


@dataclass(frozen=True)
class Likelihood:
    """The supports that matches get in one map.

    Attributes:
        typical: The right place's, under the light of the mapping drive.
        wrong: The best wrong place's, typically.
        look_alike: What one in twenty of the best wrong places reaches.
    """

    typical: float = 1.0
    wrong: float = 1.0
    look_alike: float = 2.0

    @classmethod
    def from_trials(cls, trials: Floats) -> Likelihood:
        """A map without trials, or one that fits nonsense as well as its frames, trusts nothing."""
        if not len(trials) or not (typical := float(np.median(trials["support"]))):
            return cls()
        rivals = np.where(
            trials["rival_support"] < TWIN * trials["support"], trials["rival_support"], 0
        )
        impostors = trials["impostor_support"]
        bounds = LEAST_LOOK_ALIKE * typical, MOST_LOOK_ALIKE * typical
        look_alike = max(np.clip(np.percentile(rivals, 95), *bounds), np.percentile(impostors, 90))
        return cls(typical, float(np.median(np.maximum(rivals, impostors))), float(look_alike))

    @property
    def chance(self) -> float:
        """What alignment from an arbitrary pose seldom reaches."""
        return CHANCE * self.wrong

    @property
    def plausible(self) -> float:
        """What a look-alike reaches under other lamps."""
        return WEAKENED * self.look_alike

    @property
    def convincing(self) -> float:
        """The support from which a single frame without rivals is ok."""
        return CONVINCING * self.look_alike

    @property
    def clear(self) -> float:
        """The support beyond which only a twin of the place could match as well."""
        return (self.convincing + self.typical) / 2

    def least_within(self, reach: float) -> float:
        """The support that a match needs if its place was predicted to within `reach` metres."""
        return float(np.interp(reach, (TIGHT_REACH, NEAR_MISS), (self.chance, self.look_alike)))

    def spurious(self, support: float) -> float:
        """The probability that alignment near the right place has settled on something else."""
        weak = np.interp(support, (self.chance, self.look_alike), (1, 0)) ** 4
        return float(max(weak, np.interp(support, (self.look_alike, self.clear), (SPURIOUS, 0))))

    def as_if_mapped(self, match: Match) -> float:
        """The support that it would have at least, at its keyframe and under that one's light."""
        if match.support > self.clear:
            return match.support
        lamps = np.interp(match.change_of_light, LAMPS_CHANGED, (1, WEAKENED))
        return match.support / float(min(lamps, np.interp(match.offset, ASIDE, (1, WEAKENED))))

    def log_ratio(self, support: float) -> float:
        """Nats for "this is the place" over "this is somewhere unmapped".

        It is never negative: in a crowd or at night, the right place matches as poorly as any.
        """
        nats = CONVINCING_NATS * (support / self.look_alike - 1) / (CONVINCING - 1)
        return float(np.logaddexp(0, nats))
