"""A study as plain text, for a terminal."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..verdicts.rules import LIKELY_HOLDS, LIKELY_VIOLATED
from ..verdicts.text import printable
from .plan import Study


def _problems(descriptions: list[str], count: int) -> list[str]:
    more = [f"and {count - len(descriptions):,} more problems"] * (count > len(descriptions))
    return [*"\n".join(descriptions).splitlines(), *more]


def listing(study: Study) -> Iterator[str]:
    """A heading, and a line for each cell."""
    yield printable(f"{study.name}: {study.size:,} cells")
    yield from (f"# {printable(line)}" for line in _problems(study.descriptions, study.problem_count))
    for cell in study.cells():
        shown = dict.fromkeys(key for key in [*study.swept, "n", "t", "delta"] if key in cell.values)
        yield printable("  ".join(f"{key}={cell.values[key]!s:.60}" for key in shown))


def error_budget(metadata: dict[str, Any]) -> str:
    asymptotic = not {LIKELY_HOLDS, LIKELY_VIOLATED}.isdisjoint(metadata["verdicts"])
    verdict = 'verdict, other than a "likely" one,' if asymptotic else "verdict"
    return f"Chance that any {verdict} is wrong: at most {1 - metadata['confidence']:.3g}."


def summary(metadata: dict[str, Any], computed: int, table: Path) -> str:
    cells, shares = metadata["cells"], metadata["shares"]
    total = sum(cells.values())
    verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(metadata["verdicts"].items()))
    lines = [
        f"{metadata['name']}: {total:,} cells, {computed:,} computed now, {total - computed:,} saved before",
        *_problems(metadata["descriptions"], metadata["problems"]),
        f"Rows: {verdicts}. {error_budget(metadata)}",
    ]
    lines += [f"{count:,} failed: {reason}" for reason, count in metadata["failures"].items()]
    if drawn := sum(shares.values()):
        lines += [f"{name}: {count:,} datasets ({count / drawn:.1%})" for name, count in shares.items()]
    return "\n".join(map(printable, [*lines, f"Results: {table}"]))
