"""The options that say how a data file is read."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from pygmh._base.labels import spelling
from pygmh._base.schema import Schema, option

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_LINE_RANGE = re.compile(r"\s*([1-9]\d{0,11})\s*(?:[-:]\s*([1-9]\d{0,11})\s*)?", re.ASCII)


def line_ranges(lines: str | None) -> list[range]:
    """`2,3,500-502` as ranges."""
    ranges = []
    for entry in lines.split(",") if lines is not None else ():
        found = _LINE_RANGE.fullmatch(entry)
        if not found or int(found[1]) > int(found[2] or found[1]):
            raise ValueError(f"{entry!r} is no line. Count from 1, and write them as in 2,500-502.")
        ranges.append(range(int(found[1]), int(found[2] or found[1]) + 1))
    return ranges


def _checked_lines(lines: str) -> str:
    line_ranges(lines)
    return lines


def joined(given: Any) -> Any:
    """A plan may give a number or a list where the command line has text with commas."""
    if isinstance(given, list | tuple):
        entries = (spelling(entry).replace('"', '""') for entry in given)
        return ",".join(f'"{entry}"' if re.search('[,"]', entry) else entry for entry in entries)
    return str(given) if isinstance(given, int) else given


Name = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(lambda x: spelling(x) if isinstance(x, str | int | float) else x),
]
Lines = Annotated[str, BeforeValidator(joined), AfterValidator(_checked_lines)]
LinesOrAll = Annotated[
    str, BeforeValidator(joined), AfterValidator(lambda x: x if x == "all" else _checked_lines(x))
]


class Reading(Schema):
    """How to read a file, where pygmh cannot tell or chooses wrongly. Lines count from 1."""

    sheet: Name | None = option(
        None, "The worksheet, or the table in an R file, if several could be meant.", "NAME"
    )
    member: Name | None = option(
        None, "The file in a zip archive, if several could be meant.", "NAME"
    )
    encoding: str | None = option(
        None, "For text that is not UTF-8, UTF-16 or Windows-1252: cp932, cp1251.", "NAME"
    )
    delimiter: str | None = option(
        None, "What separates a text file's columns: ';', tab or space.", "CHARACTER"
    )
    header_row: int | None = option(
        None, "The line or worksheet row that names the columns, from 1.", "LINE", ge=1
    )
    names: Annotated[str, BeforeValidator(joined)] | None = option(
        None, "Every column's name, for delimited text with no header.", "A,B,...", min_length=1
    )
    drop_lines: Lines | None = option(
        None, "Lines or worksheet rows that are no data: 2,500-502.", "LINES"
    )
    keep_lines: LinesOrAll | None = option(
        None, "Lines that are data though they look like labels or totals, or all.", "LINES"
    )
    fields: str | None = option(
        None, "A fixed-width file's columns: 'id:1-8,sex:10,Q:12-51'.", "LAYOUT"
    )
    field_unit: Literal["characters", "bytes"] | None = option(
        None, "What fixed-width columns count, if that is unclear: characters or bytes.", "UNIT"
    )

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "a".encode("utf-8" if encoding is None else encoding)
        except (LookupError, ValueError):
            raise ValueError(
                f"{encoding!r} is not a known encoding. Write it as in cp932, gbk or windows-1251."
            ) from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _is_one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        delimiter = _DELIMITER_NAMES.get(given.lower(), given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise ValueError(f"{given!r} is not one ASCII character such as ';', nor tab or space.")
        return delimiter

    @model_validator(mode="after")
    def _has_one_header(self) -> Self:
        if self.names and self.header_row:
            raise ValueError(
                "names is for a file with no header. Give names (--names) or header_row "
                "(--header-row), not both."
            )
        return self

    def keeps(self, line: int) -> bool:
        return self.keep_lines == "all" or any(line in x for x in line_ranges(self.keep_lines))
