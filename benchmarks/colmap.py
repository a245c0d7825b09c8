"""Against COLMAP, in accuracy and in processor time: python -m benchmarks.colmap

Needs the recordings and the `colmap` extra. Every image is rendered.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from appearance_loc.evaluation.metrics import CLOSE
from appearance_loc.geometry import wrap_angle
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.builder import build_map
from benchmarks.datasets import DEFAULTS, frames_of
from benchmarks.kept_maps import (
    FOLDER,
    KeptMaps,
    UnavailableError,
    colmap_project,
    require_colmap,
)
from benchmarks.scenarios import Clip, without_poses
from benchmarks.targets import print_header, print_row
from benchmarks.timing import timed

RUNS = {
    "hospital": ("repeat-day", "repeat-wide", "repeat-changed", "other-robot"),
    "house": ("repeat-day", "repeat-evening", "repeat-crowd"),
    "warehouse": ("repeat-day", "repeat-evening", "repeat-crowd"),
}
MAPPERS = "incremental", "global"


class Placing(NamedTuple):
    """(n,) for each frame. One that gets no pose is infinitely far off."""

    milliseconds: np.ndarray
    metres: np.ndarray
    degrees: np.ndarray


class Mapping(NamedTuple):
    """`error` is the root mean square in metres, after a fit with scale, of the `placed` frames."""

    seconds: float
    frames: int
    placed: int
    error: float

    @property
    def milliseconds(self):
        """For each frame."""
        return 1e3 * self.seconds / self.frames


def sample(name, count):
    """`count` frames, evenly spread over a recording."""
    frames = frames_of(name)
    return [frames[each] for each in np.unique(np.linspace(0, len(frames) - 1, count).astype(int))]


def placings(localizer, colmap, frames):
    """Ours and COLMAP's, which take turns. Reading and decoding the file count for both."""
    rivals = lambda frame: localizer.locate(frame).pose, colmap.locate
    figures = np.full((len(rivals), 3, len(frames)), np.inf)
    for number, frame in enumerate(frames):
        for rival, own in zip(rivals, figures, strict=True):
            seconds, pose = timed(rival, replace(frame, image=replace(frame.image), pose=None))
            own[0, number] = 1e3 * seconds
            if pose:
                turn = np.degrees(abs(wrap_angle(pose.yaw - frame.pose.yaw)))
                own[1:, number] = frame.pose.distance_to(pose), turn
    return [Placing(*each) for each in figures]


def warm_localizer(map):
    localizer = Localizer(map)
    localizer.warm_up()
    return localizer


def mappings(maps, mappers):
    """Of the hospital's tour, by name: ours from odometry, and COLMAP's with each of `mappers`."""
    frames = frames_of("hospital/tour")
    build_map([Clip(without_poses(frames[:40]))], DEFAULTS)  # Loads the kernels.
    seconds, map = timed(build_map, [Clip(without_poses(frames))], DEFAULTS)
    by_stamp = {frame.stamp: frame.name for frame in frames}
    ours = {by_stamp[each.source.stamp]: (*each.pose[:2], 0) for each in map.keyframes}
    results = {"appearance_loc": Mapping(seconds, len(frames), len(ours), _error(ours, frames))}

    project = colmap_project("hospital")
    features, matching = timed(project.extract)[0], timed(project.match)[0]
    maps.keep_colmap("hospital", project)
    for mapper in mappers:
        seconds, theirs = timed(project.reconstructed, mapper)
        steps = f"features {features:.0f} s, matching {matching:.0f} s, mapping {seconds:.0f} s"
        print(f"COLMAP, {mapper}: {steps}")
        results[f"COLMAP, {mapper}"] = Mapping(
            features + matching + seconds, len(project), len(theirs), _error(theirs, frames)
        )
    return results


def _error(positions, frames):
    """Of (3,) positions by name, by Umeyama's fit. Only errors along the floor count."""
    truth = {frame.name: (*frame.pose[:2], 0) for frame in frames}
    found, true = np.array(list(positions.values())), np.array([truth[each] for each in positions])
    found, true = found - found.mean(axis=0), true - true.mean(axis=0)
    left, values, right = np.linalg.svd(found.T @ true)
    fitted = found @ left @ right * values.sum() / np.sum(found**2)
    return np.sqrt(np.mean(np.sum((fitted - true)[:, :2] ** 2, axis=1)))


def print_mapping(maps):
    results = mappings(maps, MAPPERS)
    print_header("Mapping", "frames", "placed", "error", "seconds", "ms a frame")
    for name, each in results.items():
        times = f"{each.seconds:.0f}", f"{each.milliseconds:.0f}"
        print_row(name, each.frames, each.placed, f"{each.error:.3f}", *times)


def print_localization(maps, count):
    print_header("Ours / COLMAP", "median", "heading", "within 0.25 m", "ms", "times faster")
    for building, runs in RUNS.items():
        rivals = warm_localizer(maps.ours(building)), maps.colmap(building)
        for run in runs:
            ours, theirs = both = placings(*rivals, sample(f"{building}/{run}", count))
            print_row(
                f"{building} {run.removeprefix('repeat-')}",
                " / ".join(f"{np.median(each.metres):.3f}" for each in both),
                " / ".join(f"{np.median(each.degrees):.2f}" for each in both),
                " / ".join(f"{np.mean(each.metres <= CLOSE):.0%}" for each in both),
                " / ".join(f"{each.milliseconds.mean():.1f}" for each in both),
                f"{theirs.milliseconds.mean() / ours.milliseconds.mean():.0f}",
            )


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(["mapping", "localization"]))
@click.option("--frames", default=40, show_default=True, help="Of each drive, evenly spread.")
@click.option("--folder", type=Path, default=FOLDER, help="Keeps both sides' maps, for --only.")
@threadpool_limits.wrap(1)
def main(only, frames, folder):
    try:
        require_colmap()
    except UnavailableError as reason:
        print(f"Skipped: {reason}.")
        return
    maps = KeptMaps(folder)
    cv2.setNumThreads(1)
    if not only:
        maps.forget_buildings()
    if only != "localization":
        print_mapping(maps)
    if only != "mapping":
        print_localization(maps, frames)


if __name__ == "__main__":
    main()
