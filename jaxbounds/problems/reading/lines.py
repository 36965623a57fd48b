"""From a text file to rows of cells."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import InputError

MAX_BYTES = 1_500_000_000
_SAMPLED_LINES = 30
Row = tuple[int, list[str]]  # its line, counted from 1, and its cells


def lines_of(path: Path, encoding: str) -> list[str]:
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


def blank_comments(lines: list[str]) -> str:
    """Returns the last comment above the table. Without the space, #N/A and #12 would be comments too."""
    above, started = "", False
    for index, line in enumerate(lines):
        if line == "#" or line.startswith("# "):
            above, lines[index] = above if started else line[2:], ""
        started = started or bool(lines[index])
    return above


def delimiter_of(lines: list[str], decimal: str) -> str:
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


def rows_of(lines: list[str], delimiter: str) -> Iterator[Row]:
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
