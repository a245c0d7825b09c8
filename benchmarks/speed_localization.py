"""The parts of `make bench` that time frames."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from appearance_loc.evaluation.metrics import WRONG
from appearance_loc.evaluation.simulation import DAY, EVENING, SimulatedDrive, routes, site
from appearance_loc.geometry import Pose
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.edit import moved
from benchmarks.baselines import ExhaustiveMatcher, OrbMatcher
from benchmarks.colmap import placings, sample, warm_localizer
from benchmarks.datasets import frames_of
from benchmarks.kept_maps import as_jpeg, require_data, second_drive
from benchmarks.timing import side_by_side

HARD_DRIVES = {
    "hospital": ("stray", "repeat-changed"),
    "house": ("repeat-crowd",),
    "warehouse": ("repeat-crowd",),
}
TIMES_FASTER_THAN_COLMAP = {"repeat-day": 50, "repeat-wide": 25, "repeat-changed": 25}
SINGLE_FRAMES = 50  # of each drive
SITE_GAP = 100.0  # metres between the hospital and the simulated site


def tracking(map):
    localizer = warm_localizer(map)
    return lambda: Tracker(localizer).update


def decode(frame):
    cv2.imdecode(np.frombuffer(frame.image.payload, np.uint8), cv2.IMREAD_COLOR)


def frame(check, maps):
    """A tracked frame: against decoding it, against ORB, and in the large map."""
    orb = maps.small.fitted(OrbMatcher())
    small, large = tracking(maps.small.map), tracking(maps.large.map)

    def orb_tracking():  # It is given the true pose as its prediction.
        return lambda frame: orb.track(frame, frame.pose)

    def means(width, *starters):  # The first frame is searched for, and not tracked.
        return side_by_side(second_drive(width), *starters)[1:].mean(axis=0)

    for width in (1920, 512):
        ours, theirs, decoding = means(width, small, orb_tracking, lambda: decode)
        print(f"{width}x{width // 2} JPEG: tracked {ours:.2f} ms, imdecode {decoding:.2f} ms")
        against_orb = f"ORB, {theirs:.1f} ms, over tracked at {width}"
        if width == 1920:
            check("tracked over imdecode", ours / decoding, most=0.9)
            report(against_orb, theirs / ours)
        else:
            check(against_orb, theirs / ours, least=5)
        # On their own, or one would always find the processor's caches warmed by the other.
        ours, in_large = means(width, small, large)
        name = f"large map over small map at {width}, {in_large:.2f} and {ours:.2f} ms"
        check(name, in_large / ours, most=1.2)


def worst(check, maps):
    """The 99th percentile of tracked frames on the hard drives, as they were recorded."""
    require_data()
    (large_jpeg,) = second_drive(1920, frames=1)
    for building, runs in HARD_DRIVES.items():
        for run in runs:
            ours = tracking(maps.ours(building))
            frames = [replace(each, pose=None) for each in frames_of(f"{building}/{run}")]
            first = side_by_side(frames, ours, laps=1)
            times, decodings = side_by_side(frames, ours, lambda: lambda _: decode(large_jpeg)).T
            slow, decoding = np.percentile(times, 99), decodings.mean()
            print(f"{building}/{run}: mean {times.mean():.1f} ms, at most {times.max():.1f} ms")
            name = f"{building}/{run}, 99th percentile over imdecode, {slow:.1f} and {decoding:.1f}"
            check(f"{name} ms", slow / decoding, most=3)
            report(
                "just switched on, while it checks the camera", np.percentile(first, 99) / decoding
            )


def single(check, maps):
    """A frame with no prior in the hospital, against COLMAP."""
    colmap, localizer = maps.colmap("hospital"), warm_localizer(maps.ours("hospital"))
    as_it_comes = maps.colmap("hospital", own_matcher=True)
    for run, least in TIMES_FASTER_THAN_COLMAP.items():
        both = placings(localizer, colmap, sample(f"hospital/{run}", SINGLE_FRAMES))
        ours, theirs = (each.milliseconds.mean() for each in both)
        name = f"{run}, {ours:.1f} ms against COLMAP's {theirs:.0f}: times faster"
        check(name, theirs / ours, least=least)
        slow = placings(localizer, as_it_comes, sample(f"hospital/{run}", 3))[1].milliseconds.mean()
        report(f"with its own matcher, {slow:.0f} ms on 3 frames: times faster", slow / ours)


def scale(check, maps):
    """The same frames, with the large site beside the hospital in its map."""
    hospital = maps.ours("hospital")
    both = hospital, _beside(hospital, maps.large.map)
    rivals = [warm_localizer(each).locate for each in both]
    print("Keyframes:", " and ".join(str(len(each.keyframes)) for each in both))
    for run in TIMES_FASTER_THAN_COLMAP:
        frames = sample(f"hospital/{run}", SINGLE_FRAMES)
        starters = (lambda rival=rival: rival for rival in rivals)
        alone, among = side_by_side(frames, *starters, laps=2).mean(axis=0)
        right = _share_right(frames, lambda frame: rivals[1](frame).pose)
        name = f"{run}, {right:.0%} right, large map over small, {among:.1f} and {alone:.1f} ms"
        check(name, among / alone, most=2)


def _beside(own, other):
    """`own` with the keyframes and regions of `other`. Mapping refuses drives that never meet."""
    other = moved(other, Pose(own.poses[:, 0].max() - other.poses[:, 0].min() + SITE_GAP))
    first = len(own.keyframes)
    keyframes = [
        replace(each, source=each.source._replace(id=number, drive=0))
        for number, each in enumerate(other.keyframes, own.keyframes[-1].source.id + 1)
    ]
    regions = [replace(each, keyframes=each.keyframes + first) for each in other.regions]
    return replace(own, keyframes=(*own.keyframes, *keyframes), regions=(*own.regions, *regions))


def search(check, maps):
    """A frame with no prior in the large site, against exhaustive matching."""
    frames, random = [], np.random.default_rng(0)
    for building in site(max(len(maps.large.tours) - 1, 1)):  # The last tour is cut short.
        for light in (DAY, EVENING):
            route = random.choice(routes.repeat(building), 1)
            drive = SimulatedDrive(
                building, route, light=light, people=2, seed=1000 + building.seed
            )
            frames += map(as_jpeg, drive.frames())
    localizer, exhaustive = warm_localizer(maps.large.map), maps.large.fitted(ExhaustiveMatcher())

    def by_the_index(frame):  # It stops where exhaustive matching does: at the best view.
        descriptor = localizer.camera.look(frame).descriptor()
        return localizer.matcher.index.candidates(descriptor, None, 1)[0].pose

    right = _share_right(frames, exhaustive.locate)
    print(f"{len(frames)} searches, exhaustive: {right:.1%} right")
    for name, rival, judge in (
        ("the index alone", by_the_index, partial(check, least=10)),
        ("all steps", lambda frame: localizer.locate(frame).pose, report),
    ):  # In pairs, so that neither warms the caches for the other.
        check(f"{name}: share right", _share_right(frames, rival), least=right)
        starters = lambda: exhaustive.locate, lambda rival=rival: rival
        slow, fast = side_by_side(frames, *starters, laps=1).mean(axis=0)
        judge(f"{name}, {fast:.1f} ms against {slow:.1f}: times faster", slow / fast)


def _share_right(frames, locate):
    poses = ((frame.pose, locate(frame)) for frame in frames)
    return np.mean([bool(found) and true.distance_to(found) <= WRONG for true, found in poses])


def report(name, value):
    print(f"         {name}: {value:.4g} (no target)")
