"""R's tables and factors from their plain parts, and pygmh's results as parts that R can take.

`from_r` and `r_scripts/pygmh.R` share this, so that both read R alike. It needs no rpy2.
"""

import re
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pygmh._base.arrays import Floats, Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import answer_form, spelling, tidy_label
from pygmh.tables.build.any_form import from_dimensions
from pygmh.tables.labelled import LabelledTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
