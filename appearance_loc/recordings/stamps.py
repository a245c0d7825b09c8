"""Time, in seconds, rounded to microseconds.

A float cannot hold today's date to the nanosecond. Rounding makes one moment the same number,
whether it comes from a message, from a table or from taking off a delay.

A looping bag or a restarted simulation sets the clock back. The time between two such restarts is
called a lap.
"""

from typing import Any

# A stamp that steps back by more than this is a restart. A smaller step is a late message.
RESTART_SECONDS = 2.0


def rounded(stamp: float) -> float:
    return round(stamp, 6)


def stamp_of(time: Any, received: float = 0.0) -> float:
    """A `builtin_interfaces/Time` in seconds. A zero stamp counts as the time of receipt."""
    return rounded((time.sec * 10**9 + time.nanosec) / 10**9 or received)


def nanoseconds(stamp: float) -> int:
    return round(stamp * 10**6) * 1000


def jumped_back(newest: float, stamp: float) -> bool:
    """Whether time has started again, as opposed to a message that came slightly late."""
    return stamp < newest - RESTART_SECONDS


def in_step(stamp: float, other: float) -> bool:
    """Whether two stamps are so close that, in either order, they would be no restart."""
    return not jumped_back(stamp, other) and not jumped_back(other, stamp)
