"""Responses that come as one row for each person and item."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh._base.arrays import Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import (
    Blank,
    as_pandas,
    column_of,
    distinct_values,
    positions_of,
    spelling,
    tidy_label,
    values_of,
)
from pygmh.dif.input.scoring import one_or_many


@dataclass(frozen=True, eq=False, repr=False)
class LongResponses:
    """Responses that `detect_dif` accepts in place of a people x items table.

    `long_responses` makes them. Index them with a list of items to keep only those.

    Examples:
        >>> import pandas as pd
        >>> import pygmh
        >>> rows = pd.DataFrame({"id": [1, 1, 2], "item": ["Q10", "Q2", "Q2"], "score": [1, 0, 1]})
        >>> responses = pygmh.long_responses(rows, "id", "item", "score")
        >>> responses.columns
        ('Q2', 'Q10')
        >>> responses[["Q2"]]
        LongResponses(2 people, 1 item)
    """

    index: "pd.Index[Any]"
    """The people."""
    columns: tuple[Hashable, ...]
    """The items, in order of name."""
    _data: pd.DataFrame
    _score: Hashable
    _person_of_row: Integers
    _rows_of_item: Mapping[Hashable, Integers]

    def __getitem__(self, items: Sequence[Hashable]) -> "LongResponses":
        known = list(self._rows_of_item)
        chosen = positions_of(one_or_many(items), known, "item", "the data")
        return replace(self, columns=tuple(known[position] for position in chosen))

    def __repr__(self) -> str:
        people, items = text.people(len(self.index)), text.counted(len(self.columns), "item")
        return f"LongResponses({people}, {items})"

    def by_item(self) -> Iterator[tuple[Integers, Any]]:
        """For each item, who was given it and what they answered."""
        scores = values_of(self._data[self._score])
        for item in self.columns:
            rows = self._rows_of_item[item]
            yield self._person_of_row[rows], scores[rows]

    def per_person(self, name: Hashable) -> "pd.Series[Any]":
        """A column such as the group, with one value for each person.

        Args:
            name: The column. Its value may be blank on some of a person's rows.

        Returns:
            The values, indexed by person.

        Raises:
            InputError: If a person has two different values.
        """
        codes, labels = _labels(column_of(self._data, name, "each person's value"))
        # A value may stand on only some of a person's rows, with blanks on the others.
        row_of_person = np.empty(len(self.index), np.intp)
        row_of_person[self._person_of_row] = np.arange(len(codes))
        row_of_person[self._person_of_row[codes >= 0]] = np.flatnonzero(codes >= 0)
        expected = codes[row_of_person][self._person_of_row]
        if len(clashes := np.flatnonzero((codes >= 0) & (codes != expected))):
            row = clashes[0]
            raise InputError(
                f"Person {self.index[self._person_of_row[row]]} has both {labels[codes[row]]!r} "
                f"and {labels[expected[row]]!r} in {name!r}. Give each person one value."
            )
        return self._data[name].iloc[row_of_person].set_axis(self.index)


def long_responses(data: Any, person: Hashable, item: Hashable, score: Hashable) -> LongResponses:
    """Read rows of (person, item, score) without building the people x items table.

    Each person has at most one row for each item, and an absent row is a blank.

    Args:
        data: A pandas, polars or Arrow table.
        person: The column that says whose response a row holds.
        item: The column that names the item.
        score: The column of scores, or of raw answers that a key will score.

    Returns:
        The responses, for `detect_dif`. Their `per_person` gives the group and other columns.

    Raises:
        InputError: If a row lacks its person or item, or a person has an item twice.

    Notes:
        Time and memory follow the number of rows, which suits a large pool of items.

    Examples:
        >>> import pandas as pd
        >>> import pygmh
        >>> rows = pd.DataFrame(
        ...     [("Ann", "Q1", 1, "f"), ("Ann", "Q2", 0, "f"), ("Bo", "Q2", 1, "m")],
        ...     columns=["id", "item", "score", "sex"],
        ... )
        >>> responses = pygmh.long_responses(rows, "id", "item", "score")
        >>> responses
        LongResponses(2 people, 2 items)
        >>> responses.per_person("sex").to_dict()
        {'Ann': 'f', 'Bo': 'm'}
    """
    data = as_pandas(data)
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"Long data must be a table with named columns, not {type(data).__name__}."
        )
    if len({person, item, score}) < 3:
        raise InputError("The person, the item and the score must be three different columns.")
    column_of(data, score, "the scores")
    person_of_row, people = _labels(column_of(data, person, "the people"))
    item_of_row, items = _labels(column_of(data, item, "the items"))
    for name, codes in ((person, person_of_row), (item, item_of_row)):
        if (codes < 0).any():
            raise InputError(f"Row {codes.argmin() + 1} of the data has no {name!r}. Fill it in.")
    keys = item_of_row * len(people) + person_of_row
    order = np.argsort(keys, kind="stable")
    if len(repeats := order[1:][np.diff(keys[order]) == 0]):
        row = repeats.min()
        raise InputError(
            f"Person {people[person_of_row[row]]} has item {items[item_of_row[row]]!r} more than "
            f"once (row {row + 1} of the data). If ids start again in each school or sitting, "
            "give each person their own. Otherwise keep one response for each person and item, "
            "such as one sitting's or attempt's, with `where`."
        )
    rows = np.split(order, np.cumsum(np.bincount(item_of_row))[:-1])
    rows_of_item = dict(zip(items, rows, strict=False))
    in_order = tuple(sorted(items, key=counting_order))
    return LongResponses(pd.Index(people), in_order, data, score, person_of_row, rows_of_item)


def counting_order(item: Hashable) -> list[Any]:
    """Q2 before Q10. The order of the rows must not decide what a range such as Q1:Q16 holds."""
    parts = re.split(r"([0-9]{1,18})", str(item))
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def _labels(column: "pd.Series[Any]") -> tuple[Integers, list[Hashable]]:
    """Each row's number among the labels in order of appearance, or -1 for a blank."""
    codes, distinct = distinct_values(column)
    numbers: dict[str, int] = {}
    labels: list[Hashable] = []
    recode = np.full(len(distinct) + 1, -1)
    for code in pd.unique(codes[codes >= 0]):
        label = tidy_label(distinct[code])
        if not isinstance(label, Blank):
            recode[code] = numbers.setdefault(spelling(label), len(labels))
            if len(numbers) > len(labels):
                labels.append(label)
    return recode[codes], labels
