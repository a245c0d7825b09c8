"""The demo's two drives, and the bags that they are left in."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.evaluation.simulation import EVENING, Building, SimulatedDrive, routes
from appearance_loc.files import check_replaceable
from appearance_loc.frames import Drive, Frame
from appearance_loc.geometry import Pose
from appearance_loc.parallel import Progress
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.bag.writer import bag_files, write_bag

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
    """Make sure that `folder` is new, empty, or an earlier demo's."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / MARKER).exists() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files; give the demo a new folder with --output")
    (folder / MARKER).touch()


def check_bag(bag: Path) -> None:
    """Refuse unless all at `bag` is an earlier run's, and so may be replaced."""
    own = bag_files(bag)
    if bag.is_symlink() or bag.is_file():
        others = [bag]
    else:
        others = [path for path in bag.glob("*") if path not in own]
    if others:
        raise InputError(f"cannot write {bag}: {others[0]} is not the demo's; move it away")
    check_replaceable(own)


def record(drive: SimulatedDrive, bag: Path, progress: Progress, with_poses: bool = True) -> Drive:
    """Write `drive` as a bag, in place of an earlier run's, and open it as any recording."""
    check_bag(bag)
    if bag.exists():
        for file in bag_files(bag):
            file.unlink(missing_ok=True)
        bag.rmdir()
    frames = drive.frames() if with_poses else _with_odometry_alone(drive)
    write_bag(bag, progress(frames, f"Driving {bag.name}", len(drive)))
    return open_recording(bag)


def _with_odometry_alone(drive: SimulatedDrive) -> Iterator[Frame]:
    """It starts at the true first pose, so that the map's frame is nearly the second drive's."""
    start = Pose(*drive.route[0].tolist())
    for frame in drive.frames():
        yield replace(frame, pose=None, odometry=frame.odometry and start.compose(frame.odometry))
