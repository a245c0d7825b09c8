"""Maps from odometry, rough poses or images alone: python -m benchmarks.mapping

Each map is judged by tracking repeat-day in it. Exits with 1 if a target is missed.
"""

import math
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import cv2
import numpy as np

from appearance_loc.evaluation.frame_fit import fit_frames
from appearance_loc.evaluation.metrics import measure
from appearance_loc.geometry import Pose, difference
from appearance_loc.mapping.builder import build_map
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.pose_file import PosedDrive
from benchmarks.datasets import DEFAULTS, frames_of, skip_without_data, tracked
from benchmarks.large_site import laps, mapped
from benchmarks.scenarios import Clip, with_known_positions, without_poses
from benchmarks.targets import Targets, print_header, print_row

SLAM_NOISE, SLAM_MEMORY = (0.03, 0.03, math.radians(1)), 0.88  # the latter from frame to frame
CLOSURE = 0.65  # of the drive
VIDEO = "the same as an mp4"
LONG_DRIVES = 2_000, 20_000  # frames


def with_more_drift(frames, times):
    """Each step of the odometry errs `times` as much."""
    result = frames[:1]
    for before, frame in pairwise(frames):
        true, told = before.pose.motion_to(frame.pose), before.odometry.motion_to(frame.odometry)
        step = Pose(*(true + times * difference(true, told)))
        result.append(replace(frame, odometry=result[-1].odometry.compose(step)))
    return without_poses(result)


def from_slam(frames, drift=0.0):
    """Errors that last about a metre, and a `drift` that a loop closure takes back at once."""
    random, error, result = np.random.default_rng(0), np.zeros(3), []
    for share, frame in zip(np.linspace(0, 1, len(frames)) / CLOSURE, frames, strict=True):
        error = SLAM_MEMORY * error + math.sqrt(1 - SLAM_MEMORY**2) * random.normal(0, SLAM_NOISE)
        drifted = drift * share * (share < 1) * np.array([0.8, 0.6, 0])
        result.append(replace(frame, pose=Pose(*(frame.pose + error + drifted).tolist())))
    return result


def two_positions(frames):
    return with_known_positions(frames, (0, len(frames) // 3))


def as_video(frames, folder):
    """An mp4 at four frames a second, and a table with its known positions."""
    video, table = folder / "tour.mp4", folder / "known.csv"
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), 4, frames[0].image.size)
    for frame in frames:
        writer.write(frame.image.colour())
    writer.release()
    rows = (f"{n / 4},{each.pose.x},{each.pose.y}" for n, each in enumerate(frames) if each.pose)
    table.write_text("\n".join(["stamp,x,y", *rows]))
    return PosedDrive(open_recording(video), table)


# The building, what it is mapped from, and the most that each figure may be.
RUNS = {
    "odometry": ("hospital", without_poses, {"rigid": 0.05, "scaled": 0.02, "not ok": 0.02}),
    "three times its drift": (
        "hospital",
        lambda frames: with_more_drift(frames, 3),
        {"rigid": 0.05, "scaled": 0.02, "not ok": 0.02},
    ),
    "noisy SLAM": ("hospital", from_slam, {"median": 0.015, "heading": 0.2}),
    "SLAM that closes a loop": ("hospital", lambda each: from_slam(each, 0.7), {"median": 0.05}),
    "two known positions": ("hospital", two_positions, {"scaled": 0.025}),
    VIDEO: ("hospital", two_positions, {"scaled": 0.025}),
    "house, odometry": ("house", without_poses, {"scaled": 0.05}),
    "warehouse, odometry": ("warehouse", without_poses, {"scaled": 0.05}),
}


def rmse(outcome, with_scale):
    fit = fit_frames(outcome.poses, outcome.truths, with_scale)
    errors = [fit.apply(each.estimate.pose).distance_to(each.truth) for each in outcome.results]
    return np.sqrt(np.mean(np.square(errors)))


def long_drives(folder):
    """Through the real command, in processor time."""
    short, long = (mapped([laps(folder, n)], folder / f"laps-{n}.alm") for n in LONG_DRIVES)
    print(f"{short.processor_seconds:.0f} and {long.processor_seconds:.0f} s")
    targets = Targets()
    targets.check("ratio of the times", long.processor_seconds / short.processor_seconds, most=12)
    targets.check("GB of memory", long.memory / 1e9, most=2)
    targets.exit()


@click.command(help=__doc__)
@click.option(
    "--long", type=Path, help="Time 2,000 and 20,000 frames of laps, kept in this folder."
)
def main(long):
    if long:
        long_drives(long)
    skip_without_data()
    checks = []
    print_header("Mapped from", "RMSE, rigid fit", "with scale", "median", "heading", "`ok`")
    for name, (building, prepared, limits) in RUNS.items():
        frames = prepared(frames_of(f"{building}/tour"))
        with TemporaryDirectory() as folder:
            drive = as_video(frames, Path(folder)) if name == VIDEO else Clip(frames)
            map = build_map([drive], DEFAULTS)
        outcome = tracked(map, frames_of(f"{building}/repeat-day"))
        metrics, anchored = measure(outcome), any(frame.pose for frame in frames)
        figures = {
            "rigid": rmse(outcome, with_scale=False),
            "scaled": rmse(outcome, with_scale=True),
            "median": metrics.position_m.median if anchored else None,
            "heading": metrics.heading_deg.median if anchored else None,
        }
        cells = ("" if each is None else f"{each:.3f}" for each in figures.values())
        print_row(name, *cells, f"{metrics.ok:.1%}")
        figures["not ok"] = 1 - metrics.ok
        checks += [(f"{name}, {key}", figures[key], most) for key, most in limits.items()]
    print()
    targets = Targets()
    for name, figure, most in checks:
        targets.check(name, figure, most=most)
    targets.exit()


if __name__ == "__main__":
    main()
