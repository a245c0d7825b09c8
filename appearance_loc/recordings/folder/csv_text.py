"""The text of a table, as people and spreadsheets save it: rows and cells."""

from __future__ import annotations

import csv
import itertools
import logging
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.recordings.folder.header import (
    DELIMITERS,
    MAX_HEADER_LENGTH,
    TUM_COLUMNS,
    Header,
    header_in,
    split,
    tum_header,
)
from appearance_loc.recordings.images.sources import IMAGE_SUFFIXES
from appearance_loc.recordings.limits import MAX_TABLE_BYTES, check_frame_count

MAX_TITLE_LINES = 100
SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|average|mean|min|max):?", re.IGNORECASE)

SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")
FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
BLANKS = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
SPACES = "[ '\u00a0\u2009\u202f\u2019]"
PLAIN = re.compile(r"[+-]?(\d+([.,])?\d*|([.,])\d+)(e[+-]?\d+)?")
GROUPED = re.compile(rf"[+-]?[1-9]\d{{0,2}}([.,]|{SPACES})\d{{3}}(\1\d{{3}})*(?!\1)([.,])\d+")
SPACED = re.compile(rf"[+-]?[1-9]\d{{0,2}}({SPACES})\d{{3}}(\1\d{{3}})*")
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")

log = logging.getLogger(__name__)


class TableRows:
    """Iterates over (line number, cells), as the file was when it was opened.

    Unless it is `with_images`, the table is a trajectory, which needs no header in TUM's format.
    """

    def __init__(self, path: Path, with_images: bool = True) -> None:
        self.path = path
        self.with_images = with_images
        self._lines = self._read_lines()
        self._header_line, self.header = self._find_header()

    def fault(self, line: int, cause: object) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        lines: Iterator[str] = itertools.islice(self._lines, self._header_line, None)
        if self.header.delimiter == " ":
            lines = (line.expandtabs(1) for line in lines)
        reader = csv.reader(lines, delimiter=self.header.delimiter, skipinitialspace=True)
        end, has_bare_rows = self._header_line, False
        try:
            for row in reader:
                line, end = end + 1, self._header_line + reader.line_num
                cells = [cell.strip() for cell in row]
                if end > line and any(self._swallows_rows(cell) for cell in cells):
                    raise self.fault(line, "a quotation mark is not closed")
                # A last row like that may have been cut short, unless others are the same.
                if self._is_bare(cells) and (has_bare_rows or self._lines[end - 1].endswith("\n")):
                    has_bare_rows = True
                    cells += [""] * (len(self.header.cells) - len(cells))
                if end == len(self._lines) and self._is_truncated(cells):
                    log.warning("%s, line %d: the last row is cut short; skipped", self.path, line)
                elif not self._is_remark(cells):
                    self._check_width(line, cells)
                    yield line, cells
        except csv.Error as error:
            raise self.fault(end + 1, error) from None

    def _read_lines(self) -> list[str]:
        if self.path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{self.path} is past the limit of {MAX_TABLE_BYTES:,} bytes")
        lines = []
        with self.path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for count, line in enumerate(file):
                check_frame_count(count, self.path)
                # A power loss leaves zeros at the end, and so do fixed-width exports.
                text = line.removesuffix("\n")
                lines.append(text.rstrip("\0\x1a") + line[len(text) :])
        return lines

    def _find_header(self) -> tuple[int, Header]:
        """Of the first lines, the one that names the most columns. A title may name one, too."""
        found = []
        for line, text in enumerate(self._lines[:MAX_TITLE_LINES], start=1):
            try:
                if header := header_in(text, self.with_images):
                    found.append((line, header))
            except InputError as error:
                raise self.fault(line, error) from None
            except csv.Error:
                continue
        best = max(found, key=lambda candidate: len(candidate[1].columns), default=None)
        if not self.with_images:
            return self._trajectory_header(best)
        if best is None:
            raise InputError(
                f"{self.path} has no header with an 'image' column, such as"
                " image,stamp,x,y,yaw; it must be CSV, saved as UTF-8"
            )
        return best

    def _trajectory_header(self, found: tuple[int, Header] | None) -> tuple[int, Header]:
        """The first row of numbers tells the delimiter, which a comment above it may not share."""
        width = len(found[1].cells if found else TUM_COLUMNS)
        for line, text in enumerate(self._lines[:MAX_TITLE_LINES]):
            if delimiter := _delimiter_of_numbers(text, width):
                if found is None:
                    return line, tum_header(delimiter)
                return min(found[0], line), replace(found[1], delimiter=delimiter)
        if found is None:
            raise InputError(
                f"{self.path} has neither a header such as stamp,x,y,yaw nor TUM's lines of"
                f" {' '.join(TUM_COLUMNS)}; it must be text, saved as UTF-8"
            )
        return found

    def _swallows_rows(self, cell: str) -> bool:
        """A note may run over several lines, but not over ones that look like rows."""
        separators = max(len(self.header.cells) - 1, 1)
        return any(line.count(self.header.delimiter) >= separators for line in cell.split("\n")[1:])

    def _is_bare(self, cells: list[str]) -> bool:
        """Whether a short row has only an image and its stamp, as between known positions."""
        if not self.with_images or len(cells) >= len(self.header.cells):
            return False
        columns = self.header.columns
        filled = {name: cells[at] for name, (at, _) in columns.items() if any(cells[at : at + 1])}
        is_image = filled.get("image", "").lower().endswith(IMAGE_SUFFIXES)
        return is_image and filled.keys() <= {"image", "stamp"}

    def _is_truncated(self, cells: list[str]) -> bool:
        """Whether writing stopped within this last row, as it does when the disk fills up."""
        if self._lines[-1].endswith("\n") or not any(cells):
            return False
        if len(cells) <= max(column.position for column in self.header.columns.values()):
            return True
        image_is_last = self.with_images and self.header.columns["image"].position == len(cells) - 1
        return image_is_last and not cells[-1].lower().endswith(IMAGE_SUFFIXES)

    def _is_remark(self, cells: list[str]) -> bool:
        """An empty row, a comment, a line of text, a row of totals, or the header once more."""
        filled = [cell for cell in cells if cell]
        if all(cell.lower() in BLANKS for cell in filled) or cells == self.header.cells:
            return True
        first = filled[0]
        is_text = len(filled) == 1 and not first.lower().endswith(IMAGE_SUFFIXES)
        if is_text or SUMMARY.fullmatch(first):
            return True
        if not first.startswith("#") or SPREADSHEET_ERROR.fullmatch(first):
            return False
        with suppress(OSError):
            return not (self.path.parent / first).exists()
        return True  # Too long for a file's name.

    def _check_width(self, line: int, cells: list[str]) -> None:
        width = len(self.header.cells)
        needed = 1 + max(column.position for column in self.header.columns.values())
        if len(cells) < needed or any(cells[width:]):
            cause = f"{len(cells)} cells, but the header has {width}"
            if len(cells) > width and self.header.delimiter == ",":
                cause += "; with decimal commas, separate the cells by semicolons"
            raise self.fault(line, cause)


def _delimiter_of_numbers(line: str, count: int) -> str | None:
    """The delimiter that splits `line` into `count` numbers, if there is one."""
    for delimiter in DELIMITERS if len(line) <= MAX_HEADER_LENGTH else ():
        with suppress(ValueError, csv.Error):
            cells = split(line.rstrip(f"{delimiter} \n"), delimiter)
            if len([NumberReader().read(cell, 0) for cell in cells]) == count:
                return delimiter
    return None


def as_text(name: str) -> str:
    """`name` as a CSV cell that no spreadsheet will split, or run as a formula."""
    if _is_formula(name):
        name = f"'{name}"
    # The csv module would quote for commas only, but spreadsheets also split at ; and tab.
    return '"' + name.replace('"', '""') + '"' if NEEDS_QUOTES.search(name) else name


def from_text(cell: str) -> str:
    """A name without the apostrophe that `as_text` may have put before it."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _is_formula(name: str) -> bool:
    return name.startswith(FORMULA_START) or name.lstrip().startswith(FORMULA_START)


class NumberReader:
    """Reads one table's numbers, with a decimal point or comma, and notes which it has met."""

    def __init__(self) -> None:
        self._marks: set[str] = set()
        self._ambiguous: dict[str, tuple[int, str]] = {}

    def read(self, cell: str, line: int) -> float:
        """NaN for a blank. Raises ValueError for anything else that is no number."""
        text = cell.lower().replace("\u2212", "-").lstrip("'")
        if text in BLANKS:
            return math.nan
        if grouped := GROUPED.fullmatch(text) or SPACED.fullmatch(text):
            text = text.replace(grouped[1], "")
        plain = PLAIN.fullmatch(text)
        if not plain:
            raise ValueError(cell)
        if mark := plain[2] or plain[3]:
            self._marks.add(mark)
            if mark not in self._ambiguous and AMBIGUOUS.fullmatch(text):
                self._ambiguous[mark] = (line, cell)
        return float(text.replace(",", "."))

    def ambiguity(self) -> tuple[int, str] | None:
        """The line and text of a number like 1,234, if the table leaves open what it means."""
        if len(self._marks) < 2:
            return None
        return min(self._ambiguous.values(), default=None)
