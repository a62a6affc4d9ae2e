"""What a run adds to each comparison's results, and the sentences for it."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from pygmh._base import text
from pygmh.report.dif import wording
from pygmh.report.dif.wording import Row

if TYPE_CHECKING:
    from pygmh.runs.run import Run


HISTORIES = {
    "new": "New flags",
    "repeated": "Repeated flags",
    "reversed": "Flags that changed direction",
    "cleared": "No longer flagged",
    "open": "Earlier flags that this run cannot clear",
}

_Place: TypeAlias = tuple[str, ...]


class FollowUp(NamedTuple):
    """One comparison's rows of the run's tables of these names."""

    results: list[Row]
    gaps: list[Row]
    fact_counts: list[Row]
    bundles: list[Row]
    distractors: list[Row]


def followups(run: "Run") -> list[list[FollowUp]]:
    """Indexed `[analysis][comparison]`."""
    tables = [
        _by_place(wording.records(table))
        for table in (run.results, run.gaps, run.fact_counts, run.bundles, run.distractors)
    ]
    found = []
    for each in run.analyses:
        result = each.result
        shared = each.form or "", each.scale or "", result.names["group"], str(result.reference)
        places = [(*shared, str(comparison.focal)) for comparison in result.comparisons]
        found.append([FollowUp(*(table[place] for table in tables)) for place in places])
    return found


def _by_place(rows: list[Row]) -> Mapping[_Place, list[Row]]:
    found: dict[_Place, list[Row]] = defaultdict(list)
    for row in rows:
        place = row.get("form", ""), row.get("scale", ""), row["group"], row["reference"]
        found[*place, row["focal"]].append(row)
    return found


def place_name(row: Row) -> str:
    """The row's form, scale and comparison."""
    return ", ".join(
        filter(None, [row.get("form"), row.get("scale"), wording.comparison_name(row)])
    )


def gap(row: Row) -> str:
    if math.isnan(row["gap"]):
        return f"The gap between the groups is not given: {row['note'] or 'scores do not vary'}."
    focal, reference = (wording.named(row["group"], row[g]) for g in ("focal", "reference"))
    found = f"Overall, {focal} scored {_distance(row['gap'])} {reference}"
    if row["flagged"] and not math.isnan(row["gap_without_flagged"]):
        without = "flagged item" if row["flagged"] == 1 else f"{row['flagged']:,} flagged items"
        found += f", and {_distance(row['gap_without_flagged'])} without the {without}"
    return f"{found} ({row['note']})." if row["note"] else f"{found}."


def _distance(deviations: float) -> str:
    return f"{abs(deviations):.2f} SD {'below' if deviations < 0 else 'above'}"


def history(rows: list[Row]) -> list[str]:
    """The flags by what became of them since the earlier run."""
    lines = []
    for kind, heading in HISTORIES.items():
        if alike := [row for row in rows if row.get("flag_history") == kind]:
            lines.append(f"{heading}: {wording.with_classes(alike)}.")
    return lines


def sentences(followed: FollowUp) -> list[str]:
    """All that fits in a terminal."""
    lines = [*map(gap, followed.gaps), *history(followed.results)]
    by_fact = defaultdict(list)
    for row in followed.fact_counts:
        if flagged := row["items"] - row["A"] - row["no_class"]:
            by_fact[row["fact"]].append(f"{row['value']} ({flagged} of {row['items']})")
    lines += [f"Flags by {fact}: {text.listing(values)}." for fact, values in by_fact.items()]
    if bundles := followed.bundles:
        counts = wording.sizes(bundles, "Bundles")
        named = wording.with_classes(wording.flagged(bundles), name="bundle")
        lines.append(f"{counts} Flagged: {named}." if named else counts)
    return lines
