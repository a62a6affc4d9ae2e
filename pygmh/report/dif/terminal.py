"""DIF results and runs as plain text."""

from collections import defaultdict
from collections.abc import Sequence
from html import escape
from itertools import repeat
from typing import TYPE_CHECKING

import pandas as pd

from pygmh._base import text
from pygmh._base.text import wrapped
from pygmh.dif.followup.history import is_flagged
from pygmh.dif.result import Comparison, DifResult
from pygmh.report.dif import followup, wording
from pygmh.report.dif.wording import Row

if TYPE_CHECKING:
    from pygmh.runs.run import Run


_ROWS_IN_A_NOTEBOOK = 200
_LEGEND = (
    "Classes: A negligible, B moderate, C large; doubled (AA, BB, CC) for items with more than "
    "two scores. A minus is against the focal group. Delta is MH D-DIF, and effect is the "
    "standardized mean difference (SMD) in standard deviations of the item."
)


def summary_text(result: DifResult, more: Sequence[list[str]] = ()) -> str:
    """Who was compared and left out, what was flagged, and how far to trust it.

    `more` has further sentences for each comparison.
    """
    left_out = wording.left_out(result)
    lines = [wording.overview(result)]
    if result.design is not None:
        lines.append(repr(result.design))
    lines += [f"Left out: {who}." for who in (left_out[None] if left_out else ["nobody"])]
    lines += wording.set_aside(result)
    if len(result.comparisons) > 1:
        lines.append(" ".join(wording.headline(result.table)))
    for comparison, added in zip(result.comparisons, more or repeat([]), strict=False):
        found = _findings(result, comparison, left_out[comparison.focal]) + added
        lines += ["", wording.title(result, comparison), *(f"  {line}" for line in found)]
    return wrapped([*lines, "", wording.CAUTION])


def full_text(result: DifResult, more: Sequence[list[str]] = ()) -> str:
    parts = [summary_text(result, more)]
    for comparison in result.comparisons:
        heading = wrapped([f"All items: {wording.title(result, comparison)}"])
        parts.append(f"{heading}\n{text.columns(_item_cells(_rows(result, comparison)))}")
    if result.all_groups is not None:
        anchors = text.counted(result.all_groups.anchors.sum(), "item")
        score = result.names.get("match", f"the {anchors} kept as anchors in every comparison")
        heading = wrapped([f"All groups at once, matched on {score}"])
        parts.append(f"{heading}\n{text.columns(_omnibus_cells(result.omnibus))}")
    return "\n\n".join([*parts, wrapped([_legend(wording.records(result.table))])])


def notebook_html(result: DifResult) -> str:
    rows = wording.records(result.table)
    cells = pd.DataFrame(_item_cells(rows))
    cells.insert(1, "focal", result.table["focal"].tolist())
    table = cells.to_html(index=False, max_rows=_ROWS_IN_A_NOTEBOOK)
    # The class keeps MathJax from reading dollar signs in names as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><pre>{escape(summary_text(result))}</pre>'
        f"{table}<p>{_legend(rows)}</p></div>"
    )


def _rows(result: DifResult, comparison: Comparison) -> list[Row]:
    return wording.records(wording.rows_of(result, comparison))


def _legend(rows: list[Row]) -> str:
    return f"{_LEGEND} {wording.marks_explained(rows)}".strip()


def _findings(result: DifResult, comparison: Comparison, left_out: list[str]) -> list[str]:
    lines = wording.classes_found(_rows(result, comparison))
    lines += [f"Left out of this comparison: {who}." for who in left_out]
    lines += [wording.matching(result, comparison), wording.purification(result, comparison)]
    lines += wording.design_effect(comparison)
    return lines + [f"Caution: {caution}" for caution in comparison.cautions]


def _item_cells(rows: list[Row]) -> dict[str, list[str]]:
    def numbers(name: str, decimals: int) -> list[str]:
        return [text.number(row[name], decimals) for row in rows]

    return {
        "item": [str(row["item"]) for row in rows],
        "class": [wording.marked_class(row) for row in rows],
        "delta": numbers("delta", 2),
        "SE": numbers("delta_se", 2),
        "SMD": numbers("smd", 3),
        "effect": numbers("effect_size", 3),
        "chi2": numbers("statistic", 2),
        "p": [text.pvalue(row["pvalue"]) for row in rows],
        "matched": [f"{row['n_matched']:,}" for row in rows],
        "anchor": ["yes" if row["anchor"] else "no" for row in rows],
    }


def _omnibus_cells(rows: pd.DataFrame) -> dict[str, list[str]]:
    cells = {"item": [str(item) for item in rows["item"]]}
    for test in ("general", "row_means"):
        cells[f"q_{test}"] = [text.number(value, 2) or "undefined" for value in rows[f"q_{test}"]]
        cells[f"df_{test}"] = [str(value) for value in rows[f"df_{test}"]]
        cells[f"p_{test}"] = [text.pvalue(value) for value in rows[f"p_{test}"]]
    return cells


def headline(run: "Run") -> list[str]:
    """What was not tested, and then how many distinct items are flagged."""
    sentences = []
    if run.skipped:
        planned = text.counted(len(run.skipped), "analysis", "analyses")
        sentences.append(f"{planned} could not be made in full.")
    if len(run.pooled):
        return sentences + wording.headline(run.pooled)
    made = run.summary[run.summary["items"] > 0]
    is_empty = (made["no_class"] == made["items"]).tolist()
    if any(is_empty) and not all(is_empty):
        share = f"{sum(is_empty):,} of {len(is_empty):,}"
        sentences.append(f"In {share} comparisons no item could be classed.")
    return sentences + wording.headline(run.results)


def about_the_count(run: "Run") -> list[str]:
    """What the headline's count rests on, and how it compares with the earlier run."""
    sentences, results = [], run.results
    if len(run.pooled):
        flagged = results["item"][results["dif_class"].map(is_flagged)].nunique()
        sentences.append(
            "These counts pool each item's forms. Form by form, "
            f"{text.counted(flagged, 'item has', 'items have')} a flag."
        )
    elif "form" in results and (results.groupby("item")["form"].nunique() > 1).any():
        sentences.append("An item that is on several forms counts once.")
    if run.previous is not None:
        rows = run.pooled if len(run.pooled) else results
        kinds = rows["flag_history"].value_counts()
        counts = ", ".join(f"{kinds.get(kind, 0):,} {kind}" for kind in followup.HISTORIES)
        when = run.previous.created.strftime("%d %B %Y")
        sentences.append(f"Flags since the run of {when} ({run.previous.title}): {counts}.")
        if absent := list(dict.fromkeys(row.item for row in run.previous.absent_flags)):
            sentences.append(f"Other flags that stay open: {text.listing(absent)}.")
    return sentences


def not_analysed(run: "Run") -> list[str]:
    return [
        f"{', '.join(filter(None, [each.form, each.scale, f'by {each.group}']))}. {each.reason}"
        for each in run.skipped
    ]


def run_summary(run: "Run", *, tables: bool = False) -> str:
    """Each analysis's summary, with its `tables` of items if wanted, and what they add up to."""
    parts = [wrapped([f"Not analysed: {x}" for x in not_analysed(run)])] if run.skipped else []
    as_text = full_text if tables else summary_text
    for each, followed in zip(run.analyses, followup.followups(run), strict=True):
        shown = as_text(each.result, [followup.sentences(one) for one in followed])
        kind = "Form" if each.form else "Scale"
        heading = each.label if each.label.startswith(f"{kind} ") else f"{kind} {each.label}"
        parts.append(f"{wrapped([heading])}\n{shown}" if each.label else shown)
    if len(run.pooled):
        parts.append(wrapped(_pooled(run)))
    if len(run.analyses) > 1 or run.skipped or run.previous:
        parts.append(wrapped([" ".join(["In all:", *headline(run), *about_the_count(run)])]))
    return "\n\n".join(parts)


def _pooled(run: "Run") -> list[str]:
    by_place = defaultdict(list)
    for row in wording.records(run.pooled):
        by_place[followup.place_name(row)].append(row)
    alpha, lines = run.analyses[0].result.settings.alpha, []
    for place, rows in by_place.items():
        found = [*wording.classes_found(rows), *followup.history(rows)]
        if differing := [row["item"] for row in rows if row["p_forms"] < alpha]:
            which = text.listing(differing)
            found.append(f"DIF may differ between forms (unadjusted p < {alpha:g}): {which}.")
        lines += ["", f"Over all forms, {place}", *(f"  {line}" for line in found)]
    return lines[1:]
