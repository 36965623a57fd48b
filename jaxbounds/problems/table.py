"""A finite problem given by its table of losses."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..core.arguments import is_traced, one_of, reals
from ..core.binomial import EPSILON
from ..core.errors import InputError
from ..core.laws import Laws
from ..core.types import Floats, Table
from ..statistics.ties import TIE_RULES
from .facts import Facts
from .finite import FiniteProblem
from .finite_class.matrix import MatrixModel
from .parameters import LARGEST_LOSS, draw_outcome, frozen
from .reading.contents import Contents, Origin, contents_of, printable
from .reading.delimited import TextFormat
from .reading.files import sheet_of_file
from .reading.names import listing
from .resolution import RANGE_ROUNDING, as_meant, require_resolvable

_EXAMPLES = {"penguins": Path(__file__).parents[1] / "data" / "penguins-stumps.csv"}


class LossTable(FiniteProblem):
    """Rows are outcomes, drawn with replacement by `weights`; columns are hypotheses.

    R(j) = Σₖ weights[k]·losses[k, j]. The rows are the whole population: results are about them alone.

    `losses` is an array or a DataFrame. In a DataFrame, a column named `weight` holds the weights, and
    columns of ids, labels or text are set aside; `ignore` and `keep` overrule that, by name or position.
    `weights` need not add up to 1, and may name a column. `loss_range` is the range that bounds may assume,
    by default the table's own. With `higher_is_better`, entries and `loss_range` are scores, and a loss is
    minus the score.

    >>> print(LossTable([[0, 1], [1, 0], [0, 0]], weights=[2, 1, 1]).describe())
    Loss table: 2 hypotheses, ties: lowest
    Population: these 3 rows, weighted
    Losses: from 0 to 1
    Best hypothesis: column 0, with risk 0.25
    """

    losses: Table
    weights: Table
    loss_range: tuple[float, float] | None = eqx.field(static=True)  # of the losses, as declared
    higher_is_better: bool = eqx.field(static=True)
    ties: str = eqx.field(static=True)
    precision: float = eqx.field(static=True, repr=False)
    origin: Origin = eqx.field(static=True, repr=False)

    def __init__(
        self,
        losses: Any,
        weights: Any = None,
        loss_range: Any = None,
        higher_is_better: bool = False,
        ties: str = "lowest",
        *,
        ignore: Any = None,
        keep: Any = None,
    ) -> None:
        if not isinstance(higher_is_better, bool | np.bool_):
            raise InputError(f"higher_is_better must be True or False, got {higher_is_better!r:.60}")
        if isinstance(losses, str | os.PathLike):
            raise InputError("losses must be an array or a DataFrame; for a file, use LossTable.read(path)")
        self.ties, self.higher_is_better = one_of("ties", ties, TIE_RULES), bool(higher_is_better)
        found = (
            losses
            if isinstance(losses, Contents)
            else contents_of(losses, weights, ignore, keep, self.higher_is_better)
        )
        low, high = _checked_range(loss_range, found)
        if not (is_traced(found.values) or is_traced(found.weights)):
            require_resolvable(found.values, found.weights, found.cell)
        self.loss_range = (
            None if loss_range is None else (0 - high, 0 - low) if higher_is_better else (low, high)
        )
        self.losses = frozen(0 - found.values if higher_is_better else found.values)
        self.weights, self.precision, self.origin = found.weights, found.precision, found.origin

    @classmethod
    def read(
        cls,
        path: str | os.PathLike[str],
        weights: Any = None,
        loss_range: Any = None,
        higher_is_better: bool = False,
        ties: str = "lowest",
        *,
        ignore: Any = None,
        keep: Any = None,
        header: bool | None = None,
        skip_rows: int = 0,
        skip_footer: int = 0,
        delimiter: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8",
    ) -> "LossTable":
        """Read a .npy file, a Parquet file, or text split by commas, semicolons, tabs or spaces.

        `header` says whether the first row names the columns; `skip_rows` and `skip_footer` drop lines above
        and below the table. An ambiguous file is refused, with the option that settles it.

        >>> LossTable.read(LossTable.example_path("penguins")).losses.shape
        (333, 72)
        """
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path must be the name of a file, got {path!r:.60}")
        form = TextFormat(header, skip_rows, skip_footer, delimiter, decimal, encoding)
        try:
            sheet = sheet_of_file(Path(path).expanduser(), form)
            found = contents_of(sheet, weights, ignore, keep, higher_is_better, os.fspath(path))
            return cls(found, None, loss_range, higher_is_better, ties)
        except InputError as error:
            raise InputError(printable(f"{os.fspath(path)}: {error}")) from None

    @staticmethod
    def example_path(name: str = "penguins") -> Path:
        """Where a table that ships with the package lies. Its credit is in the README beside it."""
        return _EXAMPLES[one_of("example", name, _EXAMPLES)]

    @classmethod
    def example(cls, name: str = "penguins", **options: Any) -> "LossTable":
        """The 0-1 losses of 72 decision stumps that predict the sex of 333 penguins.

        The measurements are from Gorman, Williams and Fraser (2014), PLoS ONE 9(3): e90081.

        >>> LossTable.example("penguins").names[0]
        'bill_length_mm>=36.6'
        """
        return cls.read(cls.example_path(name), **options)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the hypotheses, as they were given."""
        return self.origin.names or tuple(f"column {index}" for index in range(self.losses.shape[1]))

    def describe(self) -> str:
        (rows, columns), laws, origin = self.losses.shape, self.model.losses, self.origin
        weights, best = np.asarray(self.weights), int(self.model.gaps.argmin())
        weighting = "equally likely" if np.ptp(weights) == 0 else "weighted"
        declared = ", declared {:.10g} to {:.10g}".format(*self.loss_range) if self.loss_range else ""
        equals = int((self.model.gaps == self.model.gaps[best]).sum()) - 1
        lines = [
            f"Loss table: {columns:,} {'hypothesis' if columns == 1 else 'hypotheses'}, ties: {self.ties}",
            f"Population: {'this 1 row' if rows == 1 else f'these {rows:,} rows'}"
            + (f" of {origin.file}" if origin.file else "")
            + (f", weighted by {origin.weight_column}" if origin.weight_column else f", {weighting}"),
            f"Losses{' (minus the scores)' * self.higher_is_better}: "
            f"from {laws.low.min():.10g} to {laws.high.max():.10g}{declared}",
            f"Best hypothesis: {self.names[best]:.200}, with risk {_shown(laws.mean[best], laws)}"
            + (f", equalled by {equals:,} more" if equals else ""),
            *([f"Columns read as losses: {listing(origin.names)}"] if origin.names else []),
            *(f"Set aside {column}" for column in origin.set_aside),
        ]
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        shape = " × ".join(f"{size:,}" for size in getattr(self.losses, "shape", ()))
        names = f": {listing(self.origin.names)}" if self.origin.names else ""
        return printable(f"<LossTable of {shape} losses{names}>")

    def facts(self) -> Facts:
        facts = super().facts()
        return dataclasses.replace(facts, loss_range=self.loss_range or facts.loss_range)

    def build_model(self) -> MatrixModel:
        weights = np.asarray(self.weights)
        losses, precision = as_meant(np.asarray(self.losses, np.float64), weights > 0, self.precision)
        return table_model(losses, weights, precision)

    def draw_losses(self, key: Array) -> Array:
        return jnp.asarray(self.losses, jnp.float32)[draw_outcome(key, self.weights)]

    def true_risks(self) -> tuple[Array, Array]:
        weights, losses = (jnp.asarray(leaf, jnp.float32) for leaf in (self.weights, self.losses))
        return jnp.dot(weights, losses, precision="highest"), jnp.float32(0)


def table_model(losses: Table, weights: Table, precision: float) -> MatrixModel:
    """`precision` is the relative rounding that the losses already carry."""
    losses, weights = np.asarray(losses, np.float64), np.asarray(weights, np.float64)
    possible = losses[weights > 0]
    # Whole numbers are exact in any type, but their risks are still rounded to float64.
    carried = (EPSILON if (possible == np.round(possible)).all() else precision) * abs(possible).max()
    rounding = RANGE_ROUNDING * (np.ptp(possible) or 1e-200) + 2 * carried
    return MatrixModel(losses, weights / weights.sum(), float(rounding))


def _shown(risk: float, laws: Laws) -> str:
    """Six digits, and more where the losses lie far from 0."""
    spread = laws.high.max() - laws.low.min()
    return f"{risk:.{6 + int(np.log10(max(abs(risk) / spread, 1))) if spread else 10}g}"


def _checked_range(loss_range: Any, found: Contents) -> tuple[float, float]:
    """The limits of the entries, once every entry is seen to lie within them."""
    ends: Floats = (
        np.array([-LARGEST_LOSS, LARGEST_LOSS]) if loss_range is None else reals("loss_range", loss_range)
    )
    if ends.shape != (2,) or ends[0] > ends[1]:
        raise InputError(f"loss_range must be two numbers, low then high, got {loss_range!r:.60}")
    if is_traced(found.values):
        return float(ends[0]), float(ends[1])
    slack = found.precision * abs(ends)
    limits = np.clip([ends[0] - slack[0], ends[1] + slack[1]], -LARGEST_LOSS, LARGEST_LOSS)
    outside = (found.values < limits[0]) | (found.values > limits[1])
    if outside.any():
        row, column = divmod(int(outside.argmax()), outside.shape[1])
        value = float(found.values[row, column])
        broken = (
            f"the limit of ±{LARGEST_LOSS:g}" if abs(value) > LARGEST_LOSS else f"loss_range {ends.tolist()}"
        )
        raise InputError(f"{found.cell(row, column)} is {value!r}, outside {broken}")
    return float(min(ends[0], found.values.min())), float(max(ends[1], found.values.max()))
