"""SPSS, Stata and SAS files."""

import mmap
import string
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.answers import MISSING_WORDS, answer_form
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.io.decoding import unknown_encoding
from pygmh.io.request import Data, Request

READSTAT_FUNCTIONS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_TRANSPORT_RECORD_BYTES = 80


def read_statistical(path: Path, request: Request) -> Data:
    """Codes are read, not their labels. What the file declares missing is blank, except for
    a column's `kept_codes`, to which the user has given another meaning."""
    suffix = path.suffix.lower()
    request.takes_only(f"a {suffix} file", *([] if suffix == ".por" else ["encoding"]))
    _, whole = _readstat(path, request, metadataonly=True)
    names = {new: whole.column_names[i] for new, i in request.positions(whole.column_names).items()}
    if suffix == ".xpt":
        _refuse_cut_transport_file(path, sum(whole.variable_storage_width.values()), request.file)
    options = {} if suffix in (".xpt", ".por") else {"user_missing": True}
    frame, description = _readstat(
        path, request, usecols=list(names.values()), disable_datetime_conversion=True, **options
    )
    columns, labels = {}, {}
    for name, own in names.items():
        kept = {answer_form(code) for code in request.kept_codes(name)}
        column = _without_declared_missing(frame[own], description, kept)
        if suffix == ".xpt" and kept and not request.as_it_stands:
            column = _with_transport_tags(column, path, whole.variable_storage_width, kept)
        columns[name] = column
        if name in request.required and own in description.variable_value_labels:
            labels[name] = _distinct_labels(description.variable_value_labels[own], column)
    if suffix == ".por":
        _refuse_lost_codes(columns, request)
    return Data(pd.DataFrame(columns, copy=False), request.reading, value_labels=labels)


def _readstat(path: Path, request: Request, **options: Any) -> tuple[pd.DataFrame, Any]:
    import pyreadstat

    if request.reading.encoding is not None:
        options["encoding"] = request.reading.encoding
    try:
        frame, description = getattr(pyreadstat, READSTAT_FUNCTIONS[path.suffix.lower()])(
            str(path), **options
        )
    except (UnicodeError, pyreadstat.ReadstatError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error):
            raise unknown_encoding(request.file) from None
        raise
    return frame, description


def _without_declared_missing(
    column: "pd.Series[Any]", description: Any, kept: Collection[float | str]
) -> "pd.Series[Any]":
    # Stata's .a and SAS's .A arrive without their dot.
    letters = {x: f".{x}" for x in description.missing_user_values.get(column.name, [])}
    ranges = description.missing_ranges.get(column.name, [])
    if not (letters or ranges):
        return column
    if letters:
        column = column.map(lambda value: letters.get(value, value))
    declared = [
        value
        for value in column.dropna().unique()
        if value in letters.values() or any(x["lo"] <= value <= x["hi"] for x in ranges)
    ]
    return column.mask(column.isin([x for x in declared if answer_form(x) not in kept]))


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


def _refuse_lost_codes(columns: Mapping[str, "pd.Series[Any]"], request: Request) -> None:
    """A portable file's declared missing values arrive as blanks, whatever they mean."""
    items = [column for name, column in columns.items() if request.kept_codes(name)]
    if any(column.hasnans for column in items):
        found = {answer_form(value) for column in items for value in column.unique()}
        for code in request.kept_codes(str(items[0].name)):
            if answer_form(code) not in found:
                raise InputError(
                    f"The code {code} is not among the values of {request.file}. If the file "
                    "declares it missing, a .por file cannot tell it from a blank: save the data "
                    "as .sav. Otherwise leave the code out."
                )


def _first_row(content: mmap.mmap) -> int:
    return content.find(b"HEADER RECORD*******OBS") + _TRANSPORT_RECORD_BYTES


def _with_transport_tags(
    column: "pd.Series[Any]", path: Path, widths: Mapping[str, int], kept: Collection[float | str]
) -> "pd.Series[Any]":
    """pyreadstat drops the letter of a missing value such as .A, which is its first byte."""
    tags = [x for x in string.ascii_uppercase + "_" if answer_form(f".{x}") in kept]
    if not (tags and column.hasnans):
        return column
    before = list(widths)[: list(widths).index(str(column.name))]
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = _first_row(content) + sum(widths[name] for name in before)
        letters = np.frombuffer(content[start :: sum(widths.values())][: len(column)], np.uint8)
    tagged = column.astype(object)
    for tag in tags:
        tagged[column.isna() & (letters == ord(tag))] = f".{tag}"
    return tagged


def _refuse_cut_transport_file(path: Path, row_bytes: int, name: str) -> None:
    """The format has no row count. A whole file is 80-byte records, padded after its last row."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        first_row = _first_row(content)
        padding = content[len(content) - (len(content) - first_row) % max(row_bytes, 1) :]
        has_more = content.find(b"HEADER RECORD*******MEMB", first_row) >= 0
        if has_more or len(content) % _TRANSPORT_RECORD_BYTES or padding.strip(b" \0"):
            raise InputError(f"{name} is cut short, or holds several data sets. Export it again.")
