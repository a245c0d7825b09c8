"""Localization through other cameras and mounts, with no settings: python -m benchmarks.cameras

A rendered building's tour is mapped, and repeat-day is localized. In the part `same`, both drives
are converted alike. In the part `other`, the map stays equirectangular and only repeat-day is
converted. Exits with 1 if a target is missed.
"""

import time
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Band
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.evaluation.metrics import is_wrong
from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import wrap_angle
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.offline import localize_drive
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.builder import build_map
from appearance_loc.panorama.grid import STRIP
from appearance_loc.recordings import open_recording
from appearance_loc.settings import Settings
from benchmarks import camera_conversions as convert
from benchmarks.datasets import DATA
from benchmarks.targets import Targets, print_header, print_row

EXACT, UNCALIBRATED = 0.04, 0.15  # metres, median
MAX_DEGREES = 2.0
OTHER_CAMERA, OTHER_ROBOT, OTHER_ROBOT_OK = 0.02, 0.01, 0.95  # median metres, and a share
STARTS, START_FRAMES = 4, 30  # of a tracker that has to learn the camera as it drives

SIDEWAYS = convert.dual_fisheye(205, (1280, 720), 0.95, (90, -90), equisolid=True)
PARABOLIC = convert.ring((300, 252), (70, 225), (-45, 20), parabolic=True)
UPWARD = convert.ring(radii=(0, 270), span=(90, -15))
CYLINDRICAL = convert.strip(45, -25, (600, 150), cylindrical=True)

# Name: the conversions, the delay and the target.
CASES = {
    "unchanged": ((), 0, EXACT),
    "mirrored": ((convert.mirrored,), 0, EXACT),
    "turned 90 degrees": ((convert.turned(90),), 0, EXACT),
    "upside down": ((convert.upside_down,), 0, EXACT),
    "dual fisheye": ((convert.dual_fisheye(),), 0, EXACT),
    "0.25 s late": ((), 0.25, EXACT),
    "off-centre ring": ((convert.ring(),), 0, UNCALIBRATED),
}
VARIANTS = {
    "flipped, -37 degrees, 0.4 s late": ((convert.turned(-37), convert.flipped), 0.4, EXACT),
    "sideways equisolid dual fisheye": ((SIDEWAYS,), 0, EXACT),
    "mirrored parabolic ring, 0.1 s late": ((convert.mirrored, PARABOLIC), 0.1, UNCALIBRATED),
    "cropped upward fisheye": ((UPWARD,), 0, UNCALIBRATED),
    "cylindrical strip": ((CYLINDRICAL,), 0, UNCALIBRATED),
}
OTHER_CAMERAS = {
    "the map's own": (),
    "dual fisheye": (convert.dual_fisheye(),),
    "upside-down dual fisheye of 220 degrees": (convert.upside_down, convert.dual_fisheye(220)),
    "mirror": (convert.ring(),),
    "mirrored": (convert.mirrored,),
    "upside down": (convert.upside_down,),
    "flipped": (convert.flipped,),
    "a body hides 20% of the horizon": (convert.behind_body(),),
    "the same, through a mirror": (convert.behind_body(), convert.ring()),
    "sideways equisolid dual fisheye": (SIDEWAYS,),
    "mirrored parabolic mirror": (convert.mirrored, PARABOLIC),
    "cropped upward fisheye": (UPWARD,),
    "cylindrical strip": (CYLINDRICAL,),
}


def frames_in(folder):
    return list(open_recording(folder).frames())


def errors(frames, estimates):
    """For each frame: metres, degrees, and whether it is `ok`."""
    misses = np.subtract([each.pose for each in estimates], [frame.pose for frame in frames])
    metres, degrees = np.hypot(*misses[:, :2].T), np.degrees(np.abs(wrap_angle(misses[:, 2])))
    return metres, degrees, np.array([each.status.value == "ok" for each in estimates])


def wrongly_ok(metres, degrees, ok):
    return int(np.sum(ok & is_wrong(metres, degrees)))


def single_frames(built, drive):
    return [each for _, each in localize_drive(built, drive, single_frame=True)]


def live(built, frames):
    """Tracked as the node does it, which cannot look ahead to learn the camera."""
    tracker = Tracker(Localizer(built))
    return errors(frames, [tracker.update(replace(frame, pose=None)) for frame in frames])


def same_camera(building, only):
    """Prints a table, and yields each figure's name, value and bounds."""
    tour, repeat = frames_in(building / "tour"), frames_in(building / "repeat-day")
    print_header(building.name, "median (m)", "90% (m)", "median (degrees)", "`ok`")
    for name, (conversions, late, target) in (CASES | VARIANTS).items():
        if only in name:
            built = build_map([convert.ConvertedDrive(tour, *conversions, late=late)], Settings())
            query = convert.ConvertedDrive(repeat, *conversions, late=late)
            # Against the poses at the true moments of exposure, whatever delay the map believes in.
            metres, degrees, ok = errors(repeat, single_frames(built, query))
            (median, ninety), turn = np.percentile(metres, [50, 90]), np.median(degrees)
            print_row(name, f"{median:.3f}", f"{ninety:.3f}", f"{turn:.2f}", f"{ok.mean():.0%}")
            yield f"{name}, m", median, None, target
            yield f"{name}, degrees", turn, None, MAX_DEGREES


def other_cameras(building, only):
    """Likewise."""
    built = build_map([open_recording(building / "tour")], Settings())
    repeat = frames_in(building / "repeat-day")
    starts = np.linspace(0, len(repeat) - START_FRAMES, STARTS, dtype=int)
    print_header(
        building.name, "median (m)", "`ok`", "live: frames before `ok`", "median (m)", "wrong `ok`"
    )
    for name, conversions in OTHER_CAMERAS.items():
        if only in name:
            query = convert.ConvertedDrive(repeat, *conversions)
            frames = list(query.frames())
            metres, _, ok = single = errors(frames, single_frames(built, query))
            runs = [live(built, frames[start : start + START_FRAMES]) for start in starts]
            wait = max(np.append(placed, True).argmax() for _, _, placed in runs)
            tracked = np.median(np.hstack([each[placed] for each, _, placed in runs]))
            median, wrong = np.median(metres), sum(wrongly_ok(*each) for each in (single, *runs))
            print_row(name, f"{median:.3f}", f"{ok.mean():.0%}", wait, f"{tracked:.3f}", wrong)
            yield f"{name} in the map, m", median, None, OTHER_CAMERA
            yield f"{name} in the map, wrong ok", wrong, None, 0
    if only in "other-robot" and (building / "other-robot").is_dir():
        metres, _, ok = live(built, frames_in(building / "other-robot"))
        yield "other-robot, tracked, m", np.median(metres), None, OTHER_ROBOT
        yield "other-robot, tracked, ok", ok.mean(), OTHER_ROBOT_OK, None


PARTS = {"same": same_camera, "other": other_cameras}


def unwrap_share():
    """Unwrapping a decoded 1920x960 frame, and decoding it in full: seconds each."""
    noise = np.random.default_rng(0).integers(0, 256, (120, 240, 3), np.uint8)
    _, payload = cv2.imencode(".jpg", cv2.resize(noise, (1920, 960)))
    reduced = cv2.imdecode(payload, cv2.IMREAD_REDUCED_GRAYSCALE_4)

    class Decoded(ArrayImage):
        size = 1920, 960

        def grey(self, shrink, rows):
            assert shrink == 4
            return self.pixels[rows]

    unwrapper, image = Unwrapper(Camera(Band((1920, 960))), STRIP), Decoded(reduced)
    return _quickest(unwrapper.unwrap, image), _quickest(cv2.imdecode, payload, cv2.IMREAD_COLOR)


def _quickest(function, *arguments):
    times = []
    for _ in range(50):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


@click.command(help=__doc__)
@click.option("--data", type=Path, default=DATA, help="The folder that holds the buildings.")
@click.option("--building", default="house", show_default=True)
@click.option("--only", default="", help="Run the cases whose name holds this.")
@click.option("--part", "parts", type=click.Choice(list(PARTS)), multiple=True, default=list(PARTS))
def main(data, building, only, parts):
    cv2.setNumThreads(1)
    unwrap, decode = unwrap_share()
    print(f"Unwrapping 1920x960: {1e3 * unwrap:.2f} ms, {unwrap / decode:.1%} of a full decode")
    if not (data / building).is_dir():
        print(f"Skipped the rest: {data / building} is absent.")
        return
    with threadpool_limits(1):
        figures = [each for part in parts for each in PARTS[part](data / building, only)]
    targets = Targets()
    for figure in figures:
        targets.check(*figure)
    targets.exit()


if __name__ == "__main__":
    main()
