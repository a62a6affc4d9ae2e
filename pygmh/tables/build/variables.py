"""A data frame's columns as the variables of a table, and the rows that conditions select."""

import datetime
import numbers
import operator
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, Integers, compact
from pygmh._base.errors import InputError
from pygmh._base.labels import (
    Levels,
    column_of,
    find_levels,
    positions_of,
    refuse_lookalikes,
    spelling,
    tidy_label,
)
from pygmh._base.text import listing
from pygmh.tables.build.any_form import all_are, labelled_axis
from pygmh.tables.build.direction import as_list
from pygmh.tables.labelled import Axis, stray_words_advice

BLANK = "blank"


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    values: "pd.Series[Any]"
    levels: Levels
    order: Sequence[Hashable] | None = None
    """From lowest to highest, where that is declared."""
    categories: Sequence[Hashable] = ()
    """The levels that are declared, whether or not they occur."""

    @classmethod
    def of(
        cls, data: pd.DataFrame, name: Hashable, order: Sequence[Hashable] | None = None
    ) -> "Variable":
        values = column_of(data, name, "the table")
        levels = _levels(values, repr(name))
        categories: list[Hashable] = []
        if order is not None:
            categories = list(order)
        elif isinstance(values.dtype, pd.CategoricalDtype):
            declared = [tidy_label(level) for level in values.dtype.categories if spelling(level)]
            categories = list(dict.fromkeys(declared))
            order = declared if values.dtype.ordered else None
        return cls(str(name), values, levels, order, categories)

    def with_blank_as_level(self) -> "Variable":
        labels, codes = self.levels.labels, self.levels.codes
        if BLANK not in labels:
            labels = (*labels, BLANK)
        order = self.order and list(dict.fromkeys([*self.order, BLANK]))
        levels = Levels(labels, np.where(codes < 0, labels.index(BLANK), codes))
        return replace(self, levels=levels, order=order)

    def axis(self, rows: Integers) -> tuple[Axis, Integers]:
        """The levels that these rows have, and the position there of each of the variable's."""
        used, _ = compact(self.levels.codes[rows][self.levels.codes[rows] >= 0])
        labels = [self.levels.labels[index] for index in used.tolist()]
        if not all_are(numbers.Real | datetime.date, labels):
            self._limit_labels(labels)
            if self.order is None:
                refuse_lookalikes(labels, repr(self.name), ", or else give the levels' order")
        if len(labels) == 1 and len(self.categories) == 2:
            # An outcome that nobody had is still a column of a 2 x 2 table.
            labels = self._respell_order(self.categories, labels)
        order = None if self.order is None else self._respell_order(self.order, labels)
        present = set(labels)
        arranged = labels if order is None else [label for label in order if label in present]
        position = {label: index for index, label in enumerate(arranged)}
        positions = np.full(len(self.levels.labels), -1)
        positions[used] = [position[self.levels.labels[index]] for index in used.tolist()]
        return labelled_axis(self.name, arranged, order), positions

    def _limit_labels(self, labels: Sequence[Hashable]) -> None:
        if self.order is None:
            remedy = "If it is continuous, it must hold numbers. If it is an id, choose another."
            limits.enforce(
                len(labels),
                limits.LEVELS,
                f"{self.name!r} has too many distinct labels for a table",
                stray_words_advice(self.name, labels) or remedy,
            )

    def _respell_order(
        self, order: Sequence[Hashable], labels: Sequence[Hashable]
    ) -> list[Hashable]:
        """The order in the data's own labels. Unused levels stay, to keep the others' positions."""
        declared = {spelling(level): level for level in order}
        if len(declared) < len(order):
            raise InputError(f"The order of {self.name!r} names a level twice: {listing(order)}.")
        by_spelling = {spelling(label): label for label in labels}
        if unplaced := [repr(label) for label in by_spelling if label not in declared]:
            raise InputError(
                f"The order of {self.name!r} must name every level. Add {listing(unplaced)}."
            )
        return list((declared | by_spelling).values())


def _levels(values: "pd.Series[Any]", name: str) -> Levels:
    if values.dtype != np.float64:
        return find_levels(values, name)
    # A continuous variable has a level for each person, and numbers need no tidying as text.
    codes, distinct = pd.factorize(values.to_numpy(), sort=True)
    return Levels(tuple(int(x) if x.is_integer() else x for x in distinct.tolist()), codes)


def crossings(variables: Sequence[Variable], rows: Integers) -> tuple[Axis, Integers]:
    """The combinations of levels that these rows have, and each row's position among them."""
    position: Integers = np.zeros(len(rows), np.intp)
    if not variables or not len(rows):
        return Axis.numbered("stratum", 1), position
    labels: list[tuple[Hashable, ...]] = [()]
    for variable in variables:
        found = variable.levels
        size = len(found.labels)
        pairs, position = compact(position * size + found.codes[rows])
        labels = [(*labels[pair // size], found.labels[pair % size]) for pair in pairs.tolist()]
    plain = tuple(label[0] if len(variables) == 1 else label for label in labels)
    return Axis(", ".join(variable.name for variable in variables), plain), position


def counts_in(data: pd.DataFrame, name: Hashable, allows_fractions: Flags) -> Floats:
    given = column_of(data, name, "the weights").astype(object)
    counts = pd.to_numeric(given, errors="coerce").to_numpy(np.float64)
    bad = np.flatnonzero(~(np.isfinite(counts) & (counts >= 0)))
    if len(bad):
        value = given.iloc[bad[0]]
        shown = "a blank" if pd.isna(value) or not spelling(value) else repr(value)
        raise InputError(
            f"The weights in {name!r} must be counts of 0 or more, but row {bad[0] + 1} of the "
            f"data has {shown}."
        )
    fractional = np.flatnonzero((counts % 1 > 0) & ~allows_fractions)
    if len(fractional):
        raise InputError(
            f"`weight` takes counts of people, but row {fractional[0] + 1} of the data "
            f"has {counts[fractional[0]]:g} in {name!r}. If these are a survey's weights, give "
            "them as `sampling_weight`: as counts they give wrong p-values. If "
            "they really are counts, add `fractional_counts=True`."
        )
    return counts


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
    return [x if isinstance(x, Condition) else _parse_condition(x) for x in as_list(where)]


def _parse_condition(condition: object) -> Condition:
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
            "subject. Fill it in, or leave the row out with `where`."
        )
    subjects, example, places = repeats(codes, rows)
    if subjects:
        raise InputError(
            f"{text.counted(subjects, 'subject')} would be counted more than once"
            f"{f' in {part}' if part else ''}, such as {name} = {ids.labels[example]} in rows "
            f"{places} of the data. Choose one visit or endpoint with `where`, analyse "
            "each apart with `by`, or remove the duplicates."
        )
