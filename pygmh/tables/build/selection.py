"""Which rows of data are analysed: conditions on them, and one row for each subject."""

import operator
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh._base.arrays import Flags, Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import (
    Levels,
    column_of,
    find_levels,
    positions_of,
    refuse_lookalikes,
    spelling,
)
from pygmh.tables.build.events import as_list

Where: TypeAlias = str | Sequence["str | Condition"] | Mapping[Hashable, Any] | None

_CONDITION = re.compile(r"\s*(.+?)\s*(!=|<=|>=|==?|<|>)\s*(.*?)\s*", re.DOTALL)
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Condition(NamedTuple):
    column: Hashable
    relation: str
    values: Sequence[Any]
    """An empty spelling stands for a blank."""

    @property
    def is_comparison(self) -> bool:
        return self.relation in COMPARISONS

    def __str__(self) -> str:
        shown = [spelling(value) or "blank" for value in self.values]
        joint = "and" if self.relation == "!=" else "or"
        return f"{self.column} {self.relation} {text.listing(shown, joint)}"

    def holds(self, data: pd.DataFrame) -> Flags:
        name = repr(self.column)
        levels = find_levels(column_of(data, self.column, "the condition"), name)
        if self.is_comparison:
            try:
                numbers, bound = np.array(levels.labels, np.float64), float(*self.values)
            except (TypeError, ValueError):
                raise InputError(
                    f"The condition {self} compares numbers, so {name} and the bound must be "
                    "numbers. Use = or != with a list of values."
                ) from None
            return np.isin(levels.codes, np.flatnonzero(COMPARISONS[self.relation](numbers, bound)))
        refuse_lookalikes(levels.labels, name)
        named = [value for value in self.values if spelling(value)]
        blank = [-1] if len(named) < len(self.values) else []
        codes = positions_of(named, levels.labels, "value", name) + blank
        return np.isin(levels.codes, codes, invert=self.relation == "!=")


def conditions(where: Where) -> list[Condition]:
    if isinstance(where, Mapping):
        return [
            Condition(name, "=", ["" if pd.isna(x) else x for x in as_list(values) or [None]])
            for name, values in where.items()
        ]
    return [x if isinstance(x, Condition) else _parsed(x) for x in as_list(where)]


def _parsed(condition: object) -> Condition:
    parts = _CONDITION.fullmatch(condition) if isinstance(condition, str) else None
    if parts is None:
        raise InputError(
            f"The condition {condition!r:.80} cannot be read. Write it as FASFL=Y, VISIT=4|8, "
            "DTYPE!=LOCF or AGE>=65."
        )
    name, relation, values = parts.groups()
    return Condition(name, "=" if relation == "==" else relation, values.split("|"))


def selected_rows(data: pd.DataFrame, where: Where) -> tuple[Flags, list[str]]:
    """The rows that meet every condition, and a sentence that says so."""
    chosen, given = np.ones(len(data), bool), conditions(where)
    if not given:
        return chosen, []
    for condition in given:
        chosen &= condition.holds(data)
    words = " and ".join(map(str, given))
    if not chosen.any():
        raise InputError(
            f"No row of the data has {words}. To keep either of two values, write COL=A|B."
        )
    return chosen, [f"Only rows with {words}: {chosen.sum():,} of {len(data):,}."]


def repeats(codes: Integers, rows: Integers) -> tuple[int, int, str]:
    """How many subjects have several of these rows; one's code; and its rows, counted from 1."""
    repeated = np.flatnonzero(np.bincount(codes) > 1)
    if not len(repeated):
        return 0, -1, ""
    return len(repeated), repeated[0], text.listing((rows[codes == repeated[0]] + 1).tolist())


def refuse_repeated_subjects(ids: Levels, name: Hashable, rows: Integers, part: str) -> None:
    codes = ids.codes[rows]
    if (codes < 0).any():
        raise InputError(
            f"Row {rows[codes < 0][0] + 1} of the data has no {name!r}, so it may repeat a "
            "subject. Fill it in, or leave the row out with where (--where)."
        )
    subjects, example, places = repeats(codes, rows)
    if subjects:
        raise InputError(
            f"{text.counted(subjects, 'subject')} would be counted more than once"
            f"{f' in {part}' if part else ''}, such as {name} = {ids.labels[example]} in rows "
            f"{places} of the data. Choose one visit or endpoint with where (--where), analyse "
            "each apart with by (--by), or remove the duplicates."
        )
