"""A dual fisheye camera that publishes each lens on a topic of its own."""

from __future__ import annotations

import bisect
import math
from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from appearance_loc.arrays import Bytes
from appearance_loc.errors import UnreadableImageError
from appearance_loc.frames import ALL_ROWS, ArrayImage, Image
from appearance_loc.recordings.stamps import jumped_back, rounded

Item = TypeVar("Item")
FRONT, BACK = 0, 1
MAX_SKEW = 0.05  # seconds between the lenses; a turning robot tears the seam by about a degree
SIMULTANEOUS = 0.005  # seconds; below 100 frames a second, no other image can be nearer


class LensPairing(Generic[Item]):
    """Pairs the two lenses' items by nearest stamp, each at most once. Not thread-safe.

    Simultaneous items pair at once. Others wait for the next item, which may be nearer. At most
    `depth` items of a lens wait, or any number if it is None.

    Attributes:
        dropped: How many items found no partner.
    """

    def __init__(self, depth: int | None = 10) -> None:
        self.dropped = 0
        self._depth = math.inf if depth is None else depth
        self._queues: list[deque[tuple[float, Item]]] = [deque(), deque()]
        self._last = [-math.inf, -math.inf]

    def add(self, lens: int, stamp: float, item: Item) -> list[tuple[Item, Item]]:
        """Take in an item of `FRONT` or `BACK`. Returns the (front, back) pairs now complete."""
        if jumped_back(self._last[lens], stamp):
            self._drop_all()
        self._last[lens] = stamp
        queue = self._queues[lens]
        bisect.insort(queue, (stamp, item), key=lambda entry: entry[0])
        if len(queue) > self._depth:
            queue.popleft()
            self.dropped += 1
        return self._pairs(wait=True)

    def finish(self) -> list[tuple[Item, Item]]:
        """The pairs that were still waiting, once no more items will come."""
        pairs = self._pairs(wait=False)
        self._drop_all()
        return pairs

    def _pairs(self, wait: bool) -> list[tuple[Item, Item]]:
        (front, back), pairs = self._queues, []
        while front and back:
            earlier, later = (front, back) if front[0][0] <= back[0][0] else (back, front)
            skew = rounded(later[0][0] - earlier[0][0])
            if wait and SIMULTANEOUS < skew <= MAX_SKEW and len(earlier) == 1:
                break
            next_is_nearer = len(earlier) > 1 and rounded(abs(earlier[1][0] - later[0][0])) < skew
            if skew > MAX_SKEW or next_is_nearer:
                earlier.popleft()
                self.dropped += 1
            else:
                pairs.append((front.popleft()[1], back.popleft()[1]))
        return pairs

    def _drop_all(self) -> None:
        for queue in self._queues:
            self.dropped += len(queue)
            queue.clear()


@dataclass(frozen=True)
class SideBySide:
    """An `Image` with the front lens's picture on the left, and the back one's on the right."""

    front: Image
    back: Image

    @property
    def size(self) -> tuple[int, int]:
        front, back = self.front.size, self.back.size
        if front != back:
            sizes = "{}x{}, but the back one's {}x{}".format(*front, *back)
            raise UnreadableImageError(f"the front lens's image is {sizes}")
        return 2 * front[0], front[1]

    def grey(self, shrink: int = 1, rows: slice = ALL_ROWS) -> Bytes:
        if self.size[0] // 2 % shrink:  # A shrunk pixel would lie across the two pictures.
            return ArrayImage(self.grey()).grey(shrink, rows)
        return np.hstack([lens.grey(shrink, rows) for lens in (self.front, self.back)])

    def colour(self) -> Bytes:
        width, height = self.size
        pixels = np.empty((height, width, 3), np.uint8)
        pixels[:, : width // 2], pixels[:, width // 2 :] = self.front.colour(), self.back.colour()
        return pixels
