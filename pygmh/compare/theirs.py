"""Another program's tables, read from files and objects, and the precision of their numbers."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh._base.errors import InputError, setting
from pygmh._base.labels import spelling
from pygmh.io.files import require_file
from pygmh.io.r_data import RObject
from pygmh.io.read import R_SUFFIXES, read_cells, read_columns
from pygmh.io.request import Reading, Request, find_named_part
from pygmh.io.write import without_apostrophe
from pygmh.tables.quantities import TOLERANCE, absolute_tolerance

ROW_NAMES = "rownames"
"""The column for what R keeps beside a table's columns, and writes under an empty heading."""

_FULL_DIGITS = 10
_NO_NUMBER = {"", ".", "._", "_", "-", "na", "n/a", "nan", "<na>", "ne", "none", "null"}
_INFINITY = re.compile(r"([+-]?)inf(?:ty|inity)?")
_NUMBER = re.compile(r"([<>]=?)?([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?)(%?)")
_SIGNS = str.maketrans({"−": "-", "≤": "<=", "≥": ">=", ",": "."})


@dataclass(frozen=True)
class Printed:
    """A number as they wrote it."""

    value: float
    bound: str = ""
    """`<` in `<.0001`."""
    decimals: int = 0
    digits: int = 0
    is_padded: bool = False
    """Whether it ends in a zero that only a fixed format would keep."""
    has_exponent: bool = False
    rounding: float = 0
    """Half a unit of the last decimal, if the number counts as rounded."""

    @classmethod
    def of(cls, cell: str, *, is_count: bool = False) -> "Printed | None":
        plain = "".join(cell.casefold().split())
        if is_count and re.fullmatch(r"\d{1,3}(,\d{3})+", plain):
            plain = plain.replace(",", "")
        if infinite := _INFINITY.fullmatch(plain := plain.translate(_SIGNS)):
            return cls(float(f"{infinite[1]}inf"))
        if not (found := _NUMBER.fullmatch(plain)):
            return None
        # Python writes 2.0 for a whole number, which says nothing of its precision.
        written = found[2] if found[3] else found[2].removesuffix(".0") or "0"
        number = Decimal(written if written.strip("+-") else "0").scaleb(-2 * len(found[3]))
        _, digits, exponent = number.as_tuple()
        decimals, has_exponent = -int(exponent), "e" in written
        is_padded = "." in written and written.endswith("0") and not has_exponent
        return cls(float(number), found[1] or "", decimals, len(digits), is_padded, has_exponent)

    def tolerance(self, field: str) -> float:
        if self.bound or math.isinf(self.value):
            return 0
        return self.rounding + max(TOLERANCE * abs(self.value), absolute_tolerance(field))

    def allows(self, field: str, ours: float) -> bool:
        if self.bound:
            is_beyond = ours < self.value if "<" in self.bound else ours > self.value
            return is_beyond or ("=" in self.bound and ours == self.value)
        return ours == self.value or abs(ours - self.value) <= self.tolerance(field)

    def rounded_to(self, decimals: int) -> "Printed":
        return replace(self, rounding=0.5 * 10.0 ** min(-decimals, 300))

    @property
    def is_full(self) -> bool:
        return self.digits >= _FULL_DIGITS


def is_blank(cell: str) -> bool:
    return cell.strip().casefold() in _NO_NUMBER


def with_precision(
    column: Sequence[Printed], measures: Sequence[str], is_beside_full: bool
) -> Iterator[Printed]:
    """One column's numbers, each with the rounding that it may have had.

    Most programs drop trailing zeros, so 0.5 may be 0.5000, or exactly a half. To take it for one
    decimal would let 0.54 agree. So a number has as many decimals as its neighbours show.
    """
    most: dict[str | None, int] = {}
    for number, measure in zip(column, measures, strict=True):
        if not number.bound and not number.has_exponent:
            for neighbours in (measure, None):
                most[neighbours] = max(most.get(neighbours, 0), number.decimals)
    keeps_zeros = any(number.is_padded and not number.bound for number in column)
    for number, measure in zip(column, measures, strict=True):
        if number.bound:
            yield number
        elif (number.has_exponent and number.digits > 1) or (keeps_zeros and number.decimals > 0):
            yield number.rounded_to(number.decimals)
        else:
            shown = most.get(measure if number.decimals >= 2 else None, 0)
            decimals = max(shown, number.decimals)
            is_exact = decimals < (3 if is_beside_full else 1)
            yield number if is_exact else number.rounded_to(decimals)


class TheirTable(NamedTuple):
    name: str
    cells: pd.DataFrame
    """All text, with the empty string for a missing value."""
    path: Path | None = None

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)


def read_theirs(theirs: Any, sheet: str | None) -> list[TheirTable]:
    given = list(theirs) if isinstance(theirs, list | tuple) else [theirs]
    if sheet is not None and not any(isinstance(x, str | os.PathLike) for x in given):
        raise InputError(f"{setting('sheet')} applies only to a file. Leave it out.")
    tables = []
    for number, each in enumerate(given, start=1):
        if isinstance(each, str | os.PathLike):
            path = Path(each)
            tables.append(TheirTable(path.name, as_text(_read_file(path, sheet)), path))
        else:
            name = "theirs" if len(given) == 1 else f"theirs, number {number}"
            tables.append(TheirTable(name, as_text(_as_frame(each, name))))
    names = [table.name for table in tables]
    if not names or len(set(names)) < len(names):
        raise InputError("Give one or more of their tables, and no two files of the same name.")
    return tables


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """A float is written with the fewest digits that give it back, which undoes no rounding."""
    names = [spelling(name) or ROW_NAMES for name in frame.columns]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two columns are named {repeated[0]!r}. Give each its own name.")
    columns = {
        # pandas reads an empty first heading as this.
        ROW_NAMES if name == "Unnamed: 0" else name: [_cell(x) for x in column.to_numpy()]
        for name, (_, column) in zip(names, frame.items(), strict=True)
    }
    # Rows that R or pandas merely numbered have no names, and must not be taken for items 1, 2, 3.
    numbers = [str(number) for number in range(len(frame) + 1)]
    if columns.get(ROW_NAMES) in (numbers[:-1], numbers[1:]):
        del columns[ROW_NAMES]
    return pd.DataFrame(columns, dtype=object)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return without_apostrophe(value.strip())
    if np.ndim(value) == 0 and pd.isna(value):
        return ""
    return str(value).removesuffix(".0")


def _read_file(path: Path, sheet: str | None) -> pd.DataFrame:
    require_file(path)
    if path.suffix.lower() in R_SUFFIXES:
        content = _from_r(RObject.in_file(path, Request(str(path), Reading(), [], list)))
        if sheet is not None:
            names = list(content) if isinstance(content, dict) else []
            content = content[find_named_part(sheet, names, "object", str(path))]
        return _as_frame(content, str(path))
    frame = read_columns(path, [], list, sheet=sheet)
    # The reader of data leaves out a column without a heading.
    for name, ways in read_cells(path, None).items():
        for heading, *rows in filter(None, ways if sheet in (None, name) else []):
            if heading == ["", *frame.columns] and len(rows) == len(frame):
                return frame.assign(**{ROW_NAMES: [row[0] for row in rows]})
    return frame


def _from_r(value: RObject) -> Any:
    """Data frames and matrices as data frames, lists as dicts, and vectors as lists."""
    if value.is_vector:
        content = value.values.tolist()
        if levels := value.attribute("levels"):
            content = [None if code is None else levels[code - 1] for code in content]
    elif value.is_list and "dim" in value.attributes:  # vcdExtra's table is a matrix of lists.
        content = [np.ravel(_from_r(cell))[0] for cell in value.elements()]
    else:
        members = dict(value.members())
        named = {name: _from_r(member) for name, member in members.items()}
        if "conf.int" in members and (level := members["conf.int"].attribute("conf.level")):
            named["conf.level"] = level
        if "data.frame" not in value.attribute("class"):
            return named or None
        rows = value.attribute("row.names")
        return pd.DataFrame(named, index=rows if rows and isinstance(rows[0], str) else None)
    if len(shape := value.attribute("dim")) == 2 and "dimnames" in value.attributes:
        rows, columns = map(_from_r, value.attributes["dimnames"].elements())
        return pd.DataFrame(np.array(content, object).reshape(shape, order="F"), rows, columns)
    return content


def _as_frame(given: Any, name: str) -> pd.DataFrame:
    if isinstance(given, pd.Series):
        given = given.to_dict()
    if isinstance(given, Mapping):
        return _of_list(given, name)
    if not isinstance(given, pd.DataFrame):
        if not hasattr(given, "to_pandas"):
            raise InputError(
                f"{name} is no table of results. Give a file, a data frame, or the list that "
                "mantelhaen.test, CMHtest or difMH returns."
            )
        given = given.to_pandas()
    frame: pd.DataFrame = given
    if any(frame.index.names):
        return frame.reset_index(allow_duplicates=True)
    has_labels = len(frame) and isinstance(frame.index[0], str) and ROW_NAMES not in frame
    return frame.assign(**{ROW_NAMES: frame.index}) if has_labels else frame


def _of_list(given: Mapping[Any, Any], name: str) -> pd.DataFrame:
    """R's results, or columns by name."""
    if "ALL" in given:  # CMHtest with overall = TRUE.
        return _as_frame(given["ALL"], name)
    if isinstance(given.get("table"), pd.DataFrame):
        return _as_frame(given["table"], name)
    tables = [key for key, x in given.items() if isinstance(x, Mapping | pd.DataFrame)]
    if len(tables) == len(given) == 1:
        return _as_frame(given[tables[0]], name)
    if tables and not {"MH", "p.value"} & given.keys():
        raise InputError(
            f"{name} holds several objects: {text.listing(tables)}. Choose one with "
            f"{setting('sheet')}. If they are CMHtest's strata, run it with overall = TRUE."
        )
    columns = {key: _as_column(x) for key, x in given.items() if x is not None}
    if "MH" in columns:
        kept = "names MH p.value alphaMH varLambda adjusted.p MHstat exact p.adjust.method"
        columns = {key: columns[key] for key in kept.split() if key in columns}
        # As difR prints items that have no names.
        columns.setdefault("names", [f"Item{k + 1}" for k in range(len(columns["MH"]))])
    elif len(limits := columns.pop("conf.int", [])) == 2:
        columns |= {"conf.low": limits[:1], "conf.high": limits[1:]}
    size = max(map(len, columns.values()), default=0)
    if any(len(column) not in (1, size) for column in columns.values()):
        raise InputError(f"{name} has entries of different lengths, so it is no table of results.")
    return pd.DataFrame({key: x * (size // len(x)) for key, x in columns.items()}, dtype=object)


def _as_column(given: Any) -> list[Any]:
    values = list(given.values()) if isinstance(given, Mapping) else given
    return list(np.ravel(np.asarray(values, object))) or [None]
