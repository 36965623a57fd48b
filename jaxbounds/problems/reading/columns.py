"""Which columns are hypotheses, which holds the weights, and which only describe the rows."""

import re
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from .doubts import require_no_doubt, require_no_predictions
from .names import Role, role_of
from .sheet import Sheet, number
from .strays import can_be_index, is_whole

MISSING = re.compile(r"(?i)|n/?a|<na>|nan|nat|none|null|#.*[!?]|#n/a|[-–—?.]")
# Text that may stand for a loss, such as 0,5 or 12% or yes. Dates and file names do not.
_LOSS_LIKE = re.compile(
    r"(?i)(?!\d+[-/.]\d+[-/.]\d+|.*\.[a-z]+$)\W*\d.*|[ynft]|(np\.\w+|tensor|array)\(.*"
    r"|yes|no|(in)?correct|right|wrong|pass|fail|wahr|falsch|vrai|faux"
)


class Roles(NamedTuple):
    hypotheses: list[int]
    weight: int | None
    set_aside: list[str]  # each with its reason


def roles_of(sheet: Sheet, weight: str | None, ignore: Any, keep: Any, scores: bool) -> Roles:
    """With `scores`, the caller has said that higher is better."""
    ignored, kept = _chosen("ignore", sheet, ignore), _chosen("keep", sheet, keep)
    chosen = ignored | kept
    named = [role_of(name) for name in sheet.names or []] or [None] * sheet.values.shape[1]
    named = [Role.LOSSES if scores and role is Role.SCORES else role for role in named]
    weights = _chosen("weights", sheet, weight) or (
        {index for index, role in enumerate(named) if role is Role.WEIGHTS} - chosen
    )
    if len(weights) > 1:
        both = " and ".join(sheet.column(index) for index in sorted(weights))
        raise InputError(f"{both} both hold weights: drop one with ignore=")
    hypotheses: list[int] = []
    set_aside = []
    for index, role in enumerate(named):
        if index in weights:
            continue
        reason = "ignored" if index in ignored else None
        if index not in chosen:
            reason = _reason_to_set_aside(sheet, index, role, leading=not hypotheses)
        if reason is None:
            hypotheses.append(index)
        else:
            set_aside.append(f"{sheet.column(index)}: {reason}")
    require_numbers(sheet, sorted([*hypotheses, *weights]))
    if not hypotheses:
        found = "; ".join(set_aside[:3]) or "only weights"
        raise InputError(f"no column holds losses ({found}). In a text file, check delimiter= and skip_rows=")
    require_no_doubt(sheet, hypotheses, named, kept)
    for index in {index for index, role in enumerate(named) if role is Role.LABELS} - chosen - weights:
        require_no_predictions(sheet, hypotheses, index)
    return Roles(hypotheses, min(weights, default=None), set_aside)


def require_numbers(sheet: Sheet, columns: list[int] | None = None) -> None:
    """Name the first cell, in reading order, that is not a finite number. None checks a bare array."""
    bad = ~np.isfinite(sheet.values)[:, slice(None) if columns is None else columns]
    if not bad.any():
        return
    row, index = divmod(int(bad.argmax()), bad.shape[1])
    index = index if columns is None else columns[index]
    text = sheet.texts.get(index, {}).get(row, str(sheet.values[row, index]))
    fault = f"holds {text!r:.60}, which is not a finite number" if text else "is empty"
    if columns is None:
        raise InputError(f"losses[{row}][{index}] {fault}")
    remedy = f"Mend the cell, or drop the column with ignore={sheet.handles([index])}"
    if sheet.last_cells and "," in text and np.isfinite(number(text.replace(",", "."))):
        remedy = "If the comma is the decimal mark, pass decimal=','; write no thousands separators"
    elif re.fullmatch(r"[-−]?\d{1,3}([,.'\s]\d{3})+([.,]\d+)?", text):
        remedy = "Write the numbers without thousands separators"
    elif sheet.last_cells and row < 10 and bad[row].all():
        remedy = "If the table starts further down, pass skip_rows= with the number of lines above its header"
    raise InputError(f"{sheet.place(row)}, {sheet.column(index)} {fault}. {remedy}")


def _chosen(option: str, sheet: Sheet, wanted: Any) -> set[int]:
    """Columns by name or, where no name matches, by position from 0."""
    found, width = set(), sheet.values.shape[1]
    for each in (
        [] if wanted is None else wanted if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]
    ):
        name = str(each).strip()
        matches = {index for index, known in enumerate(sheet.names or []) if known == name}
        if not matches and not (name.isdecimal() and int(name) < width):
            known = f"{sheet.names!r:.200}" if sheet.names else f"numbered 0 to {width - 1}"
            raise InputError(f"{option} names {each!r:.60}, which is no column. The columns are {known}")
        found |= matches or {int(name)}
    return found


def _reason_to_set_aside(sheet: Sheet, index: int, role: Role | None, leading: bool) -> str | None:
    """For a column that is plainly no hypothesis."""
    column, texts = sheet.values[:, index], sheet.texts.get(index, {}).values()
    wordy, has_name = bool(texts) and np.isnan(column).all(), bool(sheet.names and sheet.names[index])
    words = [text for text in texts if not MISSING.fullmatch(text)]
    if wordy and not has_name and not any(texts):
        return "empty"
    if index in sheet.index:
        return Role.INDEX.value
    if (
        role is Role.INDEX
        and (has_name or leading)
        and (can_be_index(column) or (has_name and is_whole(column)))
    ):
        return role.value
    if role is Role.GROUPS or (role is Role.IDS and (words or can_be_index(column))):
        return role.value
    if role is Role.LABELS:
        return "labels (the other columns must be losses, not predictions)"
    if role is Role.MODELS and wordy:
        raise InputError(
            f"{sheet.column(index)} suggests a row for each hypothesis, but rows must be outcomes. "
            f"Transpose the table, or pass ignore={sheet.handles([index])} if they are"
        )
    like_losses = 2 * sum(bool(_LOSS_LIKE.fullmatch(word)) for word in words) >= len(words)
    if wordy and (role is Role.PERHAPS_LABELS or not like_losses):
        return "text"
    return None
