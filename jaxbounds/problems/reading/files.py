"""A file's cells, by its format. Nothing is ever unpickled."""

import csv
import dataclasses
import re
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.types import Floats
from .delimited import TextFormat, sheet_of_text
from .sheet import Sheet, require_shape, sheet_of_array, sheet_of_columns

_UNREAD = re.compile(r"\.(pkl|pickle|pt|npz|xlsx?|ods|jsonl?|feather|gz|zip)")
_SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|mean|average|avg|std|median|overall):?")
_CHANCE = 1e-4  # that an ordinary row lies as near to the means


def sheet_of_file(path: Path, form: TextFormat) -> Sheet:
    suffix = path.suffix.lower()
    if _UNREAD.fullmatch(suffix):
        raise InputError(f"{suffix} files are not read. Save the table as CSV, TSV, .npy or Parquet")
    read = {".npy": _npy, ".parquet": _parquet, ".pq": _parquet}.get(suffix)
    if read and form != TextFormat():
        given = [name for name, value in vars(form).items() if value != getattr(TextFormat, name)]
        raise InputError(f"{given[0]} is an option for text files, not for {suffix}")
    try:
        return read(path) if read else _checked_for_totals(sheet_of_text(path, form))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None
    except csv.Error as error:
        raise InputError(
            f"cannot be split into cells: {error}. Check its quotation marks and delimiter="
        ) from None


def _npy(path: Path) -> Sheet:
    try:
        # A mapped file shows its size before it is loaded, and cannot hold objects.
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"not a .npy array of numbers (objects are never unpickled): {error}") from None
    return sheet_of_array(mapped)


def _parquet(path: Path) -> Sheet:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            require_shape((file.metadata.num_rows, file.metadata.num_columns))
            table = file.read()
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        columns = [column.to_numpy() for column in table.columns]
    except pyarrow.ArrowException as error:
        raise InputError(f"not a Parquet table: {error}") from None
    sheet = sheet_of_columns(table.column_names, columns)
    return dataclasses.replace(sheet, index=[j for j, name in enumerate(table.column_names) if name in index])


def _checked_for_totals(sheet: Sheet) -> Sheet:
    """A spreadsheet's last row often sums up the others, and is then no outcome."""
    last, rest = sheet.values[-1], sheet.values[:-1]
    labelled = any(_SUMMARY.fullmatch(cell.strip()) for cell in sheet.last_cells)
    numeric = np.isfinite(sheet.values).all(0)
    adds_up = len(rest) >= 8 and _sums_up(last[numeric], rest[:, numeric])
    if len(rest) and (labelled or adds_up):
        raise InputError(
            f"{sheet.place(len(rest))} seems to sum up the rows above it. Pass skip_footer=1 to drop it, "
            "or move it up if it is an outcome"
        )
    return sheet


@np.errstate(over="ignore", invalid="ignore")  # huge entries are refused later, by name
def _sums_up(last: Floats, rest: Floats) -> bool:
    """Whether a row is the others' totals or means: exactly, or rounded and too closely for chance."""
    if (rest == last).all(1).any():
        return False
    units = 10.0 ** -np.arange(10)[:, None]
    written = np.isclose(last / units, np.rint(last / units), rtol=1e-13, atol=0)
    unit = (units * written).max(0)  # of the last digit
    for count in (1, len(rest)):
        summary = rest.sum(0) / count
        distances = abs(rest - summary)
        near, usual = distances <= unit, np.median(distances, axis=0)
        chances = np.maximum(near.mean(0), unit / np.maximum(2 * usual, unit + 1e-300))
        slack = unit * (chances.prod() < _CHANCE and not near.all(1).any())
        if (abs(last - summary) <= slack + 1e-9 * abs(summary)).all():
            return True
    return False
