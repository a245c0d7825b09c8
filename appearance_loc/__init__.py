"""Appearance-based localization for robots with a 360-degree camera. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from appearance_loc.interface import (
        Estimate,
        Frame,
        InputError,
        Localizer,
        Map,
        Pose,
        Reason,
        Status,
        Tracker,
        build_map,
        extend_map,
        extend_map_file,
        load_map,
        open_recording,
        save_map,
    )

__version__ = "0.1.0"
__all__ = [
    "Estimate",
    "Frame",
    "InputError",
    "Localizer",
    "Map",
    "Pose",
    "Reason",
    "Status",
    "Tracker",
    "build_map",
    "extend_map",
    "extend_map_file",
    "load_map",
    "open_recording",
    "save_map",
]


def __getattr__(name: str) -> Any:
    """The names load on first use, since every command and node starts by importing this."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("appearance_loc.interface"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
