"""An earlier run's class and delta beside each item, and the flags that stay open."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from pygmh.dif.followup.counts import is_flagged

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


def absent_flags(tables: Iterable[pd.DataFrame], earlier: Iterable[EarlierRow]) -> list[EarlierRow]:
    """The earlier flags that no row of these results takes over or settles.

    They are handed on to the next run, so that a flag outlasts a sitting without its item.
    """
    present, settled = set(), set()
    names = "form dif_class inconclusive item group reference focal".split()
    for table in tables:
        for values in table.reindex(columns=names, fill_value="").to_numpy():
            form, dif_class, is_inconclusive, item, group, *compared = values
            place = item, group, frozenset(compared)
            present.add((form, place))
            if dif_class and not is_inconclusive:
                settled.add(place)

    def is_absent(row: EarlierRow) -> bool:
        place = row.item, row.group, frozenset((row.reference, row.focal))
        return place not in settled and (row.form, place) not in present

    return [row for row in earlier if is_flagged(row.dif_class) and is_absent(row)]


def _nearest(rows: list[EarlierRow], form: str, scale: str) -> EarlierRow | None:
    def preference(row: EarlierRow) -> tuple[bool, bool, bool, bool, str, int]:
        is_classed, is_pooled = row.dif_class != "", row.form == ""
        letter = row.dif_class[:1]
        return row.scale == scale, is_classed, row.form == form, is_pooled, letter, row.n_matched

    return max(rows, key=preference, default=None)
