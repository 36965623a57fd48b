"""The commands that ask something of a problem."""

import sys
from typing import Any

import click

import jaxbounds as jb

from ..core.errors import InputError
from ..plots.formats import figure_format
from .problems import ProblemGroup, add_problems
from .status import VIOLATED
from .values import list_option, names, stacked, users_own

_SHARED = stacked(
    click.option(
        "--statistic",
        default="excess",
        callback=lambda ctx, option, name: users_own(name),
        show_default=True,
        metavar="NAME",
        help="excess, estimation, gap, reverse_gap, sup_lower, sup_upper, sup_abs or 'shifted_sup(0.5)'.",
    ),
    list_option(
        "--bounds",
        split=names,
        metavar="NAME[,NAME...]",
        help="See 'jaxbounds bounds'; yours as file.py:name. [default: all that apply]",
    ),
    click.option(
        "--method",
        default="auto",
        show_default=True,
        metavar="NAME",
        help="auto, exact, mc, importance or splitting.",
    ),
    click.option(
        "--datasets", type=float, metavar="COUNT", help="Datasets a run; with --rel-error, the cap."
    ),
    click.option("--rel-error", type=float, help="Stop at this relative half-width. [default: 0.05]"),
    click.option("--confidence", default=0.999, show_default=True, help="For the whole output at once."),
    click.option(
        "--seed", "key", type=click.IntRange(0, 2**64 - 1), default=0, metavar="INTEGER", show_default=True
    ),
    click.option("--json", "as_json", is_flag=True, help="Print only the rows, as a list of objects."),
)


@click.group(cls=ProblemGroup)
def verify() -> None:
    """Set bounds beside the true probability, with verdicts.

    \b
    jaxbounds verify table losses.csv --n 200 --delta 0.05
    jaxbounds verify table --help    # the options
    """


@click.group("sample-size", cls=ProblemGroup)
def sample_size() -> None:
    """The n that each bound asks for, beside the n that is enough.

    \b
    jaxbounds sample-size table losses.csv --t 0.01 --delta 0.05
    jaxbounds sample-size table --help    # the options
    """


def _show(result: Any, as_json: bool, needs_a_bound: bool) -> None:
    click.echo(result.to_json() if as_json else str(result))
    # A script must not take "nothing was checked" for "nothing is violated".
    if needs_a_bound and result.nothing_applies:
        raise InputError("no bound applies, so none was checked")


def _verify(problem: Any, as_json: bool, plot: str | None, plot_x: str, **options: Any) -> None:
    if plot is not None:
        figure_format(plot)
    report = jb.verify(problem, **options)
    _show(report, as_json, needs_a_bound=True)
    if plot is not None:
        report.plot(plot, x=plot_x)
        click.echo(f"Wrote {plot!r}", err=True)
    sys.exit(VIOLATED if report.violations else 0)


def _sample_size(problem: Any, as_json: bool, **options: Any) -> None:
    sizes = jb.sample_size(problem, **options)
    # Unless bounds were named, the true sample size is an answer by itself.
    _show(sizes, as_json, needs_a_bound=options["bounds"] is not None)
    sys.exit(VIOLATED if sizes.violations else 0)


add_problems(
    verify,
    stacked(
        list_option("--n", required=True, help="Sample sizes."),
        list_option("--t", help="Check each bound on P(statistic > t) at these t."),
        list_option(
            "--delta", help="Check each bound at its own radius for these chances of failure, such as 0.05."
        ),
        _SHARED,
        click.option("--plot", metavar="FILE", help="Draw the truth under the bounds: .png, .pdf or .svg."),
        click.option(
            "--plot-x", type=click.Choice(["t", "n"]), default="t", help="The plot's x axis. [default: t]"
        ),
    ),
    _verify,
)
add_problems(
    sample_size,
    stacked(
        list_option("--t", required=True, help="How large the statistic may be."),
        list_option("--delta", required=True, help="The chance that it may be larger."),
        _SHARED,
    ),
    _sample_size,
)
