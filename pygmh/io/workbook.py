"""Excel and OpenDocument workbooks."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from pygmh._base.errors import InputError
from pygmh._base.text import listing
from pygmh.io.non_people import ROWS_COMPARED, read_people, with_dropped_rows
from pygmh.io.request import (
    ROWS_SEARCHED_FOR_HEADER,
    Data,
    Line,
    Request,
    find_columns,
    find_header,
    find_named_part,
    find_part_with_columns,
    is_empty,
    lines_to_drop,
    no_data_error,
    refuse_repeated_header,
)

Rows = list[list[Any]]


def read_workbook(path: Path, request: Request) -> Data:
    request.refuse_other_options("a workbook", "sheet", "header_row", "drop_lines", "keep_lines")
    data = read_data_sheet(*read_sheets(path, request), request)
    has_blank_labels = data.columns[list(request.required)].isna().any(axis=None)
    if has_blank_labels and _is_merged_opendocument(path):
        raise InputError(
            f"{request.file} has merged cells, which cannot be read from an .ods file. "
            "Save it as .xlsx."
        )
    return data


def read_data_sheet(sheets: dict[str, Rows], hidden: list[str], request: Request) -> Data:
    """The chosen columns, from the one sheet that has them."""
    sheets = {name: rows for name, rows in sheets.items() if not all(map(is_empty, rows))}
    names = listing(list(map(repr, hidden))) if hidden else ""
    hint = names and f" A hidden sheet is read only if `sheet` names it: {names}."
    if not sheets:
        where = "" if request.reading.sheet is None else f" in the sheet {request.reading.sheet!r}"
        raise InputError(f"{request.file} has no data{where}.{hint}")

    def read(name: str, request: Request) -> Data:
        return _read_sheet(sheets[name], replace(request, file=f"{request.file} [{name}]"))

    largest_first = sorted(sheets, key=lambda name: -len(sheets[name]))
    name = find_part_with_columns(largest_first, read, request, "sheet")
    try:
        data = read(name, request)
    except InputError as error:
        raise InputError(f"{error}{hint}") from None
    return replace(
        data,
        reading=request.reading.model_copy(update={"sheet": name}),
        notices=(f"The sheet {name!r} was read.", *data.notices),
    )


def read_sheets(path: Path, request: Request) -> tuple[dict[str, Rows], list[str]]:
    """The rows of the sheet named, or else of each visible one; and the sheets passed over."""
    with CalamineWorkbook.from_path(path) as workbook:
        worksheets = [x for x in workbook.sheets_metadata if x.typ == SheetTypeEnum.WorkSheet]
        names, hidden = [sheet.name for sheet in worksheets], []
        if request.reading.sheet is not None:
            names = [find_named_part(request.reading.sheet, names, "sheet", request.file)]
        else:
            hidden = [x.name for x in worksheets if x.visible != SheetVisibleEnum.Visible]
        merges = path.suffix.lower() != ".ods"
        return {x: sheet_rows(workbook, x, merges) for x in names if x not in hidden}, hidden


def sheet_rows(workbook: CalamineWorkbook, name: str, merges: bool) -> Rows:
    """With `merges`, a cell that is merged over several rows is repeated in each."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
    # TRUE and #REF! as in the CSV that Excel saves. Python would take True for the number 1.
    rows: Rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in rows:
        if not {bool, CellError}.isdisjoint(map(type, row)):
            row[:] = [str(x).upper() if isinstance(x, bool | CellError) else x for x in row]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and not is_empty(row):
                row[left] = rows[top][left]
    return rows


def _read_sheet(rows: Rows, request: Request) -> Data:
    dropped = lines_to_drop(request, len(rows))
    lines = [
        Line(number, number, [] if any(number in lines for lines in dropped) else row)
        for number, row in enumerate(rows, start=1)
    ]
    if request.reading.header_row is None:
        start = next((i for i, line in enumerate(lines) if not is_empty(line.cells)), 0)
        top = [line.cells for line in lines[start : start + ROWS_SEARCHED_FOR_HEADER]]
        header = lines[start + find_header(top, request.expected)[0]]
    else:
        header = lines[request.reading.header_row - 1]
    positions = find_columns(header, request)
    body = [line for line in lines[header.number :] if not is_empty(line.cells)]
    sample = body
    if request.counts is None:
        sample = body[:ROWS_COMPARED] + body[ROWS_COMPARED:][-ROWS_COMPARED:]

    def read_without(aside: list[Line]) -> pd.DataFrame:
        numbers = {line.number for line in aside}
        kept = [line for line in body if line.number not in numbers]
        if not kept:
            raise no_data_error(request.file)
        columns = pd.DataFrame({name: _column(kept, i) for name, i in positions.items()})
        refuse_repeated_header(columns, positions, header.cells, kept, request)
        columns.index = pd.Index([line.number for line in kept])
        return columns

    data = read_people(header.cells, positions, sample, request, read_without)
    return with_dropped_rows(data, sum(not is_empty(x) for x in rows[header.number :]) - len(body))


def _column(lines: list[Line], position: int) -> "pd.Categorical[Any]":
    cells = np.array([line.cells[position] for line in lines], object)
    codes, values = pd.factorize(np.where(cells == "", None, cells))  # type: ignore[call-overload]
    return pd.Categorical.from_codes(codes, pd.Index(values, dtype=object))


def _is_merged_opendocument(path: Path) -> bool:
    if path.suffix.lower() != ".ods":
        return False
    with zipfile.ZipFile(path) as archive:
        return bool(re.search(rb'rows-spanned="(?!1")', archive.read("content.xml")))
