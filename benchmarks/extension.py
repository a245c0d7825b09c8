"""Keeping a map for years with `--extend`: python -m benchmarks.extension

Every image is rendered. Exits with 1 if a target is missed.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from appearance_loc.errors import InputError
from appearance_loc.evaluation.frame_fit import fit_frames
from appearance_loc.evaluation.simulation import Building, routes
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.builder import build_map
from appearance_loc.mapping.map_file import save_map
from benchmarks.datasets import DEFAULTS, frames_of, map_of, single, skip_without_data
from benchmarks.scenarios import Clip, without_poses
from benchmarks.targets import Targets
from benchmarks.trust import counts, rendered, tracked

DAYS = 30


def extended(map, frames):
    return build_map([Clip(frames)], DEFAULTS, base=map)


def size_of(map):
    with TemporaryDirectory() as folder:
        save_map(map, file := Path(folder, "site.alm"))
        return file.stat().st_size


def hospital(check, seed):
    skip_without_data()
    map, stray = map_of("hospital/tour"), frames_of("hospital/stray")
    error = single(extended(map, without_poses(stray)), stray).position_m.p90
    check("stray, 90th percentile", error, most=0.08)

    changed = frames_of("hospital/repeat-changed")
    both = extended(map, without_poses(changed[::2]))
    check("changed, share ok", single(both, changed[1::2]).ok, least=0.9)
    day = single(both, frames_of("hospital/repeat-day"))
    check(f"day, {day.ok:.1%} ok, median", day.position_m.median, most=0.01)

    others = [frames_of(f"{name}/repeat-day") for name in ("house", "warehouse")]
    accepted = 0
    for frames in (*others, *(without_poses(each) for each in others)):
        try:
            extended(map, frames)
            accepted += 1
        except InputError as error:
            print(f"  Refused: {error}")
    check("other buildings accepted", accepted, most=0)


def racks(check, seed):
    building = Building(seed, aisle=True)
    map = build_map([Clip(rendered(building, routes.tour(building)))], DEFAULTS)
    for metres in (0.3, 0.7):
        slid, aisle = replace(building, slid=(metres, 0.0)), building.plan.rooms[1]
        drive = rendered(slid, routes.repeat(slid), seed=1)
        route = routes.repeat(slid, seed=2)
        later = rendered(slid, route[(route[:, 0] > aisle.low[0]) & (route[:, 0] < aisle.high[0])])
        for name, frames in (("exact poses", drive), ("odometry", without_poses(drive))):
            errors = single(extended(map, frames), later).position_m
            check(
                f"slid {metres} m, {name}, median (max {errors.max:.2f})", errors.median, most=0.02
            )


def days(check, seed):
    building, random = Building(seed), np.random.default_rng(seed)
    map = build_map([Clip(rendered(building, routes.tour(building)))], DEFAULTS)
    first, largest, farthest, wrong, frames = size_of(map), 0, 0.0, 0, 0
    for day in range(1, DAYS + 1):
        today = replace(building, rearranged=min(day / 10, 0.8), arrangement=day // 3)
        route = routes.repeat(today, seed=day)
        route = routes.backwards(route) if day % 2 else route
        drive = rendered(today, route, light=random.random(), people=3, seed=day)
        estimates = tracked(Localizer(map), drive)
        found = counts(drive, estimates)
        wrong, frames = wrong + found["wrong"], frames + len(drive)
        pairs = [(e.pose, f.pose) for e, f in zip(estimates, drive, strict=True) if not e.reason]
        fit = fit_frames(*np.swapaxes(pairs, 0, 1), with_scale=False)
        farthest = max(farthest, *(fit.apply(pose).distance_to(pose) for pose, _ in pairs))
        map = extended(map, without_poses(drive))
        largest = max(largest, size_of(map))
        print(f"  Day {day}: {found['ok'] / len(drive):.0%} ok. {map.drives[-1].notes[-1]}")
    check("metres that the frame moved, at most", farthest, most=0.03)
    check("largest file over the first", largest / first, most=2)
    check(f"wrongly ok, of {frames:,} frames", wrong, most=0)


PARTS = {part.__name__: part for part in (racks, days, hospital)}


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True)
@click.option("--seed", default=40, help="Of the simulated buildings.")
def main(only, seed):
    targets = Targets()
    for name in only or PARTS:
        PARTS[name](targets.check, seed)
    targets.exit()


if __name__ == "__main__":
    main()
