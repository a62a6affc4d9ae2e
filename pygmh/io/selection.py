"""A file's columns as labels or numbers, and the people that `where` and `id` choose."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from pygmh._base import text
from pygmh._base.arrays import Flags
from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import (
    BLANK_SPELLINGS,
    MISSING_WORDS,
    Blank,
    answer_form,
    distinct_values,
    natural_order,
    spelling,
)
from pygmh.io.item_spec import find_name
from pygmh.io.request import Data
from pygmh.tables.build.variables import Condition, conditions, repeats, selected_rows

MISSING_LABELS = MISSING_WORDS | {"#DIV/0!", "#NUM!", "#REF!", "#VALUE!"}
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([\s'’]\d{3})+([.,]\d+)?")
_GROUPED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")


def as_labels(column: "pd.Series[Any]", named: Iterable[object] = ()) -> "pd.Series[Any]":
    """NA and its like are blanks, unless the user has named them, as NA for North America."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column
    missing = MISSING_LABELS - {spelling(label) for label in named}
    return recoded(column, lambda x: Blank(spelling(x)) if spelling(x) in missing else x)


def as_numbers_if_possible(
    column: "pd.Series[Any]", decimal: str, *, are_counts: bool = False
) -> "pd.Series[Any]":
    """Labels that all read as numbers become numbers. `decimal` is the file's likely mark."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column
    labels = [x for x in distinct_values(column)[1] if spelling(x)]
    texts = [label.strip() for label in labels if isinstance(label, str)]
    # Among whole counts, 1.200 is ambiguous even where the file's decimal mark is a point.
    marks = ".," if are_counts and any(map(str.isdigit, texts)) else ".,".replace(decimal, "")
    for marked in ([each for each in texts if mark in each] for mark in marks):
        if marked and all(map(_GROUPED_THOUSANDS.fullmatch, marked)):
            raise InputError(
                f"{marked[0]} in the column {column.name!r} could be thousands or a decimal. "
                f"Leave out thousands separators, or write decimals as in 1{decimal}2500."
            )
    numbers = {label: answer_form(ungrouped(label)) for label in labels}
    is_logical = any(spelling(label).isalpha() for label in labels)
    if is_logical or any(isinstance(number, str) for number in numbers.values()):
        return column
    return recoded(column, lambda label: numbers.get(label, label))


def ungrouped(label: Any) -> Any:
    """A number without the spaces or apostrophes between its thousands, as in 1 200."""
    is_spaced = isinstance(label, str) and _SPACED_THOUSANDS.fullmatch(label.strip())
    return re.sub(r"[\s'’]", "", label) if is_spaced else label


def with_value_labels(column: "pd.Series[Any]", labels: Mapping[str, str]) -> "pd.Series[Any]":
    """Codes under their labels, as categories that keep the order of the codes."""
    codes = sorted(distinct_values(column)[1], key=natural_order)
    in_order = pd.Series(
        pd.Categorical(column.astype(object), codes, ordered=True), column.index, name=column.name
    )
    return recoded(in_order, lambda code: labels.get(spelling(code), code))


def as_variable(
    column: "pd.Series[Any]", labels: Mapping[str, str] | None, named: Iterable[object]
) -> "pd.Series[Any]":
    """A column under its value labels, if it has any. The user typed the `named` values."""
    return as_labels(column if labels is None else with_value_labels(column, labels), named)


def label_of(value: object, labels: Mapping[str, str]) -> Any:
    """A value as its column labels it, whether the user typed its label or its code."""
    if value is None or spelling(value) in map(spelling, labels.values()):
        return value
    return labels.get(spelling(value), value)


def compact_column(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Dictionary-encode a column, unless it is small already or most of its values differ."""
    if column.dtype == "float16":
        column = column.astype("float32")
    is_small = column.dtype == "int8" or isinstance(column.dtype, pd.CategoricalDtype)
    is_continuous = column.head(1000).nunique() > 200
    return column if is_small or is_continuous else column.astype("category")


def recoded(column: "pd.Series[Any]", change: Callable[[Any], Any]) -> "pd.Series[Any]":
    """A categorical column in which `change` has been applied once to each distinct value."""
    values = pd.Categorical(column)
    positions, categories = pd.factorize(np.fromiter(map(change, values.categories), object))
    codes = np.append(positions, -1)[values.codes]
    recoded = pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object), values.ordered)
    return pd.Series(recoded, index=column.index, name=column.name)


NO_ID = "none"
"""As `id`, this says that no column identifies people."""
USUAL_IDS = ("id", "record_id")


def conditions_on_file(where: Sequence[str]) -> list[Condition]:
    return [x._replace(column=spelling(x.column)) for x in conditions(where)]


def column_for(option: str, wanted: str, names: Collection[str]) -> str:
    if (found := find_name(wanted, names)) is None:
        raise InputError(
            f"There is no column {wanted!r}, which `{option}` names. {suggestion(wanted, names)}"
        )
    return found


def with_rows_selected(data: Data, where: Sequence[Condition]) -> Data:
    """The rows that meet every condition. Each keeps its index, by which messages name it."""
    if not where:
        return data
    columns, names = data.columns, list(data.columns.columns)
    where = [x._replace(column=column_for("where", str(x.column), names)) for x in where]
    # A column that is compared with a number keeps its codes.
    numbers = {x.column for x in where if x.is_comparison}
    labels = {name: x for name, x in data.value_labels.items() if name not in numbers}
    where = [
        x._replace(values=[label_of(value, labels.get(str(x.column), {})) for value in x.values])
        for x in where
    ]
    variables = {}
    for name in dict.fromkeys(str(x.column) for x in where):
        named = [value for x in where if x.column == name for value in x.values]
        variables[name] = as_variable(columns[name], labels.get(name), named)
        if name in numbers:
            variables[name] = as_numbers_if_possible(variables[name], data.decimal)
    chosen, notices = selected_rows(pd.DataFrame(variables), where)
    kept = columns[chosen]
    kept = pd.DataFrame({name: _without_unused(kept[name]) for name in names}, copy=False)
    reason, others = f"not meeting {' and '.join(map(str, where))}", len(columns) - len(kept)
    return replace(
        data,
        columns=kept,
        lines=None if data.lines is None else data.lines[chosen],
        notices=(*data.notices, *notices),
        set_aside={**data.set_aside, **({reason: others} if others else {})},
    )


def _without_unused(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Drop the categories that only excluded rows had, so that scoring does not refuse them."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    # `remove_unused_categories` sorts the codes, which adds 1 s to a million people by 60 items.
    is_used = np.zeros(len(column.cat.categories) + 1, bool)
    is_used[column.cat.codes] = True
    unused = column.cat.categories[~is_used[:-1]]
    return column.cat.set_categories(column.cat.categories[is_used[:-1]]) if len(unused) else column


def refuse_answers_without_groups(responses: pd.DataFrame, group: "pd.Series[Any]") -> None:
    """A file with one row for each event may have the group on a row of its own."""
    has_group = _is_filled(as_labels(group))
    if has_group.all() or not has_group.any():
        return
    if not any(_is_filled(answers)[has_group].any() for _, answers in responses.items()):
        raise InputError(
            f"No row has both a group and answers: {group.name!r} is blank wherever an item is "
            "filled in. If a person has several rows, copy their group onto the row with their "
            "answers, and keep that row with `where`."
        )


def _is_filled(column: "pd.Series[Any]") -> Flags:
    codes, values = distinct_values(column)
    return np.array([*(answer_form(x) not in BLANK_SPELLINGS for x in values), False])[codes]


def refuse_repeated_people(ids: "pd.Series[Any]", *, has_rows: bool = True) -> None:
    """Blanks are no repeats. With `has_rows`, the index counts the rows of the data from 0."""
    if pd.api.types.is_numeric_dtype(ids.dtype):
        values = pa.array(ids, from_pandas=True)
    else:
        # As `tidy_label` and `as_labels` do, without a Python string for each person.
        values = compute.utf8_trim_whitespace(pa.array(ids.astype("string[pyarrow]")))
        if compute.any(compute.match_substring_regex(values, "[.,]")).as_py():
            values = compute.replace_substring_regex(values, r"^(-?\d+)(\.0+|,00?)$", r"\1")
        is_blank = compute.is_in(values, pa.array(["", *MISSING_LABELS], values.type))
        values = compute.if_else(is_blank, None, values)
    # A hash table of a million ids would add 70 MiB to the peak of `benchmarks/reading.py`.
    in_order = values.take(compute.sort_indices(values))
    if not compute.any(compute.equal(in_order[1:], in_order[:-1])).as_py():
        return
    codes, labels = pd.factorize(values.to_pandas())
    rows = ids.index.to_numpy() if has_rows else np.arange(len(ids))
    people, example, places = repeats(codes[codes >= 0], rows[codes >= 0])
    raise InputError(
        f"{text.people(people)} would be counted more than once, such as {ids.name} = "
        f"{spelling(labels[example])}{f' in rows {places} of the data' if has_rows else ''}. "
        "Keep one sitting or attempt with `where`, or remove the duplicates. If "
        f"{ids.name!r} does not identify a person, name the column that does with `id`. If none "
        f"does, as where ids start again in each school, give `id={NO_ID!r}`."
    )
