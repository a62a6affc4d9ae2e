"""What a spreadsheet finds in the files that pygmh writes: users' text, as text, and all of it."""

import codecs
import csv
import io
import zipfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
from python_calamine import CalamineWorkbook

from pygmh.io import write
from pygmh.qualify.check import Check, Checks, holds
from pygmh.qualify.harness import BY_GROUP, ITEMS, command, demo, verified

_LIKE_FORMULAS = ["=1+1", "{=SUM(A1)}", "@risk", "https://example.org", "<r>a & b</r>"]
_CELL_CHARACTERS = 32_767
_LONG_TEXT = "".join(f"{number}," for number in range(9_000))


def _sheets(workbook: bytes) -> dict[str, list[list[Any]]]:
    opened = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    sheets = (opened.get_sheet_by_name(x, load_merged_cells=False) for x in opened.sheet_names)
    return {sheet.name: sheet.to_python() for sheet in sheets}


def result_file_checks() -> Checks:
    demo().replace("South", "Süd").to_csv("data.csv", index=False)
    facts = pd.DataFrame({"item": ITEMS} | {text: text for text in _LIKE_FORMULAS})
    facts.assign(passage=[_LONG_TEXT, *ITEMS[1:]]).to_csv("facts.csv", index=False)
    command(f"dif data.csv --items Q* {BY_GROUP} --item-info facts.csv --out run")
    content, workbook = (Path("run", f"results.{x}").read_bytes() for x in ("csv", "xlsx"))

    case = "a label beyond ASCII"
    yield holds(case, "results.csv is marked as UTF-8", content.startswith(codecs.BOM_UTF8))
    yield Check(case, "the label in pandas", "Süd", pd.read_csv("run/results.csv")["focal"][0])

    case, sheets = "headings and facts like formulas", _sheets(workbook)
    lines = list(csv.reader(io.StringIO(content.decode())))
    escaped = "'=1+1 {=SUM(A1)} '@risk https://example.org <r>a & b</r>"
    for row, what in enumerate(("headings", "facts")):
        yield Check(case, f"the {what} in results.csv", escaped, " ".join(lines[row][-6:-1]))
        in_sheet = " ".join(map(str, sheets["Results"][row][-6:-1]))
        yield Check(case, f"the {what} in the workbook", " ".join(_LIKE_FORMULAS), in_sheet)
    with zipfile.ZipFile(io.BytesIO(workbook)) as parts:
        has_links = b"<hyperlink" in parts.read("xl/worksheets/sheet1.xml")
    yield holds(case, "the workbook has no link", not has_links)

    case = "text too long for a cell"
    cells = [sheets["Results"][1][-1], *(row[-1] for row in sheets.get("Long text", [])[1:])]
    whole = "".join(cells).replace(" [continued in the sheet Long text]", "")
    yield holds(case, "the workbook has all of it", whole == _LONG_TEXT)
    yield holds(case, "each piece fits a cell", max(map(len, cells)) <= _CELL_CHARACTERS)
    yield from verified("a run with such text", "run")

    # A million rows take too long for this, so the limits are lowered.
    with patch.multiple(write, _SHEET_ROWS=3, _SHEET_COLUMNS=2):
        table = pd.DataFrame([list("abc"), list("def"), list("ghi")], columns=list("XYZ"))
        sheets = _sheets(write.to_workbook({"T": table}))
    found = "; ".join(f"{name}: {' '.join(map(''.join, x))}" for name, x in sheets.items())
    expected = "T: XY ab de; T (2): Z c f; T (3): XY gh; T (4): Z i"
    yield Check("a table too large for a sheet", "the sheets", expected, found)
