"""The recordings that lie beside the checkout, and their maps."""

import sys
from functools import cache
from pathlib import Path

from appearance_loc.evaluation.metrics import measure
from appearance_loc.evaluation.outcome import evaluate
from appearance_loc.mapping.builder import build_map
from appearance_loc.recordings import open_recording
from appearance_loc.settings import Settings
from benchmarks.scenarios import Clip

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
DEFAULTS = Settings()


def skip_without_data():
    if not DATA.is_dir():
        print(f"Skipped: {DATA} is absent.")
        sys.exit()


def recording(name):
    return open_recording(DATA / name)


def frames_of(name):
    return list(recording(name).frames())


@cache
def map_of(name, mapping=DEFAULTS.mapping):
    return build_map([recording(name)], Settings(mapping=mapping))


def single(map, frames, settings=DEFAULTS.localization):
    """The metrics of `frames`, localized one at a time."""
    return measure(evaluate(map, Clip(frames), settings, single_frame=True))


def tracked(map, frames):
    """The outcome of `frames`, tracked with no initial pose."""
    return evaluate(map, Clip(frames), DEFAULTS.localization)
