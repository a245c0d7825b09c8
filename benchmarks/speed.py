"""Speed and memory, as ratios within one run: make bench

Every image is rendered. Most of a full run is the part `mapping`; `--only` reuses the maps of an
earlier run. Exits with 1 if a target is missed.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click
import cv2
from threadpoolctl import threadpool_limits

from benchmarks.kept_maps import (
    FOLDER,
    LARGE,
    KeptMaps,
    UnavailableError,
    require_module,
    second_drive,
)
from benchmarks.speed_localization import frame, scale, search, single, worst
from benchmarks.speed_mapping import extend, mapping, odometry, parked, pca
from benchmarks.targets import Targets
from benchmarks.timing import command_seconds

STARTS = 10


def node(check, maps):
    """The real node in the large map, in its first run after installing, and then flooded."""
    require_module("rclpy", "make bench provides it")
    from benchmarks.node import FLOOD_IMAGES, node_latency, node_memory

    file, frames = maps.large.file, second_drive(512)
    with TemporaryDirectory() as empty, patch.dict(os.environ, NUMBA_CACHE_DIR=empty, TMPDIR=empty):
        memory = node_memory(file, frames, LARGE)
        latency = node_latency(file, second_drive(1920, FLOOD_IMAGES))
    print(f"Over {LARGE} frames: {memory}")
    print("The peak leaves out the tests' DDS shared memory, and the child that compiles.")
    check("peak MB of the first run", memory.peak - memory.transport, most=450)
    check("final over settled memory", memory.final / memory.settled, most=1.02)
    print(f"Flooded with 3840x1920 rgb8: {latency}")
    check("frames offered over answered", latency.offered / latency.answered, least=1)
    check("late over early latency", latency.late / latency.early, most=1.5)


def start(check, maps):
    """`appearance-loc --help`, against importing NumPy on one thread."""
    commands = [
        (Path(sys.executable).with_name("appearance-loc"), "--help"),
        (sys.executable, "-c", "import numpy"),
    ]
    with patch.dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1"):
        laps = [[1e3 * command_seconds(*each) for each in commands] for _ in range(STARTS)]
    ours, numpy = map(min, zip(*laps, strict=True))
    check(f"--help over importing NumPy, {ours:.0f} and {numpy:.0f} ms", ours / numpy, most=1.5)


PARTS = {
    part.__name__: part
    for group in (
        (mapping, extend, odometry, parked, pca),
        (frame, worst, single, scale, search),
        (node, start),
    )
    for part in group
}


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="Can be repeated.")
@click.option("--folder", type=Path, default=FOLDER, help="Holds 1 GB of frames and maps.")
def main(only, folder):
    targets, maps = Targets(), KeptMaps(folder)
    if not only:
        maps.forget_buildings()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in only or PARTS:
            print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
            try:
                PARTS[name](targets.check, maps)
            except UnavailableError as reason:
                print(f"  Skipped: {reason}.")
    targets.exit()


if __name__ == "__main__":
    main()
