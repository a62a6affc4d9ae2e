"""The report's tables of pooled results, earlier results, item facts, bundles and options."""

import math
from typing import TYPE_CHECKING, Any

from pygmh.dif.followup.counts import COUNT_COLUMNS, is_flagged
from pygmh.report import findings, flags, followup
from pygmh.report import page_tables as columns
from pygmh.report.dif_cards import Cards
from pygmh.report.flags import Row
from pygmh.report.page_tables import Column, Table

if TYPE_CHECKING:
    from pygmh.runs.run import Run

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
        columns.labels("Last class", (flags.shown_class(x, "previous_class") for x in rows)),
        columns.numbers("Last delta", _of(rows, "previous_delta")),
        columns.labels("Flag", _of(rows, "flag_history")),
    ]


def _place_column(rows: list[Row]) -> Column:
    return columns.words("Comparison", map(followup.place_name, rows))


def _disadvantaged_column(rows: list[Row]) -> Column:
    names = [findings.disadvantaged(row) if is_flagged(row["dif_class"]) else "" for row in rows]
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
    found = flags.records(run.pooled if len(run.pooled) else run.results) if run.previous else []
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
    rows = flags.records(run.summary)
    rows = [{**row, "focal": row["focal"] or "any other"} for row in rows]
    shown = [_place_column(rows), *_count_columns(rows)]
    if run.skipped:
        made = ["" for _ in range(len(rows) - len(run.skipped))]
        shown.append(
            columns.words("Note", made + [f"Not analysed. {x.reason}" for x in run.skipped])
        )
    return Table.of("Items by class", shown)


def gaps(run: "Run") -> Table:
    rows = flags.records(run.gaps)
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
