"""What a comparison found, and its settings, in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import pandas as pd

from pygmh._base import text
from pygmh.dif.followup.history import is_flagged
from pygmh.dif.purification import MOST_ITERATIONS
from pygmh.dif.result import Comparison, DifResult

Row: TypeAlias = Mapping[Any, Any]
"""One row of a table of results."""

SIZES = {"C": "large", "B": "moderate", "A": "negligible", "?": "inconclusive", "": "unclassified"}
INCONCLUSIVE = "An inconclusive item is in class A, but its data cannot rule out large DIF."
_INCONCLUSIVE_COLUMNS = {"dif_class": "inconclusive", "previous_class": "previous_inconclusive"}


def records(table: pd.DataFrame) -> list[Row]:
    """Several times as fast as `to_dict`."""
    names = table.columns.tolist()
    columns = [table[name].tolist() for name in names]
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def verdict(row: Row) -> str:
    """The class's letter, or "?" for an inconclusive A."""
    return "?" if row.get("inconclusive") else str(row["dif_class"][:1])


def size_counts(rows: list[Row]) -> dict[str, int]:
    counts = Counter(map(verdict, rows))
    return {size: counts[letter] for letter, size in SIZES.items()}


def flagged(rows: list[Row]) -> list[Row]:
    """The rows in class B or C: large ones first, and then by the size of the effect."""
    chosen = (row for row in rows if is_flagged(row["dif_class"]))
    return sorted(chosen, key=lambda row: (verdict(row), _size(row)), reverse=True)


def _size(row: Row) -> float:
    """An effect size that is withheld is a two-score item's, whose SD is about a half."""
    return float(abs(2 * row["smd"] if math.isnan(row["effect_size"]) else row["effect_size"]))


def needs_purification(row: Row) -> bool:
    return _is_flag_that_is_not_shared(row["dif_class"], row.get("class_unpurified"))


def is_lost_by_purification(row: Row) -> bool:
    return _is_flag_that_is_not_shared(row.get("class_unpurified", ""), row["dif_class"])


def _is_flag_that_is_not_shared(dif_class: str, other: str | None) -> bool:
    """A flag in the other direction is another flag."""
    return other is not None and is_flagged(dif_class) and not other.endswith(dif_class[-1])


_MARKS: dict[str, tuple[Callable[[Row], bool], str]] = {
    "?": (lambda row: verdict(row) == "?", "Inconclusive: large DIF is not ruled out."),
    "†": (needs_purification, "Flagged only with purification."),
    "‡": (is_lost_by_purification, "Flagged only without purification."),
}


def marked_class(row: Row) -> str:
    marks = "".join(mark for mark, (applies, _) in _MARKS.items() if applies(row))
    return f"{row['dif_class'] or 'none'}{marks}"


def marks_explained(rows: list[Row]) -> str:
    """What the marks that these rows have mean."""
    return " ".join(
        f"{mark}\N{NO-BREAK SPACE}{meaning}"
        for mark, (applies, meaning) in _MARKS.items()
        if any(map(applies, rows))
    )


def shown_class(row: Row, column: str = "dif_class") -> str:
    """One of a row's classes, with its question mark if it is inconclusive."""
    is_inconclusive = row.get(_INCONCLUSIVE_COLUMNS.get(column))
    return f"{row[column]}{'?' if is_inconclusive else ''}"


def with_classes(rows: Iterable[Row], column: str = "dif_class", name: str = "item") -> str:
    return ", ".join(
        f"{row[name]}\N{NO-BREAK SPACE}({shown_class(row, column) or 'no class'})" for row in rows
    )


def headline(table: pd.DataFrame) -> list[str]:
    """Sentences that count distinct items, and begin with those that were not tested."""
    item, classes = table["item"], table["dif_class"]
    items, classed = item.nunique(), item[classes != ""].nunique()
    if not classed:
        return ["No item could be classed, so this analysis says nothing about DIF."]
    of_all = f"of {text.counted(items, 'item')}"
    sentences = []
    if classed < items:
        sentences.append(f"{items - classed:,} {of_all} could not be classed.")
    if partly := item[classes == ""].nunique() - (items - classed):
        sentences.append(f"{partly:,} {of_all} could be classed in only some comparisons.")
    with_flag = set(item[classes.map(is_flagged)])
    if with_flag:
        sentences.append(f"{len(with_flag):,} {of_all} {_is(len(with_flag))} flagged for review.")
    elif sentences:
        sentences.append("Those that could be classed have no flag.")
    else:
        sentences.append(f"No item is flagged for review, out of {items:,}.")
    if unsure := len(set(item[table["inconclusive"]]) - with_flag):
        counted = text.counted(unsure, "other item" if with_flag else "item")
        where = " in at least one comparison" if len(table) > items else ""
        sentences.append(
            f"{counted} {_is(unsure)} inconclusive{where}: the data cannot rule out large DIF."
        )
    return sentences


def _is(count: int) -> str:
    return "is" if count == 1 else "are"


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
    counts = [f"{count:,} {size}" for size, count in size_counts(rows).items() if count]
    return f"{of} by size of DIF: {', '.join(counts)}."


def classes_found(rows: list[Row]) -> list[str]:
    """One comparison's classes, beginning with the items that have none."""
    lines = not_classed(rows)
    if not any(row["dif_class"] for row in rows):
        return lines if len(lines) == 1 else ["No item could be classed.", *lines]
    to_review, unsure = flagged(rows), [row["item"] for row in rows if row["inconclusive"]]
    is_complete = not (lines or unsure)
    lines.append(sizes(rows))
    for sign in "-+":
        if against := [row for row in to_review if row["dif_class"].endswith(sign)]:
            lines.append(f"Flagged against {disadvantaged(against[0])}: {with_classes(against)}.")
    if not to_review:
        lines.append("No item is flagged." if is_complete else "No item with a class has a flag.")
    if only_with := list(filter(needs_purification, to_review)):
        lines.append(f"Flagged only with purification: {with_classes(only_with)}.")
    if lost := list(filter(is_lost_by_purification, rows)):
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


BY_ITEM = "given by item"


def settings_as_text(result: DifResult) -> dict[str, str]:
    """Every setting in force. The key's answers are secure material, and stay out of reports."""
    variables = {role: result.names.get(role) for role in ("match", "by")}
    scored_by = "scoring" if result.scoring else "key"
    given = {scored_by: "given" if result.scoring or result.key else None}
    values = dict(result.settings) | variables | given
    if set(result.settings.recode or "*") != {"*"}:  # Scores by item can be a key.
        values["recode"] = BY_ITEM
    return {name: _as_text(value) for name, value in values.items()}


def _as_text(value: object) -> str:
    if value is None or value == ():
        return "none"
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_as_text(each)}" for name, each in value.items()) or "none"
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
