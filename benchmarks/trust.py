"""No wrong `ok` under any fault, in simulated buildings: python -m benchmarks.trust

Needs no recordings. Every image is rendered. Exits with 1 if a target is missed.
"""

import math
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import click
import numpy as np
from threadpoolctl import threadpool_limits

from appearance_loc.evaluation.metrics import WRONG, WRONG_HEADING
from appearance_loc.evaluation.simulation import (
    CROWD_RADIUS,
    EVENING,
    Building,
    SimulatedDrive,
    routes,
)
from appearance_loc.frames import ArrayImage
from appearance_loc.localization.error_model import CHI2_XY
from appearance_loc.localization.estimate import Status
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.builder import build_map
from benchmarks import faults
from benchmarks.datasets import DEFAULTS
from benchmarks.scenarios import Clip, kidnapped, without_odometry
from benchmarks.targets import Targets, print_header, print_row

PLANS = ({}, {"aisle": True}, {"twin_corridors": True}, {"loop": True})  # in turn
SLID = "furniture slid"
# Between racks that have all slid, the view is an unmapped copy of another place: a stated limit.
COPIES = "racks slid, no earlier pose"


def rendered(building, route, **options):
    drive = SimulatedDrive(building, route, **{"people": 2, **options})
    return [replace(frame, image=ArrayImage(frame.image.grey())) for frame in drive.frames()]


def runs(seed, combined=False):
    """Each run's name, localizer, frames, and the frames in which its fault cannot show yet."""
    building, random = Building(seed, **PLANS[seed % len(PLANS)]), np.random.default_rng(seed)
    tour, route = rendered(building, routes.tour(building), people=3), routes.repeat(building)
    whole = Localizer(build_map([Clip(tour)], DEFAULTS))
    day = rendered(building, route, seed=1)
    evening = rendered(building, routes.backwards(route), light=EVENING, seed=2)
    crowd = {"light": EVENING, "people": 14, "people_within": CROWD_RADIUS}
    changed = replace(building, rearranged=0.6, arrangement=1)
    slid = replace(building, slid=tuple(random.uniform(0.3, 0.8) * np.eye(2)[seed // 2 % 2]))
    drives = {
        "day": day,
        "evening": evening,
        "crowd": rendered(building, route, seed=3, **crowd),
        "wide": rendered(building, routes.wide(building), seed=4),
        "furniture moved, evening": rendered(changed, route, light=EVENING, people=6, seed=5),
        SLID: rendered(slid, route, seed=6),
        "tall swaying mast": rendered(building, route, camera_height=1.25, sway=4, seed=7),
    }
    if combined:
        for drive, frames in list(drives.items())[2:]:
            in_copy = drive == SLID and building.aisle
            yield COPIES if in_copy else drive, whole, without_odometry(frames), None
            for _, faulty, unshown in with_faults(frames, random):
                yield COPIES if in_copy else drive, whole, faulty, unshown
        return
    for name, frames in drives.items():
        yield name, whole, frames, None
    yield "no odometry", whole, without_odometry(evening), None
    for frames in (day, evening):
        for name, faulty, unshown in with_faults(frames, random):
            yield name, whole, faulty, unshown
    part = Localizer(build_map([Clip(tour[: len(tour) * 2 // 5])], DEFAULTS))
    yield "leaving the map", part, day, None
    yield "leaving the map, no odometry", part, without_odometry(day), None


def with_faults(frames, random):
    def onset():
        return int(random.integers(8, len(frames) // 2))

    yield "frozen", faults.frozen(frames, onset()), None
    yield "stabilizer, locked", faults.stabilized(frames, onset()), None
    yield "stabilizer, slow", faults.stabilized(frames, onset(), random.uniform(0.5, 3)), None
    yield "one stamp", faults.one_stamp(frames, onset()), None
    yield "covered, odometry reset", faults.covered_and_reset(frames, onset()), None
    yield "carried", faults.carried(frames, onset()), None
    cut, half = onset(), len(frames) // 2
    yield "kidnapped", kidnapped(frames[half : half + cut], frames[cut // 2 : half]), None
    for start in (0, onset()):
        degrees = random.choice([-1, 1]) * random.choice([12, 20, 45, 90, 180])
        turned = faults.remounted(frames, start, degrees)
        yield "remounted", turned, faults.unshown(turned, start)
        late = faults.late(frames, start, int(random.choice([-1, 1]) * random.integers(2, 13)))
        yield "clock off", late, faults.unshown(late, start, faults.FIRST_BEND)


def counts(frames, estimates, unshown=None):
    """Of frames: all, right, ok, wrongly ok, within their ellipse, and with each reason."""
    found = Counter(frames=len(frames))
    for number, (frame, estimate) in enumerate(zip(frames, estimates, strict=True)):
        right = frame.pose.is_near(estimate.pose, WRONG, math.radians(WRONG_HEADING))
        found["right"] += right
        if estimate.status is not Status.OK:
            found[estimate.reason] += 1
        elif unshown is None or not unshown[number]:
            error = np.subtract(estimate.pose, frame.pose)[:2]
            surprise = error @ np.linalg.solve(estimate.covariance[:2, :2], error)
            found.update(ok=1, wrong=int(not right), held=int(surprise < CHI2_XY))
    return found


def tracked(localizer, frames):
    tracker = Tracker(localizer)
    return [tracker.update(replace(frame, pose=None)) for frame in frames]


@threadpool_limits.wrap(1)
def in_building(seed, combined):
    results = defaultdict(Counter)
    for name, localizer, frames, unshown in runs(seed, combined):
        found = counts(frames, tracked(localizer, frames), unshown)
        results[name].update(found)
        if found["wrong"]:
            print(f"Building {seed}, {name}: {found['wrong']} wrongly ok", flush=True)
        if name == SLID and not combined:
            aisle = "aisle" in PLANS[seed % len(PLANS)]
            singly = [localizer.locate(replace(frame, pose=None)) for frame in frames]
            results[COPIES if aisle else f"{SLID}, single frames"] = counts(frames, singly)
    return results


@click.command(help=__doc__)
@click.option("--first", default=14000, help="The first building's seed.")
@click.option("--buildings", default=16, help="Each gives about 6,500 frames.")
@click.option("--combined", is_flag=True, help="Add each fault to each of the harder drives.")
def main(first, buildings, combined):
    results, seeds = defaultdict(Counter), range(first, first + buildings)
    with ProcessPoolExecutor() as pool:
        for building in pool.map(partial(in_building, combined=combined), seeds):
            for name, found in building.items():
                results[name].update(found)
    print_header("Drive", "frames", "right", "`ok`", "wrongly `ok`", "in ellipse", "main reason")
    for name, each in results.items():
        reasons = [key.value for key, _ in each.most_common() if not isinstance(key, str)]
        shares = (f"{each[key] / each['frames']:.1%}" for key in ("right", "ok"))
        held = f"{each['held'] / max(each['ok'], 1):.1%}"
        print_row(name, each["frames"], *shares, each["wrong"], held, "".join(reasons[:1]))
    targets = Targets()
    total = sum((each for name, each in results.items() if name != COPIES), Counter())
    targets.check(f"wrongly ok, of {total['frames']:,} frames", total["wrong"], most=0)
    targets.exit()


if __name__ == "__main__":
    main()
