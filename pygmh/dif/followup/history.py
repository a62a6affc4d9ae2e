"""Counts of classes, and each flag beside that of an earlier run."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pygmh.dif.statistics.small_samples import dif_sd

CLASSES = ("no_class", "A", "B-", "B+", "C-", "C+")
COUNT_COLUMNS = ("items", *CLASSES, "inconclusive")
SUMMARY_COLUMNS = (*COUNT_COLUMNS, "patterns", "flags_by_chance", "dif_sd")


def is_flagged(dif_class: str) -> bool:
    """Whether the class is B or C, single or doubled."""
    return dif_class.startswith(("B", "C"))


def class_counts(classes: Iterable[str], inconclusive: Iterable[bool]) -> dict[str, int]:
    """How many items there are, and how many in each class, doubled classes with the single ones.

    The inconclusive items are a part of class A.

    Examples:
        >>> class_counts(["A", "AA", "CC-", ""], [True, False, False, False])
        {'items': 4, 'no_class': 1, 'A': 2, 'B-': 0, 'B+': 0, 'C-': 1, 'C+': 0, 'inconclusive': 1}
    """
    found = Counter(name[:1] + name.lstrip("ABC") or "no_class" for name in classes)
    by_class = {name: found[name] for name in CLASSES}
    return {"items": found.total(), **by_class, "inconclusive": int(sum(inconclusive))}


def comparison_summary(rows: pd.DataFrame) -> dict[str, float]:
    """`SUMMARY_COLUMNS`, from one comparison's results. Its patterns are a part of class A."""
    columns = {str(name): np.asarray(column) for name, column in rows.items()}
    return class_counts(columns["dif_class"], columns["inconclusive"]) | {
        "patterns": int(np.sum(columns["pattern"] != "")),
        "flags_by_chance": float(rows["chance_flag"].astype(float).sum(min_count=1)),
        "dif_sd": dif_sd(columns),
    }


PREVIOUS_COLUMNS = ("previous_class", "previous_delta", "flag_history", "previous_inconclusive")

_OTHER_SIGN = str.maketrans("+-", "-+")


class EarlierRow(NamedTuple):
    """One result of the earlier run, or a flag that was still open after it.

    `form` is empty if it is pooled, or if there was no plan.
    """

    form: str
    scale: str
    item: str
    group: str
    reference: str
    focal: str
    dif_class: str
    delta: float
    n_matched: int
    inconclusive: bool

    @property
    def place(self) -> tuple[str, str, frozenset[str]]:
        """The item and the comparison, whichever group is the reference."""
        return self.item, self.group, frozenset((self.reference, self.focal))

    def from_the_other_side(self) -> "EarlierRow":
        return self._replace(
            reference=self.focal,
            focal=self.reference,
            dif_class=self.dif_class.translate(_OTHER_SIGN),
            delta=0.0 - self.delta,
        )


def previous_columns(rows: pd.DataFrame, earlier: Iterable[EarlierRow]) -> pd.DataFrame:
    """`PREVIOUS_COLUMNS` for each row of results, whose labels are text.

    An earlier row counts if it has the same item, variable and two groups. Of several, a classed
    one from the same form is taken, or else the pooled one, or else the gravest.
    """
    by_item: dict[tuple[str, ...], list[EarlierRow]] = defaultdict(list)
    for row in earlier:
        for side in (row, row.from_the_other_side()):
            by_item[side.item, side.group, side.reference, side.focal].append(side)
    names = "form forms scale dif_class inconclusive item group reference focal".split()
    found = []
    for values in rows.reindex(columns=names, fill_value="").to_numpy():
        form, forms, scale, now, is_inconclusive, *place = values
        candidates = by_item[tuple(place)]
        if (then := _nearest(candidates, form, scale)) is None:
            found.append(("", math.nan, flag_history("", now, can_clear=False), False))
            continue
        # One form's A does not clear a pooled flag, nor a pooled A the flag of one form.
        had_several_forms = len({row.form for row in candidates} - {""}) > 1
        is_unlike = had_several_forms and (forms not in ("", 0, 1) if then.form else form != "")
        history = flag_history(then.dif_class, now, can_clear=not (is_inconclusive or is_unlike))
        found.append((then.dif_class, then.delta, history, then.inconclusive))
    return pd.DataFrame(found, rows.index, list(PREVIOUS_COLUMNS))


def flag_history(then: str, now: str, *, can_clear: bool) -> str:
    """What became of an item's flag. An inconclusive A cannot clear one.

    Examples:
        >>> [flag_history("B-", now, can_clear=True) for now in ("C-", "B+", "A", "")]
        ['repeated', 'reversed', 'cleared', 'open']
        >>> flag_history("B-", "A", can_clear=False), flag_history("A", "B-", can_clear=True)
        ('open', 'new')
    """
    if not is_flagged(then):
        return "new" if is_flagged(now) else ""
    if is_flagged(now):
        return "repeated" if then[-1] == now[-1] else "reversed"
    return "cleared" if now and can_clear else "open"


def absent_flags(tables: Iterable[pd.DataFrame], earlier: Sequence[EarlierRow]) -> list[EarlierRow]:
    """The earlier flags that no row of these results repeats, clears or holds open.

    They are handed on to the next run, so that a flag outlasts a sitting without its item or form.
    Where the earlier run pooled an item, only the pooled flag counts.
    """
    names = ["flag_history", "item", "group", "reference", "focal"]
    rows = (row for table in tables for row in table.reindex(columns=names).to_numpy())
    taken_up = {(item, group, frozenset(pair)) for history, item, group, *pair in rows if history}
    pooled = {row.place for row in earlier if not row.form and row.dif_class}
    return [
        row
        for row in earlier
        if is_flagged(row.dif_class) and row.place not in taken_up
        if not (row.form and row.place in pooled)
    ]


def _nearest(rows: list[EarlierRow], form: str, scale: str) -> EarlierRow | None:
    if any(is_flagged(row.dif_class) for row in rows if row.scale == scale):
        rows = [row for row in rows if not row.inconclusive]  # It must not hide a flag.

    def preference(row: EarlierRow) -> tuple[bool, bool, bool, bool, str, int]:
        is_classed, is_pooled = row.dif_class != "", row.form == ""
        letter = row.dif_class[:1]
        return row.scale == scale, is_classed, row.form == form, is_pooled, letter, row.n_matched

    return max(rows, key=preference, default=None)
