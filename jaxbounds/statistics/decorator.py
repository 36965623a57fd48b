"""Users' own statistics, written as plain functions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import Array

from ..core.errors import InputError
from .base import Statistic
from .linear import STATISTICS

_ARGUMENTS = ("empirical", "true", "chosen", "approximation")


@dataclass(frozen=True)
class FunctionStatistic(Statistic):
    name: str
    function: Callable[..., Any]
    arguments: tuple[str, ...]

    def evaluate(self, empirical: Array, true: Array, chosen: Array, approximation: Array) -> Array:
        offered = dict(zip(_ARGUMENTS, (empirical, true, chosen, approximation), strict=True))
        value = self.function(**{name: offered[name] for name in self.arguments})
        if value is None or isinstance(value, tuple | list | dict) or jnp.shape(value):
            got = f"shape {value.shape}" if hasattr(value, "shape") else type(value).__name__
            raise InputError(f"the statistic {self.name} must return one number, got {got}")
        return jnp.asarray(value).astype(jnp.float32)


def statistic(function: Callable[..., Any] | None = None, *, name: str | None = None) -> Any:
    """Make a statistic of a JAX function of one dataset. It works on every problem with a finite class.

    The function names the arguments that it wants: `empirical` and `true`, each hypothesis's Rn and R;
    `chosen`, the index of θ̂; and `approximation`, R(θ̄) − R*. It returns one number.

    >>> import jaxbounds as jb
    >>> @jb.statistic
    ... def relative_gap(empirical, true, chosen):
    ...     return 1 - empirical[chosen] / true[chosen]
    >>> jb.simulate(0, jb.NoisyThreshold(p=0.8, thresholds=21), 100, 3, relative_gap).shape
    (3,)
    """
    if function is None:
        return lambda function: statistic(function, name=name)
    if not callable(function):
        raise InputError(f"statistic needs a function, got {function!r:.60}; give a name as name=")
    name = name or getattr(function, "__name__", "statistic")
    if name in STATISTICS or name.startswith("shifted_sup"):  # bounds find their statistic by name
        raise InputError(f"{name!r} is a built-in statistic; rename the function, or give another name=")
    parameters = inspect.signature(function).parameters
    for each in parameters.values():
        if each.name not in _ARGUMENTS and each.default is each.empty:
            raise InputError(
                f"the statistic {name} takes {each.name!r}; "
                f"its arguments must be among {', '.join(_ARGUMENTS)}"
            )
    return FunctionStatistic(name, function, tuple(each for each in _ARGUMENTS if each in parameters))
