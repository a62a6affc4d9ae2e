"""The report's tables."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from pygmh._base import text
from pygmh.audit import manifest
from pygmh.dif import sentences
from pygmh.dif.columns import COLUMNS
from pygmh.dif.followup.history import COUNT_COLUMNS, is_flagged
from pygmh.dif.sentences import INCONCLUSIVE, PATTERN, Row
from pygmh.report import pages as columns
from pygmh.report.dif import wording
from pygmh.report.dif.sections import FormSection, Section
from pygmh.report.dif.stored import StoredRun
from pygmh.report.pages import Cell, Column, Note, Table

_MOST_FACT_COLUMNS = 2
"""More share one column, so that a table still fits a page."""
_MOST_FURTHER_COLUMNS = 9
_MOST_GRID_COLUMNS = 15
"""As many as fit across A4 or Letter beside long names."""
_LETTERS_ACROSS = 70

_CELL_STYLES = {"B": "B", "C": "C", PATTERN: "P"}
_COUNT_HEADINGS = {
    "C": "Large DIF (C)",
    "B": "Moderate (B)",
    PATTERN: "With a pattern (A*)",
    "A": "Negligible (A)",
    INCONCLUSIVE: "Inconclusive (A?)",
    "": "No class",
}
_MAIN_COLUMNS = {
    "delta": "Delta",
    "delta_se": "SE",
    "smd": "SMD",
    "effect_size": "Effect size",
    "pvalue": "p",
    "p_adjusted": "Adjusted p",
    "mean_focal": "Focal mean",
    "mean_reference": "Reference mean",
    "n_matched": "Matched people",
    "delta_unpurified": "Delta, not purified",
    "anchor": "Anchor",
}
"""The headings in a comparison's first table. Every other declared column follows it."""
_SHOWN_ELSEWHERE = {"item", "group", "reference", "focal", "dif_class", "note", "caution"}

_Entries = Sequence[tuple[Section, Row]]
"""Rows of several comparisons, each with its own."""


def _values(rows: Iterable[Row], name: str) -> list[Any]:
    return [row[name] for row in rows]


def _notes(rows: Iterable[Row]) -> list[list[Note]]:
    return [[Note(row["note"])] if row["note"] else [] for row in rows]


def _declared_column(name: str, rows: Sequence[Row], heading: str | None = None) -> Column:
    """A column of `COLUMNS`, as its kind says. Rows that lack it give an empty one."""
    declared, heading = COLUMNS[name], heading or name
    values = _values(rows, name) if rows and name in rows[0] else []
    if name == "delta":
        return columns.deltas(heading, values)
    if declared.kind == "pvalue":
        return columns.pvalues(heading, values)
    if declared.kind in ("label", "words", "flag"):
        return columns.words(heading, map(declared.show, values))
    return Column(heading, [Cell(declared.show(value)) for value in values], "n")


def _main_columns(rows: Sequence[Row], names: Iterable[str]) -> list[Column]:
    return [_declared_column(name, rows, _MAIN_COLUMNS[name]) for name in names]


def _smd_if_cut(sections: Sequence[Section]) -> list[str]:
    """A class cannot be read beside delta and the effect size alone if its rule cuts the SMD."""
    rules = (rule for section in sections for rule in section.settings.class_rules)
    return ["smd"] * any(rule.measure.startswith("smd") for rule in rules)


def _class_cell(row: Row, link: str = "") -> Cell:
    return Cell(sentences.marked_class(row), _CELL_STYLES.get(sentences.verdict(row), ""), link)


def _class_column(heading: str, rows: Iterable[Row]) -> Column:
    return Column(heading, [_class_cell(row) for row in rows], "k")


def _place_column(rows: Iterable[Row]) -> Column:
    return columns.words("Comparison", map(wording.place_name, rows))


def _comparison_column(entries: _Entries, sections: Sequence[Section]) -> Column:
    """It is empty, and so left out, if the report has only one comparison."""
    named = [section for section, _ in entries] if len(sections) > 1 else []
    return columns.links("Comparison", ((each.heading, each.id) for each in named))


def _direction_column(entries: _Entries, column: str = "dif_class") -> Column:
    phrases = [
        sentences.direction(row, section.settings, column) if is_flagged(row[column]) else ""
        for section, row in entries
    ]
    if any(section.settings.wording != "test" for section, _ in entries):
        return columns.words("Direction", phrases)
    return columns.words("Disadvantages", (x.removeprefix("disadvantages ") for x in phrases))


def describe_facts(run: StoredRun, row: Row) -> str:
    return "; ".join(f"{name}: {row[name]}" for name in run.facts if row[name])


def _fact_columns(run: StoredRun, rows: Sequence[Row]) -> list[Column]:
    if len(run.facts) > _MOST_FACT_COLUMNS:
        return [columns.words("About the item", (describe_facts(run, row) for row in rows))]
    return [columns.words(name, _values(rows, name)) for name in run.facts]


def _earlier_columns(run: StoredRun, rows: Sequence[Row]) -> list[Column]:
    if run.followup.previous is None:
        return []
    return [
        columns.labels("Last class", (sentences.shown_class(x, "previous_class") for x in rows)),
        columns.numbers("Last delta", _values(rows, "previous_delta")),
        columns.labels("Flag", _values(rows, "flag_history")),
        columns.words("Last decision", (row.get("previous_decision", "") for row in rows)),
    ]


def to_review(run: StoredRun, sections: Sequence[Section]) -> Table:
    found = [(section, card) for section in sections for card in section.cards]
    found.sort(key=lambda pair: list(sentences.SIZES).index(sentences.verdict(pair[1].row)))
    cards, entries = [card for _, card in found], [(section, card.row) for section, card in found]
    kinds = [
        Cell(f"{card.kind} ({sentences.shown_class(card.row)})", _class_cell(card.row).style)
        for card in cards
    ]
    shown = [
        columns.links("Item", ((card.row["item"], card.id) for card in cards)),
        _comparison_column(entries, sections),
        Column("DIF", kinds, "k"),
        _direction_column(entries),
        columns.words(
            "Among people with the same overall score",
            (" ".join([f"{card.evidence}.", *card.remarks]) for card in cards),
        ),
        columns.labels("Flag", (card.row.get("flag_history", "") for card in cards)),
        *_fact_columns(run, [card.row for card in cards]),
    ]
    return Table.of("Items to review", shown)


def not_to_review(sections: Sequence[Section]) -> Table:
    """The items with DIF that a review of class C alone passes over."""
    entries = [(section, row) for section in sections for row in section.verdicts.not_to_review]
    rows = [row for _, row in entries]
    patterns = [
        sentences.describe_pattern(row, section.settings) if row["pattern"] else ""
        for section, row in entries
    ]
    shown = [
        columns.words("Item", _values(rows, "item")),
        _comparison_column(entries, sections),
        _class_column("Class", rows),
        _direction_column(entries),
        *_main_columns(rows, ["delta", *_smd_if_cut(sections), "effect_size"]),
        columns.words("Pattern", patterns),
    ]
    return Table.of("Other items with DIF", shown)


def inconclusive(sections: Sequence[Section]) -> Table:
    entries = [(section, row) for section in sections for row in section.verdicts.inconclusive]
    entries.sort(key=lambda entry: sentences.by_chance(entry[1]))
    rows = [row for _, row in entries]
    chances = [
        Cell("" if math.isnan(x) else "<1%" if x < 0.005 else f"{x:.0%}", value=text.number(x, 6))
        for x in _values(rows, "chance_large")
    ]
    shown = [
        columns.words("Item", _values(rows, "item")),
        _comparison_column(entries, sections),
        Column("Chance of large DIF", chances, "n"),
        columns.numbers("Likely delta", _values(rows, "delta_bayes")),
        *_main_columns(rows, ["delta", "delta_se", *_smd_if_cut(sections)]),
        *_main_columns(rows, ["effect_size", "n_matched"]),
    ]
    return Table.of("Inconclusive items", shown)


def lost_by_purification(sections: Sequence[Section]) -> Table:
    entries = [
        (section, row)
        for section in sections
        for row in filter(sentences.is_lost_by_purification, section.rows)
    ]
    rows = [row for _, row in entries]
    shown = [
        columns.words("Item", _values(rows, "item")),
        _comparison_column(entries, sections),
        columns.words("Class without purification", _values(rows, "class_unpurified")),
        _direction_column(entries, "class_unpurified"),
        columns.words("Class with it", (sentences.shown_class(row) or "none" for row in rows)),
    ]
    return Table.of("Items flagged only without purification", shown)


def changes(run: StoredRun, sections: Sequence[Section]) -> Table:
    """The items that are flagged now, or were in the earlier run."""
    found = [row for section in sections for row in section.rows] if run.followup.previous else []
    rows = [row for kind in wording.HISTORIES for row in found if row["flag_history"] == kind]
    shown = [
        columns.words("Item", _values(rows, "item")),
        _place_column(rows),
        *_earlier_columns(run, rows),
        _class_column("Class now", rows),
        columns.deltas("Delta now", _values(rows, "delta")),
    ]
    return Table.of("Flags since the earlier run", shown)


def gaps(run: StoredRun) -> Table:
    rows = run.tables[manifest.GAPS]
    points = [row["net_points"] if wording.has_net_points(row) else math.nan for row in rows]
    shown = [
        _place_column(rows),
        columns.numbers("Gap", _values(rows, "gap")),
        columns.counts("Items in class B or C", _values(rows, "flagged")),
        columns.numbers("Gap without them", _values(rows, "gap_without_flagged")),
        columns.numbers("Net points", points),
    ]
    return Table.of("Gaps with and without the flagged items", shown, notes=_notes(rows))


def bundles_to_review(sections: Sequence[FormSection]) -> Table:
    entries = [(section, row) for section in sections for row in section.bundles.to_review]
    return _bundles(entries, _comparison_column(entries, sections))


def bundles(section: FormSection) -> Table:
    return _bundles([(section, row) for row in section.bundles.rows], Column("", []))


def _bundles(entries: _Entries, place: Column) -> Table:
    rows = [row for _, row in entries]
    shown = [
        columns.words("Bundle", _values(rows, "bundle")),
        place,
        columns.counts("Items", _values(rows, "items")),
        _class_column("Class", rows),
        *_main_columns(rows, ["delta", "delta_se", "effect_size", "pvalue", "n_matched"]),
        _direction_column(entries),
    ]
    return Table.of("Bundles", shown, notes=_notes(rows))


def options(rows: list[Row], legend: list[str]) -> Table:
    """One item's rows of the distractors."""
    reference, focal = legend
    names = [f"{row['option']} (key)" if row["is_key"] else row["option"] for row in rows]
    intervals = [
        f"{row['odds_ratio_low']:.2f} to {row['odds_ratio_high']:.2f}"
        if math.isfinite(row["odds_ratio_high"])
        else ""
        for row in rows
    ]
    shown = [
        columns.words("Option", names),
        columns.shares(focal, _values(rows, "share_focal")),
        columns.shares(reference, _values(rows, "share_reference")),
        columns.numbers("Odds ratio", _values(rows, "odds_ratio")),
        columns.labels("Interval", intervals),
        columns.pvalues("p", _values(rows, "pvalue")),
    ]
    return Table.of("Who chose each option", shown, notes=_notes(rows))


def comparisons(sections: Sequence[Section]) -> Table:
    """Pooled comparisons have no numbers of people, since those differ by item."""
    forms = [each for each in sections if isinstance(each, FormSection)]
    has_patterns = any(each.verdicts.counts[PATTERN] for each in sections)
    shown = [
        columns.links("Comparison", ((each.heading, each.id) for each in sections)),
        columns.counts("Focal people", (each.outline.group_sizes[1] for each in forms)),
        columns.counts("Reference people", (each.outline.group_sizes[0] for each in forms)),
        *(
            columns.counts(heading, (each.verdicts.counts[verdict] for each in sections))
            for verdict, heading in _COUNT_HEADINGS.items()
            if verdict != PATTERN or has_patterns
        ),
        columns.numbers(
            "Median design effect", (each.outline.design_effect or math.nan for each in forms)
        ),
        columns.counts(
            "Cautions", (len(each.stored.details.cautions) or math.nan for each in forms)
        ),
    ]
    return Table.of("Comparisons", shown)


def all_items(run: StoredRun, section: Section) -> Table:
    rows = section.rows
    shown = [columns.words("Item", _values(rows, "item")), _class_column("Class", rows)]
    shown += _main_columns(rows, _main_names(section))
    if "forms" in rows[0]:
        shown.insert(1, columns.counts("Forms", _values(rows, "forms")))
        shown.append(columns.pvalues("p, forms differ", _values(rows, "p_forms")))
    shown += [*_earlier_columns(run, rows), *_fact_columns(run, rows)]
    notes = [section.notes_of(row) for row in rows]
    return Table.of(f"All items of {section.heading}", shown, section.packed_plots, notes)


def _main_names(section: Section) -> list[str]:
    is_purified = isinstance(section, FormSection) and len(section.outline.anchors) > 1
    is_shown = {"delta_unpurified": is_purified, "smd": bool(_smd_if_cut([section]))}
    return [name for name in _MAIN_COLUMNS if is_shown.get(name, True)]


def further_names() -> list[str]:
    """The declared columns that `all_items` leaves out. A new statistic's are among them."""
    always_shown = {*_MAIN_COLUMNS, *_SHOWN_ELSEWHERE} - {"smd"}
    return [name for name in COLUMNS if name not in always_shown]


def further_statistics(section: Section) -> list[Table]:
    """In as many tables as it takes to fit a page's width."""
    found = (_declared_column(name, section.rows) for name in further_names())
    items = columns.words("Item", _values(section.rows, "item"))
    parts = _split(Table.of("", found).columns, _MOST_FURTHER_COLUMNS)
    return [Table(f"Further statistics of {section.heading}", [items, *part]) for part in parts]


def _split(shown: list[Column], most: int) -> list[list[Column]]:
    """The fewest parts of about equal size."""
    size = math.ceil(len(shown) / math.ceil(len(shown) / most))
    return [shown[first : first + size] for first in range(0, len(shown), size)]


def passes(section: FormSection) -> Table:
    items = _values(section.rows, "item")
    outside = [set(numbers) for numbers in section.stored.recorded.non_anchors]
    steps = list(zip([outside[0], *outside], outside, strict=False))

    def names(numbers: set[int]) -> str:
        return ", ".join(items[number - 1] for number in sorted(numbers))

    shown = [
        columns.counts("Pass", range(1, len(outside) + 1)),
        columns.counts("Anchors", section.outline.anchors),
        columns.words("Set aside before this pass", (names(now - then) for then, now in steps)),
        columns.words("Brought back", (names(then - now) for then, now in steps)),
    ]
    return Table.of(f"Purification of {section.heading}", shown)


def _count_columns(rows: list[Row]) -> list[Column]:
    headings = {
        "items": "Items",
        "no_class": "No class",
        "inconclusive": "Of the A, inconclusive (A?)",
    }
    return [columns.counts(headings.get(x, x), _values(rows, x)) for x in COUNT_COLUMNS]


def fact_counts(rows: list[Row]) -> Table:
    shown = [columns.words(name.title(), _values(rows, name)) for name in ("fact", "value")]
    return Table.of("Items by their facts", shown + _count_columns(rows))


def technical(run: StoredRun) -> Table:
    rows: list[Row] = [
        {**row, "focal": row["focal"] or "any other"} for row in run.tables[manifest.SUMMARY]
    ]
    shown = [
        _place_column(rows),
        *_count_columns(rows),
        columns.counts("Of the A, with a pattern (A*)", _values(rows, "patterns")),
        columns.numbers("Flags by chance", _values(rows, "flags_by_chance"), 1),
        columns.numbers("SD of true deltas", _values(rows, "dif_sd")),
    ]
    # The comparisons that were skipped are the last rows.
    skipped = [[Note(f"Not analysed. {each.reason}")] for each in run.record.skipped]
    made: list[list[Note]] = [[] for _ in range(len(rows) - len(skipped))]
    return Table.of("Items by class", shown, notes=made + skipped)


def grids(sections: Sequence[Section]) -> list[Table]:
    """Each item's classes in all the comparisons, in as many tables as fit a page's width."""
    cells: dict[tuple[str, str], dict[tuple[str, str], Cell]] = defaultdict(dict)
    places: dict[str, dict[str, None]] = defaultdict(dict)
    flags: Counter[tuple[str, str]] = Counter()
    for section in sections:
        for row in section.rows:
            place = ", ".join(filter(None, [row.get("form"), row.get("scale")]))
            line, card = (row["item"], place), section.card_id(row)
            column = f"{row['group']}, compared with {row['reference']}", row["focal"]
            cells[column][line] = _class_cell(row, card)
            places[row["item"]][place] = None
            flags[line] += bool(card)
    lines = [(item, place) for item, on in places.items() for place in on]
    in_all = {item: sum(flags[item, place] for place in on) for item, on in places.items()}
    has_forms = "form" in sections[0].rows[0]
    leading = [
        columns.words("Item", (item for item, _ in lines)),
        columns.words("Form" if has_forms else "Scale", (place for _, place in lines)),
        columns.counts("Flags", (flags[line] for line in lines)),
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
    parts = _split(compared, _MOST_GRID_COLUMNS)
    return [Table.of("Items by comparisons", leading + part) for part in parts]


def omnibus(run: StoredRun) -> list[Table]:
    """A table for each analysis that has more than two groups."""
    found, remaining = [], iter(run.tables[manifest.OMNIBUS])
    for analysis in run.record.analyses:
        if len(analysis.comparisons) < 2:
            continue
        rows = list(islice(remaining, len(analysis.items)))
        shown = [columns.words("Item", _values(rows, "item"))]
        for test, heading in {"general": "Q general", "row_means": "Q row means"}.items():
            shown += [
                columns.numbers(heading, _values(rows, f"q_{test}")),
                columns.counts("df", _values(rows, f"df_{test}")),
                columns.pvalues("p", _values(rows, f"p_{test}")),
            ]
        name = ", ".join(filter(None, [analysis.form, analysis.scale, rows[0]["group"]]))
        found.append(Table.of(name, shown, notes=_notes(rows)))
    return found
