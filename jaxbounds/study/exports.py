"""The results table as CSV and LaTeX. Users' text stays text in both."""

import math
from typing import Any

import pandas as pd

from ..core.numerals import power
from ..verdicts.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_READINGS = ("claim", "truth", "interval", "claim / truth", "radius / true radius", "verdict", "reason")
_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a row's end, these would be read as options of \\.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "≥": r"$\geq$",
    "δ": r"$\delta$",
    "γ": r"$\gamma$",
    "θ": r"$\theta$",
}


def _no_formula(value: Any) -> Any:
    risky = isinstance(value, str) and any(x.startswith(_FORMULA_STARTS) for x in (value, value.lstrip()))
    return f"'{value}" if risky else value


def to_csv(table: pd.DataFrame) -> str:
    """Every column. Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = [str(name) for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    safe = table.assign(**{name: table[name].map(_no_formula) for name in text})
    return safe.rename(columns=_no_formula).to_csv(index=False, lineterminator="\r\n")


def shown(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _truth(row: Any) -> tuple[str, str]:
    """The estimate and its interval."""
    if row["kind"] == "mean" and pd.notna(row["expectation"]):
        return f"{row['expectation']:.4g}", f"[{row['lower']:.4g}, {row['upper']:.4g}]"
    if pd.isna(row["log10_upper"]):
        return "", ""
    value, lower, upper = (power(row[f"log10_{name}"]) for name in ("probability", "lower", "upper"))
    if row["log10_probability"] == -math.inf < row["log10_upper"]:
        return f"< {upper}", ""
    return value, "exact" if lower == upper and row["guarantee"] == "exact" else f"[{lower}, {upper}]"


def readable(table: pd.DataFrame, swept: list[str]) -> pd.DataFrame:
    """The columns that a reader wants, as text. Numbers come from their logarithms, so none underflows."""
    first = list(dict.fromkeys([*swept, "statistic", "n", "delta", "t", "bound"]))
    rows = []
    for row in table.to_dict("records"):
        claim = power(row["log10_bound"]) if pd.notna(row["log10_bound"]) else shown(row["bound_value"])
        limit = {"at least": "> ", "at most": "< "}.get(row["slack_limit"], "")
        numbers = [
            ("≥ " if row["side"] == "lower" and claim else "") + claim,
            *_truth(row),
            limit + power(row["log10_slack"], 2) if pd.notna(row["log10_slack"]) else "",
            f"{row['radius_ratio']:.3g}" if pd.notna(row["radius_ratio"]) else "",
        ]
        rows.append([*(shown(row[name]) for name in first), *numbers, row["verdict"], shown(row["reason"])])
    names = [*first, *_READINGS]
    text = pd.DataFrame(rows, columns=names, dtype=object)
    return text.loc[:, (text != "").any().to_numpy()]


def _escaped(text: str) -> str:
    return "".join(_LATEX.get(char, char) for char in printable(text))


def to_latex(text: pd.DataFrame, caption: str) -> str:
    """A `longtable` with `booktabs` rules."""
    text = text.drop(columns=["reason"], errors="ignore")
    header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in [text.columns, *text.to_numpy()])
    lines = [
        r"% Needs \usepackage{booktabs,longtable}",
        rf"\begin{{longtable}}{{{'l' * text.shape[1]}}}",
        rf"\caption{{{_escaped(caption)}}} \\",
        *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
        *(r"\toprule", header, r"\midrule", r"\endhead"),
        *rows,
        r"\bottomrule",
        r"\end{longtable}",
    ]
    return "\n".join(lines) + "\n"
