"""The cause of a difference: a setting under which pygmh gives their numbers."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, permutations, product
from typing import Any, NamedTuple

import numpy as np

from pygmh._base import text
from pygmh._base.arrays import Floats
from pygmh._base.errors import InputError, setting
from pygmh._base.labels import spelling
from pygmh.compare.layouts import IN_STRATUM
from pygmh.compare.ours import DERIVED, ItemCounts, OurRow
from pygmh.compare.theirs import Printed
from pygmh.dif.statistics import DELTA_PER_LOGIT
from pygmh.r.compare import difr_statistic, known_cause
from pygmh.tables.build.direction import with_levels
from pygmh.tables.contrasts import HYPOTHESES
from pygmh.tables.estimators import common_odds_ratio, cumulative_odds_ratio
from pygmh.tables.gmh import gmh_test
from pygmh.tables.kernels.batched import COLUMN, ROW
from pygmh.tables.kernels.effects import standardized_mean_differences
from pygmh.tables.kernels.quadratic import chi_square_pvalue
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.labelled import Axis, LabelledTable
from pygmh.tables.mh import mh_test
from pygmh.tables.quantities import Quantities
from pygmh.tables.summary import summarize_table

_TEST = {"statistic", "df", "pvalue", "nominal_pvalue"}
_INTERVAL = {"estimate", "low", "high", "standard_error", "confidence_level"}
_LEVELS = (0.8, 0.9, 0.95, 0.975, 0.99)
_MOST_LEVELS_PERMUTED = 5
_INTERVALS = ("binomial", "newcombe", "klingenberg", "summary_score")


class Change(NamedTuple):
    cause: str = ""
    setting: str = ""


class Variant(NamedTuple):
    """What pygmh gives after some changes."""

    changes: Sequence[Change]
    values: Mapping[str, Any]

    @property
    def size(self) -> int:
        return sum(1 for change in self.changes if change.cause)

    @property
    def summary(self) -> Change:
        causes, settings = (list(filter(None, words)) for words in zip(*self.changes, strict=True))
        return Change(", and ".join(causes), " ".join(settings))


Variants = Iterator[list[Variant]]
"""In groups of equally simple ones, the simplest first. Each is computed only when needed."""

Settings = tuple[tuple[str, Any], ...]
"""Keywords of `summarize_table`, in a form that can be cached."""

_SAME = Change()
_CORRECTED = Change("the continuity correction (pygmh's mh_corrected)", setting("correction", True))
_UNCORRECTED = Change("no continuity correction (pygmh's mh)", setting("correction", False))


def explain(row: OurRow, theirs: Mapping[str, Printed], field: str, peer: str) -> Change:
    """Why one of their numbers for this row differs, or nothing.

    A variant must give all that they have of the test or the interval, which rules out most
    coincidences.
    """
    family = next((names for names in (_TEST, _INTERVAL) if field in names), {field})
    number, counts = theirs[field], row.counts()
    if cause := _registered(row, field, number, peer):
        return Change(cause)

    def reproduces(variant: Variant) -> bool:
        shared = family & theirs.keys() & variant.values.keys()
        return field in shared and all(
            theirs[x].allows(x, variant.values[x]) or _is_lost(x, variant.values[x], theirs[x])
            for x in shared
        )

    for variants in _variants(row, counts, field):
        if found := [x.summary for x in variants if x.size and reproduces(x)][:2]:
            causes, settings = (dict.fromkeys(filter(None, x)) for x in zip(*found, strict=True))
            return Change("; or ".join(causes), "; or ".join(settings))
    is_short = not number.bound and number.value and number.digits > 1
    if is_short and number.rounded_to(number.decimals).allows(field, row.values[field]):
        places = text.counted(number.decimals, "decimal")
        return Change(f"perhaps rounding to {places}, though nothing else in the column shows it")
    return _SAME


def _is_lost(field: str, ours: float, theirs: Printed) -> bool:
    """A p-value that is taken as 1 - cdf is a multiple of the gap between doubles below 1."""
    gap = float(np.finfo(float).epsneg)
    if field != "pvalue" or theirs.bound or not abs(ours - theirs.value) <= 2 * gap:
        return False
    return theirs.allows(field, round(theirs.value / gap) * gap)


def _registered(row: OurRow, field: str, number: Printed, peer: str) -> str:
    """The entries of the register that no setting reproduces."""
    ours, theirs, table = row.values[field], number.value, row.counts()
    if number.bound or math.isnan(ours):
        return ""
    if _is_lost(field, ours, number):
        return "a p-value taken as 1 - cdf, which loses small ones (see the register)"
    is_root = field in ("estimate", "low", "high") and ours * theirs > 0
    if peer == "mantelhaen.test" and row.measure == "exact" and is_root:
        # R solves for the odds ratio or its reciprocal, whichever is below 1.
        gap = abs(ours - theirs) / (ours * theirs if ours > 1 else 1)
        if gap <= np.finfo(float).eps ** 0.25:
            return "the tolerance of R's uniroot (r-exact-limits-are-rough in the register)"
    is_test = row.measure in HYPOTHESES and field in _TEST
    if is_test and isinstance(table, LabelledTable) and not math.isnan(row.values["statistic"]):
        name = f"gmh hypothesis={row.measure}: {field}"
        with suppress(InputError):
            if not math.isnan((quantities := Quantities(table))[name]):
                return known_cause(peer, quantities, name, theirs)
    return ""


def _variants(row: OurRow, counts: LabelledTable | ItemCounts | None, field: str) -> Variants:
    nominal = row.values.get("nominal_pvalue", math.nan)
    thin = Change("the nominal p-value (pygmh's nominal_pvalue)", setting("conventions", "sas"))
    yield [Variant([thin], {**row.values, "pvalue": nominal})]
    # What is withheld for privacy must not be confirmed by a cause.
    if isinstance(counts, ItemCounts) and not math.isnan(row.values["statistic"]):
        yield from _item_variants(row, counts)
    elif isinstance(counts, LabelledTable):
        with suppress(InputError):  # The table is too large for some calculation.
            if field in _TEST and row.measure in HYPOTHESES:
                yield from _score_variants(row.measure, counts)
            if counts.shape[ROW] == 2:
                yield from _two_arm_variants(row, counts, field)
    yield [_inverted(row.measure, row.values, [])]


def _inverted(measure: str, values: Mapping[str, Any], changes: Sequence[Change]) -> Variant:
    """Without the counts, this is all that can be tried."""
    ends = {"estimate": "estimate", "low": "high", "high": "low"}
    ratios = ends if "ratio" in measure or measure == "exact" else {"odds_ratio": "odds_ratio"}
    signed = (
        ends if "difference" in measure else {x: x for x in ("delta", "smd", "effect_size", "z")}
    )
    with np.errstate(divide="ignore"):
        inverse = {x: 1 / np.float64(values[y]) for x, y in ratios.items() if y in values}
    inverse |= {x: -values[y] for x, y in signed.items() if y in values}
    if "risk_row" in measure:
        others = {x: 1 - values[y] for x, y in ends.items() if y in values}
        return Variant([*changes, Change("the other response as the event")], others)
    words = "the reciprocal" if "ratio" in measure else "the other sign"
    cause = f"{words if measure else 'the other direction'}, as when two groups change places"
    return Variant([*changes, Change(cause)], inverse)


def _by_simplicity(options: Sequence[Sequence[tuple[Change, Any]]]) -> Iterator[list[Any]]:
    """Every way to take one of each list of options, grouped by the number of changes."""

    def size(choice: Sequence[tuple[Change, Any]]) -> int:
        return sum(1 for change, _ in choice if change.cause)

    for _, choices in groupby(sorted(product(*options), key=size), size):
        yield [tuple(zip(*choice, strict=True)) for choice in choices]


def _score_variants(hypothesis: str, table: LabelledTable) -> Variants:
    def tested(changes: Sequence[Change], name: str, *scorings: Any) -> Variant:
        scored, keywords = table, {}
        for side, (scores, kind) in zip(("row", "column"), scorings, strict=True):
            if scores is not None:
                axis = replace(getattr(scored, f"{side}s"), scores=tuple(sorted(scores)))
                order = np.argsort(scores, kind="stable").tolist()
                scored = with_levels(scored, ROW if side == "row" else COLUMN, order)
                axis = replace(axis, levels=getattr(scored, f"{side}s").levels)
                scored = replace(scored, **{f"{side}s": axis})
                keywords[f"{side}_scores"] = kind
        try:
            test = gmh_test(scored, name, **keywords)
        except InputError:
            return Variant(changes, {})
        return Variant(changes, {"statistic": test.statistic, "df": test.df, "pvalue": test.pvalue})

    def options(name: str) -> list[list[tuple[Change, Any]]]:
        asked = HYPOTHESES[name]
        sides = (
            ("row", table.rows, asked.scores_rows),
            ("column", table.columns, asked.scores_columns),
        )
        return [
            list(_scorings(side, axis)) if is_scored else [(_SAME, (None, None))]
            for side, axis, is_scored in sides
        ]

    usual = [scorings[0][1] for scorings in options(hypothesis)]
    yield [tested([Change("the default scores, in place of the run's")], hypothesis, *usual)]
    if other := {"row_means": "column_means", "column_means": "row_means"}.get(hypothesis):
        transposed = Change(f"rows and columns exchanged, which is pygmh's {other}")
        yield [tested([transposed], other, *(scorings[0][1] for scorings in options(other)))]
    rows, columns = options(hypothesis)
    for choices in _by_simplicity([rows, columns]):
        # Every order of both sides at once would be thousands of tests, and find coincidences.
        yield [
            tested(changes, hypothesis, *scorings)
            for changes, scorings in choices
            if not all(x.cause for x in changes) or all(_is_usual(x) for x in changes)
        ]


_PERMUTED = " in the order "


def _is_usual(change: Change) -> bool:
    return _PERMUTED not in change.cause


def _scorings(side: str, axis: Axis) -> Iterator[tuple[Change, Any]]:
    """Changes, each with a score for every level and the name of any scores that follow them."""
    size, name = len(axis.levels), f"{side}_scores"
    yield _SAME, (axis.scores, None)
    kinds = ("modridit", "ridit", "rank", "logrank", "logrank_ties")
    if axis.scores is not None:
        if size > 2 and len(set(np.diff(axis.scores))) > 1 and size <= 2 * _MOST_LEVELS_PERMUTED:
            places = (np.argsort(np.argsort(axis.scores)) + 1).tolist()
            cause = f"{axis.name} scored 1, 2, 3 and so on"
            yield Change(cause, setting(name, places)), (places, None)
        for kind in kinds:
            yield Change(f"{kind} scores for {axis.name}", setting(name, kind)), (axis.scores, kind)
    if size < 3:
        return
    labels = list(map(spelling, axis.levels))
    alphabetical = tuple(sorted(labels))
    orders = [alphabetical]
    if size <= _MOST_LEVELS_PERMUTED:  # An order and its reverse give the same test.
        same = (alphabetical, alphabetical[::-1])
        orders += [x for x in permutations(alphabetical) if x[0] < x[-1] and x not in same]
    own = () if axis.scores is None else tuple(labels[k] for k in np.argsort(axis.scores))
    for order in (order for order in orders if order not in (own, own[::-1])):
        places = [order.index(label) + 1 for label in labels]
        how = (
            " in alphabetical order" if order == alphabetical else f"{_PERMUTED}{', '.join(order)}"
        )
        ordered = setting(f"{side}_order", list(order))
        yield Change(f"the levels of {axis.name}{how}", ordered), (places, None)
        for kind in kinds if order == alphabetical else kinds[:1]:
            cause = f"{kind} scores for the levels of {axis.name}{how}"
            yield Change(cause, f"{ordered} {setting(name, kind)}"), (places, kind)


def _two_arm_variants(row: OurRow, table: LabelledTable, field: str) -> Variants:
    is_square, level = table.shape[COLUMN] == 2, row.values.get("confidence_level", math.nan)
    level = 0.95 if math.isnan(level) else level
    if is_square and row.measure in ("mh", "mh_corrected", "exact"):
        yield list(_one_sided(row.measure, table, level))
    is_directed = field in {*_INTERVAL, "z"} or row.measure == "exact"
    arms, events = _directions(table) if is_directed else [[(_SAME, False)]] * 2
    # Each level comes with the values that then replace the computed ones.
    levels: list[tuple[Change, tuple[float, dict[str, float]]]] = [(_SAME, (level, {}))]
    levels += [
        (Change(f"a confidence level of {x}", setting("confidence_level", x)), (x, {}))
        for x in _LEVELS
        if x != level and field in _INTERVAL
    ]
    if field in _INTERVAL and "ratio" in row.measure and level > 0.5:
        both = round(2 * level - 1, 12)
        cause = f"a one-sided interval (one limit of the two-sided one at {both})"
        one_sided = Change(cause, setting("confidence_level", both))
        levels += [
            (one_sided, (both, {"confidence_level": level, end: x}))
            for end, x in (("low", 0.0), ("high", math.inf))
        ]
    extras: list[tuple[Change, Settings]] = [(_SAME, ())]
    if is_square and field in _INTERVAL and "ratio" in row.measure and not table.counts.all():
        half = Change("0.5 added where a cell is zero", setting("zero_correction", 0.5))
        extras.append((half, (("zero_correction", 0.5),)))
    if row.measure.startswith("risk_row") and not math.isnan(row.values.get("low", math.nan)):
        extras += [
            (Change(f"the {x} interval", setting("rate_interval", x)), (("rate_interval", x),))
            for x in ("clopper_pearson", "wald", "wilson")
        ]
    methods = _other_methods(row.measure) if is_square else {}
    measures = [(_SAME, row.measure), *((change, name) for name, change in methods.items())]
    place, is_exact = row.labels.get("stratum"), row.measure == "exact"

    def changed(
        arm: bool, event: bool, limits: Any, extra: Settings, measure: str
    ) -> dict[str, Any]:
        computed, fixed = limits
        values = _recomputed(table, arm, event, computed, extra, is_exact).get((measure, place))
        return values | fixed if values else {}

    for choices in _by_simplicity([arms, events, levels, extras, measures]):
        yield [Variant(changes, changed(*options)) for changes, options in choices]


def _one_sided(measure: str, table: LabelledTable, level: float) -> Iterator[Variant]:
    table = replace(table, needs_event=False, needs_treatment=False)
    keywords: Any = {"exact": measure == "exact", "correction": measure == "mh_corrected"}
    for side in ("less", "greater"):
        test = mh_test(table, alternative=side, **keywords)
        # The command's option of that name is for the test against a margin.
        change = Change("a one-sided test", f"mh_test(table, alternative={side!r})")
        yield Variant([change], test.tidy_row(level))


def _directions(table: LabelledTable) -> list[list[tuple[Change, bool]]]:
    """Whether the rows change places, and whether the columns do."""
    first, second = map(spelling, table.rows.levels)
    arms = [
        Change(
            f"{table.rows.name} = {x} against {y}",
            f"{setting('treatment', x)} {setting('control', y)}",
        )
        for x, y in ((first, second), (second, first))
    ]
    sides = [[(arms[0] if table.needs_treatment else _SAME, False), (arms[1], True)]]
    if table.shape[COLUMN] != 2:
        return [*sides, [(_SAME, False)]]
    events = [_event(table.columns, level) for level in table.columns.levels]
    return [*sides, [(events[0] if table.needs_event else _SAME, False), (events[1], True)]]


def _event(axis: Axis, level: Hashable) -> Change:
    label = spelling(level)
    # No one value names the levels that were merged into the other column.
    is_merged = label == "blank" or label.startswith("not ") or " or " in label
    return Change(
        f"{axis.name} = {label} as the event", "" if is_merged else setting("event", label)
    )


def _other_methods(measure: str) -> dict[str, Change]:
    """The measures that go by the same name in other programs."""
    if measure == "mh_corrected":
        return {"mh": _UNCORRECTED}
    if measure in ("mh", *HYPOTHESES):
        return {"mh_corrected": _CORRECTED}
    logit = Change("the logit estimate", setting("method", "logit"))
    plain = Change("the Mantel-Haenszel estimate", setting("method", "mh"))
    crude, adjusted = Change("the strata ignored"), Change("an adjustment for the strata")
    score = Change("the Miettinen-Nurminen interval")
    families = [
        {"odds_ratio": plain, "odds_ratio_logit": logit, "odds_ratio_crude": crude},
        {
            "risk_ratio": plain,
            "risk_ratio_logit": logit,
            "risk_ratio_mn": score,
            "risk_ratio_crude": crude,
        },
        {"risk_ratio_column_2": plain, "risk_ratio_logit_column_2": logit},
        *({f"risk_row_{k}": crude, f"adjusted_risk_row_{k}": adjusted} for k in (1, 2)),
        {
            "breslow_day": Change("no adjustment by Tarone", setting("tarone", False)),
            "breslow_day_tarone": Change("Tarone's adjustment", setting("tarone", True)),
        },
        {"risk_difference": Change("Sato's Wald interval"), "risk_difference_crude": crude}
        | {
            f"risk_difference_{x}": Change(f"the method {x}", setting("intervals", x))
            for x in ("mn", *_INTERVALS)
        },
    ]
    family = next((family for family in families if measure in family), {})
    return {
        name: change._replace(cause=f"{change.cause} (pygmh's {name})")
        for name, change in family.items()
        if name != measure
    }


@lru_cache(maxsize=128)  # The rows of one table try the same changes.
def _recomputed(
    table: LabelledTable,
    swaps_arms: bool,
    swaps_event: bool,
    level: float,
    extra: Settings,
    exact: bool,
) -> dict[tuple[str, str | None], dict[str, Any]]:
    """Every row of the summary, by its measure and stratum."""
    for side, is_swapped in ((ROW, swaps_arms), (COLUMN, swaps_event)):
        table = with_levels(table, side, [1, 0]) if is_swapped else table
    table = replace(table, needs_event=False, needs_treatment=False)
    keywords: dict[str, Any] = {"intervals": _INTERVALS, "exact": exact, **dict(extra)}
    summary = summarize_table(
        table, confidence_level=level, **(keywords if table.shape[COLUMN] == 2 else {})
    )
    rows: dict[tuple[str, str | None], dict[str, Any]] = {}
    for frame in (summary.to_frame(), summary.by_stratum):
        numbers: Any = frame.select_dtypes("number").astype(float).to_dict("records")
        for position, (measure, values) in enumerate(zip(frame["measure"], numbers, strict=True)):
            if "stratum" in frame:
                rows[IN_STRATUM + measure, spelling(frame["stratum"].iloc[position])] = values
            else:
                rows[measure, None] = values
    return rows


def _item_variants(row: OurRow, counts: ItemCounts) -> Variants:
    own = _item_numbers(counts.final)
    passes = [(_SAME, own)]
    if not np.array_equal(*counts):
        unpurified = Change("no purification", setting("purification", "none"))
        passes.append((unpurified, _item_numbers(counts.unpurified)))
    squared = Change(
        "a negative corrected deviation, squared (difr-squares-a-negative in the register)"
    )
    uncorrected = Change("no continuity correction (pygmh's q_general)")
    for change, values in passes:
        tests = [(_SAME, "statistic"), (uncorrected, "uncorrected"), (squared, "squared")]
        for other, name in tests:
            statistic = values.get(name, math.nan)
            test = {"statistic": statistic, "pvalue": float(chi_square_pvalue(statistic, 1))}
            yield [Variant([change, other], values | test)]
        swapped = _inverted("", values if change.cause else row.values, [change])
        # The SMD weights by the focal group, so exchanging the groups does more than turn its sign.
        exchanged = Change(
            "the other direction, as when the groups change places",
            setting("reference", row.labels["focal"]),
        )
        ratios = {x: y for x, y in swapped.values.items() if x in ("odds_ratio", "delta")}
        yield [Variant([change, exchanged], ratios)]
        yield [swapped]


def _item_numbers(counts: Floats) -> dict[str, float]:
    scores = np.flatnonzero(counts.any(axis=(0, 2)))
    if len(scores) < 2:
        return {}
    table, stack = counts[:, scores], TableStack.whole(counts[:, scores])
    if len(scores) == 2:
        estimate = common_odds_ratio(table[:, ::-1])
        numbers = {
            "statistic": mh_test(table).statistic,
            "uncorrected": mh_test(table, correction=False).statistic,
        }
        numbers["squared"] = difr_statistic(stack) if numbers["statistic"] == 0 else math.nan
    else:
        estimate = cumulative_odds_ratio(table)
        numbers = {"statistic": gmh_test(table, "row_means", column_scores=scores).statistic}
    with np.errstate(divide="ignore"):
        delta = -DELTA_PER_LOGIT * np.log(estimate.estimate)
    general = gmh_test(table)
    smd, smd_se = standardized_mean_differences(stack, scores.astype(np.float64))
    return numbers | {
        "q_general": general.statistic,
        "p_general": general.pvalue,
        "smd": smd[0],
        "smd_se": smd_se[0],
        "odds_ratio": estimate.estimate,
        "delta": delta,
        "delta_se": DELTA_PER_LOGIT * estimate.standard_error,
        DERIVED: estimate.standard_error**2,
    }
