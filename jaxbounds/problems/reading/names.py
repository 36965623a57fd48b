"""What a column's name says of its contents."""

import functools
import re
from enum import Enum


class Role(Enum):
    """Each value completes "is named like …"."""

    INDEX = "a row index"
    WEIGHTS = "weights"
    PERHAPS_WEIGHTS = "counts or weights"
    LABELS = "labels"
    GROUPS = "groups of rows"
    LOSSES = "losses"
    SCORES = "scores"
    IDS = "ids"
    PREDICTIONS = "predictions"
    MODELS = "the models' names"
    PERHAPS_LABELS = "labels or other facts about the rows"


# As pandas, Arrow and R write one.
_INDEX = re.compile(r"(?i)(unnamed: \d+(\.\d+)*|__index_level_\d+__|level_\d+|\.\.\.\d+)?")
# On a name's words, joined by spaces. The first match decides.
_PATTERNS = {
    Role.WEIGHTS: r"(sample ?)?weights?",
    Role.PERHAPS_WEIGHTS: r"counts?|freq(uency)?|prob(ability)?|wg?ts?|(row|case|importance) weights?",
    Role.LABELS: r"labels?|targets?|class|y ?(true|test|val|train)|(ground ?)?truth"
    r"|(true|gold|actual|correct|class|target) ?(labels?|class|values?|answer|y)",
    Role.GROUPS: r"k?fold|split|seed",
    Role.LOSSES: r"(.* )?(loss(es)?|err(ors?)?|mistakes?|wrong|incorrect|r?mse|mae|nll)( .*)?",
    Role.SCORES: r"(.* )?(correct|acc(uracy)?|reward)( .*)?",
    Role.IDS: r"(.* )?(ids?|idx|index|[gu]?uid|qid)|id .*|#|no|nr|(row|example|sample|item|instance|obs"
    r"|observation|case|record|subject|patient|participant|user|image|question)"
    r" ?(id|no|nr|num|number|names?)?",
    Role.PREDICTIONS: r"(.* )?((y ?)?(preds?|predictions?|predicted|proba)|y ?hat)( ?\d+| .*)?",
    Role.MODELS: r"(models?|hypothes[ie]s|classifiers?)( ?name)?",
    Role.PERHAPS_LABELS: r"(y|label|target) ?\d*|(is|has|was) .*"
    r"|(.* )?(labels?|lbl|targets?|class(es)?|truth|gt|outcome|response|answer|category|flag|code|key|type"
    r"|fold|split|seed|group|cluster|batch|subset|partition|domain|site|source|number|year|date|timestamp)"
    r"|true|gold|actual|observed|cls|train|test|val|valid|validation|holdout|run|rep|trial|epoch|step"
    r"|time|month|day|sex|gender|age|race|species|diagnosis|survived|churn|spam|fraud|sentiment|treatment"
    r"|iteration|condition|difficulty|length|price|total|sum",
}
_MOST_LISTED = 24


def words_of(name: str) -> list[str]:
    """In lower case, split at punctuation and before the capitals of camelCase."""
    return re.findall(r"[^\W_]+|^#$", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def role_of(name: str) -> Role | None:
    return _role_of_family(re.sub(r"\d+", "1", name))


@functools.lru_cache(maxsize=1024)
def _role_of_family(name: str) -> Role | None:
    if _INDEX.fullmatch(name):
        return Role.INDEX
    spellings = {" ".join(words_of(each)) for each in (name, name.casefold())}
    matches = (
        role for role, pattern in _PATTERNS.items() for each in spellings if re.fullmatch(pattern, each)
    )
    return next(matches, None)


def listing(names: tuple[str, ...]) -> str:
    """Short enough to read. Numbered families are shortened first, so that a stray column stands out."""
    entries = [f"{name:.60}" for name in names]
    if len(entries) > _MOST_LISTED // 2:
        families: dict[str, list[str]] = {}
        for entry in entries:
            families.setdefault(re.sub(r"[\W_]*\d.*", "#", entry), []).append(entry)
        entries = [
            f"{each[0]} … {each[-1]} ({len(each):,})" if len(each) > 2 else ", ".join(each)
            for each in families.values()
        ]
    if len(entries) > _MOST_LISTED:  # ids and labels are mostly at one end
        entries[_MOST_LISTED // 2 : -_MOST_LISTED // 2] = ["…"]
    return ", ".join(entries)
