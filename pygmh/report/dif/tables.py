"""The report's tables that run over all comparisons, and those of the follow-up."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pygmh.dif.followup.history import COUNT_COLUMNS, is_flagged
from pygmh.report import pages as columns
from pygmh.report.dif import followup, wording
from pygmh.report.dif.sections import Cards, Section
from pygmh.report.dif.wording import Row, settings_as_text
from pygmh.report.pages import Cell, Column, Table

if TYPE_CHECKING:
    from pygmh.runs.run import Run, RunAnalysis


_MOST_FACT_COLUMNS = 2
"""More share one column, so that a table still fits a page."""


def _of(rows: list[Row], name: str) -> list[Any]:
    return [row[name] for row in rows]


def facts_of(run: "Run", row: Row) -> str:
    return "; ".join(f"{name}: {row[name]}" for name in run.facts if row[name])


def fact_columns(run: "Run", rows: list[Row]) -> list[Column]:
    if len(run.facts) > _MOST_FACT_COLUMNS:
        return [columns.words("About the item", (facts_of(run, row) for row in rows))]
    return [columns.words(name, _of(rows, name)) for name in run.facts]


def earlier_columns(run: "Run", rows: list[Row]) -> list[Column]:
    if run.previous is None:
        return []
    return [
        columns.labels("Last class", (wording.shown_class(x, "previous_class") for x in rows)),
        columns.numbers("Last delta", _of(rows, "previous_delta")),
        columns.labels("Flag", _of(rows, "flag_history")),
    ]


def _place_column(rows: list[Row]) -> Column:
    return columns.words("Comparison", map(followup.place_name, rows))


def _disadvantaged_column(rows: list[Row]) -> Column:
    names = [wording.disadvantaged(row) if is_flagged(row["dif_class"]) else "" for row in rows]
    return columns.words("Disadvantages", names)


def _test_columns(rows: list[Row]) -> list[Column]:
    return [
        columns.classes("Class", rows),
        columns.deltas("Delta", _of(rows, "delta")),
        columns.numbers("SE", _of(rows, "delta_se")),
        columns.numbers("Effect size", _of(rows, "effect_size"), 3),
        columns.pvalues("p", _of(rows, "pvalue")),
        columns.counts("Matched people", _of(rows, "n_matched")),
    ]


def pooled(run: "Run", cards: Cards) -> Table:
    rows = cards.rows
    shown = [
        columns.words("Item", _of(rows, "item")),
        columns.counts("Forms", _of(rows, "forms")),
        *_test_columns(rows),
        columns.pvalues("p, forms differ", _of(rows, "p_forms")),
        *earlier_columns(run, rows),
        *fact_columns(run, rows),
        columns.words("Note", (f"{row['note']} {row['caution']}".strip() for row in rows)),
    ]
    return Table.of(f"All items of {cards.heading}", shown, cards.packed)


def changes(run: "Run") -> Table:
    """The items that are flagged now, or were in the earlier run."""
    found = wording.records(run.pooled if len(run.pooled) else run.results) if run.previous else []
    rows = [row for kind in followup.HISTORIES for row in found if row["flag_history"] == kind]
    shown = [
        columns.words("Item", _of(rows, "item")),
        _place_column(rows),
        *earlier_columns(run, rows),
        columns.classes("Class now", rows),
        columns.deltas("Delta now", _of(rows, "delta")),
    ]
    return Table.of("Flags since the earlier run", shown)


def _count_columns(rows: list[Row]) -> list[Column]:
    headings = {
        "items": "Items",
        "no_class": "No class",
        "inconclusive": "Of the A, inconclusive (A?)",
    }
    return [columns.counts(headings.get(name, name), _of(rows, name)) for name in COUNT_COLUMNS]


def technical(run: "Run") -> Table:
    rows = wording.records(run.summary)
    rows = [{**row, "focal": row["focal"] or "any other"} for row in rows]
    shown = [_place_column(rows), *_count_columns(rows)]
    if run.skipped:
        made = ["" for _ in range(len(rows) - len(run.skipped))]
        shown.append(
            columns.words("Note", made + [f"Not analysed. {x.reason}" for x in run.skipped])
        )
    return Table.of("Items by class", shown)


def gaps(run: "Run") -> Table:
    rows = wording.records(run.gaps)
    shown = [
        _place_column(rows),
        columns.numbers("Gap", _of(rows, "gap")),
        columns.counts("Flagged items", _of(rows, "flagged")),
        columns.numbers("Gap without them", _of(rows, "gap_without_flagged")),
        columns.words("Note", _of(rows, "note")),
    ]
    return Table.of("Gaps with and without the flagged items", shown)


def fact_counts(rows: list[Row]) -> Table:
    shown = [columns.words("Fact", _of(rows, "fact")), columns.words("Value", _of(rows, "value"))]
    return Table.of("Items by their facts", shown + _count_columns(rows))


def bundles(rows: list[Row], *, with_place: bool) -> Table:
    shown = [
        columns.words("Bundle", _of(rows, "bundle")),
        _place_column(rows if with_place else []),
        columns.counts("Items", _of(rows, "items")),
        *_test_columns(rows),
        _disadvantaged_column(rows),
        columns.words("Note", _of(rows, "note")),
    ]
    return Table.of("Bundles", shown)


def options(rows: list[Row], legend: list[str]) -> Table:
    """One item's rows of the distractors."""
    reference, focal = legend
    names = [f"{row['option']} (key)" if row["is_key"] else row["option"] for row in rows]
    intervals = [
        f"{low:.2f} to {high:.2f}" if math.isfinite(high) else ""
        for low, high in zip(_of(rows, "odds_ratio_low"), _of(rows, "odds_ratio_high"), strict=True)
    ]
    shown = [
        columns.words("Option", names),
        columns.shares(focal, _of(rows, "share_focal")),
        columns.shares(reference, _of(rows, "share_reference")),
        columns.numbers("Odds ratio", _of(rows, "odds_ratio")),
        columns.labels("Interval", intervals),
        columns.pvalues("p", _of(rows, "pvalue")),
        columns.words("Note", _of(rows, "note")),
    ]
    return Table.of("Who chose each option", shown)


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
        Cell(f"{flag.size} ({flag.row['dif_class']})", wording.verdict(flag.row))
        for _, flag in found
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
        *fact_columns(run, [flag.row for _, flag in found]),
    ]
    return Table.of("Items to review", shown)


def lost_by_purification(sections: list[Section]) -> Table:
    found = [(s, row) for s in sections for row in s.rows if wording.is_lost_by_purification(row)]
    shown = [
        columns.words("Item", (row["item"] for _, row in found)),
        _comparison_column([section for section, _ in found], sections),
        columns.words("Class without purification", (row["class_unpurified"] for _, row in found)),
        columns.words(
            "Would disadvantage",
            (wording.disadvantaged(row, "class_unpurified") for _, row in found),
        ),
        columns.words("Class with it", (wording.shown_class(row) or "none" for _, row in found)),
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
