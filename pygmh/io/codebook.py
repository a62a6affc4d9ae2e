"""What SPSS, Stata, SAS and R files say of codes: their labels, and which ones are missing."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from pygmh._base.answers import MISSING_WORDS, answer_form
from pygmh._base.labels import spelling
from pygmh.io.request import Data, Request


class CodedColumn(NamedTuple):
    values: "pd.Series[Any]"
    """A tagged missing value is its text, such as .a."""
    missing: Sequence[tuple[Any, Any]] = ()
    """The ranges that are declared missing, both ends included. A lone code is both ends."""
    labels: Mapping[Any, str] = {}


def with_codebook(columns: Iterable[tuple[str, CodedColumn]], request: Request) -> Data:
    """Codes are read, not their labels. What the file declares missing is blank, except for
    a column's `kept_codes`, to which the user has given another meaning."""
    read, labels, blanked = {}, {}, {}
    for name, column in columns:
        kept = {answer_form(code) for code in request.kept_codes(name)}
        read[name] = values = column.values
        if codes := [code for code in _declared_missing(column) if answer_form(code) not in kept]:
            read[name], blanked[name] = values.mask(values.isin(codes)), list(map(spelling, codes))
        if column.labels:
            labels[name] = _distinct_labels(column.labels, read[name])
    return Data(
        pd.DataFrame(read, copy=False),
        request.reading,
        value_labels=labels,
        declared_missing=blanked,
    )


def _declared_missing(column: CodedColumn) -> list[Any]:
    values = column.values.dropna().unique() if column.missing else ()
    return [value for value in values if any(_is_within(value, *ends) for ends in column.missing)]


def _is_within(value: Any, low: Any, high: Any) -> bool:
    if isinstance(low, str):  # SPSS pads text with spaces.
        return isinstance(value, str) and low.rstrip() <= value.rstrip() <= high.rstrip()
    number = answer_form(value)
    return isinstance(number, float) and bool(low <= number <= high)


def _distinct_labels(labels: Mapping[Any, str], column: "pd.Series[Any]") -> dict[str, str]:
    """The labels of the codes that occur. One that could mean something else gets its code."""
    codes = {spelling(code) for code in column.dropna().unique()}
    names = {spelling(code): spelling(label) for code, label in labels.items()}
    names = {code: name for code, name in names.items() if code in codes and name not in ("", code)}
    times = Counter(name.casefold() for name in (*names.values(), *codes, *MISSING_WORDS))
    return {
        code: name if times[name.casefold()] == 1 else f"{name} ({code})"
        for code, name in names.items()
    }
