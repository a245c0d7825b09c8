"""The report's sections, from the answer down to the evidence."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

from appearance_loc import __version__
from appearance_loc.evaluation.drawing import png
from appearance_loc.evaluation.metrics import Metrics, measure
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report import charts, floor_plan, insides
from appearance_loc.evaluation.report.health import Health
from appearance_loc.evaluation.report.markup import Html, picture, table, tag
from appearance_loc.evaluation.report.spots import Spot, counted, place, weak_spots
from appearance_loc.evaluation.report.verdict import judge
from appearance_loc.files import Kind, starts_like, written_atomically
from appearance_loc.map.map import Map

SHOWN_SPOTS = 6
SPOT_COLUMNS = ("", "x, y (m)", "What is wrong", "What to do")
STYLE = Path(__file__).with_name("style.css")
NOTHING_LOADS = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
REPORT = Kind(
    "a report",
    starts_like(rb'<!doctype html><html lang="en"><head>(<meta [^>]*>)+<title>Map report '),
)


def write_report(path: Path, map: Map, name: str = "", outcome: Outcome | None = None) -> None:
    """Write the page on `map`, which is called `name`, and on an evaluated drive if given."""
    with written_atomically(path) as draft, matplotlib.style.context("default"):
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", name="viewport", content="width=device-width"),
            tag("meta", **{"http-equiv": "Content-Security-Policy", "content": NOTHING_LOADS}),
            tag("title", f"Map report {name}"),
            tag("style", Html(STYLE.read_text())),
        )
        page = tag("html", head, tag("body", *_body(Health(map), name, outcome)), lang="en")
        draft.write_text(f"<!doctype html>{page}\n", encoding="utf-8", errors="replace")


def _body(health: Health, name: str, outcome: Outcome | None) -> Iterator[Html]:
    spots, metrics = weak_spots(health, outcome), measure(outcome) if outcome else None
    verdict = judge(health, spots, metrics)
    yield tag("p", "Map report ", tag("b", name), class_="subject")
    reasons = tag("ul", *(tag("li", reason) for reason in verdict.reasons))
    yield tag("header", tag("h1", verdict.headline), reasons, class_=verdict.grade)
    yield from _where_it_will_fail(health, spots)
    if outcome and metrics:
        yield from _evaluation(health, outcome, metrics)
    if len(health.errors):
        yield from _self_test(health)
    yield from _contents(health)
    yield tag("footer", f"appearance-loc {__version__}")


def _where_it_will_fail(health: Health, spots: list[Spot]) -> Iterator[Html]:
    yield tag("h2", "Where it will fail" if spots else "Coverage")
    rows = [(str(n), place(s.position), s.problem, s.remedy) for n, s in enumerate(spots, 1)]
    if rows:
        yield table(rows[:SHOWN_SPOTS], SPOT_COLUMNS)
    if more := rows[SHOWN_SPOTS:]:
        yield tag("details", tag("summary", f"{len(more):,} more"), table(more, SPOT_COLUMNS))
    yield _figure(
        floor_plan.coverage(health, spots, SHOWN_SPOTS),
        "Coverage and gaps. Grey dots sketch nearby walls and furniture from the learnt ranges; "
        "white floor between them and the green band is not covered.",
    )
    if figure := floor_plan.close_ups(health, spots):
        yield _figure(figure, "The first weak spots, close up.")


def _evaluation(health: Health, outcome: Outcome, metrics: Metrics) -> Iterator[Html]:
    mode = "Each frame on its own" if outcome.single_frame else "Tracked from frame to frame"
    yield tag("h2", "The evaluated drive")
    yield table([("Recording", outcome.name), ("Mode", mode), *metrics.rows()])
    yield _figure(floor_plan.paths(health, outcome), "Estimated against true path.")
    yield _figure(charts.drive_errors(outcome), "The error of each frame, by its status.")
    if outcome.worst:
        names = ", ".join(result.name for result, _ in outcome.worst)
        caption = f"The worst frames that matched anything ({names}), with their outliers in red."
        yield _figure(insides.worst_frames(outcome), caption)


def _self_test(health: Health) -> Iterator[Html]:
    yield tag("h2", "Held-out error along the route")
    yield _figure(
        charts.held_out_errors(health),
        "Each dot is a keyframe, localized while it and its nearest neighbours were hidden.",
    )
    yield tag("h2", "Places that look alike")
    yield _figure(
        floor_plan.look_alikes(health),
        "How well each tested keyframe also fits some other place. "
        + ("Red lines join the look-alikes." if health.ambiguous.any() else "None comes close."),
    )


def _contents(health: Health) -> Iterator[Html]:
    map = health.map
    yield tag("h2", "Inside the map")
    size = f"{counted(len(map.keyframes), 'keyframe')} in {counted(len(map.regions), 'region')}"
    notes = tag("ul", *(tag("li", note) for note in map.notes))
    yield table([("Size", f"{size}, along {health.route[-1]:,.0f} m"), ("Mapping found", notes)])
    yield _figure(
        insides.keyframes(health),
        "Keyframes with their outliers in red. They are what neighbouring frames did not "
        "confirm, such as people, and the map has painted them over.",
    )
    yield _figure(
        insides.eigenimages(map),
        "Eigenimages of some regions, facing the map's +x. They are made of edges rather than "
        "brightness: red for upright ones, blue for level ones.",
    )
    yield _figure(
        insides.embeddings(map),
        f"The same regions on the floor (above) and in their {map.settings.embedding} embedding "
        "(below). Poses interpolate well where the colours stay in order.",
    )


def _figure(figure: Figure, caption: str) -> Html:
    return picture(png(figure), caption)
