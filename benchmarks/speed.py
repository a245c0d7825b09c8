"""Speed and memory, as ratios within one run: make bench

Every image is rendered. The full run takes about half an hour on two cores, most of it for
mapping; `--only` reuses the maps of an earlier run. Exits with 1 if a target is missed.
"""

import os
import time
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from appearance_loc.evaluation.metrics import WRONG
from appearance_loc.evaluation.simulation import DAY, EVENING, SimulatedDrive, routes, site
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.map_file import load_map
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.images.encoded import EncodedImage
from benchmarks.baselines import ExhaustiveMatcher, OrbMatcher
from benchmarks.large_site import mapped, recorded
from benchmarks.robust_pca_speed import robust_pca_times
from benchmarks.targets import Targets

SMALL, MEDIUM, LARGE = 200, 2_000, 20_000  # frames
TRACKED_FRAMES, LAPS = 120, 3


@dataclass(frozen=True)
class Site:
    """The first `frames` frames of the site, and their map."""

    folder: Path
    frames: int

    @cached_property
    def tours(self):
        return recorded(self.folder, self.frames)

    def build(self):
        return mapped(self.tours, self.folder / f"{self.frames}.alm")

    @property
    def file(self):
        file = self.folder / f"{self.frames}.alm"
        return file if file.exists() else self.build().file

    @cached_property
    def map(self):
        return load_map(self.file)

    def fitted(self, baseline):
        return baseline.fit(*map(open_recording, self.tours), calibration=self.map.calibration)


def as_jpeg(frame):
    return replace(
        frame, image=EncodedImage(cv2.imencode(".jpg", frame.image.colour())[1].tobytes())
    )


@cache
def second_drive(width):
    """Through the first building, with a new keyframe in view at every frame."""
    (building,) = site(1)
    route = routes.repeat(building)[:TRACKED_FRAMES]
    drive = SimulatedDrive(building, route, people=2, width=width, seed=1000)
    return [as_jpeg(frame) for frame in drive.frames()]


def side_by_side(frames, *starters):
    """Mean milliseconds a frame for each rival, taking turns, each frame's least over the laps.

    A starter gives a fresh function of a frame. The first frame only warms it up.
    """
    seconds = np.empty((LAPS, len(frames), len(starters)))
    for lap in seconds:
        rivals = [start() for start in starters]
        for times, frame in zip(lap, frames, strict=True):
            for number, rival in enumerate(rivals):
                unread = replace(frame, image=replace(frame.image))
                began = time.process_time()
                rival(unread)
                times[number] = time.process_time() - began
    return 1e3 * seconds.min(axis=0)[1:].mean(axis=0)


def tracking(map):
    return lambda: Tracker(Localizer(map)).update


def decode(frame):
    cv2.imdecode(np.frombuffer(frame.image.payload, np.uint8), cv2.IMREAD_COLOR)


def mapping(check, small, medium, large):
    small.build()  # This also compiles the kernels.
    builds = medium.build(), large.build()
    for each, build in zip((medium, large), builds, strict=True):
        cores, count = build.processor_seconds / build.seconds, len(each.map.keyframes)
        print(f"{each.frames} frames: {build.seconds:.0f} s on {cores:.1f} cores")
        check(f"kB for each of {count} keyframes", build.file.stat().st_size / count / 1e3, most=8)
    check("ratio of the times", builds[1].seconds / builds[0].seconds, most=12)
    check("GB of memory", builds[1].memory / 1e9, most=2)


def frame(check, small, medium, large):
    orb = small.fitted(OrbMatcher())

    def orb_tracking():  # It is given the true pose as its prediction.
        return lambda frame: orb.track(frame, frame.pose)

    for width in (1920, 512):
        frames = second_drive(width)
        ours, theirs, decoding = side_by_side(
            frames, tracking(small.map), orb_tracking, lambda: decode
        )
        print(f"{width}x{width // 2} JPEG: imdecode {decoding:.2f} ms, ORB {theirs:.1f} ms,")
        print(f"  tracked {ours:.2f} ms")
        if width == 1920:
            check("tracked over imdecode", ours / decoding, most=1.5)
        check("ORB over tracked", theirs / ours, least=5)
        # On their own, or one would always find the processor's caches warmed by the other.
        ours, ours_large = side_by_side(frames, tracking(small.map), tracking(large.map))
        name = f"large map over small map, {ours_large:.2f} and {ours:.2f} ms"
        check(name, ours_large / ours, most=1.3)


def search(check, small, medium, large):
    frames, random = [], np.random.default_rng(0)
    for building in site(len(large.tours) - 1):
        for light in (DAY, EVENING):
            route = random.choice(routes.repeat(building), 1)
            drive = SimulatedDrive(
                building, route, light=light, people=2, seed=1000 + building.seed
            )
            frames += map(as_jpeg, drive.frames())
    localizer, exhaustive = Localizer(large.map), large.fitted(ExhaustiveMatcher())

    def by_the_index(frame):  # It stops where exhaustive matching does: at the best view.
        descriptor = localizer.camera.look(frame).descriptor()
        return localizer.matcher.index.candidates(descriptor, None, 1)[0].pose

    def share_right(rival):
        return np.mean([frame.pose.distance_to(rival(frame)) <= WRONG for frame in frames])

    ours = {
        "the index alone": by_the_index,
        "all steps": lambda frame: localizer.locate(frame).pose,
    }
    right = share_right(exhaustive.locate)
    print(f"{len(frames)} searches, exhaustive: {right:.1%} right")
    for name, rival in ours.items():  # In pairs, so that neither warms the caches for the other.
        slow, fast = side_by_side(frames, lambda: exhaustive.locate, partial(ours.get, name))
        check(f"{name}, {fast:.1f} ms against {slow:.1f}: times faster", slow / fast, least=10)
        check(f"{name}: share right", share_right(rival), least=right)


def pca(check, *sites):
    robust, plain = robust_pca_times()
    print(f"256 frames of 120x160: robust PCA {robust:.2f} s, scikit-learn's PCA {plain:.2f} s")
    check("ratio of the times", robust / plain, most=5)


def node(check, small, medium, large):
    from benchmarks.node import node_latency, node_memory  # Only this part needs ROS.

    with TemporaryDirectory() as kernels, patch.dict(os.environ, NUMBA_CACHE_DIR=kernels):
        first = node_memory(large.file, second_drive(512), TRACKED_FRAMES)
        memory = node_memory(large.file, second_drive(512), LARGE)
    print(f"The node, over {LARGE} frames: {memory}")
    print("Peaks leave out the shared memory of the tests' DDS profile.")
    check("peak MB", memory.peak - memory.transport, most=500)
    check("peak MB of the first run, which compiles", first.peak - first.transport, most=500)
    check("final over settled memory", memory.final / memory.settled, most=1.02)
    latency = node_latency(large.file, second_drive(1920))
    print(f"Flooded with 3840x1920 rgb8: {latency}")
    check("frames offered over answered", latency.offered / latency.answered, least=1)
    check("late over early latency", latency.late / latency.early, most=1.5)


PARTS = {part.__name__: part for part in (mapping, frame, search, pca, node)}


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True)
@click.option("--folder", type=Path, default="build/bench", help="Holds 1 GB of frames and maps.")
def main(only, folder):
    targets, sites = Targets(), [Site(folder, frames) for frames in (SMALL, MEDIUM, LARGE)]
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in only or PARTS:
            PARTS[name](targets.check, *sites)
    targets.exit()


if __name__ == "__main__":
    main()
