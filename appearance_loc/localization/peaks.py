"""Non-maximum suppression over keyframes and headings."""

import math

from appearance_loc.arrays import Floats, Integers, Mask
from appearance_loc.compiled import kernel

SAME_PLACE, SAME_HEADING = 0.5, math.radians(20)
WEAKEST_RIVAL = 0.6  # of the best likeness

Peak = tuple[int, int, float]  # row, column and likeness


def peaks(likeness: Floats, positions: Floats, allowed: Mask, count: int) -> list[Peak]:
    """The highest distinct ones of (n, headings) `likeness`, which it uses up.

    The keyframes lie at (n, 2) `positions`, and only the `allowed` ones count.
    """
    headings = likeness.argmax(axis=1)
    found: list[Peak] = []
    while len(found) < count:
        row, value = _highest(likeness, headings, allowed)
        if value <= (WEAKEST_RIVAL * found[0][2] if found else 0):
            break
        found.append((row, int(headings[row]), value))
        _suppress(likeness, headings, positions, row)
    return found


@kernel
def _highest(likeness: Floats, headings: Integers, allowed: Mask) -> tuple[int, float]:
    best, highest = 0, 0.0
    for row in range(len(likeness)):
        if allowed[row] and likeness[row, headings[row]] > highest:
            best, highest = row, likeness[row, headings[row]]
    return best, highest


@kernel
def _suppress(likeness: Floats, headings: Integers, positions: Floats, peak: int) -> None:
    """Clear the peak's surroundings, and find the best `headings` that are left there."""
    rows, columns = likeness.shape
    centre, span = headings[peak], int(SAME_HEADING * columns / (2 * math.pi))
    for row in range(rows):
        x, y = positions[row, 0] - positions[peak, 0], positions[row, 1] - positions[peak, 1]
        if x * x + y * y < SAME_PLACE**2:
            for column in range(centre - span, centre + span + 1):
                likeness[row, column % columns] = 0
            for column in range(columns):
                if likeness[row, column] > likeness[row, headings[row]]:
                    headings[row] = column
