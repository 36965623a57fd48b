"""Tables written as text."""

import array
import csv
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
from .sheet import MAX_OUTCOMES, TEXTS_KEPT, Sheet, number, require_shape, require_size
from .strays import can_be_index

MAX_BYTES = 1_500_000_000
_SAMPLED_LINES = 30
Row = tuple[int, list[str]]  # its line, counted from 1, and its cells


@dataclass(frozen=True)
class TextFormat:
    header: bool | None = None
    skip_rows: int = 0
    skip_footer: int = 0
    delimiter: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(f"header must be True, False or None, got {self.header!r:.60}")
        one_of("decimal", self.decimal, [".", ","])
        mark = self.delimiter
        if mark is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n'):
            raise InputError(f"delimiter must be one character, such as ';' or a tab, got {mark!r:.60}")


def sheet_of_text(path: Path, form: TextFormat) -> Sheet:
    lines, header, decimal = _lines(path, str(form.encoding)), form.header, form.decimal
    skipped = lines[: whole("skip_rows", form.skip_rows, 0, MAX_OUTCOMES)]
    lines[: len(skipped)] = [""] * len(skipped)
    footer = whole("skip_footer", form.skip_footer, 0, MAX_OUTCOMES)
    while footer and lines:
        footer -= bool(lines.pop())
    comment = _blank_comments(lines)
    filled = sum(map(bool, lines))
    require_size(filled - 1, 1)
    delimiter = form.delimiter or _delimiter(lines, decimal)
    top = list(itertools.islice(_rows(lines, delimiter), 2))
    if not top:
        raise InputError("the file holds no rows")
    (line, first), (_, second) = top[0], top[-1]
    require_size(filled - 1, len(second))
    # R writes no name above its row names.
    short = header is not False and len(second) == len(first) + 1 and np.isnan(list(map(number, first))).all()
    first = [""] * bool(short) + [cell.strip() for cell in first]

    def rows() -> Iterator[Row]:
        return itertools.chain([(line, first)], itertools.islice(_rows(lines, delimiter), 1, None))

    values, places, last = _numbers(rows(), number if decimal == "." else _comma_number)
    if short and not (len(values) > 3 and can_be_index(values[1:, 0])):
        raise _ragged((line, first[1:]), top[1], early=True)
    above = next((cells for _, cells in _rows([comment], delimiter) if len(cells) == len(first)), None)
    # numpy.savetxt writes its header as a comment.
    if header is None and above is not None and not np.isnan(values[0]).any():
        header = False
    if header is None:
        header = is_header(first, [cell.strip() for cell in second], values, line, delimiter == " ")
    names = first if header else above and [name.strip() for name in above]
    values, places = values[header:], places[header:]
    require_shape(values.shape)
    texts = _texts(itertools.islice(rows(), int(header), None), values)
    return Sheet(values, names, texts, place=lambda row: f"line {places[row]}", last_cells=tuple(last))


def _lines(path: Path, encoding: str) -> list[str]:
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(f"the file has {size:,} bytes; the limit for text is {MAX_BYTES:,}")
    try:
        text = path.read_text(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1 if isinstance(error, UnicodeDecodeError) else 1
        raise InputError(
            f"line {line} is not {encoding} text. "
            "Pass encoding=, such as 'cp1252' or 'utf-16', or save the file as UTF-8"
        ) from None
    return ["" if line.isspace() else line for line in text.removeprefix("\ufeff").split("\n")]


def _blank_comments(lines: list[str]) -> str:
    """Returns the last comment above the table. Without the space, #N/A and #12 would be comments too."""
    above, started = "", False
    for index, line in enumerate(lines):
        if line == "#" or line.startswith("# "):
            above, lines[index] = above if started else line[2:], ""
        started = started or bool(lines[index])
    return above


def _delimiter(lines: list[str], decimal: str) -> str:
    """The first mark that splits the sampled lines evenly, or else most of them: a title may not be split."""
    sample = list(itertools.islice(filter(None, lines), _SAMPLED_LINES))
    marks = [mark for mark in "\t;,| " if mark != decimal]
    bare = [re.sub(r'"[^"]*"', "_", line).strip(" ") for line in sample]
    widths = {mark: [line.count(mark) + 1 for line in bare] for mark in marks}
    even = [mark for mark in marks[:-1] if len(set(widths[mark])) == 1 and widths[mark][0] > 1]
    common = [mark for mark in marks if 2 * sum(width > 1 for width in widths[mark]) > len(sample)]
    return [*even, *common, marks[0]][0]


def _reader(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    ended = (f"{' '.join(line.split()) if delimiter == ' ' else line.rstrip(' ')}\n" for line in lines)
    return csv.reader(ended, delimiter=delimiter, skipinitialspace=True)


def _rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    """Those that hold something. A lone "" is how pandas writes an empty cell in a table of one column."""
    reader, line = _reader(lines, delimiter), 1
    for cells in reader:
        if len(cells) == 1 or any(cell.strip() for cell in cells):
            yield line, cells
        end = reader.line_num  # type: ignore[attr-defined]
        if end > line and any(
            cell.count(delimiter) >= max(len(cells) - 1, 1) and "\n" in cell for cell in cells
        ):
            raise InputError(f"line {line} opens a quotation mark that swallows the rows below it")
        line = end + 1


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
