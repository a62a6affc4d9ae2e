"""A DIF result as text, for the terminal and for notebooks."""

from collections.abc import Sequence
from html import escape
from itertools import repeat

import pandas as pd

from pygmh._base import text
from pygmh._base.text import wrapped
from pygmh.dif.result import Comparison, DifResult
from pygmh.report import findings, flags
from pygmh.report.flags import Row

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
    left_out = findings.left_out(result)
    lines = [findings.overview(result)]
    if result.design is not None:
        lines.append(repr(result.design))
    lines += [f"Left out: {who}." for who in (left_out[None] if left_out else ["nobody"])]
    lines += findings.set_aside(result)
    if len(result.comparisons) > 1:
        lines.append(" ".join(flags.headline(result.table)))
    for comparison, added in zip(result.comparisons, more or repeat([]), strict=False):
        found = _findings(result, comparison, left_out[comparison.focal]) + added
        lines += ["", findings.title(result, comparison), *(f"  {line}" for line in found)]
    return wrapped([*lines, "", findings.CAUTION])


def full_text(result: DifResult, more: Sequence[list[str]] = ()) -> str:
    parts = [summary_text(result, more)]
    for comparison in result.comparisons:
        heading = wrapped([f"All items: {findings.title(result, comparison)}"])
        parts.append(f"{heading}\n{text.columns(_item_cells(_rows(result, comparison)))}")
    if result.all_groups is not None:
        anchors = text.counted(result.all_groups.anchors.sum(), "item")
        score = result.names.get("match", f"the {anchors} kept as anchors in every comparison")
        heading = wrapped([f"All groups at once, matched on {score}"])
        parts.append(f"{heading}\n{text.columns(_omnibus_cells(result.omnibus))}")
    return "\n\n".join([*parts, wrapped([_legend(flags.records(result.table))])])


def notebook_html(result: DifResult) -> str:
    rows = flags.records(result.table)
    cells = pd.DataFrame(_item_cells(rows))
    cells.insert(1, "focal", result.table["focal"].tolist())
    table = cells.to_html(index=False, max_rows=_ROWS_IN_A_NOTEBOOK)
    # The class keeps MathJax from reading dollar signs in names as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><pre>{escape(summary_text(result))}</pre>'
        f"{table}<p>{_legend(rows)}</p></div>"
    )


def _rows(result: DifResult, comparison: Comparison) -> list[Row]:
    return flags.records(findings.rows_of(result, comparison))


def _legend(rows: list[Row]) -> str:
    return f"{_LEGEND} {flags.marks_explained(rows)}".strip()


def _findings(result: DifResult, comparison: Comparison, left_out: list[str]) -> list[str]:
    lines = findings.classes_found(_rows(result, comparison))
    lines += [f"Left out of this comparison: {who}." for who in left_out]
    lines += [findings.matching(result, comparison), findings.purification(result, comparison)]
    lines += findings.design_effect(comparison)
    return lines + [f"Caution: {caution}" for caution in comparison.cautions]


def _item_cells(rows: list[Row]) -> dict[str, list[str]]:
    def numbers(name: str, decimals: int) -> list[str]:
        return [text.number(row[name], decimals) for row in rows]

    return {
        "item": [str(row["item"]) for row in rows],
        "class": [flags.marked_class(row) for row in rows],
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
