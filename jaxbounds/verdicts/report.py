"""What `verify` returns."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..core.arguments import one_of
from ..plots.formats import figure_format
from .report_text import report_text
from .tabular import Row, Tabular

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Every row has every column, with None where one does not apply. The values are pandas' types.
COLUMNS = {
    "bound": "str",
    "statistic": "str",
    "n": "int64",
    "delta": "float64",
    "t": "float64",
    "strict": "boolean",
    "bound_value": "float64",
    "probability": "float64",
    "expectation": "float64",
    "lower": "float64",
    "upper": "float64",
    "log10_bound": "float64",
    "log10_probability": "float64",
    "log10_lower": "float64",
    "log10_upper": "float64",
    "log10_slack": "float64",
    "slack_limit": "string",
    "true_radius": "float64",
    "true_radius_lower": "float64",
    "true_radius_upper": "float64",
    "radius_ratio": "float64",
    "radius_method": "string",
    "verdict": "str",
    "reason": "str",
    "kind": "str",
    "side": "str",
    "distribution_dependent": "bool",
    "method": "string",
    "datasets": "Int64",
    "effective_sample_size": "float64",
    "guarantee": "string",
    "converged": "boolean",
}


@dataclass(frozen=True, repr=False)
class Report(Tabular):
    """A row for each bound and point. With probability `confidence`, no verdict in it is wrong."""

    columns = COLUMNS
    # Measures a dense grid along "t" or "n", for plots. Without it, a plot shows the rows alone.
    curve: Callable[[str], list[Row]] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return report_text(self.rows, self.confidence, self.description)

    def plot(
        self, path: str | os.PathLike[str] | None = None, *, x: str = "t", ax: Axes | None = None
    ) -> Figure:
        """The truth with its band under the bounds, against "t" or "n". It is saved if `path` is given.

        A report from `verify` measures the whole curve for this, and marks its own points on it.
        """
        from ..plots.canvas import save
        from ..plots.tails import plot_bounds

        # Mistakes are caught before the curve is measured.
        one_of("x", x, ("t", "n"))
        if path is not None:
            figure_format(path)
        rows = self.curve(x) if self.curve else self.rows
        figure = plot_bounds(rows, x, marks=self.rows, title=self.description.partition("\n")[0], ax=ax)
        if path is not None:
            save(figure, path)
        return figure
