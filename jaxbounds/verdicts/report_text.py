"""A report as a readable table."""

import math
from collections import defaultdict
from collections.abc import Sequence

from ..core.numerals import power
from .rules import NOT_APPLICABLE
from .tabular import Row
from .text import DEPENDENT_NOTE, aligned, paragraph, starred, times

_MOST_NAMED = 4


def report_text(rows: Sequence[Row], confidence: float, description: str) -> str:
    checked = [row for row in rows if row["verdict"] != NOT_APPLICABLE]
    groups: dict[tuple[object, ...], list[Row]] = defaultdict(list)
    for row in checked:
        groups[row["statistic"], row["n"], row["delta"], row["kind"]].append(row)
    mixed = len({row["method"] for row in checked}) > 1
    unmet = dict.fromkeys(
        f"{row['bound']}: {NOT_APPLICABLE}: {row['reason']}"
        for row in rows
        if row["verdict"] == NOT_APPLICABLE
    )
    blocks = [
        paragraph(description),
        *(_block(group, mixed) for group in groups.values()),
        paragraph("\n".join(unmet)),
        paragraph("\n".join(_footnotes(checked, confidence)) if checked else _nothing_checked(rows)),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _block(rows: list[Row], mixed: bool) -> list[str]:
    first = rows[0]
    if first["kind"] == "tail":  # the loosest first, at each t
        rows = sorted(
            rows, key=lambda row: (-row["t"], 0) if row["delta"] else (row["t"], -row["log10_bound"])
        )
    columns = {"bound": [starred(row) for row in rows]}
    if first["kind"] == "tail" and first["delta"] is None:
        columns["event"] = [_event(row, ".10g") for row in rows]
    elif first["kind"] == "tail":
        columns["radius"] = [_event(row, ".4g") for row in rows]
        columns["ratio"] = [times(row["radius_ratio"]) for row in rows]
    if first["kind"] == "mean":
        columns["claim"] = [_side(row) + f"{row['bound_value']:.4g}" for row in rows]
        columns["true mean"] = [_interval(row["expectation"], row["lower"], row["upper"]) for row in rows]
    else:
        columns["claim"] = [_side(row) + power(row["log10_bound"]) for row in rows]
        columns["true P" if first["kind"] == "tail" else "true P(fails)"] = [_truth(row) for row in rows]
    columns["slack"] = [_slack(row) for row in rows]
    if mixed:
        columns["method"] = [row["method"] for row in rows]
    columns["verdict"] = [row["verdict"] for row in rows]
    return [
        *paragraph(_heading(first)),
        *aligned([list(columns), *zip(*columns.values(), strict=True)]),
        *_notes(rows),
    ]


def _heading(row: Row) -> str:
    subject = {"tail": "{}", "mean": "mean of {}", "failure": "data-dependent bounds on {}"}[row["kind"]]
    heading = f"{subject.format(row['statistic'])} at n = {row['n']:,}"
    if row["delta"] is not None:
        heading += f", δ = {row['delta']:g}"
    if row["true_radius"] is not None:
        radius = _interval(row["true_radius"], row["true_radius_lower"], row["true_radius_upper"])
        heading += f": the true radius is {radius} ({row['radius_method']})"
    return heading


def _notes(rows: list[Row]) -> list[str]:
    """Each distinct reason once, with the bounds that it is about."""
    about: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for reason in filter(None, row["reason"].split("; ")):
            about[reason].append(row)
    lines = []
    for reason, some in about.items():
        names = [row["bound"] if row["delta"] or row["t"] is None else f"t = {row['t']:.10g}" for row in some]
        names = list(dict.fromkeys(names))
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        subject = "" if len(some) == len(rows) else f"{', '.join(names[:_MOST_NAMED])}{more}: "
        lines += paragraph(f"({subject}{reason})", indent="  ")
    return lines


def _nothing_checked(rows: Sequence[Row]) -> str:
    if any(row["reason"].endswith(f"not of {row['statistic']}") for row in rows):
        return "Nothing was checked. Set the option `statistic` to one that these bounds speak of."
    return "Nothing was checked. Give other bounds, or a problem that has what these need."


def _footnotes(rows: list[Row], confidence: float) -> list[str]:
    longest: dict[str, int] = defaultdict(int)
    for row in rows:
        longest[row["method"]] = max(longest[row["method"]], row["datasets"])
    methods = ", ".join(name + f" (up to {most:,} datasets)" * (most > 0) for name, most in longest.items())
    guarantees = {row["guarantee"] for row in rows}
    lines = [f"Method: {methods}."]
    if guarantees != {"exact"}:
        lines[0] += f" Chance that any verdict is wrong: at most {1 - confidence:.3g}"
        lines[0] += ", asymptotically." if "asymptotic" in guarantees else "."
    meanings = ["slack = claim / truth" + " (inverted for a lower bound)" * any(map(_side, rows))]
    if any(row["true_radius"] is not None for row in rows):
        meanings.append("ratio = radius / true radius")
    lines.append("; ".join(meanings) + ". Verdicts speak of these points only.")
    if all(row["kind"] == "mean" for row in rows):
        lines.append("For bounds on a tail, give t or delta.")
    if any(row["distribution_dependent"] for row in rows):
        lines.append(DEPENDENT_NOTE)
    return lines


def _event(row: Row, style: str) -> str:
    return f"{'>' if row['strict'] else '≥'} {row['t']:{style}}"


def _side(row: Row) -> str:
    return "≥ " if row["side"] == "lower" else ""


def _interval(value: float, lower: float, upper: float) -> str:
    sharp = upper - lower <= 1e-5 * abs(value)
    return f"{value:.4g}" if sharp else f"{value:.4g} [{lower:.4g}, {upper:.4g}]"


def _truth(row: Row) -> str:
    value, lower, upper = (row[f"log10_{name}"] for name in ("probability", "lower", "upper"))
    if value == -math.inf:
        return "0 exactly" if upper == -math.inf else f"< {power(upper, 2)}"
    reach = max(10 ** min(upper - value, 9) - 1, 1 - 10 ** (lower - value))
    if reach >= 0.99:
        return f"{power(value, 2)} (< {power(upper, 2)})"
    if row["guarantee"] == "exact" and reach < 1e-3:
        return power(value)
    return f"{power(value)} ±{math.ceil(1000 * reach) / 10 if reach < 0.01 else math.ceil(100 * reach):g}%"


def _slack(row: Row) -> str:
    if row["log10_slack"] is None:
        return "-"
    prefix = {None: "", "at least": "> ", "at most": "< "}[row["slack_limit"]]
    return f"{prefix}{power(row['log10_slack'], 3 if abs(row['log10_slack']) < 3 else 2)}×"
