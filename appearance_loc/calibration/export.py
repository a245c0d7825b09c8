"""A calibration for its user: a settings file to edit, and a picture to check."""

from __future__ import annotations

import json
import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.calibration.detect import MODELS_OF
from appearance_loc.camera.calibration import Calibration
from appearance_loc.camera.camera import NO_BANDS
from appearance_loc.camera.models import DualFisheye, Ring
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.files import Kind, png_signature, starts_like
from appearance_loc.frames import ArrayImage
from appearance_loc.panorama.grid import StripGrid, to_angles, to_directions
from appearance_loc.settings import Settings, declared
from appearance_loc.settings.schema import AUTO

DIGITS = 3
FILES = ("calibration_file", "mask_file")
FIRST_WORDS = "# Edit this, and pass it with --config."
SETTINGS_FILE = Kind("a camera's settings file", starts_like(FIRST_WORDS.encode()))
CREATOR = "appearance-loc camera"
PICTURE = Kind("a camera's picture", starts_like(png_signature(CREATOR, (1200, 950))))

ZOOM = 4
MASKED, UNUSED = (0.9, 0.1, 0.1), (0.1, 0.3, 0.9)
HORIZON = "#ffd400"
SIDES = {"front": 0, "left": 90, "back": 180, "right": -90}
FITTING_CHARACTERS = 1050  # beside the frame at full size, with about 70 lost to each paragraph
LEGEND = "Yellow: the horizon. Red: masked as the robot. Blue: not used."


def settings_text(calibration: Calibration, settings: Settings) -> str:
    """YAML with what `settings` gave and what was found. What is only assumed stays `auto`."""
    values = _found(calibration, calibrated=bool(settings.camera.calibration_file))
    values = {name: value for name, value in values.items() if name not in calibration.unknown}
    given = settings.values("camera")
    values |= {name: value for name, value in given.items() if value is not None}
    values |= {name: str(Path(values[name]).resolve()) for name in FILES if name in values}
    lines = [f"{FIRST_WORDS} `{AUTO}` leaves a value to the drive."]
    for setting in declared("camera"):
        models = MODELS_OF.get(setting.name)
        if models is None or calibration.camera.model in models:
            value = values.get(setting.name)
            lines += [
                "",
                *textwrap.wrap(setting.help, 98, initial_indent="# ", subsequent_indent="# "),
            ]
            lines.append(f"{setting.name}: {AUTO if value is None else json.dumps(value)}")
    return "\n".join(lines) + "\n"


def _found(calibration: Calibration, calibrated: bool) -> dict[str, Any]:
    camera, projection = calibration.camera, calibration.camera.projection
    numbers: dict[str, Any] = {
        "camera_up": camera.up,
        "mount_position": calibration.mount[:2],
        "mount_yaw": math.degrees(calibration.mount.yaw),
        "camera_delay": calibration.delay,
    }
    if isinstance(projection, DualFisheye):
        numbers["lens_circles"], numbers["lens_bend"] = projection.circles, projection.bend
        numbers["lens_turns"] = np.degrees(projection.turns)
        numbers["field_of_view"] = math.degrees(projection.field_of_view)
    elif not calibrated:
        numbers["elevations"] = np.degrees(projection.elevations)
    if isinstance(projection, Ring):
        numbers["ring_radii"] = projection.radii
        if not calibrated:
            numbers["ring_centre"] = projection.centre
    return {
        "camera_model": camera.model,
        "image_size": camera.size,
        "mirrored": camera.mirrored,
        "upside_down": camera.upside_down,
        # Another drive with this file may be under other lamps.
        "lamp_bands": None if camera.lamp_bands == NO_BANDS else camera.lamp_bands,
        **{name: np.round(value, DIGITS).tolist() for name, value in numbers.items()},
    }


def save_picture(picture: Bytes, calibration: Calibration, grid: StripGrid, path: Path) -> None:
    """`picture` is one of the camera's grey frames, at any resolution."""
    figure = Figure(figsize=(12, 9.5), dpi=100)
    _draw_frame(figure.add_axes((0.05, 0.45, 0.56, 0.5)), picture, calibration, grid)
    _draw_panorama(figure.add_axes((0.06, 0.04, 0.91, 0.36)), picture, calibration, grid)
    paragraphs = (*calibration.notes, LEGEND)
    scale = min(1.0, math.sqrt(FITTING_CHARACTERS / sum(len(each) + 70 for each in paragraphs)))
    lines = (textwrap.fill(each, int(46 / scale)) for each in paragraphs)
    figure.text(0.64, 0.97, "\n\n".join(lines), va="top", fontsize=10.5 * scale)
    figure.savefig(path, format="png", metadata={"Creator": CREATOR})


def _draw_frame(axes: Axes, picture: Bytes, calibration: Calibration, grid: StripGrid) -> None:
    camera = calibration.camera
    (width, height), (rows, columns) = camera.size, picture.shape
    pixels = (np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))) + 0.5) * width / columns
    directions = camera.directions(pixels - 0.5)
    again, seen = camera.pixels(directions)
    azimuths, elevations = to_angles(directions)
    row = np.floor((grid.top - elevations) / grid.step).astype(int)
    column = ((math.pi - azimuths) / grid.step).astype(int) % grid.columns
    cell = np.clip(row, 0, grid.rows - 1), column
    used = seen & (row == cell[0]) & (np.linalg.norm(again + 0.5 - pixels, axis=-1) < 1)
    used &= Unwrapper(camera, grid).valid[cell]
    tinted = _tinted(picture, used, calibration.mask[cell])
    axes.imshow(tinted, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    around = np.linspace(-math.pi, math.pi, 240)
    horizon, seen = camera.pixels(to_directions(around, np.zeros_like(around)))
    axes.plot(*horizon[seen].T, ".", color=HORIZON, markersize=2)
    for name, degrees in SIDES.items():
        azimuth = np.array(math.radians(degrees - 0.01) - calibration.mount.yaw)
        x, y = camera.pixels(to_directions(azimuth, np.array(0.0)))[0]
        box = {"facecolor": HORIZON, "linewidth": 0, "pad": 2}
        axes.text(x, y, name, ha="center", va="center", bbox=box)
    axes.set_title("The camera's picture (pixels)")


def _draw_panorama(axes: Axes, picture: Bytes, calibration: Calibration, grid: StripGrid) -> None:
    fine = StripGrid(grid.rows * ZOOM, grid.columns * ZOOM, grid.top)
    strip = Unwrapper(calibration.camera, fine).unwrap(ArrayImage(picture))
    seen, usable = (
        mask.repeat(ZOOM, 0).repeat(ZOOM, 1)
        for mask in (Unwrapper(calibration.camera, grid).valid, calibration.mask)
    )
    tinted = _tinted(np.where(seen, strip, 64), seen, usable)
    top, bottom = np.degrees([grid.top, grid.top - grid.rows * grid.step])
    shift = -round(calibration.mount.yaw / fine.step)
    axes.imshow(np.roll(tinted, shift, axis=1), extent=(180, -180, bottom, top))
    axes.axhline(0, color=HORIZON, linestyle=":", linewidth=1.5)
    axes.set_xticks([180, 90, 0, -90, -180])
    axes.set_xticklabels(["back", "left", "front", "right", "back"])
    axes.set_ylabel("elevation (degrees)")
    axes.set_title("As seen from the robot: it should be upright, and text should read normally")


def _tinted(grey: Floats, used: Mask, usable: Mask) -> Floats:
    colours = np.dstack([grey / 255] * 3)
    for where, tint in ((~used, UNUSED), (used & ~usable, MASKED)):
        colours[where] = 0.6 * colours[where] + 0.4 * np.array(tint)
    return np.clip(colours, 0, 1)
