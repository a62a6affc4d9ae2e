"""Answer keys and tables of scores, in the layouts in which people keep them."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import BLANK_SPELLINGS, answer_form, spelling
from pygmh._base.text import counted, listing
from pygmh.dif.input.keys import answers_in_text, refuse_rules
from pygmh.dif.input.rules import ScoringRules, rule_columns
from pygmh.io.item_spec import find_name, split_list
from pygmh.io.read import read_cells, read_columns
from pygmh.io.write import without_apostrophe

Grid: TypeAlias = list[list[str]]
Pairs: TypeAlias = list[tuple[str, str]]

_KEY_HEADING = re.compile(r"((answer|correct|right)[ _]?)?(key|answer|response|option)s?|correct")
_ITEM_AND_ANSWER = re.compile(r"[;\t]|^[A-Za-z_]+\d+[ |]")
_LAYOUTS = (
    "Give it the columns item and key; or the items' names in one row and their answers in the "
    "next; or just one answer for each item, in order. A table of scores goes in `scoring`."
)


def key_file(key: str, folder: Path) -> Path | None:
    """The key's file, or None if `key` is the answers themselves, as BDACCABD or B,D,A is."""
    is_path = re.search(r"\.[A-Za-z]\w*$", key) or ("," not in key and re.search(r"[/\\]", key))
    # Unlike Path.exists, this allows a text too long to be a file's name.
    return folder / key if is_path or os.path.exists(folder / key) else None  # noqa: PTH110


def read_key(
    key: str, folder: Path, items: Sequence[str], encoding: str | None = None
) -> pd.DataFrame:
    """The columns `item` and `key`, with a row for each right answer.

    Answers without items' names belong to the `items` in order.
    """
    path = key_file(key, folder)
    if path is not None:
        pairs = _pairs_in_file(path, items, encoding)
    elif len(answers := _answers_in_text(key, len(items))) == len(items):
        pairs = list(zip(items, answers, strict=True))
    else:
        raise InputError(
            f"The key is not a file, and as text it has {counted(len(answers), 'answer')} for "
            f"{counted(len(items), 'item')}. Give one answer for each item, or a file's path."
        )
    known = set(items)
    named = [(find_name(item, known) or item, answer) for item, answer in pairs if item]
    return pd.DataFrame(named, columns=["item", "key"], dtype=object)


def read_scoring(path: Path, encoding: str | None = None) -> ScoringRules:
    """The rules of a scoring file. Its cells are read as text, so that no value is changed."""
    sheets = read_cells(path, encoding)
    found = {name: x for name, grids in sheets.items() for grid in grids if (x := _rules_in(grid))}
    if len(found) > 1:
        raise _in_several_sheets(path, "scoring rules", found)
    headings, *rows = found.popitem()[1] if found else [[]]
    _refuse_long_rows(headings, rows, path)
    columns = _columns([headings, *rows])
    table = {name: list(map(without_apostrophe, cells)) for name, *cells in reversed(columns)}
    return ScoringRules.of(pd.DataFrame(table, dtype=object), str(path))


def _rules_in(grid: Grid) -> Grid:
    """The rows from the headings of scoring rules on, or none."""
    return next((grid[number:] for number, row in enumerate(grid) if rule_columns(row)), [])


def _refuse_long_rows(headings: list[str], rows: Grid, path: Path) -> None:
    for row in rows:
        if any(row[len(headings) :]):
            raise InputError(
                f"The row for {row[0]!r} in {path} has more fields than the header. "
                "Put a value that holds a comma in double quotes."
            )


def _in_several_sheets(path: Path, what: str, sheets: Iterable[str]) -> InputError:
    return InputError(
        f"{path} has {what} in each of the sheets {listing(list(map(repr, sheets)))}. "
        "Save the one that belongs to these data as a file of its own."
    )


def _answers_in_text(text: str, items: int) -> list[str]:
    if items == 1:
        return [text]
    return split_list(text) if "," in text else answers_in_text(text, items)


def _pairs_in_file(path: Path, items: Sequence[str], encoding: str | None) -> Pairs:
    sheets = read_cells(path, encoding)
    names = {item.casefold() for item in items}
    for grid in (grid for grids in sheets.values() for grid in grids):
        refuse_rules(_columns(grid), names, str(path))
    # A key that names its items is safer than one in order, so every reading is tried for that.
    for find in (_under_headings, _beside_names, _in_order):
        found = {
            sheet: pairs
            for sheet, grids in sheets.items()
            if (pairs := next(filter(None, (find(x, items, names, path) for x in grids)), None))
        }
        if len(found) > 1:
            raise _in_several_sheets(path, "a key", found)
        if found:
            return found.popitem()[1]
    raise InputError(f"{path} is no key to {counted(len(items), 'item')}. {_LAYOUTS}")


def _under_headings(grid: Grid, items: Sequence[str], names: set[str], path: Path) -> Pairs:
    for number, row in enumerate(grid):
        headings = [cell.casefold() for cell in row]
        if headings.count("item") == headings.count("key") == 1:
            _refuse_long_rows(row, grid[number + 1 :], path)
            columns = _columns(grid[number:])
            written, answers = (columns[headings.index(name)][1:] for name in ("item", "key"))
            if _is_numbering(written, items) and names.isdisjoint(written):
                written = list(items)
            return list(zip(written, answers, strict=True))
    return []


def _beside_names(grid: Grid, items: Sequence[str], names: set[str], path: Path) -> Pairs:
    """The items' names fill a column or a row, and their answers another."""
    for lines in (_columns(grid), _columns(_columns(grid))):
        for line in lines:
            places = [index for index, cell in enumerate(line) if cell.casefold() in names]
            if 2 * len(places) > len(names):
                options = [x for x in lines if x is not line and any(x[i] for i in places)]
                if places[0] and _are_ticks(options, places):
                    ticked = ((x, i) for i in places for x in options if answer_form(x[i]) == 1)
                    return [(line[index], option[places[0] - 1]) for option, index in ticked]
                others = [x for x in options if sum(bool(x[i]) for i in places) > 1]
                above = slice(places[0])
                headed = [x for x in others if any(map(_is_key_heading, x[above]))]
                if len(answers := headed or others) == 1:
                    return [(line[index], answers[0][index]) for index in places]
    return []


def _are_ticks(lines: Grid, places: list[int]) -> bool:
    """Whether each line is an option, with a 1 for the items on which it is right."""
    marks = [{answer_form(line[index]) for line in lines} for index in places]
    return len(lines) > 1 and all(1 in each and each <= {0, 1, ""} for each in marks)


def _in_order(grid: Grid, items: Sequence[str], names: set[str], path: Path) -> Pairs:
    for answers in _single_lines(grid, items):
        # R heads a vector's column with x.
        if _is_key_heading(answers[0]) or (answers[0] == "x" and len(answers) == len(items) + 1):
            answers = answers[1:]
        if len(answers) == 1:
            answers = _answers_in_text(answers[0], len(items))
        is_joined = len(answers) > 1 and all(_ITEM_AND_ANSWER.search(answer) for answer in answers)
        if (
            len(answers) == len(items)
            and set(map(str.casefold, answers)) != names
            and not is_joined
        ):
            return list(zip(items, answers, strict=True))
    return []


def _single_lines(grid: Grid, items: Sequence[str]) -> Iterator[list[str]]:
    """The only row or column, not counting one that numbers the items from 1."""
    for lines in (_columns(grid), grid):
        filled = [cells for line in lines if (cells := list(filter(None, line)))]
        if len(filled) == 2 and _is_numbering(filled[0][-len(items) :], items):
            filled = filled[1:]
        if len(filled) == 1:
            yield filled[0]


def _columns(grid: Grid) -> Grid:
    width = max(map(len, grid), default=0)
    return [[row[index] if index < len(row) else "" for row in grid] for index in range(width)]


def _is_key_heading(cell: str) -> bool:
    return bool(_KEY_HEADING.fullmatch(cell.casefold()))


def _is_numbering(cells: Sequence[str], items: Sequence[str]) -> bool:
    return list(cells) == [str(number + 1) for number in range(len(items))]


def read_recode(path: Path, encoding: str | None = None) -> dict[str, dict[str, float | None]]:
    """Each item's scores by value, from the columns `item`, `value` and `score`.

    A row without an item holds for every item, and is under `*`. An empty score means a blank.
    """

    def item_column(names: list[str]) -> list[str]:
        return list(filter(None, [find_name("item", names)]))

    table = read_columns(path, ["value", "score"], item_column, likely_encoding=encoding)
    scores: dict[str, dict[str, float | None]] = {}
    for row in table.astype(object).where(table.notna(), "").itertuples(index=False):
        value, score, item = map(spelling, (*row, "")[:3])
        number = None if score.casefold() in BLANK_SPELLINGS else answer_form(score)
        if not value or isinstance(number, str):
            raise InputError(
                f"{path} gives the value {value!r} the score {score!r}. Each row needs a value, "
                "and a score that is a number, or is empty for a blank."
            )
        if scores.setdefault(item or "*", {}).setdefault(value, number) != number:
            raise InputError(
                f"{path} gives the value {value!r} two scores for item {item or '*'!r}. Keep one."
            )
    return scores
