"""A study, checked from end to end, and its cells."""

import functools
import hashlib
import itertools
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.arguments import fraction
from ..core.errors import InputError
from ..problems.base import Problem
from ..statistics.linear import as_statistic
from ..verdicts.plan import Plan
from ..verdicts.selection import AnyBound, any_bound
from . import keys
from .inputs import Inputs
from .kinds import Kind
from .releases import Build

MAX_CELLS = 200_000
POINTS = ("t", "delta")
_FORMS = {"t": ("tail", "radius"), "delta": ("tail", "radius", "data")}  # of the bounds checked there
_DESCRIBED = 4
_ABOVE = "at the top of the file, above the first [table]"


def _hashed(value: Any) -> str:
    return hashlib.sha256(keys.canonical(value).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Cell:
    """One problem, n, statistic and effort, at one t or one δ, for all the bounds that speak of it."""

    values: dict[str, Any]  # by key of the study; those that are not set are left out
    problem: dict[str, Any]  # the problem's part of them
    key: str  # of all that its result depends on, besides the contents of files
    stream: int  # from the seed, the problem, n and the statistic, so that its t and δ share datasets


class Study:
    """Reading a study builds each of its problems once, so that any mistake shows before work starts."""

    def __init__(self, source: str | os.PathLike[str] | Mapping[str, Any]) -> None:
        if isinstance(source, Mapping):
            content, file = source, Path.cwd() / "study"
        else:
            content, file = keys.read(source), Path(source)
        self.content, self.inputs = keys.plain("study", content), Inputs(file.parent)
        self._read_keys(self.content)
        self.bounds = self._bounds()
        self._lay_out()
        self.name = keys.text("name", self.content.get("name", file.stem))
        self.confidence = fraction("confidence", self.content.get("confidence", 0.999))
        self.statistics = {x: as_statistic(self.inputs.resolved(x)) for x in self.axes["statistic"]}
        for name in keys.listed("inputs", self.content["inputs"]) if self.content.get("inputs") else []:
            self.inputs.file(keys.text("inputs", name))
        self._built: tuple[str, Problem] | None = None
        self.builds: dict[str, Build] = {}  # by a hash of the problem's keys
        self.descriptions: list[str] = []  # of the first few problems
        for values in self._combinations(self._problem_keys):
            problem, points = self.problem(values), {key: self.axes.get(key, [None])[0] for key in POINTS}
            if len(self.descriptions) < _DESCRIBED:
                self.descriptions.append(problem.describe())
            for statistic in self.statistics.values():
                bounds = self.bounds and list(self.bounds.values())
                Plan.of(problem, self.axes["n"][0], statistic=statistic, bounds=bounds, **points)

    def _read_keys(self, content: dict[str, Any]) -> None:
        fixed, sweep = keys.table(content, "problem"), keys.table(content, "sweep")
        top = [*keys.SETTINGS, *keys.WHOLE_STUDY]
        if "kind" not in fixed | sweep:
            keys.check_known("at the top", content, [*top, "problem", "sweep"], {"kind": "under [problem]"})
            raise InputError(
                'the key `kind` is missing: put a line such as kind = "threshold" under [problem]'
            )
        kinds = keys.listed("kind", (fixed | sweep)["kind"], lambda name: keys.text("kind", name))
        self._kinds = {name: Kind(name, {*fixed, *sweep}, self.inputs) for name in kinds}
        self._problem_keys = [*fixed, *(key for key in sweep if key not in top)]
        for kind in self._kinds.values():
            more = [key for key in self._problem_keys if key not in top] * kind.takes_any_key
            own, above = ["kind", *kind.keys, *more], dict.fromkeys(top, _ABOVE)
            keys.check_known(
                "at the top",
                content,
                [*top, "problem", "sweep"],
                dict.fromkeys(own, "under [problem] or [sweep]"),
            )
            keys.check_known("under [problem]", fixed, own, above)
            keys.check_known("under [sweep]", sweep, [*keys.SETTINGS, *own], above)
            kind.require(self._problem_keys)
        if twice := [key for key in [*sweep, *content] if key in fixed or (key in sweep and key in content)]:
            raise InputError(f"the key `{twice[0]}` is given twice: keep it in one place")
        if isinstance(fixed.get("kind"), list):
            raise InputError("several values of `kind` belong under [sweep]")
        self._read_axes(content, fixed, sweep)

    def _read_axes(self, content: dict[str, Any], fixed: dict[str, Any], sweep: dict[str, Any]) -> None:
        self.axes: dict[str, list[Any]] = {key: [value] for key, value in fixed.items()}
        self.axes |= {key: keys.listed(key, sweep[key]) for key in self._problem_keys if key in sweep}
        settings = keys.DEFAULTS | {key: x for key, x in (content | sweep).items() if x is not None}
        for key in filter(settings.__contains__, keys.SETTINGS):
            self.axes[key] = keys.listed(key, settings[key], functools.partial(keys.setting, key))
        if "n" not in self.axes:
            raise InputError("the key `n` is missing: give the sample sizes, at the top or under [sweep]")
        self.swept = [key for key, values in self.axes.items() if key in sweep or len(values) > 1]

    def _lay_out(self) -> None:
        points = [{key: value} for key in POINTS for value in self.axes.get(key, [])]
        if self.bounds is None:
            self._points = points or [{}]
        else:  # bounds on an expectation have a cell with neither t nor δ
            self._points = [point for point in [*points, {}] if self._bounds_at(point)] or [{}]
        self.size = len(self._points) * math.prod(len(x) for key, x in self.axes.items() if key not in POINTS)
        if self.size > MAX_CELLS:
            raise InputError(f"the sweep has {self.size:,} cells; a study may have at most {MAX_CELLS:,}")

    def _bounds(self) -> dict[str, AnyBound] | None:
        if self.content.get("bounds") is None:
            return None
        names = keys.listed("bounds", self.content["bounds"], lambda name: keys.text("bounds", name))
        return {name: any_bound(self.inputs.resolved(name)) for name in names}

    def _bounds_at(self, point: Mapping[str, Any]) -> dict[str, AnyBound]:
        forms = next((_FORMS[key] for key in POINTS if key in point), ("mean",))
        return {name: bound for name, bound in (self.bounds or {}).items() if bound.form in forms}

    def plan(self, cells: list[Cell]) -> Plan:
        """The arguments of `verify` for cells that differ at most in t."""
        values = cells[0].values
        return Plan.of(
            self.problem(cells[0].problem),
            values["n"],
            t=[cell.values["t"] for cell in cells] if "t" in values else None,
            delta=values.get("delta"),
            statistic=self.statistics[values["statistic"]],
            bounds=list(self._bounds_at(values).values()) or None,
            method=values["method"],
        )

    def _combinations(self, names: list[str]) -> Iterator[dict[str, Any]]:
        for values in itertools.product(*(self.axes[name] for name in names)):
            yield dict(zip(names, values, strict=True))

    def problem(self, values: dict[str, Any]) -> Problem:
        """Only the latest is kept, with what it has cached; the cells of one problem are neighbours."""
        label = _hashed(values)
        if self._built is None or self._built[0] != label:
            arguments = {key: value for key, value in values.items() if key != "kind"}
            problem, build = self._kinds[values["kind"]].build(arguments)
            if build and self.builds.setdefault(label, build).digest != build.digest:
                raise InputError("the problem differs each time it is built: seed whatever is random in it")
            self._built = label, problem
        return self._built[1]

    def continue_from(self, saved: Mapping[str, Any]) -> None:
        """Take up the cell keys of a folder whose `builds` were these."""
        for label in self.builds.keys() & saved.keys():
            self.builds[label] = self.builds[label].continuing(Build(*saved[label]))

    def cells(self) -> Iterator[Cell]:
        others = [key for key in self.axes if key not in (*self._problem_keys, *POINTS)]
        for problem in self._combinations(self._problem_keys):
            # Writing out a default changes nothing, so a sweep can be widened by a key that it left out.
            default = self._kinds[problem["kind"]].default
            own = _hashed({key: x for key, x in problem.items() if not _same(x, default(key))})
            digest = build.first_digest if (build := self.builds.get(_hashed(problem))) else ""
            for settings in self._combinations(others):
                stream = int(_hashed([own, settings["seed"], settings["n"], settings["statistic"]])[:16], 16)
                for point in self._points:
                    key = _hashed([own, digest, settings, point, sorted(self._bounds_at(point))])
                    yield Cell(problem | settings | point, problem, key, stream)

    @property
    def problem_count(self) -> int:
        return math.prod(len(self.axes[key]) for key in self._problem_keys)

    def digest(self) -> str:
        """Equal for two copies of a study exactly when they would do the same work."""
        built = [build.digest for build in self.builds.values()]
        return _hashed([self.content, built, sorted(self.inputs.hashes.values())])


def _same(value: Any, default: Any) -> bool:
    return isinstance(default, str | int | float) and value == default
