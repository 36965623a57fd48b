"""Tables written as text."""

import array
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arguments import one_of, whole
from ...core.errors import InputError
from ...core.types import Floats
from .headers import is_header
from .lines import Row, blank_comments, delimiter_of, lines_of, rows_of
from .sheet import MAX_OUTCOMES, TEXTS_KEPT, Sheet, number, require_shape, require_size
from .strays import can_be_index

_THOUSANDS = re.compile(r"[-−+]?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class TextFormat:
    header: bool | None = None
    skip_rows: int = 0
    skip_footer: int = 0
    delimiter: str | None = None
    decimal: str | None = None  # a point, unless that could separate thousands
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(f"header must be True, False or None, got {self.header!r:.60}")
        one_of("decimal", self.decimal or ".", [".", ","])
        mark = self.delimiter
        if mark is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n'):
            raise InputError(f"delimiter must be one character, such as ';' or a tab, got {mark!r:.60}")


def sheet_of_text(path: Path, form: TextFormat) -> Sheet:
    lines, header, decimal = lines_of(path, str(form.encoding)), form.header, form.decimal or "."
    skipped = lines[: whole("skip_rows", form.skip_rows, 0, MAX_OUTCOMES)]
    lines[: len(skipped)] = [""] * len(skipped)
    footer = whole("skip_footer", form.skip_footer, 0, MAX_OUTCOMES)
    while footer and lines:
        footer -= bool(lines.pop())
    comment = blank_comments(lines)
    filled = sum(map(bool, lines))
    require_size(filled - 1, 1)
    delimiter = form.delimiter or delimiter_of(lines, decimal)
    top = list(itertools.islice(rows_of(lines, delimiter), 2))
    if not top:
        raise InputError("the file holds no rows")
    (line, first), (_, second) = top[0], top[-1]
    require_size(filled - 1, len(second))
    # R writes no name above its row names.
    short = header is not False and len(second) == len(first) + 1 and np.isnan(list(map(number, first))).all()
    first = [""] * bool(short) + [cell.strip() for cell in first]

    def rows() -> Iterator[Row]:
        return itertools.chain([(line, first)], itertools.islice(rows_of(lines, delimiter), 1, None))

    values, places, last = _numbers(rows(), number if decimal == "." else _comma_number)
    if short and not (len(values) > 3 and can_be_index(values[1:, 0])):
        raise _ragged((line, first[1:]), top[1], early=True)
    above = next((cells for _, cells in rows_of([comment], delimiter) if len(cells) == len(first)), None)
    # numpy.savetxt writes its header as a comment.
    if header is None and above is not None and not np.isnan(values[0]).any():
        header = False
    if header is None:
        header = is_header(first, [cell.strip() for cell in second], values, line, delimiter == " ")
    names = first if header else above and [name.strip() for name in above]
    values, places = values[header:], places[header:]
    require_shape(values.shape)
    if form.decimal is None and delimiter in ";\t":
        _require_clear_points(itertools.islice(rows(), int(header), None))
    texts = _texts(itertools.islice(rows(), int(header), None), values)
    return Sheet(values, names, texts, place=lambda row: f"line {places[row]}", last_cells=tuple(last))


def _require_clear_points(rows: Iterator[Row]) -> None:
    """Spreadsheets that split cells by semicolons or tabs may write 7176 as 7.176."""
    doubt = None
    for line, cells in rows:
        for cell in cells:
            if "." in cell and not math.isnan(number(cell)):
                if not _THOUSANDS.fullmatch(cell.strip()):
                    return
                doubt = doubt or f"line {line} holds {cell.strip()!r}"
    if doubt:
        raise InputError(
            f"{doubt}, and every point in the file could separate thousands. "
            "Pass decimal='.' if they are decimal points, or else take them out"
        )


def _comma_number(cell: str) -> float:
    return math.nan if "." in cell else number(cell.replace(",", "."))


def _numbers(rows: Iterator[Row], read: Callable[[str], float]) -> tuple[Floats, list[int], list[str]]:
    """Every cell's number, each row's line, and the last row's cells."""
    first, values = next(rows), array.array("d")
    places: list[int] = []
    for line, cells in itertools.chain([first], rows):
        width = len(first[1])
        if len(cells) < width or any(cell.strip() for cell in cells[width:]):
            raise _ragged(first, (line, cells), early=len(places) < 10)
        values.extend(map(read, cells[:width]))
        places.append(line)
    return np.frombuffer(values).reshape(len(places), -1), places, cells


def _ragged(first: Row, other: Row, early: bool) -> InputError:
    remedy = (
        f". If a title stands above the table, pass skip_rows={other[0] - 1}; "
        "otherwise check delimiter= and decimal="
        if early
        else ". Fill in or remove the row; pass skip_footer= to drop lines at the end"
    )
    return InputError(
        f"line {other[0]} has {len(other[1])} cells, but line {first[0]} has {len(first[1])}{remedy}"
    )


def _texts(rows: Iterator[Row], values: Floats) -> dict[int, dict[int, str]]:
    """The first cells of each column that hold no number."""
    texts: dict[int, dict[int, str]] = {}
    wanted: dict[int, list[int]] = {}
    missing = np.isnan(values)
    for column in np.flatnonzero(missing.any(0)).tolist():
        for row in np.flatnonzero(missing[:, column])[:TEXTS_KEPT].tolist():
            wanted.setdefault(row, []).append(column)
    for row, (_, cells) in zip(range(max(wanted, default=-1) + 1), rows, strict=False):
        for column in wanted.get(row, []):
            texts.setdefault(column, {})[row] = cells[column].strip()
    return texts
