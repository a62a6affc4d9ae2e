"""A simulation study as text and as a page."""

import itertools
import textwrap
from collections.abc import Iterator

import pandas as pd

from pygmh._base import text
from pygmh.report.study.findings import (
    capitalized,
    conclusion,
    factor_name,
    level_name,
    meets_bradley,
    setting_name,
)
from pygmh.simulation.design import Design

Cells = dict[str, list[str]]

_CHARACTERS_ACROSS_PAPER = 120


def study_text(design: Design, rates: pd.DataFrame) -> str:
    parts = [_paragraph(f"{design.title}. {_describe_method(design, rates)}")]
    for caption, cells, labels in _tables(design, rates):
        parts.append(f"{_paragraph(caption)}\n{_text_table(cells, labels)}")
    ending = filter(None, [design.layout.summary, *conclusion(design, rates)])
    return "\n\n".join([*parts, *map(_paragraph, ending)])


def study_page(design: Design, rates: pd.DataFrame) -> str:
    from pygmh.report.pages import render
    from pygmh.report.study.plots import study_plots

    return render(
        "study.html",
        title=design.title,
        lead=design.layout.summary,
        paragraphs=[_describe_method(design, rates)],
        plots=study_plots(design, rates),
        tables=[
            (caption, _split_columns(cells, labels, _CHARACTERS_ACROSS_PAPER))
            for caption, cells, labels in _tables(design, rates)
        ],
        conclusion=conclusion(design, rates),
    )


def _paragraph(words: str) -> str:
    return textwrap.fill(text.printable(words), text.WIDTH)


def _describe_method(design: Design, rates: pd.DataFrame) -> str:
    sentences = [
        f"{text.counted(len(design.cells), 'cell')} of "
        f"{text.counted(design.replications, 'replication')}, seed {design.seed}."
    ]
    if "purification" not in design.factors:
        name = level_name("purification", design.outcomes[0].purification)
        sentences.append(f"Purification: {name}.")
    if pd.notna(error := rates["se"].max()):
        sentences.append(f"The largest Monte Carlo standard error is {error:.3f}.")
    if rates["published"].notna().any():
        sentences.append("Printed rates are in brackets.")
    if not meets_bradley(design, rates).all():
        sentences.append(
            f"A star marks a Type I error rate outside {0.5 * design.alpha:g} to "
            f"{1.5 * design.alpha:g}."
        )
    if rates["rate"].isna().any():
        sentences.append("A rate is n/a where the cell has no items of the kind that it counts.")
    return " ".join(sentences)


def _tables(design: Design, rates: pd.DataFrame) -> Iterator[tuple[str, Cells, int]]:
    """Each table's caption, its columns, and how many of those are labels."""
    separate, across = list(design.layout.tables), list(design.layout.columns)
    if not separate + across and "measure" in design.factors:
        across = ["measure"]
    down = [name for name in design.factors if name not in separate + across]
    entries = [
        (text.number(rate, 3) or "n/a")
        + ("*" if robust is False else " ")
        + ("" if pd.isna(printed) else f"({printed:.{2 + (round(printed, 2) != printed)}f})")
        for rate, printed, robust in zip(
            rates["rate"], rates["published"], meets_bradley(design, rates).tolist(), strict=True
        )
    ]
    tables: dict[tuple[str, ...], dict[tuple[str, ...], dict[tuple[str, ...], str]]] = {}
    for row, entry in zip(rates.to_dict("records"), entries, strict=True):
        table, line, column = (
            tuple(str(row[n]) for n in names) for names in (separate, down, across)
        )
        tables.setdefault(table, {}).setdefault(line, {})[column] = entry
    for table, lines in tables.items():
        cells = {
            factor_name(name): [level_name(name, line[index]) for line in lines]
            for index, name in enumerate(down)
        }
        # Columns follow the factors' own order, with the first of `across` changing slowest.
        for column in itertools.product(*(map(str, design.levels(name)) for name in across)):
            column_entries = [line[column] for line in lines.values()]
            width = max(map(len, column_entries))
            heading = " ".join(map(level_name, across, column)) or "rate"
            cells[heading] = [entry.ljust(width) for entry in column_entries]
        yield _caption(design, table, across), cells, len(down)


def _caption(design: Design, table: tuple[str, ...], across: list[str]) -> str:
    words = list(map(setting_name, design.layout.tables, table))
    if "measure" not in (*design.layout.tables, *across):
        is_one = len(measures := design.levels("measure")) == 1
        words.insert(0, level_name("measure", measures[0]) if is_one else "rates")
    if across:
        by = f"by {text.listing([factor_name(name) for name in across])}"
        words.append(by if words else f"rates {by}")
    name = design.layout.captions.get(" ".join(table))
    return f"{name}: {', '.join(words)}" if name else capitalized(", ".join(words))


def _text_table(cells: Cells, labels: int) -> str:
    return "\n\n".join(
        text.columns(part, labels) for part in _split_columns(cells, labels, text.WIDTH)
    )


def _split_columns(cells: Cells, labels: int, room: int) -> list[Cells]:
    """A table that is too wide is printed in parts, each with the label columns."""
    names = list(cells)

    def width(columns: list[str]) -> int:
        return sum(2 + max(len(name), *map(len, cells[name])) for name in columns) - 2

    for parts in range(1, len(names) - labels + 1):
        step = -(-(len(names) - labels) // parts)
        pieces = [names[:labels] + names[i : i + step] for i in range(labels, len(names), step)]
        if max(map(width, pieces)) <= room:
            break
    return [{name: cells[name] for name in piece} for piece in pieces]
