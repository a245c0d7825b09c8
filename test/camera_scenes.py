"""Simulated drives for the tests of cameras and calibration, rendered once."""

import dataclasses
from functools import cache

import numpy as np

from appearance_loc.calibration.calibrate import calibrate
from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes
from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import Pose
from appearance_loc.panorama.grid import STRIP
from appearance_loc.settings.camera import CameraSettings

BUILDING = Building(5, rooms=2)


def rendered(route, building=BUILDING, **options):
    drive = SimulatedDrive(building, route, **options)
    return [
        dataclasses.replace(frame, image=ArrayImage(frame.image.grey()), mount=None)
        for frame in drive.frames()
    ]


@cache
def weaving_frames():
    return rendered(routes.repeat(BUILDING, step=0.1)[:90], people=2)


@cache
def straight_frames():
    return rendered(routes.line(BUILDING)[::7])


def pictures(convert, count=8):
    frames = weaving_frames()
    return [ArrayImage(convert(frame.image.pixels)) for frame in frames[:: len(frames) // count]]


def with_poses(frames, change):
    """`change` takes and gives (n, 3) poses."""
    poses = change(np.array([frame.pose for frame in frames]))
    return [
        dataclasses.replace(frame, pose=Pose(*pose))
        for frame, pose in zip(frames, poses.tolist(), strict=True)
    ]


def calibrated(drive, **settings):
    return calibrate([drive], CameraSettings(**settings), STRIP)
