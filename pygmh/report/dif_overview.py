"""The report's tables that run over all comparisons."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pygmh.dif.followup.counts import is_flagged
from pygmh.report import findings, flags, followup_tables
from pygmh.report import page_tables as columns
from pygmh.report.dif_cards import Cards
from pygmh.report.dif_sections import Section
from pygmh.report.page_tables import Cell, Column, Table
from pygmh.report.settings_text import settings_as_text

if TYPE_CHECKING:
    from pygmh.runs.analysis import RunAnalysis
    from pygmh.runs.run import Run

_MOST_GRID_COLUMNS = 15
"""As many as fit across A4 or Letter beside long names."""
_LETTERS_ACROSS = 70
_COUNT_HEADINGS = {
    "large": "Large DIF (C)",
    "moderate": "Moderate (B)",
    "negligible": "Negligible (A)",
    "inconclusive": "Inconclusive (A?)",
    "unclassified": "No class",
}


def comparisons(sections: list[Section], pools: list[Cards]) -> Table:
    """The pooled comparisons come first. Their numbers of people differ by item."""
    every, blanks = [*pools, *sections], [math.nan] * len(pools)

    def of_forms(values: Iterable[float]) -> list[float]:
        return [*blanks, *values]

    sizes = [each.comparison.group_sizes for each in sections]
    shown = [
        columns.links("Comparison", ((each.heading, each.id) for each in every)),
        columns.counts("Focal people", of_forms(focal for _, focal in sizes)),
        columns.counts("Reference people", of_forms(reference for reference, _ in sizes)),
        *(
            columns.counts(heading, (each.counts[size] for each in every))
            for size, heading in _COUNT_HEADINGS.items()
        ),
        columns.numbers("Median design effect", of_forms(map(_design_effect, sections))),
        columns.counts("Cautions", of_forms(len(each.cautions) or math.nan for each in sections)),
    ]
    return Table.of("Comparisons", shown)


def _design_effect(section: Section) -> float:
    weighted = section.comparison.weighted
    return weighted.design_effect if weighted else math.nan


def grids(sections: list[Section], pools: list[Cards]) -> list[Table]:
    """A row for each item on each form, in as many tables as it takes to fit a page's width.

    If the forms are pooled, each item has one row, of its pooled classes.
    """
    cells: dict[tuple[str, str], dict[tuple[str, str], Cell]] = defaultdict(dict)
    places: dict[str, dict[str, None]] = defaultdict(dict)
    flags_of: Counter[tuple[str, str]] = Counter()
    for section in pools or sections:
        for row in section.rows:
            place = ", ".join(filter(None, [row.get("form"), row.get("scale")]))
            line = row["item"], place
            column = f"{row['group']}, compared with {row['reference']}", row["focal"]
            cells[column][line] = columns.class_cell(row, section.link_of(row))
            places[row["item"]][place] = None
            flags_of[line] += is_flagged(row["dif_class"])
    lines = [(item, place) for item, on in places.items() for place in on]
    in_all = {item: sum(flags_of[item, place] for place in on) for item, on in places.items()}
    leading = [
        columns.words("Item", (item for item, _ in lines)),
        columns.words("Form" if "form" in row else "Scale", (place for _, place in lines)),
        columns.counts("Flags", (flags_of[line] for line in lines)),
    ]
    if len(lines) > len(places):
        leading.append(columns.counts("Flags in all", (in_all[item] for item, _ in lines)))
    is_crowded = len(cells) * max(len(focal) for _, focal in cells) > _LETTERS_ACROSS
    style = "k upright" if is_crowded else "k"
    compared = [
        Column(focal, [found.get(line, Cell("")) for line in lines], style, above)
        for shared in dict.fromkeys(above for above, _ in cells)
        for (above, focal), found in cells.items()
        if above == shared
    ]
    size = math.ceil(len(compared) / math.ceil(len(compared) / _MOST_GRID_COLUMNS))
    return [
        Table.of("Items by comparisons", leading + compared[first : first + size])
        for first in range(0, len(compared), size)
    ]


def to_review(run: "Run", sections: Sequence[Cards]) -> Table:
    found = [(section, flag) for section in sections for flag in section.flags]
    found.sort(key=lambda pair: pair[1].size != "large")
    sizes = [
        Cell(f"{flag.size} ({flag.row['dif_class']})", flags.verdict(flag.row)) for _, flag in found
    ]
    shown = [
        columns.links("Item", ((flag.row["item"], flag.id) for _, flag in found)),
        _comparison_column([section for section, _ in found], sections),
        Column("Size of DIF", sizes, "k"),
        columns.words("Disadvantages", (flag.disadvantaged for _, flag in found)),
        columns.words(
            "Among people with the same overall score",
            (" ".join([f"{flag.difference}.", *flag.remarks]) for _, flag in found),
        ),
        columns.labels("Flag", (flag.row.get("flag_history", "") for _, flag in found)),
        *followup_tables.fact_columns(run, [flag.row for _, flag in found]),
    ]
    return Table.of("Items to review", shown)


def lost_by_purification(sections: list[Section]) -> Table:
    found = [(s, row) for s in sections for row in s.rows if flags.is_lost_by_purification(row)]
    shown = [
        columns.words("Item", (row["item"] for _, row in found)),
        _comparison_column([section for section, _ in found], sections),
        columns.words("Class without purification", (row["class_unpurified"] for _, row in found)),
        columns.words(
            "Would disadvantage",
            (findings.disadvantaged(row, "class_unpurified") for _, row in found),
        ),
        columns.words("Class with it", (flags.shown_class(row) or "none" for _, row in found)),
    ]
    return Table.of("Items flagged only without purification", shown)


def _comparison_column(of_rows: Sequence[Cards], sections: Sequence[Cards]) -> Column:
    named = of_rows if len(sections) > 1 else []
    return columns.links("Comparison", ((each.heading, each.id) for each in named))


def omnibus(analysis: "RunAnalysis") -> Table:
    tests = analysis.result.omnibus
    shown = [columns.words("Item", tests["item"])]
    for test, heading in {"general": "Q general", "row_means": "Q row means"}.items():
        shown += [
            columns.numbers(heading, tests[f"q_{test}"]),
            columns.counts("df", tests[f"df_{test}"]),
            columns.pvalues("p", tests[f"p_{test}"]),
        ]
    variable = analysis.result.names["group"]
    name = f"{analysis.label}, {variable}" if analysis.label else variable
    return Table.of(name, [*shown, columns.words("Note", tests["note"])])


def settings(run: "Run") -> tuple[dict[str, str], Table]:
    """The settings that all analyses share, and a table of the others."""
    used = [settings_as_text(each.result) for each in run.analyses]
    names = dict.fromkeys(name for each in used for name in each)
    values = {name: [each.get(name, "none") for each in used] for name in names}
    shared = {name: found[0] for name, found in values.items() if len(set(found)) == 1}
    differing = [columns.words(name, values[name]) for name in names if name not in shared]
    places = [
        columns.words("On", (each.label for each in run.analyses)),
        columns.words("By", (each.result.names["group"] for each in run.analyses)),
    ]
    return shared, Table.of("Settings that differ", places + differing if differing else [])
