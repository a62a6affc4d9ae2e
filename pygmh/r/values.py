"""R's tables and factors from their plain parts, and pygmh's results as parts that R can take.

`from_r` and the R package share this, so that both read R alike. The R package reaches Python only
through this module and pygmh's public names. It needs no rpy2.
"""

import ast
import dataclasses
import json
import math
import os
import pickle
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import pygmh
from pygmh._base.arrays import Floats, Integers
from pygmh._base.bundled import DEMO as DEMO
from pygmh._base.errors import InputError, require_probability
from pygmh._base.labels import answer_form, spelling, tidy_label
from pygmh.tables.build.any_form import as_table as as_table
from pygmh.tables.build.any_form import from_dimensions
from pygmh.tables.build.direction import directed as directed
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.results import tidy_frame as tidy_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pygmh.dif.result import DifResult
    from pygmh.simulation.power import PowerResult

R_NAMES = {"correction": "correct", "confidence_level": "conf.level"}
"""The settings for which R has a name of its own."""

_SCIENTIFIC = re.compile(r"-?[1-9](\.\d*[1-9])?e[+-]\d{2,3}")


def table_from_dimnames(
    counts: Floats,
    titles: Sequence[str],
    labels: Sequence[Sequence[str | None]],
    ordered: Sequence[bool],
) -> LabelledTable:
    """An R table, with None for an NA label. `ordered` has a flag for each dimension."""
    if counts.ndim < 2:
        raise InputError("A table needs two or more dimensions.")
    names = [title or ("row", "column", "stratum")[min(n, 2)] for n, title in enumerate(titles)]
    levels = [as_numbers([None if x == "NaN" else x for x in each]) for each in labels]
    orders = [each if flag else None for each, flag in zip(levels, ordered, strict=True)]
    return from_dimensions(counts, names, levels, orders)


def factor_from_codes(codes: Integers, levels: Sequence[str], ordered: bool) -> pd.Categorical:
    """An R factor, with codes from 0 and -1 for NA."""
    categories = pd.Index(as_numbers(levels), dtype=object)
    return pd.Categorical.from_codes(codes.tolist(), categories, ordered)


def as_numbers(labels: Sequence[str | None]) -> list[Any]:
    """R keeps every label as text. Those that were numbers become numbers again."""
    if all(label is None or _is_number(label) for label in labels):
        return [None if label is None else tidy_label(float(label)) for label in labels]
    return list(labels)


def _is_number(label: str) -> bool:
    """As R prints a number, so that codes such as 01 keep their spelling."""
    number = answer_form(label)
    is_plain = isinstance(number, float) and label == spelling(number)
    return is_plain or bool(_SCIENTIFIC.fullmatch(label))


def r_label(level: Hashable) -> str:
    """As R would print it, so that 5.0 is 5."""
    if isinstance(level, tuple | list):
        return ", ".join(map(r_label, level))
    if isinstance(level, bool | np.bool_):
        return str(level).upper()
    return level if isinstance(level, str) else spelling(level)


def table_parts(table: LabelledTable) -> dict[str, Any]:
    """The counts, the names of the three dimensions, and their labels."""
    axes = (table.rows, table.columns, table.strata)
    return {
        "counts": table.counts,
        "titles": [axis.name for axis in axes],
        "labels": [[r_label(level) for level in axis.levels] for axis in axes],
    }


def frame_parts(frame: pd.DataFrame) -> dict[str, Any]:
    """Each column as an array of numbers, or as a list with None for a blank."""
    return {str(name): _column_parts(column) for name, column in frame.infer_objects().items()}


def _column_parts(column: "pd.Series[Any]") -> Any:
    is_logical = pd.api.types.infer_dtype(column) == "boolean"
    if pd.api.types.is_numeric_dtype(column) and not is_logical:
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        is_integer = pd.api.types.is_integer_dtype(column) and (np.abs(numbers) < 2**31).all()
        return numbers.astype(np.int32) if is_integer else numbers
    convert = bool if is_logical else r_label
    return [None if blank else convert(x) for x, blank in zip(column, column.isna(), strict=True)]


def pixels(figure: "Figure") -> Floats:
    """Red, green, blue and opacity from 0 to 1, which R draws as a raster."""
    import io

    from matplotlib.image import imread

    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150)
    picture.seek(0)
    return np.asarray(imread(picture), np.float64)


def is_plain(value: object) -> bool:
    """Whether R can hold it as a vector."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(
        value, str | int | float | np.number | np.bool_ | os.PathLike
    )


def plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, str | os.PathLike):
        return respell(value) if isinstance(value, str) else os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def public_parts(result: Any) -> dict[str, Any]:
    """A result's data frames and plain values, by name."""
    if isinstance(result, Mapping):
        parts = {str(name): part for name, part in result.items()}
    else:
        fields = dataclasses.fields(result) if dataclasses.is_dataclass(result) else ()
        members = vars(type(result)).items()
        names = [field.name for field in fields]
        names += [name for name, x in members if isinstance(x, property | cached_property)]
        parts = {name: getattr(result, name) for name in names if not name.startswith("_")}
    return {name: x for name, x in parts.items() if isinstance(x, pd.DataFrame) or is_plain(x)}


def people_left_out(result: "DifResult") -> pd.DataFrame:
    """Long data name their people. Otherwise they are rows, which R numbers from 1."""
    people = result.people_left_out
    is_numbered = result._index is None or isinstance(result._index, pd.RangeIndex)
    return people.assign(person=people.index + 1 if is_numbered else people.index)


def interval_quantile(result: "DifResult", level: float) -> float:
    """How many standard errors an item's interval reaches to each side."""
    require_probability("level", level)
    return result.design.quantile(level) if result.design else NormalDist().inv_cdf(0.5 + level / 2)


def power_text(result: "PowerResult") -> str:
    from pygmh.report.study.power import power_text

    return power_text(result)


def pickled(result: object) -> bytearray | None:
    """R gets a raw vector, which saveRDS can store. A result without one lasts for the session."""
    try:
        return bytearray(pickle.dumps(result))
    except (pickle.PicklingError, AttributeError, TypeError):
        return None


def unpickled(stored: bytearray) -> Any:
    return pickle.loads(stored)


def refusal(error: BaseException) -> str | None:
    """What to tell an R user of an error that their input caused, or None for any other."""
    if isinstance(error, InputError):
        return "\n".join([str(error), *getattr(error, "__notes__", ())])
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}."
    if isinstance(error, TypeError):
        return f"An argument seems to be of the wrong kind: {error}."
    return None


def r_code(value: object) -> str:
    """A Python literal as R spells it."""
    if isinstance(value, dict | list | tuple):
        parts = list(value.values() if isinstance(value, dict) else value)
        codes = [r_code(part) for part in parts]
        if isinstance(value, dict):
            names = [x if re.fullmatch(r"[A-Za-z]\w*", x) else r_code(x) for x in map(str, value)]
            codes = [f"{name} = {code}" for name, code in zip(names, codes, strict=True)]
        elif len(codes) < 2:
            return codes[0] if codes else "NULL"
        # c() would turn numbers among text into text.
        kinds = {float if type(part) is int else type(part) for part in parts}
        is_vector = len(kinds) == 1 and kinds <= {str, float, bool}
        return f"{'c' if is_vector else 'list'}({', '.join(codes)})"
    if isinstance(value, str):
        return json.dumps("two.sided" if value == "two-sided" else value, ensure_ascii=False)
    if isinstance(value, float) and math.isfinite(value):
        return repr(value).removesuffix(".0")
    return {"None": "NULL", "True": "TRUE", "False": "FALSE"}.get(repr(value), repr(value))


def respell(message: str) -> str:
    """The settings and functions that a message names, as the R package spells them."""

    def setting(found: re.Match[str]) -> str:
        name = R_NAMES.get(found[1], found[1])
        if found[2] is None:
            return f"`{name}`"
        with suppress(ValueError, SyntaxError):  # The backticks may be a user's own.
            return f"`{name} = {r_code(ast.literal_eval(found[2]))}`"
        return found[0]

    names = set(dir(pygmh)) - {"mantel_fleiss", "cumulative_odds_ratio"}  # Also names of rows.
    functions = "|".join(name for name in names if re.match(r"[a-z]+_", name))
    message = re.sub(rf"(?<![\w'\"/])(?:pygmh\.)?({functions})\b", r"pygmh_\1", message)
    # A few messages serve the command line first.
    message = re.sub(r"pygmh\s[a-z]+\s\((pygmh_\w+)\)", r"\1", message)
    message = re.sub(r"(?<=add )--(\w+)\s[A-Z_]+", r"`\1`", message)
    message = re.sub(r"(?<=add )--(\w+)", r"`\1=True`", message)
    return re.sub(r"`([a-z_]+)(?:=([^`]+))?`", setting, message)
