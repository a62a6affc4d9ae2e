"""A file's column read as labels or as numbers."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.answers import MISSING_WORDS, answer_form
from pygmh._base.errors import InputError
from pygmh._base.labels import Blank, distinct_values, natural_order, spelling
from pygmh.io.decoding import unknown_encoding
from pygmh.io.request import Request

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
    # The file's own decimal mark is in doubt too, among counts that are otherwise whole.
    marks = ".," if are_counts and any(map(str.isdigit, texts)) else ".,".replace(decimal, "")
    for marked in ([text for text in texts if mark in text] for mark in marks):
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
    """Thousands that spaces or apostrophes set apart, as in 1 200, can be nothing else."""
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


def decoded(column: "pd.Series[Any]", request: Request) -> "pd.Series[Any]":
    """Text that a file stores as bytes."""
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if values.dtype != object or not any(isinstance(value, bytes) for value in values):
        return column
    encoding = request.reading.encoding or "utf-8"
    try:
        return recoded(column, lambda x: x.decode(encoding) if isinstance(x, bytes) else x)
    except UnicodeError:
        raise unknown_encoding(request.file) from None


def recoded(column: "pd.Series[Any]", change: Callable[[Any], Any]) -> "pd.Series[Any]":
    values = pd.Categorical(column)
    positions, categories = pd.factorize(np.fromiter(map(change, values.categories), object))
    codes = np.append(positions, -1)[values.codes]
    recoded = pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object), values.ordered)
    return pd.Series(recoded, index=column.index, name=column.name)
