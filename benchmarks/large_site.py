"""A site of simulated buildings that all differ, recorded once and mapped by the real command."""

import os
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes, save_folder, site

RENDERED_LAPS = 3


class Build(NamedTuple):
    """Seconds on the clock and on all processors, and the peak of resident bytes."""

    file: Path
    seconds: float
    processor_seconds: float
    memory: int


def recorded(folder: Path, frames: int) -> list[Path]:
    """Tours of one building after another, `frames` frames in all. They are rendered only once."""
    tours = []
    for number in count():
        building = site(number + 1)[-1]
        route = routes.tour(building)[:frames]
        tours.append(tour := folder / f"tour-{number}-{len(route)}")
        if not tour.exists():
            draft = tour.with_suffix(f".{os.getpid()}")
            save_folder(SimulatedDrive(building, route, people=2, seed=number), draft)
            draft.rename(tour)
        if not (frames := frames - len(route)):
            break
    return tours


def mapped(tours: list[Path], file: Path) -> Build:
    """Run `appearance-loc map` in a process of its own, with default settings."""
    command = [sys.executable, "-c", "from appearance_loc.cli.main import main; main()"]
    began = time.perf_counter()
    process = subprocess.Popen([*command, "map", *tours, "-o", file], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"mapping {file} failed")
    seconds = time.perf_counter() - began
    return Build(file, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def laps(folder: Path, frames: int) -> Path:
    """One drive round and round a ring, with odometry only. Its pictures repeat every few laps."""
    building, pictures = Building(0, loop=True), folder / "laps"
    cycle = np.vstack([routes.repeat(building, 0.1, 0.3, seed) for seed in range(RENDERED_LAPS)])
    if not pictures.exists():
        save_folder(SimulatedDrive(building, cycle, people=2), pictures)
    names = sorted(each.name for each in pictures.glob("*.jpg"))
    odometry = SimulatedDrive(building, np.resize(cycle, (frames, 3))).odometry
    with (table := pictures / f"{frames}.csv").open("w") as file:
        print("image,stamp,odom_x,odom_y,odom_yaw", file=file)
        for number, pose in enumerate(odometry):
            print(names[number % len(names)], number / 4, *pose, sep=",", file=file)
    return table
