"""The parts of `make bench` that time mapping."""

import csv
import math
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from appearance_loc.evaluation.simulation import EVENING, SimulatedDrive, routes, save_folder, site
from appearance_loc.geometry import Pose
from appearance_loc.mapping.builder import build_map
from appearance_loc.mapping.map_file import load_map
from benchmarks.colmap import mappings
from benchmarks.datasets import DEFAULTS
from benchmarks.kept_maps import as_jpeg, require_colmap
from benchmarks.robust_pca_speed import robust_pca_times
from benchmarks.scenarios import Clip
from benchmarks.timing import APPEARANCE_LOC, command_seconds, timed

ADDED_FRAMES = 200
DRIVEN_FRAMES, PARKED_SECONDS, PARKED_PICTURES = 60, 1800, 97
NUDGE, NUDGE_PERIOD = 0.02, 2.0  # metres, seconds
QUICKEST_MAPPER = "global"


def mapping(check, maps):
    """Builds the sites' maps anew."""
    maps.small.build()  # This also compiles the kernels.
    sites = maps.medium, maps.large
    builds = [each.build() for each in sites]
    for each, build in zip(sites, builds, strict=True):
        cores, count = build.processor_seconds / build.seconds, len(each.map.keyframes)
        print(f"{each.frames} frames: {build.seconds:.0f} s on {cores:.1f} cores")
        check(f"kB for each of {count} keyframes", build.file.stat().st_size / count / 1e3, most=8)
    check("ratio of the times", builds[1].seconds / builds[0].seconds, most=12)
    check("GB of memory", builds[1].memory / 1e9, most=2)


def extend(check, maps):
    """`map --extend` with an evening drive that has only odometry."""
    (building,) = site(1)
    route = routes.repeat(building, step=0.1)[:ADDED_FRAMES]
    drive, seconds = SimulatedDrive(building, route, light=EVENING, people=2, seed=1000), []
    command_seconds(*APPEARANCE_LOC, "compile")
    with TemporaryDirectory() as name:
        folder = _without_poses(save_folder(drive, Path(name, "drive")))
        for each in (maps.medium, maps.large):
            output = Path(name, f"{len(seconds)}.alm")
            arguments = "map", folder, "--extend", each.file, "-o", output
            seconds.append(command_seconds(*APPEARANCE_LOC, *arguments))
            counts = f"{len(each.map.keyframes)} keyframes to {len(load_map(output).keyframes)}"
            print(f"{len(drive)} frames took {counts} in {seconds[-1]:.1f} s")
    check("extending the large map over the medium one", seconds[1] / seconds[0], most=2)


def _without_poses(folder):
    table = folder / "poses.csv"
    rows = list(csv.DictReader(table.read_text().splitlines()))
    with table.open("w", newline="") as file:
        columns = [each for each in rows[0] if each not in Pose._fields]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return folder


def odometry(check, maps):
    """The hospital's whole map from odometry, against COLMAP's quicker mapper."""
    require_colmap()
    ours, theirs = mappings(maps, [QUICKEST_MAPPER]).values()
    print(f"Errors after a fit with scale: {ours.error:.3f} m, COLMAP {theirs.error:.3f} m")
    name = f"{ours.milliseconds:.0f} ms a frame against COLMAP's {theirs.milliseconds:.0f}"
    check(f"{name}: times faster", theirs.milliseconds / ours.milliseconds, least=8)


def parked(check, maps):
    """A short drive, and then half an hour among people, with a steady and a nudged pose."""
    frames = parked_drive()
    build_map([Clip(frames[: DRIVEN_FRAMES + 10])], DEFAULTS)  # Loads the kernels.
    steady, shaky = (timed(build_map, [Clip(f)], DEFAULTS)[0] for f in (frames, nudged(frames)))
    check(f"nudged over steady, {shaky:.1f} and {steady:.1f} s", shaky / steady, most=2)


def parked_drive():
    """To save rendering, the pictures of the pause repeat."""
    (building,) = site(1)
    route = routes.paused(routes.tour(building)[:DRIVEN_FRAMES], DRIVEN_FRAMES - 1, PARKED_PICTURES)
    drive = SimulatedDrive(building, route, people=3, tilt=0)
    frames = [as_jpeg(frame) for frame in drive.frames()]
    last, count = frames[DRIVEN_FRAMES - 1], round(PARKED_SECONDS / drive.period)
    return frames[:DRIVEN_FRAMES] + [
        replace(frame, stamp=last.stamp + number * drive.period)
        for number, frame in zip(range(1, count + 1), cycle(frames[DRIVEN_FRAMES:]))
    ]


def nudged(frames):
    """The parked pose steps aside in a random direction, and then back."""
    last, result = frames[DRIVEN_FRAMES - 1], list(frames[:DRIVEN_FRAMES])
    directions = np.random.default_rng(0).uniform(0, math.tau, len(frames))
    for frame in frames[DRIVEN_FRAMES:]:
        number = int((frame.stamp - last.stamp) / NUDGE_PERIOD)
        aside = NUDGE * (number % 2) * np.exp(1j * directions[number])
        result.append(replace(frame, pose=last.pose.compose(Pose(aside.real, aside.imag))))
    return result


def pca(check, maps):
    """The 2002 paper's experiment."""
    robust, plain = robust_pca_times()
    print(f"256 frames of 120x160: robust PCA {robust:.2f} s, scikit-learn's PCA {plain:.2f} s")
    check("ratio of the times", robust / plain, most=5)
