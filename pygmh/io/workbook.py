"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook

from pygmh.errors import InputError, suggestion
from pygmh.io.grid import (
    ROWS_SEARCHED_FOR_HEADER,
    Chooser,
    chosen_positions,
    find_header,
    frame_from_rows,
    is_empty,
)
from pygmh.text import listing


def read_workbook(
    path: Path, choose: Chooser, expected: Collection[str], sheet: str | None
) -> pd.DataFrame:
    with CalamineWorkbook.from_path(path) as workbook:
        names = workbook.sheet_names
        if sheet is not None and sheet not in names:
            raise InputError(f"{path} has no sheet {sheet!r}. {suggestion(sheet, names)}")
        sheets = {
            name: rows
            for name in (names if sheet is None else [sheet])
            if (rows := workbook.get_sheet_by_name(name, load_merged_cells=False).to_python())
        }
    if not sheets:
        raise InputError(f"{path} has no data{f' in the sheet {sheet!r}' * bool(sheet)}.")
    headers = {
        name: find_header(rows[:ROWS_SEARCHED_FOR_HEADER], expected)
        for name, rows in sheets.items()
    }
    most = max(found for _, found in headers.values())
    best, *rivals = (name for name, (_, found) in headers.items() if found == most)
    if rivals:
        raise InputError(
            f"{path} has several sheets that could hold the data: "
            f"{listing([repr(name) for name in (best, *rivals)])}. Choose one with sheet (--sheet)."
        )
    header, *body = sheets[best][headers[best][0] :]
    positions = chosen_positions(header, choose, str(path))
    # As in the CSV that Excel saves. Python would also take True for the number 1.
    rows_as_saved = (
        [str(cell).upper() if isinstance(cell, bool) else cell for cell in row]
        for row in body
        if not is_empty(row)
    )
    return frame_from_rows(rows_as_saved, positions, str(path))
