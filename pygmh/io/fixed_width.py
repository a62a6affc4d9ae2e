"""Fixed-width records and answer strings, as scanners and Winsteps write them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh._base.text import listing
from pygmh.io.non_people import set_aside_notice, with_dropped_rows
from pygmh.io.request import Data, Request, Row, frame_from_rows
from pygmh.io.selection import recoded
from pygmh.io.text_lines import encoding_notice, read_text

_FIELD = re.compile(r"\s*([^:]*[^:\s])\s*:\s*(\d{1,6})(?:\s*-\s*(\d{1,6}))?\s*")
_END_OF_SETTINGS = re.compile(r"\s*[&$/]END\b", re.IGNORECASE)
_END_OF_NAMES = re.compile(r"\s*END (NAMES|LABELS)\b", re.IGNORECASE)
_KEY = re.compile(r"KEY(\d*|FRO?M)")
_RESCORING = re.compile(r"NEWSCORE?|IVALUE\w")
_COMMENTS = "comments"
_SETTING = re.compile(r"""(\w+)\s*=\s*("[^"]*"|'[^']*'|\S*)""")


def parse_fields(fields: str) -> list[tuple[str, slice]]:
    """`id:1-8,sex:10,Q:12-51` as names and slices. Columns count from 1 and include both ends."""
    parsed = []
    for field in fields.split(","):
        found = _FIELD.fullmatch(field)
        if not found or not 1 <= int(found[2]) <= int(found[3] or found[2]):
            raise InputError(
                f"The field {field!r} is not NAME:FIRST-LAST. Write fields as in "
                "'id:1-8,sex:10,Q:12-51', counting columns from 1."
            )
        parsed.append((found[1], slice(int(found[2]) - 1, int(found[3] or found[2]))))
    return parsed


def read_fixed_width(path: Path, request: Request) -> Data:
    request.takes_only(
        "read as fixed-width", "fields", "field_unit", "encoding", "drop_lines", "keep_lines"
    )
    file = request.file
    names, spans = zip(*parse_fields(request.reading.fields or ""), strict=True)
    positions = replace(request, file="The list of fields").positions(names)
    content, encoding, dropped = read_text(path, request)
    lines = [line.rstrip("\r\x1a") for line in content.decode().split("\n")]
    comments = [n for n, line in enumerate(lines, start=1) if _is_comment(n, line, request)]
    for number in comments:
        lines[number - 1] = ""
    start, answer_width, settings = _control_section(lines, request)
    records = {n: line for n, line in enumerate(lines[start:], start=start + 1) if line.strip()}
    for number, line in records.items():
        if "\t" in line:
            raise InputError(
                f"Line {number} of {file} has a tab, which has no width. If tabs separate its "
                "columns, leave out fields (--fields)."
            )
    width = max(span.stop for span in spans)
    unit = request.reading.field_unit or _unit(records, width, encoding, request)
    in_bytes = unit == "bytes"
    longest = max((len(x.encode(encoding) if in_bytes else x) for x in records.values()), default=0)
    if longest < width:
        raise InputError(
            f"The fields reach column {width}, but the longest record of {file} has {longest} "
            f"{unit}. Check the columns."
        )

    def cells(number: int, line: str) -> list[str]:
        # Editors drop trailing spaces, which are blank answers.
        if not in_bytes:
            return [line.ljust(width)[span] for span in spans]
        try:
            return [line.encode(encoding).ljust(width)[span].decode(encoding) for span in spans]
        except UnicodeError:
            raise InputError(
                f"A field of line {number} of {file} ends inside a character. Check the columns."
            ) from None

    columns = frame_from_rows(map(cells, records, records.values()), positions, file)
    notices = encoding_notice(encoding, request)
    if in_bytes:
        notices.append("The fields were counted in bytes, not characters.")
    if comments := [number for number in comments if number > start]:
        notices.append(set_aside_notice(_COMMENTS, comments))
    if rescoring := list(filter(_RESCORING.fullmatch, settings)):
        notices.append(
            f"Winsteps' {listing(rescoring)} is not applied. To score as it does, give recode "
            "(--recode)."
        )
    data = Data(
        columns,
        request.reading,
        tuple(notices),
        answer_width=answer_width,
        set_aside={_COMMENTS: len(comments)} if comments else {},
        lines=pd.Index(list(records)),
        is_keyed=_has_key(settings),
    )
    return with_dropped_rows(data, sum(n > start and bool(x.strip()) for n, x in dropped.items()))


def _is_comment(number: int, line: str, request: Request) -> bool:
    """Runs before version 3 took a Winsteps comment for a person."""
    is_marked = line.lstrip().startswith(";")
    return is_marked and request.version > 2 and not request.reading.keeps(number)


def _has_key(settings: Iterable[str]) -> bool:
    return any(map(_KEY.fullmatch, settings))


def _control_section(lines: Sequence[str], request: Request) -> tuple[int, int, list[str]]:
    """The lines that a Winsteps control section takes, an answer's width, and what else it sets."""
    names_end = max((n for n, x in enumerate(lines, start=1) if _END_OF_NAMES.match(x)), default=0)
    end = next((n for n, x in enumerate(lines, start=1) if _END_OF_SETTINGS.match(x)), names_end)
    if request.as_it_stands or not end:
        return names_end, 1, []
    found = (pair for line in lines[:end] for pair in _SETTING.findall(line.partition(";")[0]))
    settings = {name.upper(): value.strip("\"'") for name, value in found}
    given = [name for name, value in settings.items() if value not in ("", "0")]
    is_start_known = names_end or settings.get("INUMB", "").upper().startswith("Y")
    has_records = is_start_known and any(map(str.strip, lines[max(end, names_end) :]))
    if settings.get("DATA") and not has_records:
        key = " Its answers need the key (--key) that KEY1 holds." if _has_key(given) else ""
        raise InputError(
            f"{request.file} is a Winsteps control file, whose data are in {settings['DATA']}, "
            f"which DATA= names. Give that file, and any XWIDE as answer_width "
            f"(--answer-width).{key}"
        )
    if "/" in settings.get("FORMAT", "") or "MFORMS" in settings:
        raise InputError(
            f"{request.file} rearranges its records with FORMAT or MFORMS, which pygmh does not "
            "do. Export the responses with one line for each person."
        )
    if not is_start_known:
        raise InputError(
            f"It is unclear where the data begin in {request.file}: no END NAMES follows line "
            f"{end}, and INUMB is not Y. Leave out the lines above the data with drop_lines "
            "(--drop-lines), and give any XWIDE as answer_width (--answer-width)."
        )
    answer_width = settings.get("XWIDE", "1")
    if not re.fullmatch("[1-9][0-9]?", answer_width):
        raise InputError(f"XWIDE={answer_width} in {request.file} is not a width. Correct it.")
    return max(end, names_end), int(answer_width), given


def _unit(records: Mapping[int, str], width: int, encoding: str, request: Request) -> str:
    """Some programs pad a name to so many bytes. The lengths of the records show whether."""
    if request.as_it_stands or encoding.startswith(("utf-16", "utf-32")):
        return "characters"
    wide = {n: x for n, x in records.items() if len(x[:width].encode(encoding)) > len(x[:width])}
    if not wide:
        return "characters"
    plain = {len(line) for line in records.values() if line.isascii()}

    def fit(lengths: set[int]) -> bool:
        # Where trailing blanks were dropped, all that is known is that no record is too long.
        return max(lengths) <= max(plain) if len(plain) > 1 else len(plain | lengths) == 1

    as_characters = fit({len(line) for line in wide.values()})
    if as_characters != fit({len(line.encode(encoding)) for line in wide.values()}):
        return "characters" if as_characters else "bytes"
    raise InputError(
        f"Line {min(wide)} of {request.file} has a character that takes several bytes, and it is "
        "unclear which the columns count. If its columns line up with the others' in an editor, "
        "give field_unit (--field-unit characters); if they stand further left, --field-unit bytes."
    )


def split_answers(data: pd.DataFrame, column: str, width: int = 1) -> pd.DataFrame:
    """A column Q of answer strings becomes the items Q1, Q2, ..., of `width` characters each."""
    strings = [
        "" if pd.isna(cell) else cell if isinstance(cell, str) else spelling(cell)
        for cell in data[column]
    ]
    length = max(map(len, strings))
    remedy = f"Is {column!r} the answer string?"
    limits.enforce(length // width, limits.ITEMS, "Too many items", remedy)
    if not length or length % width:
        raise InputError(
            f"The longest answer string has {length} characters, which does not divide into "
            f"answers of {width}. {remedy} Does its field have the right columns?"
        )
    for row, string in zip(data.index + 1, strings, strict=True):
        if 0 < len(string) < length:
            raise InputError(
                f"The answer string in row {row} of the data has {len(string)} characters, and "
                f"the longest has {length}. If a spreadsheet took it for a number and dropped its "
                "zeros, export it again as text. Write a blank answer as '.', so that none is lost."
            )
    positions = {f"{column}{number + 1}": number for number in range(length // width)}
    if taken := set(positions) & set(data.columns):
        raise InputError(f"Splitting {column!r} would repeat the column {min(taken)!r}. Rename it.")
    starts = range(0, length, width)
    rows: Iterable[Row] = (string.ljust(length) for string in strings)
    if width > 1:  # Otherwise a string is its own row of cells, which is quicker.
        rows = ([string[start : start + width] for start in starts] for string in strings)
    answers = frame_from_rows(rows, positions, repr(column)).set_axis(data.index)
    for name in positions:
        answers[name] = recoded(answers[name], lambda answer: answer.strip() or None)
    return pd.concat([data.drop(columns=column), answers], axis=1)
