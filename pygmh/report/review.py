"""What a committee reads: each row's evidence in words, the sheet to fill in, and the minutes."""

import io
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from pygmh._base import text
from pygmh.audit.record import Record
from pygmh.audit.review import CHOICES, ENTRIES, PREVIOUS_DECISION, ROW_ID, ReviewRecord
from pygmh.dif import sentences
from pygmh.dif.columns import COLUMNS
from pygmh.dif.settings import Settings
from pygmh.report.pages import render

_WIDTHS = {"evidence": 70, "facts": 25, PREVIOUS_DECISION: 35, "reason": 45, "reviewer": 18}
"""In characters. Any other column is narrow."""
_NARROW = 13
_POINTS_A_LINE = 15


def describe_place(row: Mapping[str, str]) -> str:
    """A row's form, scale and comparison."""
    where = [f"{name.title()} {row[name]}" for name in ("form", "scale") if row.get(name)]
    return ", ".join([*where, sentences.comparison_name(row)])


def evidence(cells: Mapping[str, str], settings: Settings, is_reversed: bool) -> str:
    """Why a stored row of results is listed for review."""
    row = {name: _typed(name, cell) for name, cell in cells.items()}
    dif_class, people = cells["dif_class"], f"among {int(cells['n_matched']):,} matched people"
    if pattern := cells.get("pattern"):
        parts = [
            f"Class {dif_class} hides a pattern: {sentences.describe_pattern(row, settings)}.",
            f"The test of {pattern} has {_pvalue(cells[f'p_{pattern}'])}, {people}.",
        ]
    else:
        size = sentences.SIZES[dif_class[0]].capitalize()
        measure = "delta" if len(dif_class.rstrip("+-")) == 1 else "effect_size"
        value = f"{measure.replace('_', ' ').capitalize()} {text.number(float(row[measure]), 2)}"
        parts = [
            f"{size} DIF (class {dif_class}): {sentences.direction(row, settings)}.",
            f"{value}, {_pvalue(cells['pvalue'])}, {people}.",
        ]
    if is_reversed:
        parts.append("This is after its scores were reversed.")
    if sentences.needs_purification(row):
        parts.append("It is flagged only with purification.")
    if float(cells.get("p_forms") or math.nan) < settings.alpha:
        parts.append("Its DIF differs between the forms, so read their own rows too.")
    if cells.get("previous_class"):
        doubt = " (inconclusive)" if cells.get("previous_inconclusive") == "True" else ""
        parts.append(f"Last time it was class {cells['previous_class']}{doubt}.")
    if cells.get("note"):
        parts.append(f"Note: {cells['note']}.")
    if cells.get("caution"):
        parts.append(f"Caution: {cells['caution']}")
    return " ".join(parts)


def _pvalue(cell: str) -> str:
    return "p < 0.001" if float(cell) < 0.001 else f"p = {float(cell):.3f}"


def _typed(name: str, cell: str) -> float | str:
    is_number = name in COLUMNS and COLUMNS[name].kind not in ("label", "words")
    return float(cell or math.nan) if is_number and cell not in ("True", "False") else cell


def sheet_workbook(sheet: pd.DataFrame) -> bytes:
    """The cells to fill in are shaded, and the decision is chosen from a list."""
    from xlsxwriter import Workbook

    content, names = io.BytesIO(), list(sheet.columns)
    widths = [_WIDTHS.get(name, _NARROW) for name in names]
    with Workbook(content, {"in_memory": True}) as workbook:
        page, plain = workbook.add_worksheet("Review"), {"text_wrap": True, "valign": "top"}
        shaded = plain | {"bg_color": "#FFF8DC", "border": 1, "border_color": "#BBBBBB"}
        # In a cell formatted as text, Excel does not take a reason such as "- fair" for a formula.
        styles = {name: shaded | {"num_format": "@"} for name in ENTRIES}
        styles |= {"date": shaded | {"num_format": "yyyy-mm-dd"}}
        styles |= {ROW_ID: {"valign": "top", "font_color": "#777777"}}
        heading = workbook.add_format({"bold": True, "bottom": 1})
        for column, (name, width) in enumerate(zip(names, widths, strict=True)):
            style = workbook.add_format(styles.get(name, plain))
            page.set_column(column, column, width)
            page.write_string(0, column, name, heading)
            for row, cell in enumerate(sheet[name], start=1):
                # `write` would look for formulas and links.
                (page.write_string if cell else page.write_blank)(row, column, cell, style)
        for row, cells in enumerate(sheet.to_numpy(), start=1):
            lines = max(len(cell) / width for cell, width in zip(cells, widths, strict=True))
            page.set_row(row, _POINTS_A_LINE * (int(lines) + 2))
        if len(sheet):
            at, choice = names.index("decision"), {"validate": "list", "source": list(CHOICES)}
            message = f"Choose {text.listing(list(CHOICES), 'or')}."
            page.data_validation(1, at, len(sheet), at, choice | {"error_message": message})
        page.freeze_panes(1, names.index("item") + 1)
        page.autofilter(0, 0, len(sheet), len(names) - 1)
        page.set_landscape()
        page.fit_to_pages(1, 0)
        page.repeat_rows(0)
    return content.getvalue()


def minutes(
    review: ReviewRecord, run: Record, rows: Sequence[Mapping[str, str]], hashes: Mapping[str, str]
) -> bytes:
    """The page to print and sign. Its `hashes` tie the paper to the files."""
    by_comparison = defaultdict(list)
    for row in rows:
        by_comparison[describe_place(row)].append(row)
    counts = Counter(row["decision"] for row in rows)
    return render(
        "minutes.html",
        title=f"Minutes: {run.title}",
        review=review,
        run=run,
        rows=rows,
        items=len({row["item"] for row in rows}),
        counts=[f"{counts[x]:,} {words}" for x, words in CHOICES.items() if counts[x]],
        by_comparison=by_comparison,
        reviewers=list(dict.fromkeys(row["reviewer"] for row in rows if row["reviewer"])),
        hashes=hashes,
        caution=sentences.CAUTION,
    ).encode()
