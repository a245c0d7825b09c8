"""The same defaults in other buildings: python -m benchmarks.simulated

Needs no recordings. Every image is rendered. Exits with 1 if a target is missed.
"""

from dataclasses import replace

import click
import numpy as np
from threadpoolctl import threadpool_limits

from appearance_loc.evaluation.metrics import WRONG, measure
from appearance_loc.evaluation.simulation import (
    CROWD_RADIUS,
    EVENING,
    Building,
    SimulatedDrive,
    routes,
)
from appearance_loc.mapping.builder import build_map
from benchmarks.datasets import DEFAULTS, single, tracked
from benchmarks.scenarios import Clip, with_pose_noise, without_odometry
from benchmarks.targets import Targets, print_header, print_row

POSE_NOISE = 0.02, 0.5  # metres and degrees


def frames(building, route, **options):
    return list(SimulatedDrive(building, route, **{"people": 2, **options}).frames())


def runs(building):
    """The name, the map and the frames of each run."""
    tour, repeat = frames(building, routes.tour(building), people=3), routes.repeat(building)
    map, day = mapped(tour), frames(building, repeat, seed=1)
    yield "day", map, day
    yield "evening", map, frames(building, routes.backwards(repeat), light=EVENING, seed=2)
    crowd = {"light": EVENING, "people": 14, "people_within": CROWD_RADIUS}
    yield "crowd", map, frames(building, repeat, seed=3, **crowd)
    yield "tilted up to 2 degrees", map, frames(building, repeat, tilt=2, seed=4)
    yield "no odometry", map, without_odometry(day)
    yield "mapped with noisy poses", mapped(with_pose_noise(tour, *POSE_NOISE)), day
    other = replace(building, seed=building.seed + 1000, twin_corridors=False)
    # Truth far away makes every ok pose a wrong one.
    other = replace(other, origin=(1000.0, 0.0))
    yield "another building", map, frames(other, routes.repeat(other))


def mapped(tour):
    return build_map([Clip(tour)], DEFAULTS)


def pooled(results, share, among_ok=False):
    weights = [each.evaluated * (each.ok if among_ok else 1) for each in results]
    if not sum(weights):
        return 0.0
    return np.average([getattr(each, share) or 0 for each in results], weights=weights)


@click.command(help=__doc__)
@click.option("--seed", "seeds", type=int, multiple=True, default=(101, 102, 103))
@threadpool_limits.wrap(1)
def main(seeds):
    targets, results = Targets(), {}
    for seed in seeds:
        for name, map, run in runs(Building(seed)):
            results.setdefault(name, []).append((single(map, run), measure(tracked(map, run))))
    twins = Building(seeds[0], twin_corridors=True)
    map = mapped(frames(twins, routes.tour(twins)))
    run = frames(twins, routes.repeat(twins), seed=1)
    results["twin corridors"] = [(single(map, run), measure(tracked(map, run)))]

    shares = f"within {WRONG} m", "`ok`", "wrongly `ok`", "in ellipse"
    print_header("Single frames / tracked", "worst median", *shares)
    wrong = {}
    for name, pairs in results.items():
        modes = list(zip(*pairs, strict=True))
        wrong[name] = max(pooled(mode, "wrongly_ok", True) for mode in modes)
        medians = (f"{max(each.position_m.median for each in mode):.3f}" for mode in modes)
        columns = ("within_50cm",), ("ok",), ("wrongly_ok", True), ("ellipse_coverage", True)
        cells = [" / ".join(f"{pooled(mode, *each):.1%}" for mode in modes) for each in columns]
        print_row(name, " / ".join(medians), *cells)
    for name, share in wrong.items():
        targets.check(f"{name}, wrongly ok", share, most=0)
    targets.exit()


if __name__ == "__main__":
    main()
