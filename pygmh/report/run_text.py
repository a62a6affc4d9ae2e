"""A whole run as text: what the commands print, and the report's opening sentences."""

from collections import defaultdict
from typing import TYPE_CHECKING

from pygmh._base import text
from pygmh._base.text import wrapped
from pygmh.dif.followup.counts import is_flagged
from pygmh.report import findings, flags, followup
from pygmh.report.dif_text import full_text, summary_text

if TYPE_CHECKING:
    from pygmh.runs.run import Run


def headline(run: "Run") -> list[str]:
    """What was not tested, and then how many distinct items are flagged."""
    sentences = []
    if run.skipped:
        planned = text.counted(len(run.skipped), "analysis", "analyses")
        sentences.append(f"{planned} could not be made in full.")
    if len(run.pooled):
        return sentences + flags.headline(run.pooled)
    made = run.summary[run.summary["items"] > 0]
    is_empty = (made["no_class"] == made["items"]).tolist()
    if any(is_empty) and not all(is_empty):
        share = f"{sum(is_empty):,} of {len(is_empty):,}"
        sentences.append(f"In {share} comparisons no item could be classed.")
    return sentences + flags.headline(run.results)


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
    for row in flags.records(run.pooled):
        by_place[followup.place_name(row)].append(row)
    alpha, lines = run.analyses[0].result.settings.alpha, []
    for place, rows in by_place.items():
        found = [*findings.classes_found(rows), *followup.history(rows)]
        if differing := [row["item"] for row in rows if row["p_forms"] < alpha]:
            which = text.listing(differing)
            found.append(f"DIF may differ between forms (unadjusted p < {alpha:g}): {which}.")
        lines += ["", f"Over all forms, {place}", *(f"  {line}" for line in found)]
    return lines[1:]
