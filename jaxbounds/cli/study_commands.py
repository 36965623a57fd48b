"""`jaxbounds run` and `jaxbounds report`."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

import click

from ..core.defaults import DEFAULT_PATIENCE, DEFAULT_SAVE_EVERY
from .status import FAILED, INTERRUPTED, VIOLATED

_RESUME = "Finished work is saved: run the same command again to go on."


@contextlib.contextmanager
def _stops_explained() -> Iterator[None]:
    from ..core.hosts import HostLost
    from ..study.running import Terminated
    from ..verdicts.text import printable

    try:
        yield
    except (KeyboardInterrupt, Terminated) as stop:
        click.echo(f"Stopped. {_RESUME}", err=True)
        sys.exit(getattr(stop, "code", INTERRUPTED))
    except (HostLost, OSError) as error:
        click.echo(f"Error: {printable(str(error))}. {_RESUME}", err=True)
        if isinstance(error, HostLost) and error.silent:
            os._exit(FAILED)  # at a normal exit, JAX would wait for the process that is gone
        sys.exit(FAILED)


@click.command()
@click.argument("study", type=click.Path())
@click.option("--out", default="results", show_default=True, type=click.Path(), help="The results folder.")
@click.option("--dry-run", is_flag=True, help="Check the study and list its cells; write nothing.")
@click.option("--narrow", is_flag=True, help="Let the sweep leave out cells that the folder holds.")
@click.option(
    "--save-every",
    default=DEFAULT_SAVE_EVERY,
    show_default=True,
    type=click.FloatRange(0, 1e6),
    metavar="SECONDS",
    help="How often work is saved.",
)
@click.option("--coordinator", metavar="HOST:PORT", help="Join other processes. Process 0 listens here only.")
@click.option("--processes", type=int, help="How many there are; by default, as the cluster says.")
@click.option("--process-id", type=int, help="Which one this is, from 0.")
@click.option(
    "--patience",
    default=DEFAULT_PATIENCE,
    show_default=True,
    type=click.IntRange(2, 10**6),
    metavar="SECONDS",
    help="How long another process may be silent.",
)
def run(
    study: str,
    dry_run: bool,
    coordinator: str | None,
    processes: int | None,
    process_id: int | None,
    **options: Any,
) -> None:
    """Run the sweep in a TOML file, or resume it.

    Exit status: 1 if a bound is violated, 2 for bad input, 3 if a cell or the run failed.
    """
    if coordinator is None and (processes, process_id) != (None, None):
        raise click.UsageError("--processes and --process-id need --coordinator")
    from ..core.hosts import join
    from ..study.plan import Study
    from ..study.running import run_study
    from ..study.summaries import listing

    if dry_run:
        for line in listing(Study(study)):
            click.echo(line)
        return
    first = coordinator is None or join(coordinator, processes, process_id, options["patience"]) == 0
    with _stops_explained():
        results = run_study(study, **options)
    if first:
        click.echo(results)
    sys.exit(FAILED if results.failed else VIOLATED if results.violated else 0)


@click.command()
@click.argument("folder", default="results", type=click.Path())
def report(folder: str) -> None:
    """Write a study's report.html.

    Beside it go its figures as PDF and SVG, and its table as CSV and LaTeX.
    """
    from ..study.reporting import write_report
    from ..verdicts.text import printable

    click.echo(printable(str(write_report(folder))))
