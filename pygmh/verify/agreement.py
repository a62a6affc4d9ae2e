"""Whether the rows that a run reported are the rows that were recomputed."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.dif.columns import COLUMNS, EXACT, NUMBER, OMNIBUS_COLUMNS, PVALUE, Tolerance
from pygmh.io.write import csv_lines, csv_text
from pygmh.verify.second.statistics import Row

UNCHECKED = ...
"""In an expected row: words for people, which are not recomputed and so may be no bare number."""

_DECLARED = {name: column.tolerance for name, column in (OMNIBUS_COLUMNS | COLUMNS).items()}


def agrees(column: str, reported: Any, expected: Any) -> bool:
    if expected is UNCHECKED:
        return reported == "" or _number(reported) is None
    if isinstance(expected, str):
        return reported == expected or spelling(reported) in (
            expected,
            spelling(expected),
            spelling(csv_text(expected)),
        )
    if isinstance(expected, bool):
        return str(reported).lower() == str(expected).lower()
    value = math.nan if reported == "" else _number(reported)
    if value is None:
        return False
    if value == expected:
        return True
    if not math.isfinite(expected):
        return math.isnan(value) and math.isnan(expected)
    return (_DECLARED.get(column) or _tolerance(column, expected)).allows(value, expected)


def disagreements(
    file: str, reported: Sequence[Mapping[Any, Any]], expected: Sequence[Row]
) -> Iterator[str]:
    if len(reported) != len(expected):
        yield f"{file} has {len(reported)} rows, and should have {len(expected)}"
        return
    has, needs = (dict.fromkeys(chain.from_iterable(rows)) for rows in (reported, expected))
    # A heading is users' text too, which a CSV file keeps from being run.
    is_as_given = needs.keys() <= has.keys()
    headings = {name if is_as_given else csv_text(name): name for name in needs}
    columns = {heading: name for heading, name in headings.items() if heading in has}
    yield from (f"{file} lacks the column {name}" for name in headings if name not in has)
    yield from (
        f"{file} has the column {name!r}, which was not recomputed"
        for name in has
        if name not in columns
    )
    for line, (given, row) in enumerate(zip(reported, expected, strict=True), start=2):
        for heading, column in columns.items():
            if not agrees(column, given[heading], value := row.get(column, "")):
                item = f" item {given['item']}," if "item" in given else ""
                gives = "no number" if value is UNCHECKED else repr(value)
                yield (
                    f"{file}, line {line},{item} column {column}: "
                    f"it has {given[heading]!r}, but recomputing gives {gives}"
                )


def csv_rows(path: Path) -> list[Row]:
    return named_rows(path.name, csv_lines(path))


def named_rows(file: str, lines: Iterable[Sequence[Any]]) -> list[Row]:
    """Every cell under its column's name, so that none can hide from a comparison."""
    names, *rows = list(lines) or [[]]
    if len(set(names)) < len(names) or any(len(row) != len(names) for row in rows):
        raise InputError(f"{file} repeats a column, or has values outside its columns")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _number(cell: Any) -> float | None:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return None


def _tolerance(column: str, expected: float) -> Tolerance:
    """For a column of one of the further tables."""
    if isinstance(expected, int):
        return EXACT
    return PVALUE if column.startswith("p_") or column.endswith("pvalue") else NUMBER
