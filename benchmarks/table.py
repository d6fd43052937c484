"""The table of results."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    rig: str
    other: str
    ratio: str
    target: str
    result: str


def at_least(value: float, target: float) -> str:
    if math.isnan(value):
        return "lost in noise"
    return "met" if value >= target else "missed"


def at_most(value: float, target: float) -> str:
    return at_least(-value, -target)


def markdown(rows: Iterable[Row]) -> str:
    lines = ["| Measure | Rig | Other side | Ratio | Target | Result |", "|---|---|---|---|---|---|"]
    lines += [f"| {' | '.join(vars(row).values())} |" for row in rows]
    return "\n".join(lines)
