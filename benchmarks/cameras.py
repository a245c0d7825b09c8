"""Localization through other cameras and mounts, with no settings: python -m benchmarks.cameras

Both drives of a rendered building are converted alike; the tour is mapped, and repeat-day is
localized one frame at a time. Exits with 1 if a target is missed.
"""

import time
from pathlib import Path

import click
import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Band
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import wrap_angle
from appearance_loc.localization.offline import localize_drive
from appearance_loc.mapping.builder import build_map
from appearance_loc.panorama.grid import STRIP
from appearance_loc.recordings import open_recording
from appearance_loc.settings import Settings
from benchmarks import camera_conversions as convert
from benchmarks.datasets import DATA
from benchmarks.targets import Targets, print_header, print_row

EXACT, UNCALIBRATED = 0.04, 0.15  # metres, median
MAX_DEGREES = 2.0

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
    "sideways equisolid dual fisheye": (
        (convert.dual_fisheye(205, (1280, 720), 0.95, (90, -90), equisolid=True),),
        0,
        EXACT,
    ),
    "mirrored parabolic ring, 0.1 s late": (
        (convert.mirrored, convert.ring((300, 252), (70, 225), (-45, 20), parabolic=True)),
        0.1,
        UNCALIBRATED,
    ),
    "cropped upward fisheye": ((convert.ring(radii=(0, 270), span=(90, -15)),), 0, UNCALIBRATED),
    "cylindrical strip": ((convert.strip(45, -25, (600, 150), cylindrical=True),), 0, UNCALIBRATED),
}


def errors(building, conversions, late):
    """Metres and degrees for each frame, and the share of frames that are `ok`."""
    settings = Settings()
    tour, repeat = (
        list(open_recording(building / name, settings.recording).frames())
        for name in ("tour", "repeat-day")
    )
    built = build_map([convert.ConvertedDrive(tour, *conversions, late=late)], settings)
    query = convert.ConvertedDrive(repeat, *conversions, late=late)
    found = [each for _, each in localize_drive(built, query, settings.localization, True)]
    # Against the poses at the true moments of exposure, whatever delay the map believes in.
    misses = np.subtract([each.pose for each in found], [frame.pose for frame in repeat])
    metres, degrees = np.hypot(*misses[:, :2].T), np.degrees(np.abs(wrap_angle(misses[:, 2])))
    return metres, degrees, np.mean([each.status.value == "ok" for each in found])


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
def main(data, building, only):
    cv2.setNumThreads(1)
    unwrap, decode = unwrap_share()
    print(f"Unwrapping 1920x960: {1e3 * unwrap:.2f} ms, {unwrap / decode:.1%} of a full decode")
    if not (data / building).is_dir():
        print(f"Skipped the rest: {data / building} is absent.")
        return
    medians = []
    print_header(building, "median (m)", "90% (m)", "median (degrees)", "`ok`")
    for name, (conversions, late, target) in (CASES | VARIANTS).items():
        if only in name:
            with threadpool_limits(1):
                metres, degrees, ok = errors(data / building, conversions, late)
            (median, ninety), turn = np.percentile(metres, [50, 90]), np.median(degrees)
            print_row(name, f"{median:.3f}", f"{ninety:.3f}", f"{turn:.2f}", f"{ok:.0%}")
            medians += [(f"{name}, m", median, target), (f"{name}, degrees", turn, MAX_DEGREES)]
    targets = Targets()
    for name, value, most in medians:
        targets.check(name, value, most=most)
    targets.exit()


if __name__ == "__main__":
    main()
