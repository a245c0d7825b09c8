"""What every report shares: the file, its head, and the answer at its top."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import matplotlib.style

from appearance_loc import __version__
from appearance_loc.evaluation.report.markup import Html, bullets, tag
from appearance_loc.evaluation.report.verdict import Verdict
from appearance_loc.files import Kind, starts_like, written_atomically

STYLE = Path(__file__).with_name("style.css")
NOTHING_LOADS = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
REPORT = Kind(
    "a report",
    starts_like(rb'<!doctype html><html lang="en"><head>(<meta [^>]*>)+<title>(Map|Drive) report '),
)


def write_document(
    path: Path, subject: str, name: str, verdict: Verdict, sections: Iterable[Html]
) -> None:
    """`subject` is Map or Drive. `sections` is lazy, so that it is drawn in the default style."""
    with written_atomically(path) as draft, matplotlib.style.context("default"):
        head = tag(
            "head",
            tag("meta", charset="utf-8"),
            tag("meta", name="viewport", content="width=device-width"),
            tag("meta", **{"http-equiv": "Content-Security-Policy", "content": NOTHING_LOADS}),
            tag("title", f"{subject} report {name}"),
            tag("style", Html(STYLE.read_text())),
        )
        answer = tag("h1", verdict.headline), bullets(verdict.reasons)
        body = tag(
            "body",
            tag("p", f"{subject} report ", tag("b", name), class_="subject"),
            tag("header", *answer, class_=verdict.grade),
            *sections,
            tag("footer", f"appearance-loc {__version__}"),
        )
        page = tag("html", head, body, lang="en")
        draft.write_text(f"<!doctype html>{page}\n", encoding="utf-8", errors="replace")
