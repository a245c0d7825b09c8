"""One moving frame over time. Tables, tf and pose topics are all interpolated here."""

from __future__ import annotations

import bisect
import itertools
import math
import statistics
from array import array

from appearance_loc.errors import InputError
from appearance_loc.recordings.stamps import jumped_back
from appearance_loc.recordings.tf.transform import Transform

WIDTH = len(Transform._fields)
# A live timeline holds no more than this, however densely it is stamped.
MAX_LIVE_SAMPLES = 50_000
# A gap is an interval between samples this long, and this many times the usual, with motion in it.
GAP_SECONDS = 1.0
GAP_RATIO = 3.0
STILL_METRES, STILL_RADIANS = 0.02, 0.02
# Only for a finished recording: past its ends, and into its gaps.
MAX_EXTRAPOLATION_SECONDS = 0.5


class MissingTransformError(InputError):
    """A pose is not known. `pending` says whether waiting for more messages can help."""

    def __init__(self, message: str, pending: bool) -> None:
        super().__init__(message)
        self.pending = pending


class Timeline:
    """Stamped transforms, in any order of arrival. Not thread-safe.

    With a `span` it is live: it keeps that many seconds, starts afresh when time jumps back, and
    never extrapolates, since the answer may yet arrive. Without one it keeps everything.
    """

    def __init__(self, name: str, span: float | None = None, gap: float = GAP_SECONDS) -> None:
        self._name = name
        self._span = span
        self._gap = gap
        self._stamps = array("d")
        self._values = array("d")

    @property
    def newest(self) -> float:
        return self._stamps[-1] if self._stamps else -math.inf

    @property
    def oldest(self) -> float:
        return self._stamps[0] if self._stamps else math.inf

    def last_until(self, stamp: float) -> float:
        """The stamp of the last sample up to `stamp`, or minus infinity."""
        count = bisect.bisect_right(self._stamps, stamp)
        return self._stamps[count - 1] if count else -math.inf

    def add(self, stamp: float, transform: Transform) -> None:
        """Insert a sample. It replaces one with the same stamp."""
        if self._span is not None and self._stamps:
            self._forget(self._outdated(stamp, self._span))
        first = bisect.bisect_left(self._stamps, stamp)
        last = bisect.bisect_right(self._stamps, stamp, first)
        self._stamps[first:last] = array("d", [stamp])
        self._values[first * WIDTH : last * WIDTH] = array("d", transform)

    def at(self, stamp: float) -> Transform:
        """The transform at `stamp`: exactly a sample's, if one has that stamp."""
        known = self._interpolated(stamp) or self._extrapolated(stamp)
        if known is None:
            raise self._missing(stamp)
        return known

    def around(self, stamp: float) -> list[float]:
        """The stamps of the samples just before and from `stamp` on, as far as there are any."""
        after = bisect.bisect_left(self._stamps, stamp)
        return list(self._stamps[max(after - 1, 0) : after + 1])

    def _outdated(self, stamp: float, span: float) -> int:
        if jumped_back(self.newest, stamp):
            return len(self._stamps)
        # One sample from before the span stays, to interpolate from.
        expired = bisect.bisect_left(self._stamps, stamp - span) - 1
        return max(expired, len(self._stamps) + 1 - MAX_LIVE_SAMPLES, 0)

    def _forget(self, count: int) -> None:
        del self._stamps[:count], self._values[: count * WIDTH]

    def _sample(self, index: int) -> Transform:
        return Transform(*self._values[index * WIDTH : (index + 1) * WIDTH])

    def _interpolated(self, stamp: float) -> Transform | None:
        after = bisect.bisect_left(self._stamps, stamp)
        if after < len(self._stamps) and self._stamps[after] == stamp:
            return self._sample(after)
        if after in (0, len(self._stamps)) or self._is_gap(after):
            return None
        start, end = self._stamps[after - 1 : after + 1]
        share = (stamp - start) / (end - start)
        return self._sample(after - 1).interpolate(self._sample(after), share)

    def _is_gap(self, after: int) -> bool:
        interval = self._stamps[after] - self._stamps[after - 1]
        if interval <= self._gap:
            return False
        nearby = self._stamps[max(after - 5, 0) : after + 5]
        usual = statistics.median_low(b - a for a, b in itertools.pairwise(nearby))
        still = self._sample(after - 1).is_near(self._sample(after), STILL_METRES, STILL_RADIANS)
        return interval > GAP_RATIO * usual and not still

    def _extrapolated(self, stamp: float) -> Transform | None:
        """Mirror the motion about the nearest sample, which does not amplify its noise."""
        edge = min(self.around(stamp), key=lambda known: abs(known - stamp), default=math.inf)
        if self._span is not None or abs(edge - stamp) > MAX_EXTRAPOLATION_SECONDS:
            return None
        inside = self._interpolated(2 * edge - stamp)
        return inside.interpolate(self.at(edge), 2.0) if inside else None

    def _missing(self, stamp: float) -> MissingTransformError:
        if not self._stamps:
            return MissingTransformError(f"{self._name} has not been received", pending=True)
        if stamp > self.newest:
            cause = f"its newest stamp is {stamp - self.newest:.3f} s earlier"
        elif stamp < self._stamps[0]:
            cause = f"its oldest stamp is {self._stamps[0] - stamp:.3f} s later"
        else:
            cause = "it was silent from {:.3f} to {:.3f}".format(*self.around(stamp))
        # A stamp far in the past may be the first of a new lap, whose poses are yet to come.
        pending = stamp > self.newest or (
            stamp < self._stamps[0] and jumped_back(self.newest, stamp)
        )
        return MissingTransformError(f"{self._name} is unknown at {stamp:.3f}: {cause}", pending)
