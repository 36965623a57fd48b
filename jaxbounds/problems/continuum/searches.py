"""What is looked for inside the cells: the minimiser that the tie rule picks, or the sup."""

from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from ...core.arrays import greatest, least, lookup
from ...core.codes import Code
from ...core.types import Table
from .cells import Interior
from .cursor import Stretch
from .values import Values, select
from .variates import uniform

# Searching a cell in vain costs little; skipping one through rounding would be wrong.
_SLACK = 0.01


class Search(eqx.Module):
    values: Values
    interior: Interior

    @property
    def word_pairs(self) -> int:
        """How many `visit` needs."""
        return 0

    @abstractmethod
    def begin(self, losses: Array, ups: Array, downs: Array) -> tuple[Any, Array]:
        """From the total loss at each node: the best so far, and the cells that could better it."""

    @abstractmethod
    def visit(self, best: Any, stretch: Stretch, words: tuple[Array, Array]) -> tuple[Any, Array]:
        """The best so far, and whether the rest of the cell could better it."""

    def code(self, best: Any) -> Code:
        return best


class Minimiser(NamedTuple):
    losses: Array
    rank: Array  # among equal losses, the least wins
    cell: Array
    place: Array


class MinimiserSearch(Search):
    excesses: Table  # at the nodes
    ties: str = eqx.field(static=True)

    @property
    def word_pairs(self) -> int:
        return int(self.ties == "random")

    def begin(self, losses: Array, ups: Array, downs: Array) -> tuple[Minimiser, Array]:
        floor = least(losses)
        nowhere = jnp.zeros_like(floor, jnp.float32)
        hopeful = losses[:-1] - downs <= floor
        return Minimiser(floor, nowhere + jnp.inf, jnp.zeros_like(floor), nowhere), hopeful

    def _preferred(self, stretch: Stretch, words: tuple[Array, Array]) -> tuple[Array, Array]:
        """The stretch's rank, and the place in it that the tie rule picks."""
        cell, start, end = stretch[:3]
        if self.ties in ("lowest", "highest"):
            return jnp.zeros_like(start), start if self.ties == "lowest" else end
        if self.ties == "random":  # the least of exponentials with these rates falls in proportion to them
            mass = jnp.maximum((end - start) * lookup(self.interior.widths, cell), 1e-30)
            return -jnp.log(uniform(words[0][0])) / mass, start + uniform(words[1][0]) * (end - start)
        place = jnp.where((lookup(self.interior.rises, cell) > 0) == (self.ties == "worst"), end, start)
        excess = lookup(self.excesses, cell) + self.interior.gained(cell, place)
        return -excess if self.ties == "worst" else excess, place

    def visit(self, best: Minimiser, stretch: Stretch, words: tuple[Array, Array]) -> tuple[Minimiser, Array]:
        rank, place = self._preferred(stretch, words)
        ahead = rank <= best.rank if self.ties == "highest" else rank < best.rank
        better = (stretch.losses < best.losses) | ((stretch.losses == best.losses) & ahead)
        best = select(better, Minimiser(stretch.losses, rank, stretch.cell, place), best)
        return best, (stretch.step != 0) & (stretch.losses + stretch.step - stretch.downs <= best.losses)

    def code(self, best: Minimiser) -> Code:
        at_end = best.place == 1
        further = jnp.where(at_end, 0, self.interior.gained(best.cell, best.place))
        return self.values.code(0, best.cell + at_end.astype(jnp.int32), further, best.losses)


class SupSearch(Search):
    def _peak(self, side: int) -> Array:
        """By cell: the most that the statistic's constant reaches in it, less the whole part at its start."""
        return self.values.fraction[side][:-1] + jnp.maximum(self.values.gain[side] * self.interior.rises, 0)

    def begin(self, losses: Array, ups: Array, downs: Array) -> tuple[Code, Array]:
        sides = list(enumerate(self.values.slopes))
        majors = [slope * losses + self.values.whole[side][:, None] for side, slope in sides]
        top = jnp.stack([greatest(major) for major in majors]).max(0)
        minors = [
            greatest(jnp.where(majors[side] == top, self.values.fraction[side][:, None], -1))
            for side, _ in sides
        ]
        best, hopeful = Code(top, jnp.stack(minors).max(0)), False
        for side, slope in sides:
            lead = majors[side][:-1] + (ups if slope > 0 else downs) - top
            hopeful |= lead.astype(jnp.float32) + self._peak(side)[:, None] > best.minor - _SLACK
        return best, jnp.asarray(hopeful)

    def visit(self, best: Code, stretch: Stretch, words: tuple[Array, Array]) -> tuple[Code, Array]:
        cell, after = stretch.cell, stretch.losses + stretch.step
        further, hopeful = self.interior.gained(cell, stretch.end), False
        for side, slope in enumerate(self.values.slopes):
            # The risk is monotone in a cell, so the sup is at a node or on one side of a point.
            code = self.values.code(
                side, cell, further, jnp.where(stretch.step == slope, after, stretch.losses)
            )
            best = select((stretch.step != 0) & code.reaches(best), code, best)
            most = slope * after + (stretch.ups if slope > 0 else stretch.downs)
            lead = most + lookup(self.values.whole[side], cell) - best.major
            hopeful |= lead.astype(jnp.float32) + lookup(self._peak(side), cell) > best.minor - _SLACK
        return best, hopeful & (stretch.ups + stretch.downs > 0)
