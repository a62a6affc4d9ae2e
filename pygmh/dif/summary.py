"""One DIF result as text, for the terminal and for notebooks."""

import math
from collections.abc import Sequence
from html import escape
from itertools import repeat
from typing import TYPE_CHECKING

import pandas as pd

from pygmh._base import text
from pygmh._base.text import wrapped
from pygmh.dif import sentences
from pygmh.dif.sentences import Outline, Row, Verdicts

if TYPE_CHECKING:
    from pygmh.dif.result import Comparison, DifResult

_ROWS_IN_A_NOTEBOOK = 200
_MINUS = {
    "test": "A minus is against the focal group.",
    "questionnaire": "A minus means that the focal group scores lower.",
}


def verdicts_of(result: "DifResult", comparison: "Comparison") -> Verdicts:
    return Verdicts(sentences.records(result.rows_of(comparison)), result.settings)


def outline_of(result: "DifResult", comparison: "Comparison") -> Outline:
    design_effect = comparison.weighted.design_effect if comparison.weighted else math.nan
    return Outline(
        group=result.names["group"],
        reference=str(result.reference),
        focal=str(comparison.focal),
        group_sizes=comparison.group_sizes,
        settings=result.settings,
        match=result.names.get("match"),
        by=result.names.get("by"),
        items=len(result.items),
        anchors=[int(step.anchors.sum()) for step in comparison.passes],
        outcome=comparison.outcome,
        has_blank_patterns=comparison.has_blank_patterns,
        prorated=comparison.prorated,
        design_effect=None if math.isnan(design_effect) else float(design_effect),
    )


def summary_text(result: "DifResult", more: Sequence[list[str]] = ()) -> str:
    """Who was compared and left out, what was flagged, and how far to trust it.

    `more` has further sentences for each comparison.
    """
    account = result.left_out.itertuples(index=False, name=None)
    left_out = sentences.describe_left_out(account, len(result.comparisons))
    items, people = text.counted(len(result.items), "item"), text.people(result.people)
    lines = [f"DIF by {result.names['group']}: {items}, {people}."]
    if result.design is not None:
        lines.append(repr(result.design))
    lines += [f"Left out: {who}." for who in (left_out[None] if left_out else ["nobody"])]
    lines += sentences.describe_set_aside(result.set_aside)
    every = [verdicts_of(result, comparison) for comparison in result.comparisons]
    if len(every) > 1:
        lines.append(" ".join(sentences.headline(every)))
    for comparison, verdicts, added in zip(
        result.comparisons, every, more or repeat([]), strict=False
    ):
        outline = outline_of(result, comparison)
        found = [
            *verdicts.describe(),
            *(f"Left out of this comparison: {who}." for who in left_out[comparison.focal]),
            outline.describe_matching(),
            outline.describe_purification(),
            *outline.describe_design_effect(),
            *(f"Caution: {caution}" for caution in comparison.cautions),
            *added,
        ]
        lines += ["", outline.title, *(f"  {line}" for line in found)]
    return wrapped([*lines, "", sentences.CAUTION])


def full_text(result: "DifResult", more: Sequence[list[str]] = ()) -> str:
    """The summary, and then a table of every item."""
    parts = [summary_text(result, more)]
    for comparison in result.comparisons:
        heading = wrapped([f"All items: {outline_of(result, comparison).title}"])
        rows = sentences.records(result.rows_of(comparison))
        parts.append(f"{heading}\n{text.columns(_item_cells(rows))}")
    if result.all_groups is not None:
        anchors = text.counted(result.all_groups.anchors.sum(), "item")
        score = result.names.get("match", f"the {anchors} kept as anchors in every comparison")
        heading = wrapped([f"All groups at once, matched on {score}"])
        parts.append(f"{heading}\n{text.columns(_omnibus_cells(result.omnibus))}")
    return "\n\n".join([*parts, wrapped([_legend(result)])])


def notebook_html(result: "DifResult") -> str:
    cells = pd.DataFrame(_item_cells(sentences.records(result.table)))
    cells.insert(1, "focal", result.table["focal"].tolist())
    table = cells.to_html(index=False, max_rows=_ROWS_IN_A_NOTEBOOK)
    # The class keeps MathJax from reading dollar signs in names as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><pre>{escape(summary_text(result))}</pre>'
        f"{table}<p>{_legend(result)}</p></div>"
    )


def _legend(result: "DifResult") -> str:
    return (
        "Classes: A negligible, B moderate, C large; doubled (AA, BB, CC) for items with more than "
        f"two scores. {_MINUS[result.settings.wording]} Delta is MH D-DIF, and effect is the "
        "standardized mean difference (SMD) in standard deviations of the item. "
        f"{sentences.explain_marks(sentences.records(result.table))}"
    ).strip()


def _item_cells(rows: list[Row]) -> dict[str, list[str]]:
    def numbers(name: str, decimals: int) -> list[str]:
        return [text.number(row[name], decimals) for row in rows]

    return {
        "item": [str(row["item"]) for row in rows],
        "class": [sentences.marked_class(row) for row in rows],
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
