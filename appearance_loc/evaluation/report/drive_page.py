"""The report on a drive without true poses: where and why its frames were not ok."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.report import charts, floor_plan
from appearance_loc.evaluation.report.document import write_document
from appearance_loc.evaluation.report.health import Health
from appearance_loc.evaluation.report.markup import Html, photo, plot, table, tag
from appearance_loc.evaluation.report.spots import counted, place
from appearance_loc.evaluation.report.verdict import judge_drive
from appearance_loc.evaluation.stretches import Example, Stretch
from appearance_loc.evaluation.tally import advice_for, listed
from appearance_loc.localization.error_model import TRUSTED_RADIUS
from appearance_loc.localization.estimate import tinted
from appearance_loc.map.map import Map, describe_reach
from appearance_loc.mapping.occupancy_file import FREE, OccupancyMap

ON_FREE_FLOOR = 0.9  # of the keyframes, at least, if both maps are in one frame


def write_drive_report(
    path: Path, map: Map, map_name: str, log: DriveLog, occupancy: OccupancyMap | None = None
) -> None:
    body = _body(Health(map, occupancy), map_name, log)
    write_document(path, "Drive", log.name, judge_drive(log.tally), body)


def occupancy_note(health: Health) -> Iterator[Html]:
    """What the floor plans are drawn over, and whether that fits."""
    if not health.occupancy:
        return
    free = (health.occupancy.at(health.keyframes) == FREE).mean()
    yield tag(
        "p",
        "The floor plans show the occupancy map: dark is occupied, and grey is unknown. "
        f"{free:.0%} of the keyframes lie on its free floor.",
    )
    if free < ON_FREE_FLOOR:
        warning = "The two maps do not fit. They may be in different frames, or of different sites."
        yield tag("p", warning, class_="advice")


def drive_facts(log: DriveLog) -> list[tuple[str, str]]:
    mode = "Each frame on its own" if log.single_frame else "Tracked from frame to frame"
    return [("Recording", log.name), ("Mode", mode)]


def troubles(log: DriveLog) -> Iterator[Html]:
    """The timeline, and each stretch that was not ok."""
    stretches = log.stretches.lettered
    yield tag("h2", "When and why frames were not ok" if stretches else "Timeline")
    caption = "Each frame's status and reason, and how far off the localizer thought it might be."
    caption += f" The dashed line is {TRUSTED_RADIUS} m."
    if log.timeline.width > 1:
        caption += f" A bar covers {log.timeline.width:,} frames, and shows if any of them had it."
    yield plot(charts.timeline(log), caption)
    if log.stretches.count > len(stretches):
        yield tag(
            "p",
            f"Of {log.stretches.count:,} stretches, these are {len(stretches)}: the longest for "
            "each reason. The CSV of localize has every frame.",
        )
    for letter, stretch in stretches.items():
        title = tag("h3", tag("b", letter), f" {stretch.reason.capitalize()}")
        texts = tag("p", _extent(stretch)), tag("p", advice_for(stretch.reason), class_="advice")
        yield tag("section", title, *texts, *_pictures(stretch.example))


def _body(health: Health, map_name: str, log: DriveLog) -> Iterator[Html]:
    yield tag("h2", "The drive")
    facts = [("Map", map_name), ("Its reach", describe_reach(health.map))]
    yield table([*drive_facts(log), ("Frames", listed(log.tally.statuses)), *facts])
    caption = "The estimated path."
    if log.stretches.lettered:
        caption += (
            " Where it is not ok it is a guess, and frames that fit nowhere are left out."
            " Letters mark where the stretches below begin."
        )
    yield plot(floor_plan.estimated_path(health, log), caption)
    yield from occupancy_note(health)
    yield from troubles(log)


def _extent(stretch: Stretch) -> str:
    text = f"Frame {stretch.first}"
    if stretch.frames > 1:
        text = f"{counted(stretch.frames, 'frame')} from {stretch.first} to {stretch.last}"
    if stretch.lost:
        text += ", lost" if stretch.lost == stretch.frames else f", {stretch.lost:,} of them lost"
    if stretch.start:
        text += f", {'beginning ' * (stretch.frames > 1)}near {place(stretch.start)}"
    if stretch.since_fix:
        text += ". By its end, no ok pose for {:.1f} s and {:.1f} m".format(*stretch.since_fix)
    return f"{text}."


def _pictures(example: Example) -> Iterator[Html]:
    if example.thumbnail is None:
        frame = tag("p", f"Frame {example.name} cannot be shown.")
    else:
        frame = photo(example.thumbnail, f"Frame {example.name}")
    if seen := example.comparison:
        evidence = [
            photo(tinted(seen.live, seen.outliers), "In red: what differs from the map"),
            photo(seen.reconstruction, "What the map expected where it matched"),
        ]
    elif example.thumbnail is None:
        evidence = []
    else:
        evidence = [tag("p", "It matched nothing, so there is nothing to compare.")]
    yield tag("div", frame, tag("div", *evidence), class_="pictures")
