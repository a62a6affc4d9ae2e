"""Results as CSV, JSON and workbooks, and folders that are written whole or not at all."""

import csv
import io
import json
import math
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.text import listing, printable

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_WIDEST_COLUMN = 80

# Excel's limits. It counts a character beyond U+FFFF as two, so half as many always fit.
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_PIECE_CHARACTERS = 16_000

LONG_TEXT = "Long text"
PIECE_COLUMNS = ["sheet", "row", "column", "text"]
CONTINUED = f" [continued in the sheet {LONG_TEXT}]"


def csv_text(value: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = printable(value)
    bare = text.lstrip("'")  # So that '=A and =A stay apart.
    could_run = bare.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(bare)
    return f"'{text}" if could_run else text


def without_apostrophe(cell: str) -> str:
    """The text that `csv_text` was given."""
    return cell[1:] if cell and csv_text(cell[1:]) == cell else cell


def to_csv(frame: pd.DataFrame) -> str:
    safe = {
        position: pd.Series(
            [csv_text(x) if isinstance(x, str) else x for x in column.tolist()], dtype=object
        )
        for position, (_, column) in enumerate(frame.items())
    }
    headings = [csv_text(str(name)) for name in frame.columns]
    return pd.DataFrame(safe).to_csv(index=False, header=headings, lineterminator="\n")


def csv_file(frame: pd.DataFrame) -> bytes:
    """Excel needs a byte-order mark to read UTF-8, and pandas and R skip it. ASCII needs none."""
    content = to_csv(frame)
    return content.encode("ascii" if content.isascii() else "utf-8-sig")


def csv_lines(path: Path) -> list[list[str]]:
    """A file from `csv_file`, read back. Its cells may be of any length."""
    usual_limit = csv.field_size_limit(2**31 - 1)
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            return list(filter(None, csv.reader(file)))
    finally:
        csv.field_size_limit(usual_limit)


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
    """Nothing is lost to Excel's limits. A table too large for the sheet `Results` goes on in
    `Results (2)`, and text too long for its cell goes on in the sheet `Long text`."""
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "use_zip64": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        pieces = []
        for name, frame in sheets.items():
            for title, part in _parts(name, frame):
                pieces += _write_sheet(workbook.add_worksheet(title), part, bold)
        if pieces:  # One sheet has room for 16 billion characters of them.
            rest = pd.DataFrame(pieces, columns=PIECE_COLUMNS)
            _write_sheet(workbook.add_worksheet(LONG_TEXT), rest, bold)
    return content.getvalue()


def _parts(name: str, frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The sheets that a table takes, from left to right and then downwards. Each has headings."""
    height, width = _SHEET_ROWS - 1, _SHEET_COLUMNS
    corners = product(range(0, len(frame) or 1, height), range(0, frame.shape[1] or 1, width))
    for number, (top, left) in enumerate(corners, start=1):
        title = name if number == 1 else f"{name} ({number})"
        yield title, frame.iloc[top : top + height, left : left + width]


def _write_sheet(sheet: Any, frame: pd.DataFrame, bold: Any) -> list[tuple[str, int, int, str]]:
    """Returns the pieces of text that did not fit, each with its sheet, row and column."""
    pieces = []

    def write_text(row: int, position: int, text: str, style: Any = None) -> None:
        if len(text.encode("utf-16-le")) > 2 * _CELL_CHARACTERS:
            for start in range(_PIECE_CHARACTERS, len(text), _PIECE_CHARACTERS):
                piece = text[start : start + _PIECE_CHARACTERS]
                pieces.append((sheet.name, row + 1, position + 1, piece))
            text = text[:_PIECE_CHARACTERS] + CONTINUED
        sheet.write_string(row, position, text, style)  # `write` would look for formulas and links.

    for position, (heading, column) in enumerate(frame.items()):
        write_text(0, position, str(heading), bold)
        cells = column.tolist()
        for row, cell in enumerate(cells, start=1):
            if type(cell) in (int, float) and math.isfinite(cell):  # Nearly all, so it goes first.
                sheet.write_number(row, position, cell)
            elif isinstance(plain := _plain(cell), str) and plain:
                write_text(row, position, plain)
            else:
                sheet.write(row, position, plain)
        sheet.set_column(position, position, _width(str(heading), cells))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(frame), len(frame.columns) - 1)
    return pieces


def _width(heading: str, cells: list[Any]) -> int:
    """In characters, with room for the filter's button. A number shows what digits fit."""
    longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=9)
    return min(max(len(heading) + 3, longest + 1), _WIDEST_COLUMN)


UNFINISHED = ".unfinished"


def refuse_overwriting(folder: Path, names: Iterable[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    for name in names:
        if _exists(folder / name):
            raise InputError(
                f"{folder} already holds {name}, and pygmh never overwrites results. "
                "Choose a new folder."
            )
        if _exists(folder / (name + UNFINISHED)):
            raise InputError(
                f"{folder} holds {name}{UNFINISHED}, from a run that is still writing or was "
                f"killed. Choose a new folder, or delete the {UNFINISHED} files."
            )


def publish(folder: Path, files: Mapping[str, bytes | str], private: Collection[str] = ()) -> None:
    """Write all the files or none. They take their names in order, once all are complete.

    The `private` files are readable by their owner alone, from the moment that they exist. On
    Windows they take the folder's permissions.
    """
    refuse_overwriting(folder, files)
    with ExitStack() as undo:
        if not folder.exists():
            folder.mkdir(parents=True)
            undo.callback(folder.rmdir)
        for name, content in files.items():
            draft = folder / (name + UNFINISHED)
            with open(draft, "xb", opener=_for_owner if name in private else None) as file:
                undo.callback(draft.unlink, missing_ok=True)
                file.write(content.encode() if isinstance(content, str) else content)
        for name in files:
            if _exists(folder / name):
                raise InputError(f"Another run has just written to {folder}. Choose a new folder.")
            undo.callback((folder / name).unlink, missing_ok=True)
            (folder / (name + UNFINISHED)).rename(folder / name)
        undo.pop_all()


def who_can_read(private: Sequence[str]) -> str:
    """The start of a sentence on the private files. Windows has no use for their mode."""
    readers = "Only you" if sys.platform != "win32" else "Anyone with access to the folder"
    return f"{readers} can read {listing(private, most=len(private))}"


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _exists(path: Path) -> bool:
    return path.exists() or path.is_symlink()
