"""The report on a map: its sections, from the answer down to the evidence."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from appearance_loc.evaluation.metrics import measure
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report import charts, floor_plan, insides
from appearance_loc.evaluation.report.document import write_document
from appearance_loc.evaluation.report.drive_page import drive_facts, occupancy_note, troubles
from appearance_loc.evaluation.report.health import Health
from appearance_loc.evaluation.report.markup import Html, bullets, plot, table, tag
from appearance_loc.evaluation.report.spots import Spot, counted, place, weak_spots
from appearance_loc.evaluation.report.verdict import judge
from appearance_loc.map.map import Map
from appearance_loc.mapping.occupancy_file import OccupancyMap

SHOWN_SPOTS = 6
SMALLEST_CORRECTION = 0.02  # metres; below it, the two paths would be drawn as one
SPOT_COLUMNS = ("", "x, y (m)", "What is wrong", "What to do")
DRIVE_COLUMNS = ("Date", "Keyframes", "Recording")


def write_report(
    path: Path,
    map: Map,
    name: str = "",
    outcome: Outcome | None = None,
    occupancy: OccupancyMap | None = None,
) -> None:
    """Write the page on `map`, which is called `name`, and on an evaluated drive if given."""
    health = Health(map, occupancy)
    spots = weak_spots(health, outcome)
    write_document(path, "Map", name, judge(health, spots, outcome), _body(health, spots, outcome))


def _body(health: Health, spots: list[Spot], outcome: Outcome | None) -> Iterator[Html]:
    yield from _where_it_will_fail(health, spots)
    if outcome:
        yield from _evaluation(health, outcome)
        yield from troubles(outcome.log)
    yield from _drives(health.map)
    yield from _settling(health)
    if len(health.errors):
        yield from _self_test(health)
    yield from _contents(health)


def _where_it_will_fail(health: Health, spots: list[Spot]) -> Iterator[Html]:
    yield tag("h2", "Where it will fail" if spots else "Coverage")
    rows = [(str(n), place(s.position), s.problem, s.remedy) for n, s in enumerate(spots, 1)]
    if rows:
        yield table(rows[:SHOWN_SPOTS], SPOT_COLUMNS)
    if more := rows[SHOWN_SPOTS:]:
        yield tag("details", tag("summary", f"{len(more):,} more"), table(more, SPOT_COLUMNS))
    caption = "Frames are expected to match only on the green floor, which the map has views from."
    if not health.occupancy:
        caption += " Grey dots sketch nearby walls and furniture from the learnt ranges."
    if changes := len(health.map.changes):
        caption += (
            f" Squares mark the {counted(changes, 'view')} that the last extension found outdated."
        )
    yield plot(floor_plan.coverage(health, spots, SHOWN_SPOTS), caption)
    yield from occupancy_note(health)
    if figure := floor_plan.close_ups(health, spots):
        yield plot(figure, "The first weak spots, close up.")


def _evaluation(health: Health, outcome: Outcome) -> Iterator[Html]:
    yield tag("h2", "The evaluated drive")
    yield table([*drive_facts(outcome.log), *measure(outcome).rows()])
    yield plot(
        floor_plan.paths(health, outcome), "Estimated against true path, in the map's frame."
    )
    yield plot(charts.drive_errors(outcome), "The error of each frame, by its status.")
    if outcome.worst:
        names = ", ".join(result.name for result, _ in outcome.worst)
        caption = f"The worst frames that matched anything ({names}), with their outliers in red."
        yield plot(insides.worst_frames(outcome), caption)


def _drives(map: Map) -> Iterator[Html]:
    counts = np.bincount(map.drive_of, minlength=len(map.drives))
    rows = [
        (drive.date or "no date", f"{count:,}", drive.name)
        for drive, count in zip(map.drives, counts, strict=True)
    ]
    yield tag("h2", "The mapped drives")
    yield table(rows, DRIVE_COLUMNS, "drives")


def _settling(health: Health) -> Iterator[Html]:
    if (largest := health.corrections.max()) >= SMALLEST_CORRECTION:
        yield tag("h2", "The path before and after settling")
        caption = (
            "Where the odometry or the given poses put the keyframes, and where they lie after "
            f"mapping checked those against the images. The largest correction is {largest:.2f} m."
        )
        if len(health.map.drives) > 1:
            caption += " Each added drive is first moved as a whole onto its place in the map."
        yield plot(floor_plan.settling(health), caption)


def _self_test(health: Health) -> Iterator[Html]:
    yield tag("h2", "Held-out error along the route")
    yield plot(
        charts.held_out_errors(health),
        "Each dot is a keyframe, localized while it and its nearest neighbours were hidden.",
    )
    yield tag("h2", "Places that look alike")
    yield plot(
        floor_plan.look_alikes(health),
        "How well each tested keyframe also fits some other place. "
        + ("Red lines join the look-alikes." if health.ambiguous.any() else "None comes close."),
    )


def _contents(health: Health) -> Iterator[Html]:
    map = health.map
    yield tag("h2", "Inside the map")
    size = f"{counted(len(map.keyframes), 'keyframe')} in {counted(len(map.regions), 'region')}"
    notes = bullets(map.notes)
    yield table([("Size", f"{size}, along {health.route[-1]:,.0f} m"), ("Mapping found", notes)])
    yield plot(
        insides.keyframes(health),
        "Keyframes with their outliers in red. They are what neighbouring frames did not "
        "confirm, such as people, and the map has painted them over.",
    )
    yield plot(
        insides.eigenimages(map),
        "Eigenimages of some regions, facing the map's +x. They are made of edges rather than "
        "brightness: red for upright ones, blue for level ones.",
    )
    yield plot(
        insides.embeddings(map),
        f"The same regions on the floor (above) and in their {map.settings.embedding} embedding "
        "(below). Poses interpolate well where the colours stay in order.",
    )
