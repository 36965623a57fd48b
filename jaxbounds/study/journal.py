"""How far the runs of one cell have got, so that it can go on from there."""

import json
from collections import Counter
from collections.abc import Callable

from ..core.loop import Position
from .codec import decode, encode
from .releases import release
from .store import Record


class Journal:
    """The loop's `Recorder` for a cell. Done again, a cell makes the same runs in the same order."""

    def __init__(self, saved: Record, advanced: Callable[["Journal"], None]) -> None:
        self._key, self._advanced = saved.key, advanced
        self._release = f"{release()}/"
        positions = decode(saved.positions) if saved.positions else {}
        # One tuple, replaced whole, so that a signal never finds its parts out of step.
        self._state = (
            # Other code may draw other datasets, so its unfinished runs start again.
            {name: Position(*each) for name, each in positions.items() if name.startswith(self._release)},
            Counter(json.loads(saved.shares)),
        )
        self._run, self._datasets = "", 1
        self.runs, self.fraction = 0, 0.0  # of the datasets that the present run may use

    def begin(self, fingerprint: str, datasets: int) -> Position | None:
        self.runs += 1
        self._run, self._datasets = f"{self._release}{self.runs}/{fingerprint}/{datasets}", datasets
        return self._state[0].get(self._run)

    def advance(self, position: Position, shares: dict[str, int]) -> None:
        positions, drawn = self._state
        self._state = (
            positions | {self._run: position},
            Counter({x: drawn[x] + shares.get(x, 0) for x in {*drawn, *shares}}),
        )
        self.fraction = 0.0 if position.finished else position.totals[0] / self._datasets
        self._advanced(self)

    def record(self) -> Record:
        positions, drawn = self._state
        return Record(self._key, positions=encode(positions) if positions else None, shares=json.dumps(drawn))
