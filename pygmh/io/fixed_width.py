"""Fixed-width records and answer strings, as scanners and Winsteps write them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh._base.text import listing
from pygmh.io.non_people import set_aside_notice, with_dropped_rows
from pygmh.io.request import Data, Request, no_data_error
from pygmh.io.selection import compact_column
from pygmh.io.text_lines import encoding_notice, read_text

Lines: TypeAlias = "pd.Series[str]"
"""Indexed by their number. The text is Arrow's, so a method of `.str` takes all lines at once."""

_TEXT = pd.StringDtype("pyarrow")
_FIELD = re.compile(r"\s*([^:]*[^:\s])\s*:\s*(\d{1,6})(?:\s*-\s*(\d{1,6}))?\s*")
_KEY = re.compile(r"KEY(\d*|FRO?M)")
_RESCORING = re.compile(r"NEWSCORE?|IVALUE\w")
_COMMENTS = "comments"
# A page break, and what joined files leave at the seam: an end-of-file and a byte-order mark.
_UNSEEN_MARKS = "\f\x1a\ufeff"
_SETTING = re.compile(r"""(\w+)\s*=\s*("[^"]*"|'[^']*'|\S*)""")


class ControlSection(NamedTuple):
    """Winsteps' settings and item names, above the records."""

    last_line: int
    answer_width: int = 1
    settings: Sequence[str] = ()
    """The names of those that are set."""


def parse_fields(fields: str) -> list[tuple[str, slice]]:
    """`id:1-8,sex:10,Q:12-51` as names and slices. Columns count from 1 and include both ends."""
    parsed = []
    for field in fields.split(","):
        found = _FIELD.fullmatch(field)
        if not found or not 1 <= int(found[2]) <= int(found[3] or found[2]):
            raise InputError(
                f"The field {field!r} is not NAME:FIRST-LAST. Write fields as in "
                '"id:1-8,sex:10,Q:12-51", counting columns from 1.'
            )
        parsed.append((found[1], slice(int(found[2]) - 1, int(found[3] or found[2]))))
    return parsed


def read_fixed_width(
    path: Path,
    request: Request,
    find_control: Callable[[Lines, Request], ControlSection] | None = None,
    unseen_marks: str = _UNSEEN_MARKS,
) -> Data:
    """At the start of a line, the `unseen_marks` take no column, and so shift no record."""
    request.refuse_other_options(
        "read as fixed-width", "fields", "field_unit", "encoding", "drop_lines", "keep_lines"
    )
    file = request.file
    names, spans = zip(*parse_fields(request.reading.fields or ""), strict=True)
    positions = replace(request, file="The list of fields").positions(names)
    content, encoding, dropped = read_text(path, request)
    lines = _split_lines(content).str.lstrip(unseen_marks)
    del content  # A large file is then held only once.
    marked = lines.index[lines.str.lstrip().str.startswith(";")]
    if comments := [number for number in marked if not request.reading.keeps(number)]:
        lines.loc[comments] = ""
    start, answer_width, settings = (find_control or _find_control)(lines, request)
    lines = lines[(lines.str.strip() != "") & (lines.index > start)]
    if lines.empty:
        raise no_data_error(file)
    width = max(span.stop for span in spans)
    unit = request.reading.field_unit or _find_unit(lines, width, encoding, file)
    lines = _pad_records(lines, width, unit, encoding, file)
    in_bytes = unit == "bytes"
    columns = {}
    for name, i in positions.items():
        cells = lines.str[spans[i]]
        columns[name] = compact_column(_decode(cells, encoding, file) if in_bytes else cells)
    notices = encoding_notice(encoding, request)
    if in_bytes:
        notices.append("The fields were counted in bytes, not characters.")
    if comments := [number for number in comments if number > start]:
        notices.append(set_aside_notice(_COMMENTS, comments))
    if rescoring := list(filter(_RESCORING.fullmatch, settings)):
        notices.append(
            f"Winsteps' {listing(rescoring)} is not applied. To score as it does, give `recode`."
        )
    data = Data.by_line(
        pd.DataFrame(columns, copy=False),
        request.reading,
        notices=tuple(notices),
        answer_width=answer_width,
        set_aside={_COMMENTS: len(comments)} if comments else {},
        is_keyed=_has_key(settings),
    )
    return with_dropped_rows(data, sum(n > start and bool(x.strip()) for n, x in dropped.items()))


def _split_lines(content: bytes) -> Lines:
    texts = compute.split_pattern(pa.array([content], pa.large_string()), "\n").flatten()
    return pd.Series(texts, range(1, len(texts) + 1), _TEXT).str.rstrip("\r\x1a")


def _starting_with(pattern: str, lines: Lines) -> list[int]:
    """The numbers of the lines that start with a pattern, which has the word END in it."""
    likely = lines[lines.str.contains("END", case=False, regex=False)]
    return [n for n, x in zip(likely.index, likely, strict=True) if re.match(pattern, x.upper())]


def _has_key(settings: Iterable[str]) -> bool:
    return any(map(_KEY.fullmatch, settings))


def end_of_names(lines: Lines) -> int:
    """The last line that says END NAMES or END LABELS, or 0."""
    return max(_starting_with(r"\s*END (NAMES|LABELS)\b", lines), default=0)


def _find_control(lines: Lines, request: Request) -> ControlSection:
    names_end = end_of_names(lines)
    end = min(_starting_with(r"\s*[&$/]END\b", lines), default=names_end)
    if not end:
        return ControlSection(0)
    found = (pair for line in lines.loc[:end] for pair in _SETTING.findall(line.partition(";")[0]))
    settings = {name.upper(): value.strip("\"'") for name, value in found}
    given = [name for name, value in settings.items() if value not in ("", "0")]
    is_start_known = names_end or settings.get("INUMB", "").upper().startswith("Y")
    has_records = is_start_known and any(map(str.strip, lines.iloc[max(end, names_end) :]))
    if settings.get("DATA") and not has_records:
        key = " Its answers need the `key` that KEY1 holds." if _has_key(given) else ""
        raise InputError(
            f"{request.file} is a Winsteps control file, whose data are in {settings['DATA']}, "
            f"which DATA= names. Give that file, and any XWIDE as `answer_width`.{key}"
        )
    if "/" in settings.get("FORMAT", "") or "MFORMS" in settings:
        raise InputError(
            f"{request.file} rearranges its records with FORMAT or MFORMS, which pygmh does not "
            "do. Export the responses with one line for each person."
        )
    if not is_start_known:
        raise InputError(
            f"It is unclear where the data begin in {request.file}: no END NAMES follows line "
            f"{end}, and INUMB is not Y. Leave out the lines above the data with "
            "`drop_lines`, and give any XWIDE as `answer_width`."
        )
    answer_width = settings.get("XWIDE", "1")
    if not re.fullmatch("[1-9][0-9]?", answer_width):
        raise InputError(f"XWIDE={answer_width} in {request.file} is not a width. Correct it.")
    return ControlSection(max(end, names_end), int(answer_width), given)


def _find_unit(records: Lines, width: int, encoding: str, file: str) -> str:
    """Some programs pad a name to so many bytes. The lengths of the records show whether."""
    if encoding.startswith(("utf-16", "utf-32")):
        return "characters"
    is_ascii = compute.string_is_ascii(pa.array(records)).to_pandas().to_numpy()
    others = zip(records.index[~is_ascii], records[~is_ascii], strict=True)
    wide = {n: x for n, x in others if len(x[:width].encode(encoding)) > len(x[:width])}
    if not wide:
        return "characters"
    plain = set(records[is_ascii].str.len().unique())

    def fit(lengths: set[int]) -> bool:
        # Where trailing blanks were dropped, all that is known is that no record is too long.
        return max(lengths) <= max(plain) if len(plain) > 1 else len(plain | lengths) == 1

    as_characters = fit({len(line) for line in wide.values()})
    if as_characters != fit({len(line.encode(encoding)) for line in wide.values()}):
        return "characters" if as_characters else "bytes"
    raise InputError(
        f"Line {min(wide)} of {file} has a character that takes several bytes, and it is "
        "unclear which the columns count. If its columns line up with the others' in an editor, "
        "give `field_unit='characters'`; if they stand further left, `field_unit='bytes'`."
    )


def _pad_records(records: Lines, width: int, unit: str, encoding: str, file: str) -> Lines:
    """Records that reach the last field, with one character for each `unit`."""
    if (has_tab := records.str.contains("\t")).any():
        raise InputError(
            f"Line {has_tab.idxmax()} of {file} has a tab, which has no width. If tabs separate "
            "its columns, leave out `fields`."
        )
    if unit == "bytes":  # In Latin-1 each byte is one character.
        records = records.map(lambda x: x.encode(encoding).decode("latin-1")).astype(_TEXT)
    lengths = records.str.len()
    if lengths.max() < width:
        raise InputError(
            f"The fields reach column {width}, but the longest record of {file} has "
            f"{lengths.max()} {unit}. Check the columns."
        )
    # Editors drop trailing spaces, which are blank answers.
    return records if lengths.min() >= width else records.str.ljust(width)


def _decode(cells: Lines, encoding: str, file: str) -> Lines:
    """A field that was cut from the bytes of its records."""
    texts = {}
    for number, cell in cells.drop_duplicates().items():
        try:
            texts[cell] = cell.encode("latin-1").decode(encoding)
        except UnicodeError:
            raise InputError(
                f"A field of line {number} of {file} ends inside a character. Check the columns."
            ) from None
    return cells.map(texts)


def split_answers(data: pd.DataFrame, column: str, width: int = 1) -> pd.DataFrame:
    """A column Q of answer strings becomes the items Q1, Q2, ..., of `width` characters each."""
    strings = data[column]
    if not pd.api.types.is_string_dtype(strings):  # A spreadsheet may hold 1021 as a number.
        strings = strings.map(lambda x: x if isinstance(x, str) else spelling(x), "ignore")
    strings = strings.astype(_TEXT).fillna("")
    lengths = strings.str.len()
    length = int(lengths.max())
    remedy = f"Is {column!r} the answer string?"
    limits.enforce(length // width, limits.ITEMS, "Too many items", remedy)
    if not length or length % width:
        raise InputError(
            f"The longest answer string has {length} characters, which does not divide into "
            f"answers of {width}. {remedy} Does its field have the right columns?"
        )
    if len(short := lengths[(lengths > 0) & (lengths < length)]):
        raise InputError(
            f"The answer string in row {short.index[0] + 1} of the data has {short.iloc[0]} "
            f"characters, and the longest has {length}. If a spreadsheet took it for a number and "
            "dropped its zeros, export it again as text. Write a blank answer as '.', so that "
            "none is lost."
        )
    names = [f"{column}{number + 1}" for number in range(length // width)]
    if taken := set(names) & set(data.columns):
        raise InputError(f"Splitting {column!r} would repeat the column {min(taken)!r}. Rename it.")
    items = _answer_matrix(strings.str.ljust(length), width).T
    answers = pd.DataFrame(
        dict(zip(names, map(_options, items), strict=True)), data.index, copy=False
    )
    return pd.concat([data.drop(columns=column), answers], axis=1)


def _answer_matrix(strings: "pd.Series[str]", width: int) -> Any:
    """Strings of one length as NumPy's text, indexed `[person, item]`.

    Slicing each item from the strings instead would take most of the time that
    `benchmarks/reading.py fixed-width` shows.
    """
    cells = pa.chunked_array(strings).cast(pa.large_string()).combine_chunks()
    together = pa.LargeListArray.from_arrays([0, len(cells)], cells)
    text = compute.binary_join(together, pa.scalar("", cells.type))[0].as_py()
    encoding, kind = ("ascii", "S") if text.isascii() else ("utf-32-le", "<U")
    return np.frombuffer(text.encode(encoding), f"{kind}{width}").reshape(len(strings), -1)


def _options(answers: Any) -> "pd.Categorical[Any]":
    """One item's answers. They are hashed as integers where they have the size of one."""
    is_integer = answers.itemsize in (1, 2, 4, 8)
    codes, found = pd.factorize(answers.view(f"u{answers.itemsize}") if is_integer else answers)
    options = [text.strip() or None for text in found.view(answers.dtype).astype(str).tolist()]
    distinct = pd.Categorical(pd.Index(options, dtype=object))
    return pd.Categorical.from_codes(distinct.codes[codes], dtype=distinct.dtype)
