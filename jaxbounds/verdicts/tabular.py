"""Results that are a list of rows, and their exports."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from .rules import FAILURES, NOT_APPLICABLE

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]


@dataclass(frozen=True, repr=False)
class Tabular:
    columns: ClassVar[dict[str, str]]  # each column's pandas type
    rows: list[Row]
    confidence: float  # for all the rows at once
    description: str = ""  # of the problem

    def __repr__(self) -> str:
        return str(self)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @property
    def violations(self) -> list[Row]:
        """The rows whose verdict is `violated` or `likely violated`."""
        return [row for row in self.rows if row.get("verdict") in FAILURES]

    @property
    def nothing_applies(self) -> bool:
        """Whether every row is `not applicable`. An empty `violations` then vouches for nothing."""
        return all(row.get("verdict") == NOT_APPLICABLE for row in self.rows)

    def to_pandas(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows, columns=list(self.columns)).astype(self.columns)

    def to_json(self) -> str:
        """A list of objects, one a line. A number that is not finite is null."""
        rows = (
            {name: None if isinstance(x, float) and not math.isfinite(x) else x for name, x in row.items()}
            for row in self.rows
        )
        return "[\n" + ",\n".join(json.dumps(row, allow_nan=False) for row in rows) + "\n]"
