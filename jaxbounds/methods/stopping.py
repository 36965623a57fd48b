"""When a run that aims at a relative error stops."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.loop import Totals
from .question import Effort

# Without `datasets`, a run may give up from this share of its cap on.
_PATIENCE = 1 / 30


def stopping_rule(
    errors: Callable[[Totals], Any],
    effort: Effort,
    cap: int,
    excused: Callable[[Totals], Any] = lambda _: False,
) -> Callable[[Totals], bool] | None:
    """Stop once each relative error is reached, is `excused`, or is plainly beyond the default cap."""
    if (aim := effort.rel_error) is None:
        return None

    def enough(totals: Totals) -> bool:
        settled = (errors(totals) <= aim) | excused(totals)
        if effort.datasets is None and totals.datasets >= _PATIENCE * cap:
            # An interval on small weights narrows as 1/N at first, so the √N law would give up too soon.
            at_the_cap = Totals(cap, totals.sums * (cap / totals.datasets))
            settled = settled | (errors(at_the_cap) > 2 * aim)
        return bool(np.all(settled))

    return enough
