"""HTML in which every string is text, unless `tag` made it."""

from __future__ import annotations

import base64
import html
from collections.abc import Iterable, Sequence

import cv2
from matplotlib.figure import Figure

from appearance_loc.arrays import Bytes
from appearance_loc.evaluation.drawing import png

JPEG_QUALITY = 85


class Html(str):
    """Markup, which is not escaped again."""


def tag(name: str, /, *children: str, **attributes: str) -> Html:
    """An element. A trailing underscore is dropped from an attribute's name, as in `class_`."""
    pairs = "".join(f' {key.rstrip("_")}="{html.escape(v)}"' for key, v in attributes.items())
    inner = "".join(each if isinstance(each, Html) else html.escape(each) for each in children)
    return Html(f"<{name}{pairs}>" + ("" if name in ("img", "meta") else f"{inner}</{name}>"))


def bullets(lines: Iterable[str]) -> Html:
    return tag("ul", *(tag("li", line) for line in lines))


def plot(figure: Figure, caption: str) -> Html:
    return _picture("png", png(figure), caption)


def photo(image: Bytes, caption: str) -> Html:
    """`image` is (height, width) grey or (height, width, 3) RGB."""
    pixels = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return _picture("jpeg", jpeg.tobytes(), caption)


def table(rows: Iterable[Sequence[str]], header: Sequence[str] = (), style: str = "spots") -> Html:
    """Without a `header`, each row's first cell is its heading. With one, `style` is its class."""
    lines = [tag("tr", *(tag("th", cell) for cell in header))] if header else []
    for first, *rest in rows:
        cells = (tag("td", cell) for cell in rest)
        lines.append(tag("tr", tag("td" if header else "th", first), *cells))
    return tag("table", *lines, class_=style if header else "facts")


def _picture(kind: str, data: bytes, caption: str) -> Html:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return tag("figure", tag("img", src=source, alt=caption), tag("figcaption", caption))
