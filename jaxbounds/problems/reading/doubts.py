"""Refusing columns that may or may not be hypotheses, with the options that settle it."""

from ...core.errors import InputError
from .names import Role, words_of
from .sheet import Sheet
from .strays import is_whole, look_like_predictions, strays


def require_no_doubt(sheet: Sheet, hypotheses: list[int], named: list[Role | None], kept: set[int]) -> None:
    """First by the columns' names, then by their numbers."""
    most_say_loss = 2 * sum(named[index] is Role.LOSSES for index in hypotheses) > len(hypotheses)
    doubts = {index: _doubt_by_name(sheet, index, named[index], most_say_loss) for index in hypotheses}
    unclear = [index for index in hypotheses if doubts[index] and index not in kept]
    if not unclear:
        doubts = {hypotheses[at]: doubt for at, doubt in strays(sheet.values[:, hypotheses]).items()}
        unclear = sorted(index for index in doubts.keys() - kept if named[index] is not Role.LOSSES)
    if unclear:
        others, handles = len(unclear) - 1, sheet.handles(unclear)
        raise InputError(
            f"{sheet.column(unclear[0])} {doubts[unclear[0]]}. "
            + (f"The same or another doubt falls on {others:,} more. " if others else "")
            + f"Pass ignore={handles} to drop, or keep={handles} to read as losses"
        )


def _doubt_by_name(sheet: Sheet, index: int, role: Role | None, most_say_loss: bool) -> str | None:
    if sheet.names is None or role is Role.LOSSES or not (role or most_say_loss):
        return None
    name, whole = sheet.names[index], is_whole(sheet.values[:, index])
    if role is Role.INDEX:
        return "has no name"
    if role in (Role.WEIGHTS, Role.PERHAPS_WEIGHTS):
        return f"is named like weights. If it holds them, pass weights={name!r}"
    if role is Role.SCORES:
        return "is named like scores. If the table holds those, pass higher_is_better=True"
    if role is Role.PREDICTIONS:
        return "is named like predictions, but a table holds the loss of each prediction"
    # A model may well be called random_split, and then fractions show that it is one.
    if role is not None and (whole or len(words_of(name)) == 1):
        return f"is named like {role.value}"
    return "is not named like losses, as the others are" if most_say_loss and whole else None


def require_no_predictions(sheet: Sheet, hypotheses: list[int], labels: int) -> None:
    if look_like_predictions(sheet.values[:, hypotheses], sheet.values[:, labels]):
        raise InputError(
            f"the other columns follow {sheet.column(labels)} as predictions would, but a table holds the "
            f"loss of each prediction. If they are losses, pass ignore={sheet.handles([labels])}"
        )
