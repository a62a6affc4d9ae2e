"""What an analysis found, in the sentences that the terminal, notebooks and the report share."""

import math
from collections import defaultdict

import pandas as pd

from pygmh._base import text
from pygmh.dif.purification import MOST_ITERATIONS
from pygmh.dif.result import Comparison, DifResult
from pygmh.report import flags
from pygmh.report.flags import Row, with_classes

CAUTION = "A flag calls for review of the item. It does not prove bias."
_ANSWERS = {"true", "false", "yes", "no", "other", "none", "unknown", "high", "low"}


def named(variable: str, label: object) -> str:
    """A label that says little alone, such as 1 or TRUE, is shown with its variable."""
    word = str(label)
    is_name = len(word) > 2 and any(map(str.isalpha, word)) and word.lower() not in _ANSWERS
    return word if is_name else f"{variable} = {label}"


def group_name(result: DifResult, label: object) -> str:
    return named(result.names["group"], label)


def comparison_name(row: Row) -> str:
    return f"{row['group']}: {row['focal']} compared with {row['reference']}"


def title(result: DifResult, comparison: Comparison) -> str:
    reference, focal = comparison.group_sizes
    return (
        f"{group_name(result, comparison.focal)} (focal, {text.people(focal)}) against "
        f"{group_name(result, result.reference)} (reference, {text.people(reference)})"
    )


def rows_of(result: DifResult, comparison: Comparison) -> pd.DataFrame:
    first = result.comparisons.index(comparison) * len(result.items)
    return result.table.iloc[first : first + len(result.items)]


def disadvantaged(row: Row, column: str = "dif_class") -> str:
    return named(row["group"], row["reference" if row[column].endswith("+") else "focal"])


def overview(result: DifResult) -> str:
    return (
        f"DIF by {result.names['group']}: {text.counted(len(result.items), 'item')}, "
        f"{text.people(result.people)}."
    )


def left_out(result: DifResult) -> dict[object, list[str]]:
    """The people left out of each focal group's comparison only, and under None those of all."""
    found: dict[object, list[str]] = defaultdict(list)
    for reason, people, focal in result.left_out.itertuples(index=False):
        only = focal if len(result.comparisons) > 1 else None
        found[only].append(f"{text.people(people)} with {reason}")
    return found


def set_aside(result: DifResult) -> list[str]:
    return [
        f"Set aside: {text.counted(rows, 'row')} of the file, as {reason}."
        for reason, rows in result.set_aside.items()
    ]


def not_classed(rows: list[Row]) -> list[str]:
    by_reason = defaultdict(list)
    for row in rows:
        if not row["dif_class"]:
            by_reason[row["note"]].append(row["item"])
    sentences = []
    for note, items in by_reason.items():
        if len(items) == len(rows):
            sentences.append(f"No item could be classed: {note}.")
        else:
            which = text.listing(items, most=5)
            sentences.append(f"{text.counted(len(items), 'item')} got no class ({which}): {note}.")
    return sentences


def sizes(rows: list[Row], of: str = "Items") -> str:
    counts = [f"{count:,} {size}" for size, count in flags.size_counts(rows).items() if count]
    return f"{of} by size of DIF: {', '.join(counts)}."


def classes_found(rows: list[Row]) -> list[str]:
    """One comparison's classes, beginning with the items that have none."""
    lines = not_classed(rows)
    if not any(row["dif_class"] for row in rows):
        return lines if len(lines) == 1 else ["No item could be classed.", *lines]
    flagged, unsure = flags.flagged(rows), [row["item"] for row in rows if row["inconclusive"]]
    is_complete = not (lines or unsure)
    lines.append(sizes(rows))
    for sign in "-+":
        if against := [row for row in flagged if row["dif_class"].endswith(sign)]:
            lines.append(f"Flagged against {disadvantaged(against[0])}: {with_classes(against)}.")
    if not flagged:
        lines.append("No item is flagged." if is_complete else "No item with a class has a flag.")
    if only_with := list(filter(flags.needs_purification, flagged)):
        lines.append(f"Flagged only with purification: {with_classes(only_with)}.")
    if lost := list(filter(flags.is_lost_by_purification, rows)):
        lines.append(
            f"Flagged only without purification: {with_classes(lost, 'class_unpurified')}."
        )
    if unsure:
        lines.append(
            f"Inconclusive (class A, but large DIF is not ruled out): {text.listing(unsure)}."
        )
    return lines


def matching(result: DifResult, comparison: Comparison) -> str:
    settings, anchors = result.settings, int(comparison.anchors.sum())
    if "match" in result.names:
        score = result.names["match"]
    elif anchors == len(result.items):
        score = f"the total score of all {text.counted(anchors, 'item')}"
    else:
        score = f"{anchors} of the {len(result.items)} items (the anchors) plus the item studied"
    within = f", within each {result.names['by']}" if "by" in result.names else ""
    if comparison.has_blank_patterns:
        alike = "had the same set of items" if comparison.prorated else "answered the same items"
        within += f", among those who {alike}"
    thick = f", in levels of at least {settings.thick} from each group" if settings.thick else ""
    sentences = [f"People were matched on {score}{within}{thick}."]
    if comparison.prorated and settings.missing == "bank":
        sentences.append("Each person's score was estimated from the items that they were given.")
    elif comparison.prorated:
        who = text.people(comparison.prorated)
        sentences.append(f"The score was prorated from the other answers for {who} with blanks.")
    if settings.field_test and "match" not in result.names:
        studied = text.counted(len(settings.field_test), "field-test item")
        sentences.append(f"The anchors never include the {studied}.")
    return " ".join(sentences)


def design_effect(comparison: Comparison) -> list[str]:
    if comparison.weighted is None or math.isnan(comparison.weighted.design_effect):
        return []
    return [
        f"The median design effect is {comparison.weighted.design_effect:.2f} (delta's variance, "
        "divided by its variance in a simple random sample)."
    ]


def purification(result: DifResult, comparison: Comparison) -> str:
    method, passes = result.settings.purification, len(comparison.passes)
    if method == "none":
        return "There was no purification."
    if method == "median":
        aside = int(comparison.passes[0].anchors.sum() - comparison.anchors.sum())
        if not aside:
            return "Purification (median) set no item aside."
        counted = text.counted(aside, "item")
        return f"Purification (median) set aside {counted} with DIF far from the middle item's."
    after = text.counted(passes, "pass", "passes")
    if comparison.outcome == "converged":
        ended = "finished" if method == "two-stage" else "converged"
        return f"Purification ({method}) {ended} after {after}."
    limit = "half the items" if method == "stepwise" else f"{MOST_ITERATIONS} rounds"
    cause = {
        "empty": "every item was flagged, so no anchor would have remained",
        "cycle": "the anchors returned to an earlier set",
        "limit": f"it reached its limit of {limit} with items still flagged",
    }[comparison.outcome]
    return f"Purification ({method}) did not converge after {after}: {cause}."
