"""Files that know their own columns and types: Parquet, SPSS, Stata and SAS."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from pygmh.answers import answer_form
from pygmh.errors import InputError
from pygmh.io.grid import Chooser, chosen_positions

READSTAT_FUNCTIONS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_TRANSPORT_RECORD_BYTES = 80


def read_parquet(path: Path, choose: Chooser) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    columns = {}
    with ParquetFile(path) as file:
        names = file.schema_arrow.names
        # One column at a time, so that scores stored in eight bytes are never all in memory.
        for name, position in chosen_positions(names, choose, str(path)).items():
            column = file.read([names[position]]).column(0).to_pandas()
            is_small = column.dtype == "int8" or isinstance(column.dtype, pd.CategoricalDtype)
            is_continuous = column.head(1000).nunique() > 200
            columns[name] = column if is_small or is_continuous else column.astype("category")
    return pd.DataFrame(columns, copy=False)


def read_statistical(path: Path, choose: Chooser, kept_codes: Collection[str]) -> pd.DataFrame:
    """Codes are read, not their labels. What the file declares missing is blank, except for
    `kept_codes`, to which the user has given another meaning."""
    import pyreadstat

    suffix = path.suffix.lower()
    if suffix == ".xpt" and path.stat().st_size % _TRANSPORT_RECORD_BYTES:
        # The format has no row count, so a cut file would otherwise just lose people.
        raise InputError(f"{path} is cut short, or is no SAS transport file. Copy it again.")
    read = getattr(pyreadstat, READSTAT_FUNCTIONS[suffix])
    _, description = read(str(path), metadataonly=True)
    names = list(chosen_positions(description.column_names, choose, str(path)))
    options = {} if suffix == ".xpt" else {"user_missing": True}
    frame, description = read(str(path), usecols=names, disable_datetime_conversion=True, **options)
    kept = {answer_form(code) for code in kept_codes}
    for name in names:
        declared = [
            value
            for value in frame[name].dropna().unique()
            if _is_declared_missing(value, name, description) and answer_form(value) not in kept
        ]
        frame[name] = frame[name].mask(frame[name].isin(declared))
    return pd.DataFrame(frame[names])


def _is_declared_missing(value: Any, column: str, description: Any) -> bool:
    ranges = description.missing_ranges.get(column, [])
    letters = description.missing_user_values.get(column, [])  # Stata's .a and SAS's .A
    return value in letters or any(span["lo"] <= value <= span["hi"] for span in ranges)
