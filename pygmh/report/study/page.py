"""The HTML report of a simulation study."""

import itertools
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh.simulation.design import MEASURES, Design


def with_all_levels(design: Design, rates: pd.DataFrame) -> pd.DataFrame:
    """The rates with each row's `cell` number, and the levels of factors and constants as text."""
    rows = pd.DataFrame(design.row_levels, dtype=object).map(str)
    cell = np.arange(len(rows)) // len(design.outcomes)
    numbers = {name: rates[name] for name in ("rate", "se", "published")}
    return rows.assign(cell=cell, is_null=_is_type_1_error(design), **numbers)


def averages(rows: pd.DataFrame, factor: str) -> pd.DataFrame:
    """The mean `rate` for each level of the factor, and a bound on its `se`.

    Cells are independent. The outcomes of one cell share their data, so their mean's error is
    taken at its largest, which is the mean of their errors.
    """
    cells = rows[rows["rate"].notna()].groupby([factor, "cell"], sort=False)[["rate", "se"]].mean()
    return cells.groupby(factor, sort=False).agg(
        rate=("rate", "mean"), se=("se", lambda errors: np.linalg.norm(errors) / len(errors))
    )


def range_of_averages(rows: pd.DataFrame, factor: str) -> tuple[float, float]:
    """The gap between the factor's highest and lowest averages, and its standard error."""
    ordered = averages(rows, factor).sort_values("rate")
    if ordered.empty:
        return 0.0, np.nan
    lowest, highest = ordered.iloc[0], ordered.iloc[-1]
    return highest["rate"] - lowest["rate"], np.hypot(highest["se"], lowest["se"])


_FACTORS = {
    "items": "test length",
    "model": "item model",
    "group_size": "group size",
    "n_reference": "reference size",
    "n_focal": "focal size",
    "shape": "ability shape",
    "focal_mean": "focal mean",
    "impact": "place of the focal mean",
    "pattern": "DIF pattern",
    "dif_share": "share with DIF",
    "dif_sd": "SD of DIF",
}
_LEVELS = {
    "measure": {key: measure.name for key, measure in MEASURES.items()},
    "model": {"rasch": "Rasch", "2pl": "2PL", "3pl": "3PL", "partial_credit": "partial credit"},
    "statistic": {"logrank": "log-rank", "logrank_ties": "tied log-rank"},
    "purification": {"naep": "NAEP"},
}
_ITEMS = {
    "studied": "The studied items",
    "clean": "Items with no DIF",
    "dif": "Items that were given DIF",
    "negligible": "Items whose true DIF is negligible (the size of class A)",
    "large": "Items whose true DIF is large (the size of class C)",
}
_EVENTS = {
    "significant": "had a significant test",
    "flag": "were flagged (class B or C)",
    "a": "got class A",
    "b": "got class B",
    "c": "got class C",
    "none": "got no class",
    "crossing": "got class A and the pattern crossing",
    "shape": "got class A and the pattern shape",
    "review": "were listed for review (a flag or a pattern)",
    "delta_moves": "had a significantly different delta in a second sample",
    "flag_moves": "gained, lost or reversed a flag in a second sample",
}

CHANCE_NAMES = {
    "power": "significant",
    "flag": "flag (B or C)",
    "class_a": "class A",
    "class_b": "class B",
    "class_c": "class C",
    "no_class": "no class",
}
"""The measures of a power analysis, which has only one item with DIF."""


def factor_name(factor: str) -> str:
    return _FACTORS.get(factor, factor)


def level_name(factor: str, level: Any) -> str:
    return _LEVELS.get(factor, {}).get(str(level), str(level))


def setting_name(factor: str, level: Any) -> str:
    """A level with its factor, such as "group size 100". A measure speaks for itself."""
    name = level_name(factor, level)
    return name if factor == "measure" else f"{factor_name(factor)} {name}"


def describe_event(measure: str) -> str:
    """The start of a sentence that ends with the rate."""
    return f"{_ITEMS[MEASURES[measure].items]} {_EVENTS[MEASURES[measure].event]}"


def capitalized(words: str) -> str:
    return words[:1].upper() + words[1:]


# Many levels are compared, so the usual two standard errors would often point at noise.
_CLEAR_DIFFERENCE = 3


def conclusion(design: Design, rates: pd.DataFrame) -> list[str]:
    rows = with_all_levels(design, rates)
    paragraphs = [
        " ".join(_describe_rates(design, str(measure), bool(is_null), alike))
        for (measure, is_null), alike in rows[rows["rate"].notna()].groupby(
            ["measure", "is_null"], sort=False
        )
    ]
    if len(robust := meets_bradley(design, rates).dropna()):
        paragraphs.append(
            f"Bradley's liberal criterion, that a Type I error rate lies between "
            f"{50 * design.alpha:g}% and {150 * design.alpha:g}%, is met by {robust.sum():,} of "
            f"{text.counted(len(robust), 'such rate')}."
        )
    if len(gaps := (rates["rate"] - rates["published"]).abs().dropna()):
        paragraphs.append(
            f"Against the {len(gaps)} printed rates, the mean absolute difference is "
            f"{gaps.mean():.3f} and the largest is {gaps.max():.3f}."
        )
    if design.layout.remark:
        paragraphs.append(design.layout.remark)
    return paragraphs or ["No cell has items of the kinds that were to be counted."]


def meets_bradley(design: Design, rates: pd.DataFrame) -> "pd.Series[Any]":
    """Whether each Type I error rate is between half and 1.5 times alpha. Other rates get NA."""
    within = (rates["rate"] / design.alpha).round(9).between(0.5, 1.5).astype("boolean")
    return within.where(rates["rate"].notna() & pd.Series(_is_type_1_error(design)))


def _is_type_1_error(design: Design) -> list[bool]:
    """For each row, whether it is the rate of significant tests among items with no DIF."""
    measures = [MEASURES[outcome.measure] for outcome in design.outcomes]
    return [
        measure.event == "significant" and np.array_equal(kinds[measure.items], kinds["clean"])
        for kinds in map(design.items_by_kind, design.cells)
        for measure in measures
    ]


def _describe_rates(
    design: Design, measure: str, is_null: bool, rows: pd.DataFrame
) -> Iterator[str]:
    """The rate on the whole, for each way to analyse, and by the condition that moves it most."""
    subject = describe_event("type_1_error" if is_null else measure)
    if measure == "rejection" and not is_null:
        subject = "In the cells with DIF, the studied items had a significant test"
    rate = rows["rate"]
    if len(rows) == 1:
        yield f"{subject} {rate.iloc[0]:.1%} of the time."
        return
    yield (
        f"{subject} {rate.mean():.1%} of the time on average, ranging from {rate.min():.1%} to "
        f"{rate.max():.1%}."
    )
    varied = [name for name in design.factors if rows[name].nunique() > 1]
    for method in ("purification", "statistic"):
        if method in varied and design.layout.plot in varied:
            for level, part in rows.groupby(design.layout.plot, sort=False):
                setting = setting_name(str(design.layout.plot), level)
                yield f"With {setting}, the average was {_list_averages(part, method)}."
        elif method in varied:
            yield f"By {method}, the average was {_list_averages(rows, method)}."
    spans = {name: range_of_averages(rows, name) for name in varied if name in design.conditions}
    clear = {name: gap for name, (gap, error) in spans.items() if gap > _CLEAR_DIFFERENCE * error}
    if clear:
        most = max(clear, key=lambda name: clear[name])
        means = _list_averages(rows, most)
        yield f"Of the conditions, the {factor_name(most)} mattered most: {means}."
    elif spans:
        yield "No condition moved the average by clearly more than Monte Carlo error."


def _list_averages(rows: pd.DataFrame, factor: str) -> str:
    means = averages(rows, factor)["rate"]
    return text.listing(
        [f"{mean:.1%} for {level_name(factor, level)}" for level, mean in means.items()]
    )


Cells = dict[str, list[str]]

_CHARACTERS_ACROSS_PAPER = 120


def study_text(design: Design, rates: pd.DataFrame) -> str:
    parts = [_paragraph(f"{design.title}. {_describe_method(design, rates)}")]
    for caption, cells, labels in _tables(design, rates):
        parts.append(f"{_paragraph(caption)}\n{_text_table(cells, labels)}")
    return "\n\n".join([*parts, *map(_paragraph, conclusion(design, rates))])


def study_page(design: Design, rates: pd.DataFrame) -> str:
    from pygmh.report.pages import render
    from pygmh.report.study.plots import study_plots

    return render(
        "study.html",
        title=design.title,
        lead="",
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
