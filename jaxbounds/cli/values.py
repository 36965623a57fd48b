"""Options that hold lists, typed with commas or given again."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..core.errors import InputError

Decorator = Callable[[Any], Any]


def numbers(typed: str) -> list[float]:
    parts = [part.strip() for part in typed.split(",")]
    if any(re.match(r"0\d", part) for part in parts[1:]):
        raise click.BadParameter(
            f"the comma in {typed!r} would separate numbers: write them like 1000 or 0.05"
        )
    try:
        return [float(part) for part in parts]
    except ValueError:
        raise click.BadParameter(f"{typed!r} is not a number, or numbers separated by commas") from None


def names(typed: str) -> list[Any]:
    """Split at commas, but for those inside brackets, as in `a(x=1, y=2),b`."""
    return [users_own(part.strip()) for part in re.split(r",(?![^()]*\))", typed)]


def users_own(name: str) -> Any:
    """What "file.py:name" or "module:name" stands for. Any other name is itself."""
    source, colon, attribute = name.rpartition(":")
    if not colon:
        return name
    from ..study.inputs import Inputs, is_reference

    folder, module = (Path(source).parent, Path(source).stem) if source.endswith(".py") else (Path(), source)
    if source.endswith(".py") and not Path(source).is_file():
        raise InputError(f"there is no file {source!r}")
    if not is_reference(f"{module}:{attribute}"):
        raise InputError(f"cannot import {name!r}: write file.py:name or module:name, with Python's names")
    # A file that holds both the problem and the bound runs once.
    loaded = click.get_current_context().meta.setdefault("jaxbounds.inputs", {})
    return loaded.setdefault(folder.resolve(), Inputs(folder)).resolved(f"{module}:{attribute}")


def list_option(*declared: str, split: Callable[[str], list[Any]] = numbers, **settings: Any) -> Decorator:
    """An option whose value is one list, or None if it was not given."""

    def joined(ctx: click.Context, option: click.Parameter, typed: tuple[str, ...]) -> list[Any] | None:
        return [value for each in typed for value in split(each)] or None

    return click.option(*declared, multiple=True, callback=joined, **{"metavar": "X[,X...]", **settings})


def stacked(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply
