"""Rows of cells, from text or from a worksheet, become named columns."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pygmh._base.arrays import compact
from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.io.request import MissingColumnError, Request, line_ranges

Row: TypeAlias = Sequence[Any]

ROWS_SEARCHED_FOR_HEADER = 50
_CELLS_AT_ONCE = 1_000_000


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


def header_positions(header: Line, request: Request, remedy: str = "") -> dict[str, int]:
    try:
        return request.positions(header.cells)
    except MissingColumnError as error:
        raise InputError(
            f"{error} If line {header.number} is not the header, give header_row (--header-row)"
            f"{remedy}."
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


def no_data(file: str) -> InputError:
    return InputError(f"{file} has a header but no rows of data.")


def refuse_repeated_header(
    columns: pd.DataFrame, positions: dict[str, int], header: Row, body: Iterable[Line], file: str
) -> None:
    """Files that were joined end to end. The `body` is walked only to name the lines."""
    names = {name: header[position] for name, position in positions.items()}
    if len(names) > 1 and all(columns[x].isin([names[x]]).any() for x in names):
        pick = itemgetter(*positions.values())
        if lines := [str(line.number) for line in body if pick(line.cells) == pick(header)]:
            raise InputError(
                f"{file} repeats its header on line {lines[0]}. If other people follow it, "
                f"leave the repeat out with drop_lines (--drop-lines {','.join(lines[:50])})."
            )


def frame_from_rows(rows: Iterable[Row], positions: dict[str, int], file: str) -> pd.DataFrame:
    """The chosen cells as categorical columns, at about one byte for each cell."""
    vocabulary: dict[Any, int] = defaultdict(itertools.count().__next__)
    vocabulary[""]  # An empty cell is number 0.
    wanted = list(positions.values())
    picked = map(itemgetter(*wanted), rows)
    cells = picked if len(wanted) == 1 else itertools.chain.from_iterable(picked)
    numbers = map(vocabulary.__getitem__, cells)
    step = len(wanted) * max(_CELLS_AT_ONCE // len(wanted), 1)
    chunks = []
    while len(chunk := np.fromiter(itertools.islice(numbers, step), np.uint32)):
        narrow = np.min_scalar_type(len(vocabulary))
        chunks.append(chunk.reshape(-1, len(wanted)).T.astype(narrow, order="C"))
    if not chunks:
        raise no_data(file)

    words = np.fromiter(vocabulary, object)
    columns = {}
    for index, name in enumerate(positions):
        used, codes = compact(np.concatenate([chunk[index] for chunk in chunks], dtype=np.intp))
        categories = pd.Index(words[used[used > 0]], dtype=object)
        columns[name] = pd.Categorical.from_codes(codes - int(used[0] == 0), categories)
    return pd.DataFrame(columns, copy=False)
