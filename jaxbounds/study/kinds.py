"""Problems from a study's keys. A kind's keys are the arguments of whatever builds it."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from ..core.arguments import one_of
from ..core.errors import InputError
from ..problems.base import Problem
from .inputs import Inputs, is_reference
from .releases import Build

KINDS = {
    "threshold": "NoisyThreshold",
    "table": "LossTable",
    "independent": "IndependentLosses",
    "gaussian": "GaussianLosses",
    "squared": "SquaredLoss",
    "custom": "Custom",
}
_NONE = ("continuum", "none")  # TOML has no null


class Kind:
    """A built-in kind, or "module:attribute" naming a problem or a function that returns one."""

    def __init__(self, name: Any, keys: Collection[str], inputs: Inputs) -> None:
        self.name, self._inputs, self._users = name, inputs, is_reference(name)
        if self._users:
            found = inputs.resolved(name)
        else:
            import jaxbounds

            found = getattr(jaxbounds, KINDS[one_of("kind", name, [*KINDS, "module:attribute"])])
        self._can_read = isinstance(found, type) and hasattr(found, "read")
        self._reads = self._can_read and "path" in keys
        builder = found.read if self._reads else (lambda: found) if isinstance(found, Problem) else found
        if not callable(builder):
            raise InputError(f"kind {name!r} must name a problem, or a function that returns one")
        self._builder: Callable[..., Any] = builder
        named = inspect.signature(builder).parameters.values()
        self._parameters = {x.name: x for x in named if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)}
        self.takes_any_key = any(each.kind == each.VAR_KEYWORD for each in named)

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys([*self._parameters, *["path"] * self._can_read]))

    def require(self, keys: Collection[str]) -> None:
        for name, parameter in self._parameters.items():
            if parameter.default is parameter.empty and name not in keys:
                or_file = ", or a file's `path`" * (self._can_read and not self._reads)
                raise InputError(
                    f"kind {self.name!r} needs the key `{name}`{or_file}, in [problem] or [sweep]"
                )

    def default(self, key: str) -> Any:
        return self._parameters[key].default if key in self._parameters else inspect.Parameter.empty

    def build(self, values: dict[str, Any]) -> tuple[Problem, Build | None]:
        """The problem and, if users' code had a part in it, what that code made."""
        arguments = {key: self._argument(key, value) for key, value in values.items()}
        if not (self._users or any(map(is_reference, values.values()))):
            problem, build = self._called(arguments, values), None
        else:
            with self._inputs.running_code():
                problem = self._called(arguments, values)
            build = Build.of(problem)
        if self._reads:
            self._inputs.file(values["path"])  # it may have changed while it was read
        return problem, build

    def _argument(self, key: str, value: Any) -> Any:
        if key == "path" and self._reads:
            if not isinstance(value, str):
                raise InputError(f"path must be text in quotes, got {value!r:.60}")
            return self._inputs.file(value)
        return None if value in _NONE and not self._users else self._inputs.resolved(value)

    def _called(self, arguments: dict[str, Any], values: dict[str, Any]) -> Problem:
        listed = "".join(f", {key} = {value!r:.40}" for key, value in values.items())
        try:
            problem = self._builder(**arguments)
        except Exception as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"{cause} (kind = {self.name!r}{listed})") from error
        if not isinstance(problem, Problem):
            raise InputError(f"kind {self.name!r} must give a problem, got {problem!r:.60}")
        return problem
