"""A results folder's report: one HTML file that needs nothing else, with figures and tables for a paper."""

import base64
import io
import json
import os
import re
from pathlib import Path

import jinja2
import matplotlib
import pandas as pd

from ..verdicts.rules import FAILURES
from . import figures
from .exports import readable, to_csv, to_latex
from .files import replacing
from .heat_maps import heat_maps
from .results import FAILED, read_results
from .summaries import error_budget

MOST_ROWS = 10_000  # in a table of the page
_SECTIONS = {
    "Tails under their bounds": figures.tails,
    "Looseness against n": figures.looseness,
    "Heat maps": heat_maps,
}
_OUR_FIGURE = re.compile(r"(tails-\d+|looseness-(slack|ratio)|heat-(slack|ratio)-\d+)\.(pdf|svg)")


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _drawn(table: pd.DataFrame, swept: list[str], folder: Path) -> dict[str, list[dict[str, str]]]:
    """Save each figure, and return what the page shows of it, by section."""
    rows, swept = figures.prepared(table), ["t_asked" if each == "t" else each for each in swept]
    sections: dict[str, list[dict[str, str]]] = {}
    folder.mkdir(exist_ok=True)
    stale = {path for path in folder.iterdir() if _OUR_FIGURE.fullmatch(path.name)}
    for heading, draw in _SECTIONS.items() if len(rows) else ():
        for name, caption, figure in draw(rows, swept):
            for ending in ("pdf", "svg"):
                figure.savefig(image := io.BytesIO(), format=ending)
                figure.set_layout_engine("none")  # laying out is the slow part, and once is enough
                _write(folder / f"{name}.{ending}", image.getvalue())
                stale.discard(folder / f"{name}.{ending}")
            svg = base64.b64encode(image.getvalue()).decode()
            sections.setdefault(heading, []).append({"name": name, "caption": caption, "svg": svg})
    for path in stale:
        path.unlink()
    return sections


def write_report(folder: str | os.PathLike[str] = "results") -> Path:
    """Write report.html, results.csv, results.tex and figures/ beside results.parquet. Returns the first."""
    table, metadata = read_results(folder)
    folder, swept = Path(folder), list(metadata["swept"].values())
    text = readable(table, swept)
    _write(folder / "results.csv", to_csv(table).encode("utf-8-sig"))
    _write(folder / "results.tex", to_latex(text, metadata["name"]).encode())
    # Publishers refuse Type 3 fonts; and users' text is never handed to TeX.
    with matplotlib.rc_context({"pdf.fonttype": 42, "text.usetex": False}):
        sections = _drawn(table, swept, folder / "figures")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html").render(
        study=metadata,
        source=json.dumps(metadata["study"], ensure_ascii=False),
        error_budget=error_budget(metadata),
        table=text,
        violations=text[table["verdict"].isin(FAILURES).to_numpy()],
        failures=text[(table["verdict"] == FAILED).to_numpy()],
        sections=sections,
        most_rows=MOST_ROWS,
    )
    _write(folder / "report.html", page.encode())
    return folder / "report.html"
