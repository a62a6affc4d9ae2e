"""What all readers share: the user's options, the search for the header, and the result."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from pygmh._base.errors import InputError, setting, suggestion
from pygmh._base.labels import spelling
from pygmh._base.schema import Schema, option
from pygmh._base.text import listing
from pygmh.io.item_spec import find_name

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
        None, 'What separates the columns of a text file: ";", tab or space.', "CHARACTER"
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
        None, 'The columns of a fixed-width file: "id:1-8,sex:10,Q:12-51".', "LAYOUT"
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
                "`names` is for a file with no header. Give it or `header_row`, not both."
            )
        return self

    def keeps(self, line: int) -> bool:
        return self.keep_lines == "all" or any(line in x for x in line_ranges(self.keep_lines))

    def with_lines(self, name: str, lines: Iterable[object]) -> str:
        """How a message advises adding lines to `drop_lines` or `keep_lines`."""
        return setting(name, ",".join(map(str, filter(None, [getattr(self, name), *lines]))))


Chooser: TypeAlias = Callable[[list[str]], list[str]]
"""Picks columns from a file's names, which may repeat, and refuses a file that lacks some."""
ValueLabels: TypeAlias = Mapping[str, Mapping[str, str]]
RowKinds: TypeAlias = Callable[..., dict[int, Any]]
"""Says by line which rows are no people, as `non_people.row_kinds` does."""


@dataclass(frozen=True, eq=False)
class Data:
    """A file's chosen columns, and an account of how they were read."""

    columns: pd.DataFrame
    """Text is as the file wrote it, and an empty cell is missing."""
    reading: Reading
    """The options given, with the sheet and the archive's member that were read."""
    notices: tuple[str, ...] = ()
    """Sentences on the choices made, such as the lines set aside."""
    decimal: str = "."
    """The file's likely decimal mark."""
    value_labels: ValueLabels = field(default_factory=dict)
    """For each column that has them, a distinct name for each code."""
    answer_width: int = 1
    """The characters of one answer in an answer string."""
    set_aside: Mapping[str, int] = field(default_factory=dict)
    """How many of the file's rows are not in `columns`, by reason."""
    lines: "pd.Index[int] | None" = None
    """Each row's line, in a kind of file from which rows can be set aside."""
    is_keyed: bool = False
    """Whether the file says that its answers are options, which a key must score."""
    declared_missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column, the codes that were read as blanks because the file says so."""

    @classmethod
    def by_line(cls, columns: pd.DataFrame, reading: Reading, **account: Any) -> Self:
        """From columns that are indexed by line."""
        lines, columns.index = columns.index, pd.RangeIndex(len(columns))
        return cls(columns, reading, lines=lines, **account)


@dataclass(frozen=True)
class Request:
    file: str
    """The file as messages name it."""
    reading: Reading
    required: Sequence[str]
    more: Chooser
    likely: Collection[str] = ()
    """Like the required names, these tell the header from any titles above it."""
    counts: str | None = None
    """The column of counts, where rows stand for several people."""
    kept_codes: Callable[[str], Collection[str]] = lambda column: ()
    """A column's codes that the user has given a meaning, though the file calls them missing."""
    is_id: Callable[[str], bool] = lambda column: False
    """Whether a column is only searched for repeats, so that it need not be categorical."""
    likely_encoding: str | None = None
    """That of the run's data, for a key or another side file that is not Unicode."""
    row_kinds: RowKinds | None = None
    """What finds the rows that are no people. Without it, every row is read."""

    @property
    def expected(self) -> set[str]:
        return {name.casefold() for name in (*self.required, *self.likely)}

    def positions(self, header: Sequence[Any]) -> dict[str, int]:
        """Where the chosen columns are. A required one keeps the name that it was asked by."""
        names = [spelling(cell) for cell in header]
        for wanted in self.required:
            found = find_name(wanted, names)
            if found is None or (found != wanted and found in self.required):
                hint = suggestion(wanted, filter(None, names))
                raise MissingColumnError(f"{self.file} has no column {wanted!r}. {hint}")
            names = [wanted if name == found else name for name in names]
        position = {name: index for index, name in enumerate(names) if name}
        others = {name: position[name] for name in self.more(list(filter(None, names)))}
        chosen = {name: position[name] for name in self.required} | others
        times = Counter(names)
        for name in chosen:
            if times[name] > 1:
                raise InputError(
                    f"{self.file} has {times[name]} columns named {name!r}. Give each its own name."
                )
        return chosen

    def refuse_other_options(self, kind: str, *options: str) -> None:
        """An option that means nothing for this kind of file is refused, not ignored."""
        for name in Reading.model_fields:
            if name not in options and getattr(self.reading, name) is not None:
                raise InputError(
                    f"{self.file} is {kind}, to which `{name}` does not apply. Leave that out."
                )


class MissingColumnError(InputError):
    """The header lacks a required column, which may mean that it is not the header."""


class HeaderFound(Exception):  # noqa: N818
    """Ends the trial reading of a sheet or member, once its header has the columns."""


def find_named_part(wanted: str, parts: Collection[str], option: str, file: str) -> str:
    """The sheet, table or member that the user named."""
    by_spelling = {spelling(part): part for part in parts}
    if (found := find_name(wanted, by_spelling)) is None:
        raise InputError(f"{file} has no {option} {wanted!r}. {suggestion(wanted, parts)}")
    return by_spelling[found]


def find_part_with_columns(
    parts: Sequence[str], read: Callable[[str, Request], object], request: Request, option: str
) -> str:
    """The one sheet or member with the columns. If none has them, the first says what it lacks."""

    def stop_at_the_header(names: list[str]) -> list[str]:
        request.more(names)
        raise HeaderFound

    fitting = []
    for part in parts if len(parts) > 1 else ():
        try:
            read(part, replace(request, more=stop_at_the_header))
        except HeaderFound:
            fitting.append(part)
        except InputError:
            continue
    if len(fitting) > 1:
        raise InputError(
            f"{request.file} holds several tables that could be the data: "
            f"{listing([repr(part) for part in fitting])}. Choose one with `{option}`."
        )
    return fitting[0] if fitting else parts[0]


Row: TypeAlias = Sequence[Any]

ROWS_SEARCHED_FOR_HEADER = 50


class Line(NamedTuple):
    """A row and its place in the file. A quoted value may carry it on to a later line."""

    number: int
    last: int
    cells: Row


def is_empty(row: Row) -> bool:
    return not any(str(cell).strip() for cell in row)


def find_header(rows: Sequence[Row], expected: Collection[str]) -> tuple[int, int]:
    """The header's position below any titles, and how many `expected` names it has in any case."""
    names = [[name.casefold() for name in map(spelling, row) if name] for row in rows]
    widest = max(map(len, names), default=0)

    def merit(position: int) -> tuple[int, bool, bool, int]:
        own, above = names[position], max(position - 1, 0)
        # A row under one that is just as full is data, even if it holds an expected name.
        # Only a banner over the header, which repeats its words, is the exception.
        is_banner = len(set(names[above])) < len(own) and len(own) not in map(len, names[:above])
        is_data = position > 0 and len(names[above]) == len(own) > 1 and not is_banner
        found = 0 if is_data else len(set(expected) & set(own))
        is_full = len(own) > 1 and 2 * len(own) > widest
        return found, is_full, len(own) > 0, len(own) if found else 0

    best = max(range(len(rows)), key=merit, default=0)
    return best, merit(best)[0] if rows else 0


def find_columns(header: Line, request: Request, remedy: str = "") -> dict[str, int]:
    try:
        return request.positions(header.cells)
    except MissingColumnError as error:
        raise InputError(
            f"{error} If line {header.number} is not the header, give `header_row`{remedy}."
        ) from None


def lines_to_drop(request: Request, length: int) -> list[range]:
    """The lines that the user drops, once every line named is known to be in the file."""
    reading = request.reading
    dropped = line_ranges(reading.drop_lines)
    kept = [] if reading.keep_lines == "all" else line_ranges(reading.keep_lines)
    last = max([reading.header_row or 0, *(lines[-1] for lines in dropped + kept)])
    if last > length:
        raise InputError(f"{request.file} has no line {last}. It ends at line {length}.")
    for one, other in itertools.product(dropped, kept):
        if (line := max(one.start, other.start)) < min(one.stop, other.stop):
            raise InputError(f"Line {line} is both dropped and kept. Choose one.")
    return dropped


def no_data_error(file: str) -> InputError:
    return InputError(f"{file} has a header but no rows of data.")


def refuse_repeated_header(
    columns: pd.DataFrame,
    positions: dict[str, int],
    header: Row,
    body: Iterable[Line],
    request: Request,
) -> None:
    """Refuse files that were joined end to end. The `body` is walked only to name the lines."""
    names = {name: header[position] for name, position in positions.items()}
    if len(names) > 1 and all(columns[x].isin([names[x]]).any() for x in names):
        pick = itemgetter(*positions.values())
        if lines := [str(line.number) for line in body if pick(line.cells) == pick(header)]:
            raise InputError(
                f"{request.file} repeats its header on line {lines[0]}. If other people follow it, "
                f"leave the repeat out with {request.reading.with_lines('drop_lines', lines[:50])}."
            )
