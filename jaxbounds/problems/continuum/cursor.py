"""The points of a cell, from left to right. Each is drawn as the least of those that remain."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from .cells import Interior
from .values import select
from .variates import uniform

_PAST_THE_END = 2.0  # the place of a kind's next point, when it has none left


class Stretch(NamedTuple):
    """From one point of a cell to the next, or to the cell's end."""

    cell: Array
    start: Array
    end: Array
    losses: Array  # the total loss on it
    step: Array  # of the total loss at its end; 0 at the cell's end
    ups: Array  # points that are left in the cell after that
    downs: Array


class Cursor(NamedTuple):
    """Where each dataset stands. Pairs are for the up points, then for the down points."""

    cell: Array
    fresh: Array  # whether it has only just come to this cell, so that the fields below are stale
    place: Array
    losses: Array
    left: tuple[Array, ...]  # how many points are still to come
    # The share of their law that lies past the next of them; negated once that point has been passed.
    room: tuple[Array, ...]

    @staticmethod
    def at(cell: Array) -> "Cursor":
        zero, place = jnp.zeros_like(cell), jnp.zeros_like(cell, jnp.float32)
        return Cursor(cell, zero == 0, place, zero, (zero, zero), (place, place))

    def entered(self, losses: Array, counts: tuple[Array, ...]) -> "Cursor":
        """With each fresh cursor at the start of its cell, given the total loss there and the counts."""
        all_room = (jnp.float32(-1), jnp.float32(-1))
        start = self._replace(place=jnp.float32(0), losses=losses, left=counts, room=all_room)
        return select(self.fresh, start, self)

    def advanced(self, interior: Interior, words: tuple[Array, Array]) -> tuple["Cursor", Stretch]:
        """Past the next point, or at the cell's end. There is a word for each kind."""
        rooms, places = [], []
        for kind, (left, room, word) in enumerate(zip(self.left, self.room, words, strict=True)):
            shrunk = -room * jnp.exp(jnp.log(uniform(word)) / jnp.maximum(left, 1).astype(jnp.float32))
            rooms.append(jnp.where(room < 0, shrunk, room))
            places.append(
                jnp.where(left > 0, interior.place(kind, self.cell, 1 - rooms[kind]), _PAST_THE_END)
            )
        up, down = places
        rise, fall = (up < down).astype(jnp.int32), ((down <= up) & (self.left[1] > 0)).astype(jnp.int32)
        end, ups, downs = jnp.minimum(jnp.minimum(up, down), 1), self.left[0] - rise, self.left[1] - fall
        passed = (jnp.where(rise == 1, -rooms[0], rooms[0]), jnp.where(fall == 1, -rooms[1], rooms[1]))
        moved = self._replace(place=end, losses=self.losses + rise - fall, left=(ups, downs), room=passed)
        return moved, Stretch(self.cell, self.place, end, self.losses, rise - fall, ups, downs)
