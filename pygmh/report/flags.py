"""What the classes of a table of results add up to, and the words for it."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import pandas as pd

from pygmh._base import text
from pygmh.dif.followup.counts import is_flagged

Row: TypeAlias = Mapping[Any, Any]
"""One row of a table of results."""

SIZES = {"C": "large", "B": "moderate", "A": "negligible", "?": "inconclusive", "": "unclassified"}
INCONCLUSIVE = "An inconclusive item is in class A, but its data cannot rule out large DIF."
_INCONCLUSIVE_COLUMNS = {"dif_class": "inconclusive", "previous_class": "previous_inconclusive"}


def records(table: pd.DataFrame) -> list[Row]:
    """Several times as fast as `to_dict`."""
    names = table.columns.tolist()
    columns = [table[name].tolist() for name in names]
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def verdict(row: Row) -> str:
    """The class's letter, or "?" for an inconclusive A."""
    return "?" if row.get("inconclusive") else str(row["dif_class"][:1])


def size_counts(rows: list[Row]) -> dict[str, int]:
    counts = Counter(map(verdict, rows))
    return {size: counts[letter] for letter, size in SIZES.items()}


def flagged(rows: list[Row]) -> list[Row]:
    """The rows in class B or C: large ones first, and then by the size of the effect."""
    chosen = (row for row in rows if is_flagged(row["dif_class"]))
    return sorted(chosen, key=lambda row: (verdict(row), _size(row)), reverse=True)


def _size(row: Row) -> float:
    """An effect size that is withheld is a two-score item's, whose SD is about a half."""
    return float(abs(2 * row["smd"] if math.isnan(row["effect_size"]) else row["effect_size"]))


def needs_purification(row: Row) -> bool:
    return _is_flag_that_is_not_shared(row["dif_class"], row.get("class_unpurified"))


def is_lost_by_purification(row: Row) -> bool:
    return _is_flag_that_is_not_shared(row.get("class_unpurified", ""), row["dif_class"])


def _is_flag_that_is_not_shared(dif_class: str, other: str | None) -> bool:
    """A flag in the other direction is another flag."""
    return other is not None and is_flagged(dif_class) and not other.endswith(dif_class[-1])


_MARKS: dict[str, tuple[Callable[[Row], bool], str]] = {
    "?": (lambda row: verdict(row) == "?", "Inconclusive: large DIF is not ruled out."),
    "†": (needs_purification, "Flagged only with purification."),
    "‡": (is_lost_by_purification, "Flagged only without purification."),
}


def marked_class(row: Row) -> str:
    marks = "".join(mark for mark, (applies, _) in _MARKS.items() if applies(row))
    return f"{row['dif_class'] or 'none'}{marks}"


def marks_explained(rows: list[Row]) -> str:
    """What the marks that these rows have mean."""
    return " ".join(
        f"{mark}\N{NO-BREAK SPACE}{meaning}"
        for mark, (applies, meaning) in _MARKS.items()
        if any(map(applies, rows))
    )


def shown_class(row: Row, column: str = "dif_class") -> str:
    """One of a row's classes, with its question mark if it is inconclusive."""
    is_inconclusive = row.get(_INCONCLUSIVE_COLUMNS.get(column))
    return f"{row[column]}{'?' if is_inconclusive else ''}"


def with_classes(rows: Iterable[Row], column: str = "dif_class", name: str = "item") -> str:
    return ", ".join(
        f"{row[name]}\N{NO-BREAK SPACE}({shown_class(row, column) or 'no class'})" for row in rows
    )


def headline(table: pd.DataFrame) -> list[str]:
    """Sentences that count distinct items, and begin with those that were not tested."""
    item, classes = table["item"], table["dif_class"]
    items, classed = item.nunique(), item[classes != ""].nunique()
    if not classed:
        return ["No item could be classed, so this analysis says nothing about DIF."]
    of_all = f"of {text.counted(items, 'item')}"
    sentences = []
    if classed < items:
        sentences.append(f"{items - classed:,} {of_all} could not be classed.")
    if partly := item[classes == ""].nunique() - (items - classed):
        sentences.append(f"{partly:,} {of_all} could be classed in only some comparisons.")
    with_flag = set(item[classes.map(is_flagged)])
    if with_flag:
        sentences.append(f"{len(with_flag):,} {of_all} {_is(len(with_flag))} flagged for review.")
    elif sentences:
        sentences.append("Those that could be classed have no flag.")
    else:
        sentences.append(f"No item is flagged for review, out of {items:,}.")
    if unsure := len(set(item[table["inconclusive"]]) - with_flag):
        counted = text.counted(unsure, "other item" if with_flag else "item")
        where = " in at least one comparison" if len(table) > items else ""
        sentences.append(
            f"{counted} {_is(unsure)} inconclusive{where}: the data cannot rule out large DIF."
        )
    return sentences


def _is(count: int) -> str:
    return "is" if count == 1 else "are"
