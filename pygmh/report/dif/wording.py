"""What a run adds to its comparisons, in the words that the terminal and the report share."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from pygmh._base import text
from pygmh._base.schema import Schema
from pygmh.audit.record import Skipped
from pygmh.dif import sentences
from pygmh.dif.followup.distractors import NO_ANSWER
from pygmh.dif.sentences import Row, Verdicts
from pygmh.dif.settings import Settings

if TYPE_CHECKING:
    from pygmh.dif.result import DifResult

HISTORIES = {
    "new": "New flags",
    "repeated": "Repeated flags",
    "reversed": "Flags that changed direction",
    "cleared": "No longer flagged",
    "open": "Earlier flags that this run cannot clear",
}
BY_ITEM = "given by item"

_MONTHS = (
    "January February March April May June July August September October November December"
).split()


class Earlier(Protocol):
    """The previous run, in memory or as stored."""

    @property
    def title(self) -> str: ...
    @property
    def created(self) -> datetime: ...
    @property
    def absent_flags(self) -> Sequence[Any]: ...


class FollowUp(NamedTuple):
    """One comparison's rows of the run's tables of these names."""

    gaps: list[Row]
    fact_counts: list[Row]
    bundles: list[Row]
    distractors: list[Row]


def follow_up(comparisons: Sequence[Verdicts], tables: Iterable[list[Row]]) -> list[FollowUp]:
    """Each comparison's part of the `tables`, which are in the order of `FollowUp`."""
    parts = [_by_place(rows) for rows in tables]
    places = [_place(each.rows[0]) for each in comparisons]
    return [FollowUp(*(part.get(place, []) for part in parts)) for place in places]


def _by_place(rows: list[Row]) -> Mapping[tuple[str, ...], list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[_place(row)].append(row)
    return found


def _place(row: Row) -> tuple[str, ...]:
    return tuple(row.get(name, "") for name in ("form", "scale", "group", "reference", "focal"))


def place_name(row: Row) -> str:
    """The row's form, scale and comparison."""
    parts = [row.get("form"), row.get("scale"), sentences.comparison_name(row)]
    return ", ".join(filter(None, parts))


def date(moment: datetime) -> str:
    """In English whatever the locale, so that a page renders alike everywhere."""
    return f"{moment.day} {_MONTHS[moment.month - 1]} {moment.year}"


def headline(forms: Sequence[Verdicts], pools: Sequence[Verdicts], skipped: int) -> list[str]:
    """What was not tested, and then how many distinct items are flagged."""
    found = []
    if skipped:
        planned = text.counted(skipped, "analysis", "analyses")
        found.append(f"{planned} could not be made in full.")
    empty = sum(each.counts[""] == len(each.rows) for each in forms)
    if not pools and 0 < empty < len(forms):
        found.append(f"In {empty:,} of {len(forms):,} comparisons no item could be classed.")
    return found + sentences.headline(pools or forms)


def explain_headline(
    forms: Sequence[Verdicts], pools: Sequence[Verdicts], previous: Earlier | None
) -> list[str]:
    """What the headline's count rests on, and how it compares with the earlier run."""
    found = []
    on_forms = {(row["item"], row.get("form")) for each in forms for row in each.rows}
    if pools:
        flagged = len({row["item"] for each in forms for row in each.to_review})
        found.append(
            "These counts pool each item's forms. Form by form, "
            f"{text.counted(flagged, 'item has', 'items have')} a flag."
        )
    elif len(on_forms) > len({item for item, _ in on_forms}):
        found.append("An item that is on several forms counts once.")
    if previous is not None:
        kinds = Counter(row["flag_history"] for each in pools or forms for row in each.rows)
        counts = ", ".join(f"{kinds[kind]:,} {kind}" for kind in HISTORIES)
        when = date(previous.created)
        found.append(f"Flags since the run of {when} ({previous.title}): {counts}.")
        if absent := list(dict.fromkeys(row.item for row in previous.absent_flags)):
            found.append(f"Other flags that stay open: {text.listing(absent)}.")
    return found


def describe_skipped(skipped: Iterable[Skipped]) -> list[str]:
    return [
        f"{', '.join(filter(None, [each.form, each.scale, f'by {each.group}']))}. {each.reason}"
        for each in skipped
    ]


def describe_gap(row: Row, verdicts: Verdicts) -> str:
    """For a row that has a gap. Its note is left to the caller."""
    reference, focal = sentences.group_names(row)
    found = f"Overall, {focal} scored {_distance(row['gap'])} {reference}"
    if row["flagged"] and not math.isnan(row["gap_without_flagged"]):
        items = "flagged item{}" if verdicts.reviews_just_b_and_c else "item{} in class B or C"
        without = f"{row['flagged']:,} {items.format('s')}"
        if row["flagged"] == 1:
            without = items.format("")
        found += f", and {_distance(row['gap_without_flagged'])} without the {without}"
    return found


def _distance(deviations: float) -> str:
    return f"{abs(deviations):.2f} SD {'below' if deviations < 0 else 'above'}"


def has_net_points(row: Row) -> bool:
    """They are 0 where purification set nothing aside, and that is no sign of a fair test."""
    return bool(abs(row["net_points"]) > 0)


def describe_net_points(row: Row) -> list[str]:
    if not has_net_points(row):
        return []
    _, focal = sentences.group_names(row)
    verb = "lower" if row["net_points"] < 0 else "raise"
    return [
        f"If the anchors are fair, the items set aside {verb} the mean score of {focal} by "
        f"{abs(row['net_points']):.2f} points. That understates DIF that is spread thinly."
    ]


def describe_history(rows: list[Row]) -> list[str]:
    """The flags by what became of them since the earlier run."""
    lines = []
    for kind, heading in HISTORIES.items():
        if alike := [row for row in rows if row.get("flag_history") == kind]:
            lines.append(f"{heading}: {sentences.with_classes(alike)}.")
    return lines


def describe_distractors(options: list[Row], alpha: float) -> str:
    """Whether the groups err differently on one item, and on which option."""
    test = options[0]
    if not test["df_general"]:
        return "Wrong answers are too few, or too alike, to say if the groups err differently."
    p = "< 0.001" if test["p_general"] < 0.001 else f"= {test['p_general']:.3f}"
    evidence = f"(Q = {test['q_general']:.2f}, {test['df_general']} df, p {p})"
    if test["p_general"] >= alpha:
        return f"There is no clear sign that the groups err differently {evidence}."
    reference, focal = sentences.group_names(test)
    wrong = [row for row in options if not row["is_key"] and row["option"] != NO_ANSWER]
    drawn = _options_by_attraction(wrong)
    if len(drawn) < 2:
        return f"The groups err differently {evidence}, on an option that too few chose to show."
    among = "Among wrong answers" if len(drawn) == len(wrong) else "Among the wrong options shown"
    return (
        f"The groups err differently {evidence}. {among}, {focal} is drawn more to {drawn[0]}, "
        f"and {reference} to {drawn[-1]}."
    )


def _options_by_attraction(wrong: list[Row]) -> list[str]:
    """The wrong options that are not withheld, from the focal group's favourite downwards."""
    shown = [row for row in wrong if row["share_focal"] > 0 and row["share_reference"] > 0]
    if len(shown) > 1:
        focal, reference = (
            sum(row[x] for row in shown) for x in ("share_focal", "share_reference")
        )
        shown.sort(key=lambda row: row["share_reference"] / reference - row["share_focal"] / focal)
    else:  # Odds ratios are kept where the shares are withheld.
        shown = [row for row in wrong if not math.isnan(row["odds_ratio"])]
        shown.sort(key=lambda row: -row["odds_ratio"])
    return [row["option"] for row in shown]


def settings_as_text(result: "DifResult") -> dict[str, str]:
    """Every setting in force. The key's answers are secure material, and stay out of reports."""
    variables = {role: result.names.get(role) for role in ("match", "by")}
    scored_by = "scoring" if result.scoring else "key"
    given = {scored_by: "given" if result.scoring or result.key else None}
    values = dict(result.settings) | variables | given
    if is_recoded_by_item(result.settings):
        values["recode"] = BY_ITEM
    return {name: value_as_text(value) for name, value in values.items()}


def is_recoded_by_item(settings: Settings) -> bool:
    """Such scores can amount to a key, so they are never shown."""
    return set(settings.recode or "*") != {"*"}


def value_as_text(value: object) -> str:
    if value is None or value == ():
        return "none"
    if isinstance(value, dict | Schema):
        entries = dict(value).items()
        return "; ".join(f"{name}: {value_as_text(each)}" for name, each in entries) or "none"
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
