"""The command that replays a bag.

`ros2 launch` imports this with the system's Python, which may lack the package's libraries.
"""

from __future__ import annotations

import math
from collections.abc import Container

from appearance_loc.errors import InputError

ACKNOWLEDGE_MILLISECONDS = 5000


def player_command(
    bag: str, topics: Container[str], rate: float, namespace: str, prefix: str
) -> list[str]:
    """`topics` are those with messages. The bag's tf and poses go to `namespace`, under `prefix`.

    The player starts paused. With `--delay` its clock would step back, which resets RViz.
    """
    source = f"/{namespace.strip('/')}".rstrip("/")
    target = source + prefix
    remaps = {name: target + name for name in ("/tf", "/tf_static")}
    for name in ("/tf", "/tf_static", "/amcl_pose", "/particle_cloud"):
        remaps[source + name] = target + name
    # A simulator's stamps follow the clock in its bag, and Humble would play that beside its own.
    clock = [] if "/clock" in topics else ["--clock"]
    return [
        *("ros2", "bag", "play", bag, *clock, "--rate", str(rate), "--start-paused"),
        *("--disable-keyboard-controls", "--wait-for-all-acked", str(ACKNOWLEDGE_MILLISECONDS)),
        *("--remap", *(f"{old}:={new}" for old, new in remaps.items())),
    ]


def number_argument(name: str, text: str, allow_zero: bool = False) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (0 < value < math.inf or (allow_zero and value == 0)):
        raise InputError(f"{name}:={text} is not a number {'from' if allow_zero else 'above'} 0")
    return value
