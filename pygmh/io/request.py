"""What is asked of a reader, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import pandas as pd

from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import spelling
from pygmh._base.text import listing
from pygmh.io.item_spec import find_name
from pygmh.io.options import Reading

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
    keeps_every_row: bool = False
    row_kinds: RowKinds | None = None
    """The rules for a table's `where` and `by`, or an earlier release's."""
    version: int = 3
    """That of the run record whose reading is repeated."""

    @property
    def as_it_stands(self) -> bool:
        """In version 1 hidden sheets count, but not merged cells, Winsteps' settings, padding by
        bytes or a transport file's tags."""
        return self.version == 1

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

    def takes_only(self, kind: str, *options: str) -> None:
        """An option that means nothing for this kind of file is refused, not ignored."""
        for name in Reading.model_fields:
            if name not in options and getattr(self.reading, name) is not None:
                raise InputError(
                    f"{self.file} is {kind}, to which {name} (--{name.replace('_', '-')}) "
                    "does not apply. Leave that out."
                )


class MissingColumnError(InputError):
    """The header lacks a required column, which may mean that it is not the header."""


class TrialEnded(Exception):  # noqa: N818
    """Ends a trial reading as soon as the header is known to fit."""


def named_part(wanted: str, parts: Collection[str], option: str, file: str) -> str:
    by_spelling = {spelling(part): part for part in parts}
    if (found := find_name(wanted, by_spelling)) is None:
        raise InputError(f"{file} has no {option} {wanted!r}. {suggestion(wanted, parts)}")
    return by_spelling[found]


def only_part_that_fits(
    parts: Sequence[str], read: Callable[[str, Request], object], request: Request, option: str
) -> str:
    """The one sheet or member with the columns. If none has them, the first says what it lacks."""

    def stop_at_the_header(names: list[str]) -> list[str]:
        request.more(names)
        raise TrialEnded

    fitting = []
    for part in parts if len(parts) > 1 else ():
        try:
            read(part, replace(request, more=stop_at_the_header))
        except TrialEnded:
            fitting.append(part)
        except InputError:
            continue
    if len(fitting) > 1:
        raise InputError(
            f"{request.file} holds several tables that could be the data: "
            f"{listing([repr(part) for part in fitting])}. Choose one with {option} (--{option})."
        )
    return fitting[0] if fitting else parts[0]
