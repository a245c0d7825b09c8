"""The demo's two drives, and the bags that they are left in."""

from __future__ import annotations

import shutil
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import EVENING, Building, SimulatedDrive, routes
from appearance_loc.frames import Drive
from appearance_loc.parallel import Progress
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.bag.writer import write_bag

MARKER = ".appearance-loc-demo"
DUSK = 0.7


def demo_drives(seed: int) -> tuple[SimulatedDrive, SimulatedDrive]:
    """A tour by day; then back the other way, weaving among people as the evening falls."""
    building = Building(seed)
    way_back = routes.backwards(routes.repeat(building))
    return (
        SimulatedDrive(building, routes.tour(building), people=3),
        SimulatedDrive(building, way_back, light=(DUSK, EVENING), people=5, start=2000, seed=1),
    )


def claim(folder: Path) -> None:
    """Make sure that all in `folder` is the demo's own, and so may be replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MARKER).exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files; give the demo a new folder with --output")
    (folder / MARKER).touch()


def record(drive: SimulatedDrive, bag: Path, progress: Progress) -> Drive:
    """Write `drive` as a bag, in place of an earlier run's, and open it as any recording."""
    if bag.exists():
        shutil.rmtree(bag)
    write_bag(bag, progress(drive.frames(), f"Driving {bag.name}", len(drive)))
    return open_recording(bag, need_poses=True)
