"""Results as CSV, JSON and workbooks, at full precision, with users' text kept as text."""

import io
import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.text import printable

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_WIDEST_COLUMN = 80


def csv_text(value: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = printable(value)
    could_run = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if could_run else text


def to_csv(frame: pd.DataFrame) -> str:
    safe = {
        str(name): pd.Series(
            [csv_text(x) if isinstance(x, str) else x for x in column.tolist()], dtype=object
        )
        for name, column in frame.items()
    }
    return pd.DataFrame(safe).to_csv(index=False, lineterminator="\n")


def csv_file(frame: pd.DataFrame) -> bytes:
    """Excel needs a byte-order mark to read UTF-8, and pandas and R skip it. ASCII needs none."""
    content = to_csv(frame)
    return content.encode("ascii" if content.isascii() else "utf-8-sig")


def to_json(content: Any) -> str:
    """Valid JSON: an undefined number is null, and an infinite one is "Infinity" in quotes."""
    return json.dumps(_plain(content), indent=2, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(entry) for entry in value]
    if isinstance(value, np.generic):
        value = value.item()
    if pd.isna(value):
        return None
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value if isinstance(value, int | float) else str(value)


def to_workbook(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, frame in sheets.items():
            sheet = workbook.add_worksheet(name)
            sheet.write_row(0, 0, list(frame.columns), bold)
            for position, (heading, column) in enumerate(frame.items()):
                cells = column.tolist()
                _write_column(sheet, position, cells)
                sheet.set_column(position, position, _width(str(heading), cells))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(frame), len(frame.columns) - 1)
    return content.getvalue()


def _write_column(sheet: Any, position: int, cells: list[Any]) -> None:
    for row, cell in enumerate(cells, start=1):
        if type(cell) in (int, float) and math.isfinite(cell):  # Nearly all, so it goes first.
            sheet.write_number(row, position, cell)
        elif isinstance(plain := _plain(cell), str) and plain:
            sheet.write_string(row, position, plain)  # `write` would look for formulas.
        else:
            sheet.write(row, position, plain)


def _width(heading: str, cells: list[Any]) -> int:
    """In characters, with room for the filter's button. A number shows what digits fit."""
    longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=9)
    return min(max(len(heading) + 3, longest + 1), _WIDEST_COLUMN)
