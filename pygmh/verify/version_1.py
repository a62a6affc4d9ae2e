"""How release 0.1.0 read files, where that differs from 0.2.0. These rules are frozen too."""

from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum

from pygmh.io.fixed_width import ControlSection, end_of_names, read_fixed_width
from pygmh.io.request import Data, Request, find_named_part
from pygmh.io.workbook import read_data_sheet, sheet_rows
from pygmh.verify import version_2


def _read_fixed_width(path: Path, request: Request) -> Data:
    """Winsteps' settings were not read, a comment was a person, and fields were characters."""
    reading = request.reading.model_copy(update={"keep_lines": "all", "field_unit": "characters"})
    data = read_fixed_width(
        path,
        replace(request, reading=reading),
        lambda lines, _: ControlSection(end_of_names(lines)),
        unseen_marks="",
    )
    return replace(data, reading=request.reading)


def _read_workbook(path: Path, request: Request) -> Data:
    """Hidden sheets counted, and a merged cell filled only its first row."""
    with CalamineWorkbook.from_path(path) as workbook:
        names = [x.name for x in workbook.sheets_metadata if x.typ == SheetTypeEnum.WorkSheet]
        if request.reading.sheet is not None:
            names = [find_named_part(request.reading.sheet, names, "sheet", request.file)]
        sheets = {name: sheet_rows(workbook, name, merges=False) for name in names}
    return read_data_sheet(sheets, [], request)


def _read_statistical(path: Path, request: Request) -> Data:
    """A transport file's tagged missing values were blanks, whatever meaning they were given."""
    if path.suffix.lower() == ".xpt":
        request = replace(request, kept_codes=lambda column: ())
    return version_2.READERS.statistical(path, request)


READERS = version_2.READERS._replace(
    fixed_width=_read_fixed_width,
    workbook=_read_workbook,
    statistical=_read_statistical,
    row_kinds=lambda header, rows, required, counts: {},  # Every row was a person.
)
