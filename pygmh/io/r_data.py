"""R's data files: .rds, .rda and .RData.

rdata's own conversion drops the attributes that hold labels and missing values, and stops at any
function or model that lies beside the data. So only what is needed is converted, here.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.io.request import Data, Request, find_named_part, find_part_with_columns
from pygmh.io.selection import recoded
from pygmh.io.statistical import CodedColumn, with_codebook
from pygmh.io.text_lines import unknown_encoding_error

_MARKED_AS_LATIN_1 = 1 << 2


@dataclass(frozen=True, eq=False)
class RObject:
    parsed: Any
    request: Request

    @classmethod
    def in_file(cls, path: Path, request: Request) -> Self:
        from rdata.parser import DEFAULT_ALTREP_MAP, parse_file

        # R 4.3 and later wrap a list as they do any other vector.
        compact = {**DEFAULT_ALTREP_MAP, b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"]}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # About an extension that does not fit the content.
                return cls(parse_file(path, altrep_constructor_dict=compact).object, request)
        except (KeyError, NotImplementedError, RecursionError, ValueError) as error:
            if (cause := _cause(error)) is None:
                raise
            raise InputError(f"{request.file} cannot be read. {cause}") from None

    @property
    def is_list(self) -> bool:
        return self.parsed.info.type.name in ("VEC", "LIST")

    @property
    def is_vector(self) -> bool:
        return self.parsed.info.type.name in ("LGL", "INT", "REAL", "STR")

    @cached_property
    def attributes(self) -> dict[str, Self]:
        return dict(self._pairs(self.parsed.attributes))

    def attribute(self, name: str) -> list[Any]:
        """The values of an attribute that is a vector, or none."""
        found = self.attributes.get(name)
        return found.values.tolist() if found and found.is_vector else []

    @cached_property
    def values(self) -> Any:
        """A vector as an array. NA is masked, NaN or None, according to the type."""
        if self.parsed.info.type.name != "STR":
            return self.parsed.value
        decode = cache(self._text)
        return np.array([decode(x.value, x.info.gp) for x in self.parsed.value], object)

    def elements(self) -> list[Self]:
        return [type(self)(each, self.request) for each in self.parsed.value]

    def members(self) -> list[tuple[str, Self]]:
        """The objects of a workspace, or the elements of a list with names."""
        if self.parsed.info.type.name == "LIST":
            return list(self._pairs(self.parsed))
        if self.is_list and (names := self.attribute("names")):
            return list(zip(map(str, names), self.elements(), strict=True))
        return []

    def _pairs(self, pair: Any) -> Iterator[tuple[str, Self]]:
        while pair is not None and pair.info.type.name == "LIST":
            tag, (value, pair) = pair.tag, pair.value
            if tag is not None:
                name = (tag.referenced_object or tag).value
                yield str(self._text(name.value, name.info.gp)), type(self)(value, self.request)

    def _text(self, content: bytes | None, flags: int) -> str | None:
        marked = "latin_1" if flags & _MARKED_AS_LATIN_1 else "utf_8"
        try:
            return (
                None if content is None else content.decode(self.request.reading.encoding or marked)
            )
        except UnicodeError:
            raise unknown_encoding_error(self.request.file) from None


def _cause(error: Exception) -> str | None:
    """Why rdata stopped, with the remedy. Any other error means that the file is damaged."""
    alone = "In R, save the data frame alone with saveRDS."
    if isinstance(error, RecursionError):
        return f"It holds too many objects, or objects that are nested too deeply. {alone}"
    if isinstance(error, KeyError):
        return (
            f"It holds vectors in a package's own form ({error.args[0].decode()}). In R, write "
            "the data frame as CSV or Parquet."
        )
    if "RObjectType.RAW" in str(error):
        return "It holds a raw vector. In R, save the data frame without it, with saveRDS."
    if "RObjectType" in str(error):
        return f"It holds R code, such as a function or a fitted model. {alone}"
    if "Unknown file format" in str(error):
        return (
            "It was not written by save or saveRDS, or is compressed with zstd. In R, save the "
            "data frame with saveRDS and its default compression."
        )
    return None


_REPEATED_LABEL = "_duplicated_"
"""What read.spss puts between a label that it has already used and its code."""


class RColumn(NamedTuple):
    name: str
    vector: RObject
    rows: slice = slice(None)
    """Its part of the vector, in a matrix."""
    spss_labels: RObject | None = None
    spss_missing: RObject | None = None
    """read.spss keeps these two beside the columns."""


def _read_table(table: list[RColumn], request: Request) -> Data:
    positions = request.positions([column.name for column in table])
    return with_codebook(((x, _coded(table[i], request)) for x, i in positions.items()), request)


def read_r_data(
    path: Path, request: Request, read_table: Callable[[list[RColumn], Request], Data] = _read_table
) -> Data:
    request.refuse_other_options("an R file", "sheet", "encoding")
    tables = dict(_tables(RObject.in_file(path, request), ""))
    if not tables:
        raise InputError(f"{request.file} holds no data frame or matrix. Save one from R.")

    def read(name: str, request: Request) -> Data:
        file = f"{request.file} [{name}]" if name else request.file
        return read_table(tables[name], replace(request, file=file))

    if request.reading.sheet is not None:
        name = find_named_part(request.reading.sheet, tables, "table", request.file)
    else:
        widest_first = sorted(tables, key=lambda name: -len(tables[name]))
        name = find_part_with_columns(widest_first, read, request, "sheet")
    data = read(name, request)
    if not name:
        return data
    reading = request.reading.model_copy(update={"sheet": name})
    return replace(data, reading=reading, notices=(f"The table {name!r} was read.",))


def _tables(value: RObject, name: str) -> Iterator[tuple[str, list[RColumn]]]:
    """Published data are often a list, in which the responses are `study$data`."""
    if (table := _as_table(value)) is not None:
        yield name, table
    else:
        for key, inner in value.members():
            yield from _tables(inner, f"{name}${key}" if name else key)


def _as_table(value: RObject) -> list[RColumn] | None:
    if value.is_vector and len(shape := value.attribute("dim")) == 2:
        rows, width = shape
        names = [f"V{number + 1}" for number in range(width)]
        if (sides := value.attributes.get("dimnames")) and sides.elements()[1].is_vector:
            names = list(map(str, sides.elements()[1].values))
        return [RColumn(x, value, slice(i * rows, (i + 1) * rows)) for i, x in enumerate(names)]
    if not value.is_list:
        return None
    if "data.frame" in value.attribute("class"):
        return [column for name, each in value.members() for column in _columns(name, each)]
    if "label.table" in value.attributes:  # By default, read.spss gives a plain list.
        labels, missing = (
            dict(value.attributes[x].members()) if x in value.attributes else {}
            for x in ("label.table", "missings")
        )
        return [
            RColumn(name, each, spss_labels=labels.get(name), spss_missing=missing.get(name))
            for name, each in value.members()
        ]
    return None


def _columns(name: str, value: RObject) -> list[RColumn]:
    """A column that is a matrix of items, `resp`, becomes `resp.Q1` and so on, as R prints it."""
    if (table := _as_table(value)) is None:
        return [RColumn(name, value)]
    return [inner._replace(name=f"{name}.{inner.name}") for inner in table]


def plain_values(column: RColumn, request: Request) -> "pd.Series[Any]":
    """A column as base R shows it, without the attributes that haven and foreign add."""
    vector = column.vector
    if not vector.is_vector or len(vector.attribute("dim")) > 2:
        raise InputError(
            f"The column {column.name!r} of {request.file} holds lists or arrays. Each cell must "
            "be one number or one label."
        )
    stored, classes = vector.values[column.rows], vector.attribute("class")
    values = pd.Series(stored, name=column.name)
    if "factor" in classes:
        levels = dict(enumerate(vector.attribute("levels"), start=1))
        # From addNA, a level may itself be NA.
        numbers = pd.Categorical.from_codes(
            np.ma.filled(stored, 0) - 1, pd.Index(levels), ordered="ordered" in classes
        )
        values = recoded(pd.Series(numbers, name=column.name), levels.get)
    return values


def _coded(column: RColumn, request: Request) -> CodedColumn:
    values, vector = plain_values(column, request), column.vector
    stored, classes, attributes = (
        vector.values[column.rows],
        vector.attribute("class"),
        vector.attributes,
    )
    labels = _labels(
        attributes.get("labels") or attributes.get("value.labels") or column.spss_labels
    )
    missing = [(code, code) for code in vector.attribute("na_values") if code is not None]
    if ends := vector.attribute("na_range"):
        missing.append((ends[0], ends[1]))
    if column.spss_missing is not None:
        missing += _spss_ranges(dict(column.spss_missing.members()))
    if "factor" in classes and column.spss_labels is not None:
        values = _spss_codes(values, labels)
    elif "integer64" in classes:
        whole = stored.view(np.int64)
        values = pd.Series(whole, dtype="Int64").mask(whole == np.iinfo(np.int64).min)
    elif stored.dtype == np.float64:
        values, tags = _with_tags(values)
        missing += [(tag, tag) for tag in tags]
    return CodedColumn(values, missing, labels)


def _labels(codes: RObject | None) -> dict[Any, str]:
    """From a vector of codes, whose names are their labels."""
    if codes is None or not codes.is_vector:
        return {}
    pairs = zip(codes.values.tolist(), codes.attribute("names"), strict=False)
    return {code: label for code, label in pairs if label is not None}


def _with_tags(values: "pd.Series[Any]") -> tuple["pd.Series[Any]", Sequence[str]]:
    """haven keeps the letter of Stata's .a or SAS's .A in the fifth byte of an NA."""
    letters = np.where(values.isna(), values.to_numpy().view(np.uint64) >> 32 & 0xFF, 0)
    tags = {letter: f".{chr(letter)}" for letter in np.unique(letters[letters > 0])}
    if tags:
        values = values.astype(object).mask(letters > 0, pd.Series(letters).map(tags))
    return values, list(tags.values())


def _spss_ranges(missing: Mapping[str, RObject]) -> list[tuple[Any, Any]]:
    """read.spss lists the ends of any range, and then the lone codes."""
    kind = missing["type"].values[0].removesuffix("+1")
    codes = missing["value"].values.tolist() if "value" in missing else []
    if kind == "low":
        codes.insert(0, -math.inf)
    if kind == "high":
        codes.insert(1, math.inf)
    if kind in ("low", "high", "range"):
        return [(codes[0], codes[1]), *((code, code) for code in codes[2:])]
    return [(code, code) for code in codes]


def _spss_codes(factor: "pd.Series[Any]", labels: Mapping[Any, str]) -> "pd.Series[Any]":
    """The codes that read.spss turned into a factor. One without a label is its own level."""
    levels = map(spelling, factor.cat.categories)
    repeats = {x: x.rpartition(_REPEATED_LABEL)[2] for x in levels if _REPEATED_LABEL in x}
    codes = repeats | {
        spelling(label): code
        for code, label in labels.items()
        if spelling(code) not in repeats.values()
    }
    return recoded(factor, lambda level: spelling(codes.get(spelling(level), level)) or None)
