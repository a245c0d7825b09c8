"""Accuracy on the recorded drives, beside its targets: python -m benchmarks.accuracy

All settings are the defaults. Exits with 1 if a target is missed.
"""

from dataclasses import replace

import click
import numpy as np
from threadpoolctl import threadpool_limits

from appearance_loc.evaluation.metrics import CLOSE, WRONG, measure
from appearance_loc.mapping.builder import build_map
from benchmarks import scenarios
from benchmarks.baselines import ExhaustiveMatcher, OrbMatcher, PlainPca
from benchmarks.datasets import (
    DEFAULTS,
    frames_of,
    map_of,
    recording,
    single,
    skip_without_data,
    tracked,
)
from benchmarks.targets import Targets, print_header, print_row

OTHER = {"house": "warehouse", "warehouse": "house"}
HOSPITAL = "repeat-day", "repeat-wide", "repeat-changed", "other-robot", "stray"
CROWD_TARGET = {"house": 0.6, "warehouse": 0.85}
TRACKED_OK = {
    "house day": 0.98,
    "warehouse day": 0.98,
    "hospital day": 0.98,
    "hospital wide": 0.95,
    "hospital other-robot": 0.95,
    "hospital changed": 0.9,
    "house crowd": 0.75,
    "warehouse crowd": 0.75,
}
FEWEST_FOR_ELLIPSE = 50  # ok poses
SWITCH_ON_EVERY, SWITCHED_ON = 8, 30  # frames
PARTS = 0.25, 0.4, 0.6, 0.8  # of the real drive
SETTLING, KIDNAPPINGS, AROUND_KIDNAPPING = 20, 6, 20  # frames; times; frames


def queries():
    """For each name: the drive that is mapped, and the frames to place."""
    runs = {"sussex (real)": ("sussex/teach", frames_of("sussex/repeat"))}
    for building in OTHER:
        for light in ("day", "evening", "crowd"):
            runs[f"{building} {light}"] = (
                f"{building}/tour",
                frames_of(f"{building}/repeat-{light}"),
            )
    for run in HOSPITAL:
        name = f"hospital {run.removeprefix('repeat-')}"
        runs[name] = "hospital/tour", frames_of(f"hospital/{run}")
    for light in ("day", "evening"):
        runs[f"grid {light}"] = "house/grid", frames_of(f"house/grid-{light}")
    for share in (0.5, 0.7):
        frames = scenarios.hidden(runs["grid day"][1], share, frames_of("warehouse/tour"))
        runs[f"grid, {share:.0%} hidden"] = "house/grid", frames
    return runs


def print_metrics(title, results):
    errors = "median", "mean", "90%", "99%", "max"
    print_header(title, *errors, "heading", "within 0.5 m", "`ok`", "wrongly `ok`", "in ellipse")
    for name, each in results.items():
        shares = each.within_50cm, each.ok, each.wrongly_ok, each.ellipse_coverage
        print_row(
            name,
            *(f"{error:.3f}" for error in vars(each.position_m).values()),
            f"{each.heading_deg.median:.2f}" if each.heading_deg else "",
            *("" if share is None else f"{share:.1%}" for share in shares),
        )


def check_single_frames(check, results):
    check("sussex, median", results["sussex (real)"].position_m.median, most=0.2)
    check("sussex, within 0.5 m", results["sussex (real)"].within_50cm, least=0.95)
    check("grid day, median", results["grid day"].position_m.median, most=0.01)
    check("grid day, heading", results["grid day"].heading_deg.median, most=0.5)
    check("grid evening, median", results["grid evening"].position_m.median, most=0.1)
    check("half hidden, within 0.5 m", results["grid, 50% hidden"].within_50cm, least=0.95)
    check("70% hidden, within 0.5 m", results["grid, 70% hidden"].within_50cm, least=0.9)
    for building, least in CROWD_TARGET.items():
        day, evening, crowd = (results[f"{building} {run}"] for run in ("day", "evening", "crowd"))
        check(f"{building} day, median", day.position_m.median, most=0.02)
        check(f"{building} day, 90th percentile", day.position_m.p90, most=0.05)
        check(f"{building} day, heading", day.heading_deg.median, most=0.2)
        check(f"{building} evening, median", evening.position_m.median, most=0.04)
        check(f"{building} evening, within 0.5 m", evening.within_50cm, least=0.97)
        check(f"{building} crowd, within 0.5 m", crowd.within_50cm, least=least)
        check(f"{building} day and evening, the lower share ok", min(day.ok, evening.ok), least=0.9)


def check_hospital(check, singly, tracks):
    check("hospital day, median", singly["hospital day"].position_m.median, most=0.006)
    check("hospital wide, median", singly["hospital wide"].position_m.median, most=0.012)
    check("hospital wide, within 0.25 m", singly["hospital wide"].within_25cm, least=0.99)
    check("hospital changed, within 0.25 m", singly["hospital changed"].within_25cm, least=0.97)
    check("other robot, median", tracks["hospital other-robot"].position_m.median, most=0.01)
    check("stray, tracked, within 0.5 m", tracks["hospital stray"].within_50cm, least=0.95)


def check_without_parallax(check, runs):
    settings = replace(DEFAULTS.localization, parallax=False)
    for building in (*OTHER, "hospital"):
        tour, frames = runs[f"{building} day"]
        median = single(map_of(tour), frames, settings).position_m.median
        check(f"{building} day without parallax, median", median, most=0.08)


def wrongly_ok(*results):
    return sum(round((each.wrongly_ok or 0) * each.ok * each.evaluated) for each in results)


def check_ok_poses(check, title, results):
    check(f"{title}, wrongly ok", wrongly_ok(*results.values()), most=0)
    for name, each in results.items():
        if each.ok * each.evaluated >= FEWEST_FOR_ELLIPSE:
            check(f"{name}, {title}, in ellipse", each.ellipse_coverage, least=0.9, most=0.99)


def check_off_the_map(check):
    map, stray = map_of("hospital/tour"), frames_of("hospital/stray")
    starts = range(0, len(stray), SWITCH_ON_EVERY)
    results = [measure(tracked(map, stray[start : start + SWITCHED_ON])) for start in starts]
    check("switched on along stray, wrongly ok", wrongly_ok(*results), most=0)
    teach, repeat, results = frames_of("sussex/teach"), frames_of("sussex/repeat"), []
    for part in PARTS:
        map = build_map([scenarios.Clip(teach[: round(part * len(teach))])], DEFAULTS)
        results += [single(map, repeat), measure(tracked(map, repeat))]
    check("partial maps of sussex, wrongly ok", wrongly_ok(*results), most=0)


def check_crowd(check, building):
    map, crowd = map_of(f"{building}/tour"), frames_of(f"{building}/repeat-crowd")
    close, blind = (
        np.mean(tracked(map, frames).errors[SETTLING:] <= CLOSE)
        for frames in (crowd, scenarios.without_odometry(crowd))
    )
    check(f"{building} crowd, tracked, within 0.25 m", close, least=0.95)
    print(f"         without odometry: {blind:.3f}")


def kidnappings(building, run):
    """For each of several: the frames until it is back for good, and the wrong ok poses."""
    frames = frames_of(f"{building}/repeat-{run}")
    starts = np.linspace(0, len(frames) - AROUND_KIDNAPPING, KIDNAPPINGS).astype(int)
    pieces = [frames[start : start + AROUND_KIDNAPPING] for start in starts]
    for before, after in zip(pieces, pieces[2:] + pieces[:2], strict=True):
        outcome = tracked(map_of(f"{building}/tour"), scenarios.kidnapped(before, after))
        astray = np.flatnonzero(outcome.errors[len(before) :] > CLOSE)
        yield int(astray.max(initial=-1)) + 2, wrongly_ok(measure(outcome))


def check_kidnappings(check, building):
    lights, hard = (("day", "evening"), "crowd") if building in OTHER else (("day",), "changed")
    slowest, wrong = np.max([each for run in lights for each in kidnappings(building, run)], axis=0)
    check(f"{building}, frames to recover from the worst kidnapping", slowest, most=5)
    frames, more = zip(*kidnappings(building, hard), strict=True)
    print(f"         in repeat-{hard}: {frames}")
    check(f"{building}, most wrong ok poses in one kidnapping", max(wrong, *more), most=0)


def check_strangers(check, building):
    map, own = map_of(f"{building}/tour"), frames_of(f"{building}/repeat-day")[:30]
    frames = [*frames_of(f"{OTHER[building]}/repeat-day"), *scenarios.blank(own)]
    frames += scenarios.noise(own)
    ok = max(single(map, frames).ok, measure(tracked(map, frames)).ok)
    check(f"{building}, share ok of the other building, blanks and noise", ok, most=0)


def print_baselines(runs, results):
    kinds = {"Exhaustive": ExhaustiveMatcher, "Plain PCA": PlainPca, "ORB": OrbMatcher}
    print_header("Median (within 0.5 m)", "appearance_loc", *kinds)
    mapped = fitted = None
    for name, (tour, frames) in runs.items():
        if tour != mapped:
            mapped, calibration = tour, map_of(tour).calibration
            fitted = [
                each().fit(recording(tour), calibration=calibration) for each in kinds.values()
            ]
        figures = [(results[name].position_m.median, results[name].within_50cm)]
        for baseline in fitted:
            errors = np.array([frame.pose.distance_to(baseline.locate(frame)) for frame in frames])
            figures.append((np.median(errors), np.mean(errors <= WRONG)))
        print_row(name, *(f"{median:.3f} ({within:.0%})" for median, within in figures))


@click.command(help=__doc__)
@click.option("--baselines", is_flag=True, help="Also run the three baselines on the same frames.")
@threadpool_limits.wrap(1)
def main(baselines):
    skip_without_data()
    targets, runs = Targets(), queries()
    singly = {name: single(map_of(tour), frames) for name, (tour, frames) in runs.items()}
    print_metrics("Single frames", singly)
    drives = {name: run for name, run in runs.items() if not name.startswith("grid")}
    tracks = {name: measure(tracked(map_of(tour), run)) for name, (tour, run) in drives.items()}
    print_metrics("Tracked", tracks)
    print()
    check_single_frames(targets.check, singly)
    check_hospital(targets.check, singly, tracks)
    check_without_parallax(targets.check, runs)
    for name, least in TRACKED_OK.items():
        targets.check(f"{name}, tracked, ok", tracks[name].ok, least=least)
    check_ok_poses(targets.check, "single frames", singly)
    check_ok_poses(targets.check, "tracked", tracks)
    check_off_the_map(targets.check)
    check_kidnappings(targets.check, "hospital")
    for building in OTHER:
        for check in (check_crowd, check_kidnappings, check_strangers):
            check(targets.check, building)
    if baselines:
        print_baselines(runs, singly)
    targets.exit()


if __name__ == "__main__":
    main()
