"""What one comparison found, and how its people were matched, in words.

Everything here reads plain rows and numbers, so the terminal and the report say the same things
whether they start from a result in memory or from a stored run.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import pandas as pd

from pygmh._base import text
from pygmh.dif.classes import to_review
from pygmh.dif.followup.history import is_flagged
from pygmh.dif.purification import MOST_ITERATIONS
from pygmh.dif.settings import Settings

Row: TypeAlias = Mapping[Any, Any]
"""One row of a table of results."""

CAUTION = "A flag calls for review of the item. It does not prove bias."
PATTERN, INCONCLUSIVE = "*", "?"
SIZES = {
    "C": "large",
    "B": "moderate",
    PATTERN: "with a pattern",
    "A": "negligible",
    INCONCLUSIVE: "inconclusive",
    "": "unclassified",
}
"""The words for each verdict. Class A is split in three, and only one part is negligible."""

_INCONCLUSIVE_COLUMNS = {"dif_class": "inconclusive", "previous_class": "previous_inconclusive"}
_VAGUE_LABELS = {"true", "false", "yes", "no", "other", "none", "unknown", "high", "low"}
# A half of the scale whose DIF is under this share of the other half's is said to have none.
_NEARLY_NONE = 0.25


def records(table: pd.DataFrame) -> list[Row]:
    """Several times as fast as `to_dict`."""
    names = table.columns.tolist()
    columns = [table[name].tolist() for name in names]
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def group_name(variable: str, label: object) -> str:
    """A label that says little alone, such as 1 or TRUE, is shown with its variable."""
    word = str(label)
    is_name = len(word) > 2 and any(map(str.isalpha, word)) and word.lower() not in _VAGUE_LABELS
    return word if is_name else f"{variable} = {label}"


def group_names(row: Row) -> tuple[str, str]:
    """The reference group's name, and then the focal group's."""
    return group_name(row["group"], row["reference"]), group_name(row["group"], row["focal"])


def comparison_name(row: Row) -> str:
    return f"{row['group']}: {row['focal']} compared with {row['reference']}"


def verdict(row: Row) -> str:
    """A key of `SIZES`."""
    if row.get("pattern"):
        return PATTERN
    return INCONCLUSIVE if row.get("inconclusive") else str(row["dif_class"][:1])


def needs_purification(row: Row) -> bool:
    return _is_flag_unlike(row["dif_class"], row.get("class_unpurified"))


def is_lost_by_purification(row: Row) -> bool:
    return _is_flag_unlike(row.get("class_unpurified", ""), row["dif_class"])


def _is_flag_unlike(dif_class: str, other: str | None) -> bool:
    """Whether the class is a flag, and the other class is no flag in the same direction."""
    return other is not None and is_flagged(dif_class) and not other.endswith(dif_class[-1])


_MARKS: dict[str, tuple[Callable[[Row], object], str]] = {
    PATTERN: (lambda row: row.get("pattern"), "A pattern of DIF that cancels out on average."),
    INCONCLUSIVE: (
        lambda row: row.get("inconclusive"),
        "Inconclusive: large DIF is not ruled out.",
    ),
    "†": (needs_purification, "Flagged only with purification."),
    "‡": (is_lost_by_purification, "Flagged only without purification."),
}


def marked_class(row: Row) -> str:
    marks = "".join(mark for mark, (applies, _) in _MARKS.items() if applies(row))
    return f"{row['dif_class'] or 'none'}{marks}"


def explain_marks(rows: Sequence[Row]) -> str:
    """The meaning of each mark that occurs in these rows."""
    return " ".join(
        f"{mark}\N{NO-BREAK SPACE}{meaning}"
        for mark, (applies, meaning) in _MARKS.items()
        if any(map(applies, rows))
    )


def shown_class(row: Row, column: str = "dif_class") -> str:
    """One of a row's classes, with its mark if it is an A that is not negligible."""
    pattern = PATTERN if column == "dif_class" and row.get("pattern") else ""
    doubt = INCONCLUSIVE if row.get(_INCONCLUSIVE_COLUMNS.get(column)) else ""
    return f"{row[column]}{pattern}{doubt}"


def with_classes(rows: Iterable[Row], column: str = "dif_class", name: str = "item") -> str:
    return ", ".join(
        f"{row[name]}\N{NO-BREAK SPACE}({shown_class(row, column) or 'no class'})" for row in rows
    )


def direction(row: Row, settings: Settings, column: str = "dif_class") -> str:
    """Which way a flag points: "disadvantages South", or "South scores lower"."""
    reference, focal = group_names(row)
    is_for_focal = row[column].endswith("+")
    if settings.wording == "questionnaire":
        return f"{focal} scores {'higher' if is_for_focal else 'lower'}"
    return f"disadvantages {reference if is_for_focal else focal}"


def explain_signs(row: Row, settings: Settings, negative: str, positive: str) -> str:
    """What each side of zero means in this row's comparison. The sides are named as given."""
    reference, focal = group_names(row)
    if settings.wording == "questionnaire":
        return f"{negative} means that {focal} scores lower, and {positive} that it scores higher."
    return f"{negative} disadvantages {focal}, and {positive} {reference}."


def describe_pattern(row: Row, settings: Settings) -> str:
    """The DIF that an item's class A hides, as a phrase."""
    reference, focal = group_names(row)
    if row["pattern"] == "shape":
        return (
            f"{focal} and {reference} spread differently over its scores, by up to "
            f"{100 * row['share_gap']:.0f} percentage points at one score"
        )
    measure = "effect" if row["dif_class"] == "AA" else "delta"
    low, high = row[f"{measure}_low"], row[f"{measure}_high"]
    is_test = settings.wording == "test"
    words = ("harder", "easier") if is_test else ("lower", "higher")
    halves = [(low, "low scorers"), (high, "high scorers")]
    (larger, where), (smaller, elsewhere) = sorted(halves, key=lambda half: -abs(half[0]))

    def effect(value: float) -> str:
        word = words[value > 0]
        return f"{word} for {focal}" if is_test else f"{focal} scores {word}"

    if math.isfinite(larger) and abs(smaller) < _NEARLY_NONE * abs(larger):
        return f"{effect(larger)} among {where}, but hardly so among {elsewhere}"
    if low * high >= 0:
        return f"{effect(larger)} among {where}, and less so among {elsewhere}"
    return f"{effect(low)} among low scorers, and {words[high > 0]} among high scorers"


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One comparison's rows of results, sorted as a reviewer needs them."""

    rows: list[Row]
    settings: Settings

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of rows with each verdict of `SIZES`."""
        found = Counter(map(verdict, self.rows))
        return {key: found[key] for key in SIZES}

    @cached_property
    def with_dif(self) -> list[Row]:
        """Classes C and B and then the patterns, each by the size of its effect."""
        order = ["C", "B", PATTERN]
        found = (row for row in self.rows if verdict(row) in order)
        return sorted(found, key=lambda row: (order.index(verdict(row)), -_effect_size(row)))

    @cached_property
    def to_review(self) -> list[Row]:
        """The part of `with_dif` that the settings list for review."""
        names = ("dif_class", "pattern")
        table = {name: [row.get(name, "") for row in self.with_dif] for name in names}
        is_listed = to_review(table, self.settings)
        return [row for row, listed in zip(self.with_dif, is_listed, strict=True) if listed]

    @cached_property
    def not_to_review(self) -> list[Row]:
        listed = set(map(id, self.to_review))
        return [row for row in self.with_dif if id(row) not in listed]

    @property
    def reviews_just_b_and_c(self) -> bool:
        """Otherwise "flagged" would mean other items in the headline than in a count by class."""
        return self.to_review == [row for row in self.with_dif if not _has_pattern(row)]

    @cached_property
    def inconclusive(self) -> list[Row]:
        return sorted((row for row in self.rows if verdict(row) == INCONCLUSIVE), key=by_chance)

    def describe_sizes(self, of: str = "Items") -> str:
        counts = [f"{count:,} {SIZES[key]}" for key, count in self.counts.items() if count]
        return f"{of} by size of DIF: {', '.join(counts)}."

    def describe(self) -> list[str]:
        """The terminal's lines, beginning with the items that have no class."""
        lines = describe_unclassed(self.rows)
        if self.counts[""] == len(self.rows):
            return lines if len(lines) == 1 else ["No item could be classed.", *lines]
        is_complete = not (lines or self.inconclusive)
        lines.append(self.describe_sizes())
        for sign in "-+":
            if alike := [row for row in self.to_review if row["dif_class"].endswith(sign)]:
                lines.append(f"{self._heading(alike[0])}: {with_classes(alike)}.")
        lines += [
            f"Flagged for its pattern, {with_classes([row])}: "
            f"{describe_pattern(row, self.settings)}."
            for row in self.to_review
            if row.get("pattern")
        ]
        if self.not_to_review:
            others = with_classes(self.not_to_review)
            lines.append(f"Only class C is listed for review, and so not {others}.")
        elif not self.to_review:
            lines.append(
                "No item is flagged." if is_complete else "No item with a class has a flag."
            )
        lines += describe_chance([self])
        if only_with := list(filter(needs_purification, self.to_review)):
            lines.append(f"Flagged only with purification: {with_classes(only_with)}.")
        if lost := list(filter(is_lost_by_purification, self.rows)):
            only_without = with_classes(lost, "class_unpurified")
            lines.append(f"Flagged only without purification: {only_without}.")
        if unsure := self.inconclusive:
            is_ranked = len(unsure) > 1 and by_chance(unsure[0]) <= 0
            lines.append(
                "Inconclusive (class A, but large DIF is not ruled out)"
                f"{', likeliest first' if is_ranked else ''}: "
                f"{text.listing([row['item'] for row in unsure])}."
            )
        return lines

    def _heading(self, row: Row) -> str:
        words = direction(row, self.settings)
        if self.settings.wording == "questionnaire":
            return f"Flagged, {words}"
        return f"Flagged against {words.removeprefix('disadvantages ')}"


def by_chance(row: Row) -> float:
    """A sort key: the likeliest large DIF first, and last the rows that have no such chance."""
    return math.inf if math.isnan(row["chance_large"]) else -float(row["chance_large"])


def _effect_size(row: Row) -> float:
    # An effect size that is withheld is a two-score item's, whose SD is about a half.
    return float(abs(2 * row["smd"] if math.isnan(row["effect_size"]) else row["effect_size"]))


def describe_unclassed(rows: Sequence[Row]) -> list[str]:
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


def describe_chance(comparisons: Sequence[Verdicts]) -> list[str]:
    """How many flags a test with no DIF would get. There is no sentence if nothing is flagged."""
    flags = sum(each.counts["B"] + each.counts["C"] for each in comparisons)
    if not flags:
        return []
    chances = (row["chance_flag"] for each in comparisons for row in each.rows)
    expected = round(math.fsum(chance for chance in chances if not math.isnan(chance)))
    listed = {row["item"] for each in comparisons for row in each.to_review}
    is_counted = len(listed) == flags and all(x.reviews_just_b_and_c for x in comparisons)
    flag = "flag" if is_counted else "such flag"
    gives = f"up to about {text.counted(expected, flag)}" if expected else f"less than one {flag}"
    chance = f"Chance alone would give {gives}."
    if is_counted:
        return [chance]
    there = "Over all comparisons there" if len(comparisons) > 1 else "There"
    return [f"{there} {_is(flags)} {text.counted(flags, 'flag')} of class B or C. {chance}"]


def _has_pattern(row: Row) -> bool:
    return verdict(row) == PATTERN


def headline(comparisons: Sequence[Verdicts]) -> list[str]:
    """Sentences that count distinct items, and begin with those that were not tested."""

    def distinct(rows_of: Callable[[Verdicts], Iterable[Row]]) -> set[Any]:
        return {row["item"] for each in comparisons for row in rows_of(each)}

    items = distinct(lambda each: each.rows)
    classed = distinct(lambda each: (row for row in each.rows if row["dif_class"]))
    unclassed = distinct(lambda each: (row for row in each.rows if not row["dif_class"]))
    if not classed:
        return ["No item could be classed, so this analysis says nothing about DIF."]
    of_all = f"of {text.counted(len(items), 'item')}"
    sentences = []
    if never := len(items - classed):
        sentences.append(f"{never:,} {of_all} could not be classed.")
    if partly := len(classed & unclassed):
        sentences.append(f"{partly:,} {of_all} could be classed in only some comparisons.")
    listed = distinct(lambda each: each.to_review)
    unlisted = distinct(lambda each: each.not_to_review) - listed
    by_class = distinct(lambda each: (row for row in each.to_review if not _has_pattern(row)))
    if listed:
        patterns = len(listed - by_class)
        some = f" {patterns:,} of them" if by_class else ""
        why = f",{some} for DIF that cancels out on average" if patterns else ""
        sentences.append(f"{len(listed):,} {of_all} {_is(len(listed))} flagged for review{why}.")
    elif unlisted:
        sentences.append(f"No item is in class C, out of {len(classed):,}.")
    elif sentences:
        sentences.append("Those that could be classed have no flag.")
    else:
        sentences.append(f"No item is flagged for review, out of {len(items):,}.")
    if unlisted:
        counted = _count_further(len(unlisted), bool(listed))
        sentences.append(
            f"{counted} {'has' if len(unlisted) == 1 else 'have'} moderate DIF or a pattern; "
            "only class C is listed for review."
        )
    sentences += describe_chance(comparisons)
    if unsure := len(distinct(lambda each: each.inconclusive) - listed - unlisted):
        counted = _count_further(unsure, bool(listed or unlisted))
        is_repeated = sum(len(each.rows) for each in comparisons) > len(items)
        where = " in at least one comparison" if is_repeated else ""
        sentences.append(
            f"{counted} {_is(unsure)} inconclusive{where}: the data cannot rule out large DIF."
        )
    return sentences


def _count_further(items: int, follows_others: bool) -> str:
    """A sentence's subject. After "out of 30." it must not begin with a number too."""
    if follows_others:
        return text.counted(items, "other item")
    return f"But {text.counted(items, 'item')}"


def _is(count: int) -> str:
    return "is" if count == 1 else "are"


@dataclass(frozen=True, eq=False, kw_only=True)
class Outline:
    """Who was in one comparison, and how they were matched."""

    group: str
    reference: str
    focal: str
    group_sizes: tuple[int, int]
    """The reference group's, and then the focal group's."""
    settings: Settings
    match: str | None
    by: str | None
    items: int
    anchors: list[int]
    """The number of anchors in each pass."""
    outcome: str
    has_blank_patterns: bool
    prorated: int
    design_effect: float | None

    @property
    def group_names(self) -> tuple[str, str]:
        return group_name(self.group, self.reference), group_name(self.group, self.focal)

    @property
    def title(self) -> str:
        reference, focal = self.group_names
        return (
            f"{focal} (focal, {text.people(self.group_sizes[1])}) against "
            f"{reference} (reference, {text.people(self.group_sizes[0])})"
        )

    def describe_matching(self) -> str:
        settings, anchors = self.settings, self.anchors[-1]
        is_operational = settings.field_test_matching == "operational"
        if self.match:
            score = self.match
        elif anchors == self.items:
            score = f"the total score of all {text.counted(anchors, 'item')}"
        else:
            score = f"{anchors} of the {self.items} items (the anchors)"
            score += (
                "" if is_operational and anchors == self.anchors[0] else " plus the item studied"
            )
        within = f", within each {self.by}" if self.by else ""
        if self.has_blank_patterns:
            alike = "had the same set of items" if self.prorated else "answered the same items"
            within += f", among those who {alike}"
        if settings.thick:
            within += f", in levels of at least {settings.thick} from each group"
        sentences = [f"People were matched on {score}{within}."]
        if self.prorated and settings.missing == "bank":
            sentences.append(
                "Each person's score was estimated from the items that they were given."
            )
        elif self.prorated:
            who = text.people(self.prorated)
            sentences.append(
                f"The score was prorated from the other answers for {who} with blanks."
            )
        if settings.field_test and not self.match:
            studied = text.counted(len(settings.field_test), "field-test item")
            alone = ", whose own scores are not added" if is_operational else ""
            sentences.append(f"The anchors never include the {studied}{alone}.")
        return " ".join(sentences)

    def describe_design_effect(self) -> list[str]:
        if self.design_effect is None:
            return []
        return [
            f"The median design effect is {self.design_effect:.2f} (delta's variance, divided by "
            "its variance in a simple random sample)."
        ]

    def describe_purification(self) -> str:
        method = self.settings.purification
        if method == "none":
            return "There was no purification."
        if method == "median":
            if not (aside := self.anchors[0] - self.anchors[-1]):
                return "Purification (median) set no item aside."
            counted = text.counted(aside, "item")
            return f"Purification (median) set aside {counted} with DIF far from the middle item's."
        after = text.counted(len(self.anchors), "pass", "passes")
        if self.outcome == "converged":
            ended = "finished" if method == "two-stage" else "converged"
            return f"Purification ({method}) {ended} after {after}."
        limit = "half the items" if method == "stepwise" else f"{MOST_ITERATIONS} rounds"
        cause = {
            "empty": "every item was flagged, so no anchor would have remained",
            "cycle": "the anchors returned to an earlier set",
            "limit": f"it reached its limit of {limit} with items still flagged",
        }[self.outcome]
        return f"Purification ({method}) did not converge after {after}: {cause}."


def describe_left_out(
    account: Iterable[tuple[str, int, object]], comparisons: int
) -> dict[object, list[str]]:
    """The people left out of one focal group's comparison only, and under None those of all.

    `account` has each reason, its number of people, and its focal group or None.
    """
    found: dict[object, list[str]] = defaultdict(list)
    for reason, people, focal in account:
        found[focal if comparisons > 1 else None].append(f"{text.people(people)} with {reason}")
    return found


def describe_set_aside(rows_by_reason: Mapping[str, int]) -> list[str]:
    return [
        f"Set aside: {text.counted(rows, 'row')} of the file, as {reason}."
        for reason, rows in rows_by_reason.items()
    ]
