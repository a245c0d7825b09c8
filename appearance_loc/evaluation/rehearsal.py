"""A short simulated drive through all that the product does, so that every kernel is compiled."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes, save_folder
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.builder import build_map
from appearance_loc.mapping.map_file import load_map, save_map
from appearance_loc.mapping.occupancy import derive_occupancy
from appearance_loc.parallel import Progress, silently
from appearance_loc.recordings import open_recording
from appearance_loc.settings import Settings

FRAMES, PAUSE_AT, PAUSE = 40, 10, 8
LARGE_MAP = 100  # copies of the regions, since only many are searched in two stages


def rehearse(progress: Progress = silently) -> None:
    """Map, extend, export and localize. Files come in between, since they change arrays' types."""
    building = Building(1, rooms=2)
    route = routes.paused(routes.tour(building)[:FRAMES], PAUSE_AT, PAUSE)
    first = SimulatedDrive(building, route, people=2)
    second = replace(first, route=routes.repeat(building)[:FRAMES], seed=1)
    with TemporaryDirectory() as name:
        folder, map = Path(name), None
        for drive in (first, second):
            recording = open_recording(save_folder(drive, folder / str(drive.seed)))
            save_map(build_map([recording], Settings(), progress, map), folder / "map.alm")
            map = load_map(folder / "map.alm")
    assert map
    derive_occupancy(map, progress)
    for copies in (1, LARGE_MAP):
        Localizer(replace(map, regions=map.regions * copies)).warm_up()
