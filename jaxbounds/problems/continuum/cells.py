"""The line cut into cells. Their counts fix Rn at the nodes between them."""

from dataclasses import dataclass
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...core.arrays import lookup
from ...core.shapes import padded, power_of_two
from ...core.types import Bools, Floats, Table
from ..line.sides import Line, Side

_TABLE_ENTRIES, _MOST_PIECES = 2**20, 256


class _SideCells(NamedTuple):
    """Outwards from θ*."""

    ends: Floats
    kept: Floats
    flipped: Floats
    open: Bools


def _side_cells(side: Side, p: float | None, reach: float, count: int) -> _SideCells:
    distances = np.linspace(0, reach, count + 1)
    masses = np.full(count, reach / max(count, 1))  # exactly equal, so that they share a table
    if reach < side.mass:
        distances, masses = np.append(distances, side.mass), np.append(masses, side.mass - reach)
    flipped = np.clip(np.diff(side.flipped(distances)) if p is None else (1 - p) * masses, 0, masses)
    return _SideCells(distances[1:], masses - flipped, flipped, np.arange(len(masses)) < count)


@dataclass(frozen=True)
class Cells:
    """From left to right. Rn rises as θ passes an `up` point, labelled +1, and falls at a `down` one."""

    line: Line
    nodes: Floats  # offsets from θ*, in mass
    star: int  # the node at θ*
    up: Floats
    down: Floats
    open: Bools  # whether the cell is searched; the others are screened off

    @staticmethod
    def of(line: Line, reaches: tuple[float, float], count: int) -> "Cells":
        """About `count` equal cells out to these distances, and one closed cell for the rest of each side."""
        left, right = (
            _side_cells(side, line.p, reach, max(int(count * reach / sum(reaches)), reach > 0))
            for side, reach in zip(line.sides, reaches, strict=True)
        )
        return Cells(
            line,
            nodes=np.concatenate([-left.ends[::-1], [0], right.ends]),
            star=len(left.ends),
            up=np.append(left.flipped[::-1], right.kept),
            down=np.append(left.kept[::-1], right.flipped),
            open=np.append(left.open[::-1], right.open),
        )

    @property
    def excesses(self) -> Floats:
        return self.line.excess(self.nodes)

    def interior(self, n: int, rows: int) -> tuple["Interior", float]:
        """What lies inside the cells, and the most that its tables move a point, in expected points."""
        widths, rises = (
            padded(np.diff(each), rows, 0).astype(np.float32) for each in (self.nodes, self.excesses)
        )
        if self.line.p is not None:
            return Interior(widths, rises, None, None), 0.0
        pieces = int(np.clip(_TABLE_ENTRIES // power_of_two(rows), 4, _MOST_PIECES))
        # The ends of the pieces, and between them the middles, where the tables' error is measured.
        share = np.linspace(0, 1, 2 * pieces + 1)
        passed = np.diff(self.nodes)[:, None] * share
        gained = self.line.excess(self.nodes[:-1, None] + passed) - self.excesses[:-1, None]
        # Up points outnumber down points by just the risk that is gained.
        masses = np.maximum.accumulate([(passed + gained) / 2, (passed - gained) / 2], axis=2)
        quantiles = [
            np.interp(share[::2] * row[-1], row, share) if row[-1] > 0 else share[::2]
            for row in masses.reshape(-1, len(share))
        ]
        warps = padded(np.reshape(quantiles, (2, len(passed), -1)), rows, axis=1).astype(np.float32)
        warps[..., 0], warps[..., -1] = 0, 1
        profile = padded(gained[:, ::2], rows, 0).astype(np.float32)
        bend = abs(gained[:, 1::2] - (gained[:, :-1:2] + gained[:, 2::2]) / 2)
        return Interior(widths, rises, profile, warps), 2 * n * float(bend[self.open].max())


def _interpolated(table: Table, row: Array, x: Array) -> Array:
    pieces = table.shape[1] - 1
    piece = jnp.minimum((x * pieces).astype(jnp.int32), pieces - 1)
    low, high = (lookup(table.ravel(), row * (pieces + 1) + piece + end) for end in (0, 1))
    return low + (x * pieces - piece.astype(jnp.float32)) * (high - low)


class Interior(eqx.Module):
    """A place in a cell is a share x of its mass. The last two tables are None under constant noise."""

    widths: Table
    rises: Table  # of the risk, from one end to the other
    profile: Table | None  # the same at even places
    warps: Table | None  # quantiles of an up point's place, then of a down point's

    def gained(self, cell: Array, x: Array) -> Array:
        """The risk at a place, less that at the cell's start."""
        return lookup(self.rises, cell) * x if self.profile is None else _interpolated(self.profile, cell, x)

    def place(self, kind: int, cell: Array, quantile: Array) -> Array:
        return quantile if self.warps is None else _interpolated(self.warps[kind], cell, quantile)
