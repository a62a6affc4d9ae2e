"""SPSS, Stata and SAS files, with their labels and missing values, and CDISC's Dataset-JSON."""

import codecs
import json
import mmap
import re
import string
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh._base.labels import MISSING_WORDS, answer_form, spelling
from pygmh._base.text import counted
from pygmh.io.request import Data, Request
from pygmh.io.selection import compact_column
from pygmh.io.text_lines import as_utf8, unknown_encoding_error

READSTAT_FUNCTIONS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
DATASET_JSON_SUFFIXES = (".json", ".ndjson", ".jsonl", ".dsjc")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_TRANSPORT_RECORD_BYTES = 80
# ReadStat decodes with iconv, whose names for encodings are not Python's. Told this encoding, it
# hands over the file's bytes instead.
_EVERY_BYTE = "ISO-8859-1"
# In Hebrew and Vietnamese, iconv waits for an accent, and a cell's last letter lands in the next.
_GARBLED_CODE_PAGES = ("1255", "1258")


def read_statistical(path: Path, request: Request) -> Data:
    suffix = path.suffix.lower()
    request.refuse_other_options(f"a {suffix} file", *([] if suffix == ".por" else ["encoding"]))
    encoding = request.reading.encoding
    if encoding is None:
        declared = (readstat(path, request.file, None, metadataonly=True)[1].file_encoding or "")[
            -4:
        ]
        encoding = f"cp{declared}" if declared in _GARBLED_CODE_PAGES else None

    def load(**options: Any) -> tuple[pd.DataFrame, Any]:
        read = partial(readstat, path, request.file, encoding and _EVERY_BYTE)
        frame, description = read(**options)
        # After a tag such as .a in a column of whole numbers, pyreadstat gives 0 for a plain
        # missing value. Asked for no tags, it gets them right.
        if tagged := list(description.missing_user_values):
            plain, _ = read(usecols=tagged)
            for own in tagged:
                is_tag = frame[own].isin(description.missing_user_values[own])
                frame[own] = frame[own].where(is_tag, plain[own])
        return frame, description

    def decode(value: Any) -> Any:
        if encoding is None or not isinstance(value, str):
            return value
        try:
            # These programs cut text at a number of bytes, which may leave half a last character.
            return codecs.getincrementaldecoder(encoding)().decode(value.encode(_EVERY_BYTE))
        except UnicodeError:
            raise unknown_encoding_error(request.file) from None

    return read_variables(path, request, load, decode if encoding else None)


def readstat(
    path: Path, file: str, encoding: str | None, **options: Any
) -> tuple[pd.DataFrame, Any]:
    """pyreadstat's columns and its description of them. Dates stay numbers."""
    import pyreadstat

    read = getattr(pyreadstat, READSTAT_FUNCTIONS[path.suffix.lower()])
    options |= {"encoding": encoding} if encoding else {}
    try:
        frame, description = read(str(path), disable_datetime_conversion=True, **options)
    except (UnicodeError, pyreadstat.ReadstatError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error):
            raise unknown_encoding_error(file) from None
        raise
    return frame, description


def read_variables(
    path: Path,
    request: Request,
    load: Callable[..., tuple[pd.DataFrame, Any]],
    decode: Callable[[Any], Any] | None = None,
) -> Data:
    """The chosen columns with their codebook. `load` calls `readstat`, and `decode` its text."""
    suffix, text = path.suffix.lower(), decode or (lambda value: value)
    _, whole = load(metadataonly=True)
    header = list(map(text, whole.column_names))
    names = {new: whole.column_names[i] for new, i in request.positions(header).items()}
    widths = whole.variable_storage_width
    if suffix == ".xpt":
        _refuse_cut_transport_file(path, sum(widths.values()), request.file)
    options = {} if suffix in (".xpt", ".por") else {"user_missing": True}
    frame, description = load(usecols=list(names.values()), **options)

    def coded(name: str, own: str) -> CodedColumn:
        values = frame[own]
        # Stata's long strings have no width, and arrive as UTF-8 whatever the encoding.
        if decode and description.readstat_variable_types[own] == "string" and widths[own]:
            values = values.map(decode)
        # Stata's .a and SAS's .A arrive without their dot.
        tags = {x: f".{x}" for x in description.missing_user_values.get(own, [])}
        if tags:
            values = values.map(lambda value: tags.get(value, value))
        if suffix == ".xpt":
            values = _with_transport_tags(values, path, widths, request.kept_codes(name))
        ranges = [(text(x["lo"]), text(x["hi"])) for x in description.missing_ranges.get(own, [])]
        labels = description.variable_value_labels.get(own, {})
        missing = [*ranges, *((tag, tag) for tag in tags.values())]
        return CodedColumn(values, missing, {text(k): text(label) for k, label in labels.items()})

    data = with_codebook(((name, coded(name, own)) for name, own in names.items()), request)
    if suffix == ".por":
        _refuse_lost_codes(data.columns, request)
    return data


def _refuse_lost_codes(columns: pd.DataFrame, request: Request) -> None:
    """A portable file's declared missing values arrive as blanks, whatever they mean."""
    items = [column for name, column in columns.items() if request.kept_codes(str(name))]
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
    column: "pd.Series[Any]", path: Path, widths: Mapping[str, int], kept_codes: Collection[str]
) -> "pd.Series[Any]":
    """pyreadstat drops the letter of a missing value such as .A, which is its first byte."""
    kept = set(map(answer_form, kept_codes))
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
    """The labels of the codes that occur. An ambiguous label gets its code, as in Other (3)."""
    codes = {spelling(code) for code in column.dropna().unique()}
    names = {spelling(code): spelling(label) for code, label in labels.items()}
    names = {code: name for code, name in names.items() if code in codes and name not in ("", code)}
    times = Counter(name.casefold() for name in (*names.values(), *codes, *MISSING_WORDS))
    return {
        code: name if times[name.casefold()] == 1 else f"{name} ({code})"
        for code, name in names.items()
    }


def read_dataset_json(path: Path, request: Request) -> Data:
    """Versions 1.0 and 1.1: one object, or in NDJSON an object and then an array for each row."""
    request.refuse_other_options("a JSON file", "encoding")
    content = path.read_bytes()
    if path.suffix.lower() == ".dsjc":  # The standard says zlib, and its own examples are gzip.
        content = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(content, limits.UNPACKED_BYTES)
    values = _json_values(as_utf8(content, request.file, request.reading.encoding)[0].decode())
    dataset = _find_dataset(next(values, None), request.file)
    variables, rows = dataset["columns"], [*(dataset.get("rows") or ()), *values]
    positions = request.positions([variable["name"] for variable in variables])
    if len(rows) != answer_form(dataset["records"]):
        raise InputError(
            f"{request.file} has {counted(len(rows), 'row')}, but says that it has "
            f"{dataset['records']!r} records. It was cut short or edited. Export it again."
        )
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, list) or len(row) != len(variables):
            raise InputError(
                f"Row {number} of {request.file} is not a list of {len(variables)} values, one "
                "for each column. Export it again."
            )
    columns = {
        name: _json_column([row[i] for row in rows], variables[i], request.file)
        for name, i in positions.items()
    }
    return Data(pd.DataFrame(columns, copy=False), request.reading)


def _json_values(text: str) -> Iterator[Any]:
    decoder, filled, end = json.JSONDecoder(), re.compile(r"\S"), 0
    while found := filled.search(text, end):
        value, end = decoder.raw_decode(text, found.start())
        yield value


def _find_dataset(top: Any, file: str) -> dict[str, Any]:
    """The data set, under the names that version 1.1 uses."""
    if isinstance(top, dict) and ("clinicalData" in top or "referenceData" in top):
        parts = (top[name] for name in ("clinicalData", "referenceData") if top.get(name))
        found = [dataset for part in parts for dataset in part["itemGroupData"].values()]
        if len(found) != 1:
            raise InputError(f"{file} holds {len(found)} data sets. Export one to a file.")
        variables = [item | {"dataType": item["type"]} for item in found[0]["items"]]
        return {**found[0], "columns": variables, "rows": found[0]["itemData"]}
    if not isinstance(top, dict) or "datasetJSONVersion" not in top:
        raise InputError(
            f"{file} is JSON, but not CDISC's Dataset-JSON, and pygmh does not read other kinds. "
            "Save it as CSV."
        )
    if str(top["datasetJSONVersion"]).split(".")[:2] != ["1", "1"]:
        raise InputError(
            f"{file} is Dataset-JSON {top['datasetJSONVersion']} in a layout that pygmh does not "
            "know. Export it as version 1.1."
        )
    return top


def _json_column(cells: list[Any], variable: Mapping[str, Any], file: str) -> "pd.Series[Any]":
    cells = [None if cell == "" else cell for cell in cells]
    try:
        if "decimal" in (variable.get("dataType"), variable.get("targetDataType")):
            cells = list(map(_parse_decimal, cells))
        if pa.types.is_nested((values := pa.array(cells)).type):
            raise ValueError("it holds lists or records")
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The column {variable['name']!r} of {file} has a value that is not of its type, "
            f"{variable.get('dataType')} ({error}). Correct it, or export the file again."
        ) from None
    return compact_column(values.to_pandas())


def _parse_decimal(cell: Any) -> float | None:
    """A decimal is stored as text, in which a comma can only set thousands apart."""
    text = "" if cell is None else str(cell).strip()
    if not text or text in MISSING_WORDS:  # SAS pads a number, and writes a missing one as a dot.
        return None
    if not (_DECIMAL.fullmatch(text) or _THOUSANDS.fullmatch(text)):  # `float` takes 1_0 and inf.
        raise ValueError(f"{cell!r} is not a number")
    return float(text.replace(",", ""))
