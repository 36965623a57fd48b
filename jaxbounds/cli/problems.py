"""A subcommand for each kind of problem. A new kind is one function here."""

import ast
import inspect
import re
from collections.abc import Callable
from typing import Any

import click

import jaxbounds as jb

from ..core.errors import InputError
from .values import Decorator, list_option, numbers, stacked, users_own

_KINDS: list[tuple[Callable[..., Any], Decorator]] = []
_TIES = click.option(
    "--ties",
    default="lowest",
    show_default=True,
    metavar="RULE",
    help="Which minimiser ERM returns: lowest, highest, random, worst or best.",
)
_READER_SETTING = re.compile(
    r"\b(header|skip_rows|skip_footer|delimiter|decimal|encoding|ignore|keep|weights|higher_is_better)="
    r"""(True|False|\d+|'[^']*'|"[^"]*"|\[[^\]]*\])?"""
)


class ProblemGroup(click.Group):
    """A command whose first word is a kind of problem."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.options_metavar, self.subcommand_metavar = "", "PROBLEM [OPTIONS]..."

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            example = f"table {args[0]!r}" if "." in args[0] and args[0][0] != "-" else "threshold"
            ctx.fail(
                f"a kind of problem comes first, as in: {ctx.command_path} {example} ...\n"
                f"Choose from: {', '.join(self.commands)}"
            )
        return super().parse_args(ctx, args)


def _kind(*options: Decorator) -> Decorator:
    def register(build: Callable[..., Any]) -> Callable[..., Any]:
        _KINDS.append((build, stacked(*options, *[_TIES] * ("ties" in inspect.signature(build).parameters))))
        return build

    return register


def add_problems(group: click.Group, options: Decorator, answer: Callable[..., None]) -> None:
    """Give a group one subcommand a kind, which calls `answer(problem, **its options)`."""
    asked = [str(option.name) for option in click.command()(options(lambda: None)).params]
    for build, own in _KINDS:

        def ask(build: Callable[..., Any] = build, **given: Any) -> None:
            question = {name: given.pop(name) for name in asked}
            answer(build(**given), **question)

        group.command(build.__name__, help=build.__doc__)(stacked(own, options)(ask))


def _grid(ctx: click.Context, option: click.Parameter, typed: str) -> Any:
    if typed.lower() in ("continuum", "none"):
        return None
    points = numbers(typed)
    return points[0] if len(points) == 1 and (typed.isdigit() or points[0] > 1) else points


@_kind(
    click.option("--p", default=0.8, show_default=True, help="The chance that a label is kept."),
    click.option("--theta-star", default=0.0, show_default=True, help="The true threshold, in [-1, 1]."),
    click.option(
        "--thresholds",
        default="101",
        show_default=True,
        callback=_grid,
        metavar="GRID",
        help="A count for an even grid, a list of points, or 'continuum'.",
    ),
)
def threshold(p: float, theta_star: float, thresholds: Any, ties: str) -> Any:
    """Thresholds on [-1, 1], with noisy labels."""
    return jb.NoisyThreshold(p, theta_star, thresholds, ties=ties)


@_kind(
    click.argument("file"),
    click.option("--weights", metavar="COLUMN", help="The column of weights, if it is not named 'weight'."),
    list_option(
        "--loss-range", metavar="LOW,HIGH", help="The range that bounds assume. [default: the table's]"
    ),
    click.option("--higher-is-better", is_flag=True, help="The entries are scores, not losses."),
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Set a column aside. Repeatable."),
    click.option(
        "--keep", multiple=True, metavar="COLUMN", help="Read a column as a hypothesis. Repeatable."
    ),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--skip-rows", default=0, help="Lines to drop above the table."),
    click.option("--skip-footer", default=0, help="Lines to drop below it."),
    click.option("--delimiter", metavar="CHAR", help="What separates cells; ' ' for spaces, '\\t' for tabs."),
    click.option("--decimal", metavar="CHAR", help="The decimal mark. [default: '.', unless in doubt]"),
    click.option("--encoding", default="utf-8", show_default=True, help="Of a text file."),
)
def table(file: str, ties: str, delimiter: str | None, **reading: Any) -> Any:
    """A CSV, .npy or Parquet file of losses: a row an example, a column a hypothesis."""
    reading |= {name: list(reading[name]) or None for name in ("ignore", "keep")}
    try:
        return jb.LossTable.read(
            file, ties=ties, delimiter="\t" if delimiter == r"\t" else delimiter, **reading
        )
    except InputError as error:
        raise InputError(_READER_SETTING.sub(_as_option, str(error))) from None


def _as_option(setting: re.Match[str]) -> str:
    """The reader names the argument that settles a doubt; here that is an option."""
    name = setting[1].replace("_", "-")
    if setting[2] is None:
        return f"--{name}"
    try:
        value = ast.literal_eval(setting[2])
    except (ValueError, SyntaxError):
        return setting[0]
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return " ".join(f"--{name} {each!r}" for each in (value if isinstance(value, list) else [value]))


@_kind(list_option("--risks", required=True, help="Each hypothesis's chance of a loss of 1."))
def independent(risks: list[float], ties: str) -> Any:
    """0-1 losses that are independent between hypotheses."""
    return jb.IndependentLosses(risks, ties=ties)


@_kind(
    list_option("--means", required=True, help="Each hypothesis's risk."),
    list_option("--covariance", required=True, help="One variance, one each, or the matrix row after row."),
)
def gaussian(means: list[float], covariance: list[float], ties: str) -> Any:
    """Jointly normal losses."""
    count = len(means)
    if len(covariance) in (1, count):
        return jb.GaussianLosses(means, covariance * (count // len(covariance)), ties=ties)
    if len(covariance) != count**2:
        raise InputError(
            f"covariance must hold 1, {count} or {count} × {count} numbers, got {len(covariance)}"
        )
    return jb.GaussianLosses(means, [covariance[row * count :][:count] for row in range(count)], ties=ties)


@_kind(
    list_option("--outcomes", required=True, help="The values that Z takes."),
    list_option("--weights", help="Their weights. [default: equal]"),
    list_option("--hypotheses", required=True, help="The grid of θ."),
)
def squared(outcomes: list[float], weights: list[float] | None, hypotheses: list[float], ties: str) -> Any:
    """The loss (θ - Z)², on the line."""
    return jb.SquaredLoss(outcomes, weights, hypotheses, ties=ties)


@_kind(click.argument("name", metavar="FILE.py:NAME"))
def custom(name: str) -> Any:
    """Your own problem, or a function that returns it, from a Python file or module."""
    found = users_own(name)
    return found() if callable(found) else found
