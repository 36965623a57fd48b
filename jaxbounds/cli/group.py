"""The command's frame: its subcommands, and what errors become."""

import io
import os
import sys
from typing import Any

import click

from .. import __version__
from ..core.errors import InputError
from .catalogue import bounds
from .questions import sample_size, verify
from .status import BAD_INPUT, BROKEN_PIPE, FAILED, INTERRUPTED
from .study_commands import report, run


class _Command(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # as added, the main job first

    def main(self, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        # Greek letters must not end a run on a terminal that lacks them.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            status, message = INTERRUPTED, "Interrupted."
        except BrokenPipeError:
            # Python flushes standard output again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(BROKEN_PIPE)
        except InputError as error:
            status, message = BAD_INPUT, f"Error: {error}"
        except Exception as error:
            if ctx.params["traceback"]:
                import traceback

                traceback.print_exc()
            status, message = FAILED, f"Failed: {type(error).__name__}: {error}"
        click.echo(message, err=True)
        ctx.exit(status)


@click.group(cls=_Command, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="jaxbounds")
@click.option("--traceback", is_flag=True, help="Show where an unexpected failure came from.")
def main(traceback: bool) -> None:
    """Is this risk bound true, and how loose is it?

    \b
    jaxbounds verify threshold --p 0.8 --thresholds 101 --n 1000 --delta 0.05
    jaxbounds verify table losses.csv --n 200 --t 0.05

    Exit status: 0, or 1 if a bound is violated, 2 for bad input or if no bound applies, 3 if work failed.
    """


for command in (verify, sample_size, bounds, run, report):
    main.add_command(command)
