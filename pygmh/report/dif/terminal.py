"""A DIF run as plain text."""

import math
from collections import defaultdict
from itertools import islice
from typing import TYPE_CHECKING

from pygmh._base import text
from pygmh._base.text import wrapped
from pygmh.dif import sentences
from pygmh.dif.sentences import Verdicts, records
from pygmh.dif.summary import full_text, summary_text
from pygmh.report.dif import wording
from pygmh.report.dif.wording import FollowUp

if TYPE_CHECKING:
    from pygmh.runs.run import Run


def run_summary(run: "Run", *, tables: bool = False) -> str:
    """Each analysis's summary, with its `tables` of items if wanted, and what they add up to."""
    forms, pools = _form_verdicts(run), _pooled_verdicts(run)
    further = (run.gaps, run.fact_counts, run.bundles, run.distractors)
    added = map(_describe_follow_up, forms, wording.follow_up(forms, map(records, further)))
    skipped = [f"Not analysed: {line}" for line in wording.describe_skipped(run.skipped)]
    parts = [wrapped(skipped)] if skipped else []
    as_text = full_text if tables else summary_text
    for each in run.analyses:
        shown = as_text(each.result, list(islice(added, len(each.result.comparisons))))
        kind = "Form" if each.form else "Scale"
        heading = each.label if each.label.startswith(f"{kind} ") else f"{kind} {each.label}"
        parts.append(f"{wrapped([heading])}\n{shown}" if each.label else shown)
    parts += [wrapped(_describe_pool(pool)) for pool in pools]
    if len(run.analyses) > 1 or run.skipped or run.previous:
        headline = wording.headline(forms, pools, len(run.skipped))
        explanation = wording.explain_headline(forms, pools, run.previous)
        parts.append(wrapped([" ".join(["In all:", *headline, *explanation])]))
    return "\n\n".join(parts)


def _form_verdicts(run: "Run") -> list[Verdicts]:
    rows = iter(records(run.results))
    return [
        Verdicts(list(islice(rows, len(each.result.items))), each.result.settings)
        for each in run.analyses
        for _ in each.result.comparisons
    ]


def _pooled_verdicts(run: "Run") -> list[Verdicts]:
    rows = iter(records(run.pooled))
    return [
        Verdicts(list(islice(rows, len(of_focal))), pool.settings)
        for pool in run.pools
        for _, of_focal in pool.table.groupby("focal", sort=False)
    ]


def _describe_follow_up(verdicts: Verdicts, followed: FollowUp) -> list[str]:
    lines = []
    for row in followed.gaps:
        if math.isnan(row["gap"]):
            reason = row["note"] or "scores do not vary"
            lines.append(f"The gap between the groups is not given: {reason}.")
        else:
            note = f" ({row['note']})" if row["note"] else ""
            lines.append(f"{wording.describe_gap(row, verdicts)}{note}.")
        lines += wording.describe_net_points(row)
    lines += wording.describe_history(verdicts.rows)
    by_fact = defaultdict(list)
    for row in followed.fact_counts:
        if flagged := row["items"] - row["A"] - row["no_class"]:
            by_fact[row["fact"]].append(f"{row['value']} ({flagged} of {row['items']})")
    lines += [f"Flags by {fact}: {text.listing(values)}." for fact, values in by_fact.items()]
    if followed.bundles:
        bundles = Verdicts(followed.bundles, verdicts.settings)
        counts = bundles.describe_sizes("Bundles")
        named = sentences.with_classes(bundles.to_review, name="bundle")
        lines.append(f"{counts} Flagged: {named}." if named else counts)
    return lines


def _describe_pool(pool: Verdicts) -> list[str]:
    found, alpha = [*pool.describe(), *wording.describe_history(pool.rows)], pool.settings.alpha
    if differing := [row["item"] for row in pool.rows if row["p_forms"] < alpha]:
        which = text.listing(differing)
        found.append(f"DIF may differ between forms (unadjusted p < {alpha:g}): {which}.")
    return [f"Over all forms, {wording.place_name(pool.rows[0])}", *(f"  {x}" for x in found)]
