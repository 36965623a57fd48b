"""From the lowest points of the two walks to θ̂. Its place on the line is an order statistic."""

from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.codes import Code, Scale
from ...core.streams import Purpose, Stream
from ...core.types import Table
from ...statistics.linear import LinearStatistic
from ..line.sides import Line
from .values import Values
from .variates import BETA_ACCEPTANCE, order_statistic, uniform
from .walk_laws import FIRST_LOWEST

_PLACE_NS = 40.0


class Placed(NamedTuple):
    on_right: Array
    code: Code
    accepted: Array


class Placing(eqx.Module):
    """Arrays of two rows hold the left side, then the right."""

    last: Table  # a column: whether a walk's last lowest point counts, and not its first
    ends: Table  # a column: the excess risk at each end
    values: Values
    by_risk: bool = eqx.field(static=True)  # whether a tie between the sides needs both places

    @staticmethod
    def of(line: Line, ties: str, n: int, statistic: LinearStatistic) -> tuple["Placing", Scale]:
        last, ends = 1 - np.array(FIRST_LOWEST[ties], np.int32), line.landmarks[::2].astype(np.float32)
        values, scale = Values.of(statistic, n, line.least_risk, line.landmarks)
        return Placing(last[:, None], ends[:, None], values, ties in ("worst", "best")), scale

    @property
    def attempt_ns(self) -> float:
        return (1 + self.by_risk) * _PLACE_NS

    @property
    def acceptance(self) -> float:
        return BETA_ACCEPTANCE ** (1 + self.by_risk)

    def place(
        self, stream: Stream, lows: Array, steps: Array, counts: Array, starts: Array, losses: Array
    ) -> Placed:
        """Each side has `counts` points, evenly spread in excess risk from `starts` to its end.

        Its walk is lowest after `steps` of them. `losses` is the total loss of θ̂.
        """
        lanes, ranks = len(losses), jnp.minimum(steps, counts) + self.last
        first, second = stream.word_pairs(Purpose.POINTS, 2 + self.by_risk, lanes)

        def chosen(both: Array) -> Array:
            return jnp.where(on_right, both[1], both[0])

        if self.by_risk:
            shares, log_chances = order_statistic((first[:2], second[:2]), ranks, counts)
            left, right = jnp.where(shares == 1, self.ends, starts + shares * (self.ends - starts))
            preferred = jnp.where(self.last[0] == 1, right > left, right < left)
            on_right = (lows[1] < lows[0]) | ((lows[1] == lows[0]) & preferred)
            share, log_chance = chosen(shares), log_chances[0] + log_chances[1]
        else:
            on_right = lows[1] < lows[0] + self.last[1]
            share, log_chance = order_statistic((first[0], second[0]), chosen(ranks), chosen(counts))
        # An end is an atom, so it is named as a node; any other place is measured from θ*, which is node 1.
        node = jnp.where(share == 1, 2 * on_right.astype(jnp.int32), 1)
        further = jnp.where(share == 1, 0, chosen(starts) + share * chosen(self.ends - starts))
        code = self.values.code(0, node, further, losses)
        return Placed(on_right, code, jnp.log(uniform(first[-1])) < log_chance)
