"""What the HTML pages share: templates and tables."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pygmh import __version__
from pygmh._base import text


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(version=__version__, **values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pygmh.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else text.printable(value),
    )
    environment.filters.update(
        number=text.number,
        pvalue=text.pvalue,
        counted=text.counted,
        listing=text.listing,
        thousands="{:,}".format,
        svg=lambda plot: Markup(plot._repr_svg_()),  # Matplotlib escapes the text that it draws.
    )
    return environment


_LONGEST_SHORT_TEXT = 16


class Cell(NamedTuple):
    text: str
    style: str = ""
    """`t` for short text, `w` for text that needs a wide column, or the kind of a flag."""
    link: str = ""
    """The id of the element that the text links to."""
    value: str = ""
    """The number to sort by, where the text is too coarse."""


class Column(NamedTuple):
    heading: str
    cells: list[Cell]
    style: str = ""
    """`n` for numbers, `k` for classes, and `upright` to turn the heading."""
    above: str = ""
    """A heading that the column shares with its neighbours."""


class Note(NamedTuple):
    text: str
    scope: str = ""
    """What part of its row the note is about, if not the whole."""


class Table(NamedTuple):
    name: str
    """For screen readers, and for the box that filters the table."""
    columns: list[Column]
    plots: Sequence[str] = ()
    """For each row, what `dif.js` needs to show the item's plot."""
    notes: Sequence[Sequence[Note]] = ()
    """Each row's. `Footnotes` turns them into a column."""

    @classmethod
    def of(
        cls,
        name: str,
        columns: Iterable[Column],
        plots: Sequence[str] = (),
        notes: Sequence[Sequence[Note]] = (),
    ) -> "Table":
        """A column with nothing in it is left out."""
        filled = [each for each in columns if any(cell.text for cell in each.cells)]
        return cls(name, filled, plots, notes)

    @property
    def spans(self) -> list[tuple[str, int]]:
        """Each upper heading, and how many columns it stands over."""
        uppers = [column.above for column in self.columns]
        return [(name, len(list(run))) for name, run in groupby(uppers)] if any(uppers) else []

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @property
    def packed(self) -> Markup:
        """The rows for `dif.js` to unpack, in under half the bytes of their HTML.

        A line has a row's plot and cells between tabs, and a cell's fields between form feeds.
        `printable` spells all three out wherever users' text has them.
        """
        rows = self.rows
        lines = (
            "\t".join([plot, *map(_packed_cell, row)])
            for plot, row in zip(self.plots or [""] * len(rows), rows, strict=True)
        )
        return escape("\n".join(lines))


class Footnotes:
    """A page's notes. Each is spelt out once, below the first table that needs it."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def add_to(self, table: Table) -> tuple[Table, list[tuple[int, str]]]:
        """The table with a column of its notes' numbers, and the notes that are new."""
        if not any(table.notes):
            return table, []
        known, cells = len(self._numbers), []
        for notes in table.notes:
            numbers = [self._numbers.setdefault(x.text, len(self._numbers) + 1) for x in notes]
            shown = ", ".join(
                f"{number} ({note.scope})" if note.scope else str(number)
                for number, note in zip(numbers, notes, strict=True)
            )
            style = "w" if len(shown) > _LONGEST_SHORT_TEXT else "t"
            cells.append(Cell(shown, style, f"note-{numbers[0]}" if numbers else ""))
        new = [(number, note) for note, number in self._numbers.items() if number > known]
        return table._replace(columns=[*table.columns, Column("Note", cells)]), new


def _packed_cell(cell: Cell) -> str:
    return f"{text.printable(cell.text)}\f{cell.style}\f{cell.link}\f{cell.value}".rstrip("\f")


def words(heading: str, values: Iterable[object]) -> Column:
    return links(heading, ((value, "") for value in values))


def labels(heading: str, values: Iterable[str]) -> Column:
    """Short words, which never wrap."""
    return Column(heading, [Cell(value) for value in values], "k")


def links(heading: str, texts_and_ids: Iterable[tuple[object, str]]) -> Column:
    pairs = [(str(shown), target) for shown, target in texts_and_ids]
    style = "w" if any(len(shown) > _LONGEST_SHORT_TEXT for shown, _ in pairs) else "t"
    return Column(heading, [Cell(shown, style, target) for shown, target in pairs])


def counts(heading: str, values: Iterable[float]) -> Column:
    return Column(heading, [Cell("" if math.isnan(n) else f"{n:,.0f}") for n in values], "n")


def numbers(heading: str, values: Iterable[float], decimals: int = 2) -> Column:
    return Column(heading, [Cell(text.number(value, decimals)) for value in values], "n")


def deltas(heading: str, values: Iterable[float]) -> Column:
    """Shown to two decimals, and sorted by six."""
    cells = [Cell(text.number(x, 2), value=text.number(x, 6)) for x in values]
    return Column(heading, cells, "n")


def shares(heading: str, values: Iterable[float]) -> Column:
    return Column(heading, [Cell("" if math.isnan(x) else f"{x:.0%}") for x in values], "n")


def pvalues(heading: str, values: Iterable[float]) -> Column:
    cells = [
        Cell("<0.001", value=f"{p:.1e}") if p < 0.001 else Cell(text.number(p, 3)) for p in values
    ]
    return Column(heading, cells, "n")
