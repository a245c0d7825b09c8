"""One small simulated building and its map, made once for all the tests that want one."""

from dataclasses import replace
from functools import cache

import numpy as np

from appearance_loc.evaluation.simulation import DAY, Building, SimulatedDrive, routes
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.builder import build_map
from appearance_loc.settings import Settings
from benchmarks.scenarios import Clip


@cache
def building():
    return Building(1, rooms=2)


@cache
def tour_frames():
    return tuple(SimulatedDrive(building(), routes.tour(building()), people=2).frames())


def mapped(*drives, base=None, **settings):
    """The map of each sequence of frames in `drives`."""
    return build_map(list(map(Clip, drives)), Settings.from_values(settings), base=base)


@cache
def small_map():
    return mapped(tour_frames())


@cache
def small_localizer():
    return Localizer(small_map())


@cache
def repeat_frames(light=DAY, **options):
    """A second drive that weaves around the first. `options` are `SimulatedDrive`'s."""
    drive = SimulatedDrive(building(), routes.repeat(building()), light=light, seed=7, **options)
    return tuple(drive.frames())


@cache
def foreign_frames():
    """A drive through a building that is not mapped."""
    other = Building(2, rooms=2)
    return tuple(SimulatedDrive(other, routes.repeat(other)[:40]).frames())


def tracked(frames, tracker=None):
    tracker = tracker or Tracker(small_localizer())
    return [tracker.update(replace(frame, pose=None)) for frame in frames]


def errors(frames, estimates):
    """Metres between each frame's true pose and its estimate."""
    pairs = zip(frames, estimates, strict=True)
    return np.array([frame.pose.distance_to(estimate.pose) for frame, estimate in pairs])


def statuses(estimates):
    return np.array([estimate.status.value for estimate in estimates])
