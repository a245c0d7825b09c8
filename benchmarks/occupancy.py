"""The exported occupancy map against the true floor: python -m benchmarks.occupancy

Every image is rendered. The hospital is left out where the recordings are absent. Exits with 1 if
a target is missed.
"""

import time
import tracemalloc
from dataclasses import replace
from typing import NamedTuple

import click
import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes
from appearance_loc.mapping.builder import build_map
from appearance_loc.mapping.occupancy import derive_occupancy
from appearance_loc.mapping.occupancy_file import FREE, OCCUPIED, load_occupancy
from benchmarks import camera_conversions as convert
from benchmarks.datasets import DATA, DEFAULTS, map_of
from benchmarks.scenarios import Clip
from benchmarks.targets import Targets, print_header, print_row

NEAR_PATH, DEEP, OPEN_FLOOR = 1.5, 0.1, 0.3  # metres
LEAST_FREE, MOST_INSIDE = 70, 0.5  # percent
# The height in metres, and what the pictures go through.
CAMERAS = {
    "0.9 m high": (0.9, None),
    "0.35 m high": (0.35, None),
    "1.5 m high": (1.5, None),
    "mirror, down to -15 degrees": (0.9, convert.ring(span=(-15, 45))),
}
LARGE_KEYFRAMES, LARGE_SIDE = 20_000, 400.0


class Score(NamedTuple):
    """In percent.

    Attributes:
        free: Of the floor within NEAR_PATH of the path.
        inside: Of the free cells, those that lie over DEEP inside something.
        phantom: Of the occupied cells, those that lie over OPEN_FLOOR from anything.
    """

    free: float
    inside: float
    phantom: float


def score(occupancy, path, is_floor):
    """`is_floor` gives the truth for (..., 2) positions, and `path` is (n, 2)."""
    cells, size = occupancy.cells, occupancy.resolution
    positions = occupancy.origin[:2] + size * (np.indices(cells.shape)[::-1] + 0.5).transpose(
        1, 2, 0
    )
    floor = is_floor(positions)
    near = floor & (cKDTree(path).query(positions)[0] < NEAR_PATH)
    depth, clearance = (size * (distance_transform_edt(each) - 0.5) for each in (~floor, floor))
    return Score(
        100 * np.mean(cells[near] == FREE),
        100 * np.mean(depth[cells == FREE] > DEEP),
        100 * np.sum(clearance[cells == OCCUPIED] > OPEN_FLOOR) / max(np.sum(cells == OCCUPIED), 1),
    )


def floor_of(building):
    """All that lies outside the rooms counts as wall."""

    def is_floor(positions):
        local = positions - building.origin
        rooms = [(room.inside(local, 0) == local).all(axis=-1) for room in building.plan.rooms]
        return np.any(rooms, axis=0) & (np.array([*map(building.clearance, positions)]) > 0)

    return is_floor


def copies(map, offsets):
    """The map's keyframes, repeated at each of the (n, 2) `offsets`. Its regions stay behind."""
    keyframes = [
        replace(each, camera=each.camera._replace(x=each.pose.x + x, y=each.pose.y + y))
        for x, y in offsets
        for each in map.keyframes
    ]
    return replace(map, keyframes=tuple(keyframes))


def cases(seeds):
    """Each one's name, map and true floor."""
    if DATA.is_dir():
        truth = load_occupancy(DATA / "hospital/floor.yaml")
        yield "hospital", map_of("hospital/tour"), lambda positions: truth.at(positions) == FREE
    for name, (height, conversion) in CAMERAS.items():
        for building in map(Building, seeds):
            tour = SimulatedDrive(building, routes.tour(building), people=2, camera_height=height)
            frames = list(tour.frames())
            drive = convert.ConvertedDrive(frames, conversion) if conversion else Clip(frames)
            yield (
                f"{name}, building {building.seed}",
                build_map([drive], DEFAULTS),
                floor_of(building),
            )


def large_site(map):
    """Processor seconds and peak megabytes for copies of `map`, strewn over a site in UTM."""
    count = -(-LARGE_KEYFRAMES // len(map.keyframes))
    offsets = np.random.default_rng(0).uniform(0, LARGE_SIDE, (count, 2))
    site = copies(map, offsets + np.array([500_000, 5_000_000]))
    began = time.process_time()
    derive_occupancy(site)
    seconds = time.process_time() - began
    tracemalloc.start()
    derive_occupancy(site)
    return seconds, tracemalloc.get_traced_memory()[1] / 1e6


@click.command(help=__doc__)
@click.option("--seed", "seeds", type=int, multiple=True, default=(301, 302, 303))
def main(seeds):
    scores = {}
    print_header("Map", "floor that is free", "free, but inside", "occupied, but open floor")
    for name, map, is_floor in cases(seeds):
        scores[name] = score(derive_occupancy(map), map.poses[:, :2], is_floor)
        print_row(name, *(f"{each:.2f}%" for each in scores[name]))
    seconds, megabytes = large_site(map)
    print(f"\n{LARGE_KEYFRAMES:,} keyframes: {seconds:.1f} s of processor, {megabytes:.0f} MB\n")
    targets = Targets()
    for name, each in scores.items():
        targets.check(f"{name}, % of the floor free", each.free, least=LEAST_FREE)
        targets.check(f"{name}, % of free cells inside", each.inside, most=MOST_INSIDE)
    targets.exit()


if __name__ == "__main__":
    main()
