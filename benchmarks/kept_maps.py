"""The maps and frames that timed benchmarks share, kept in a folder between runs."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from appearance_loc.evaluation.simulation import SimulatedDrive, routes, site
from appearance_loc.mapping.map_file import load_map, save_map
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.images.encoded import EncodedImage
from benchmarks.datasets import DATA, frames_of, map_of
from benchmarks.large_site import mapped, recorded

FOLDER = "build/bench"
SMALL, MEDIUM, LARGE = 200, 2_000, 20_000  # frames
TRACKED_FRAMES = 120
BUILDINGS = "hospital", "house", "warehouse"
COLMAP_STEP = 2  # It maps every second frame, since closer ones add time but hardly a baseline.


class UnavailableError(Exception):
    """A benchmark cannot run here. The message says what it lacks."""


def require_data():
    if not DATA.is_dir():
        raise UnavailableError(f"{DATA} is absent")


def require_module(name, remedy):
    if not find_spec(name):
        raise UnavailableError(f"{name} is not installed; {remedy}")


def require_colmap():
    require_data()
    require_module("pycolmap", 'pip install ".[colmap]"')


@dataclass(frozen=True)
class Site:
    """The first `frames` frames of the site, and their map."""

    folder: Path
    frames: int

    @cached_property
    def tours(self):
        return recorded(self.folder, self.frames)

    def build(self):
        return mapped(self.tours, self.folder / f"{self.frames}.alm")

    @property
    def file(self):
        file = self.folder / f"{self.frames}.alm"
        return file if file.exists() else self.build().file

    @cached_property
    def map(self):
        return load_map(self.file)

    def fitted(self, baseline):
        return baseline.fit(*map(open_recording, self.tours), calibration=self.map.calibration)


class KeptMaps:
    """Each is built when it is first asked for. Sites are simulated, and buildings recorded."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.small, self.medium, self.large = (Site(folder, n) for n in (SMALL, MEDIUM, LARGE))

    def forget_buildings(self):
        for building in BUILDINGS:
            for file in (f"{building}.alm", f"{building}-colmap.npz"):
                (self.folder / file).unlink(missing_ok=True)

    def ours(self, building):
        """The map of its tour, at the true poses."""
        require_data()
        if not (file := self.folder / f"{building}.alm").exists():
            save_map(map_of(f"{building}/tour"), file)
        return load_map(file)

    def colmap(self, building, own_matcher=False):
        """A localizer among the points of its tour, triangulated at the true poses."""
        require_colmap()
        from benchmarks.baselines.colmap import ColmapLocalizer, WithOwnMatcher

        if not (file := self.folder / f"{building}-colmap.npz").exists():
            project = colmap_project(building)
            project.extract()
            project.match()
            self.keep_colmap(building, project)
        return (WithOwnMatcher if own_matcher else ColmapLocalizer)(*np.load(file).values())

    def keep_colmap(self, building, project):
        np.savez(self.folder / f"{building}-colmap.npz", *project.triangulated())


def colmap_project(building):
    from benchmarks.baselines.colmap import Project

    return Project(DATA / building / "tour", frames_of(f"{building}/tour")[::COLMAP_STEP])


def as_jpeg(frame):
    return replace(
        frame, image=EncodedImage(cv2.imencode(".jpg", frame.image.colour())[1].tobytes())
    )


@cache
def second_drive(width, frames=TRACKED_FRAMES):
    """Through the site's first building, with a new keyframe in view at every frame."""
    (building,) = site(1)
    route = routes.repeat(building)[:frames]
    drive = SimulatedDrive(building, route, people=2, width=width, seed=1000)
    return [as_jpeg(frame) for frame in drive.frames()]
