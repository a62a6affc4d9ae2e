"""Classes, adjusted p-values and purification, one plain rule at a time."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist, median
from typing import Any, TypeAlias

from pygmh.verify.second.statistics import Row, Stratum

Rules: TypeAlias = Mapping[str, Any]
"""A run's settings by name, and under `version` that of its record unless it is the latest."""

WORKING_COLUMNS = """
    matched_reference matched_focal effect_size_se has_rare_scores range p_uncorrected
    standard_deviation
""".split()
"""What the rules read in a row, and no results show."""


def is_version_1(rules: Rules) -> bool:
    return rules.get("version") == 1


def privacy_floor(rules: Rules) -> int:
    """The fewest people of a group that a shown number may rest on."""
    return 0 if is_version_1(rules) else 10


def in_points(row: Row, step: float) -> Row:
    """The row with whatever was in codes in the item's own points."""
    return row | {name: step * row[name] for name in ("smd", "smd_se", "range")}


def fewest_matched(row: Row) -> int:
    return int(min(row["matched_reference"], row["matched_focal"]))


def private(row: Row, rules: Rules) -> Row:
    return without_statistics(row) if fewest_matched(row) < privacy_floor(rules) else dict(row)


def without_statistics(row: Row) -> Row:
    """The row with its counts of people and of scores alone."""
    undefined = {name: math.nan for name, value in row.items() if isinstance(value, float)}
    return row | undefined | {name: 0 for name in row if name.split("_")[0] == "df"}


def with_rare_scores(totals: Sequence[Stratum], rules: Rules) -> set[int]:
    """The items with more than two scores, of which nearly everyone has one of two."""
    people = [sorted(filter(None, counts.sum(axis=0).tolist())) for counts in totals]
    with_more = [item for item, counts in enumerate(people) if len(counts) > 2]
    is_rating_scale = len(with_more) >= 0.75 * sum(len(counts) > 1 for counts in people)
    if rules.get("version", 3) < 3 or is_rating_scale:
        return set()
    others = {item: sum(people[item][:-2]) for item in with_more}
    return {item for item, few in others.items() if few <= 5 or 9 * few**2 <= sum(people[item])}


def _goes_by_delta(row: Row) -> bool:
    return bool(row["categories"] == 2 or row.get("has_rare_scores"))


def measured(row: Row, rules: Rules) -> tuple[Row, float, float, float, float]:
    """The item's class rule, its effect and standard error on that rule's measure, and b and c."""
    if _goes_by_delta(row):
        given, (b, c) = rules.get("class_rule"), rules["delta_thresholds"]
        rule = {"measure": "delta", "at_threshold": "higher", "c_test": "one_sided"}
    else:
        given, (b, c) = rules.get("polytomous_class_rule"), rules["effect_size_thresholds"]
        rule = {"measure": "effect_size", "at_threshold": "lower", "c_test": "none"}
    stated: Row = dict(given) if given else rule | {"b": b, "c": c, "test": "corrected"}
    measure = stated["measure"].removesuffix("_over_range")
    factor = 1 / row["range"] if measure != stated["measure"] else 1
    factor *= row["matched_focal"] / row["n_focal"] if stated.get("counts_unmatched") else 1
    effect, error = factor * row[measure], factor * row[f"{measure}_se"]
    for_focal: Row = {x: stated.get(f"{x}_for_focal") if effect > 0 else None for x in "bc"}
    b, c = (stated[x] if for_focal[x] is None else for_focal[x] for x in "bc")
    return stated, effect, error, b, c


def size_of_class_c(measure: str, rules: Rules) -> float:
    """On delta for two scores, or on the effect size for more, whatever the rule cuts."""
    name, short = (
        ("class_rule", "delta") if measure == "delta" else ("polytomous_class_rule", measure)
    )
    rule = dict(rules.get(name) or {})
    return float(rule["c"] if rule.get("measure") == measure else rules[f"{short}_thresholds"][1])


def without_sd(row: Row, rules: Rules) -> Row:
    """The row of an item whose mean is withheld. With two scores, its SD would give the mean."""
    names = ["effect_size", "effect_low", "effect_high"]
    names += ["chance_flag"] * (dict(rules.get("class_rule") or {}).get("measure") == "effect_size")
    return row | {x: math.nan for x in names if x in row} if row["categories"] == 2 else row


def _is_below(size: float, threshold: float, rule: Row) -> bool:
    return size < threshold if rule["at_threshold"] == "higher" else size <= threshold


def dif_class(row: Row, rules: Rules) -> str:
    if not _has_class(row, rules):
        return ""
    (rule, effect, error, b, c), times = measured(row, rules), 1 if _goes_by_delta(row) else 2
    pvalue = {"corrected": row["pvalue"], "uncorrected": row["p_uncorrected"], "none": 0}
    if pvalue[rule["test"]] >= rules["alpha"] or _is_below(abs(effect), b, rule):
        return "A" * times
    is_large = not _is_below(abs(effect), c, rule)
    if rule["c_test"] != "none" and not math.isinf(effect):
        tail = rules["alpha"] / (2 if rule["c_test"] == "two_sided" else 1)
        is_large &= abs(effect) - b > _quantile(1 - tail) * error
    return ("C" if is_large else "B") * times + ("+" if effect > 0 else "-")


def is_inconclusive(row: Row, rules: Rules) -> bool:
    """Whether the row's `dif_class` is A or AA although its interval reaches class C."""
    if row["dif_class"] not in ("A", "AA"):
        return False
    z = rules.get("interval_quantile") or _quantile(1 - rules["alpha"] / 2)
    rule, effect, error, _, c = measured(row, rules)
    return not _is_below(abs(effect) + z * error, c, rule)


def adjusted_pvalues(pvalues: Sequence[float]) -> list[float]:
    """Benjamini and Hochberg's, over the defined tests."""
    ranked = sorted((p, item) for item, p in enumerate(pvalues) if not math.isnan(p))
    adjusted, smallest = [math.nan] * len(pvalues), 1.0
    for rank, (p, item) in reversed(list(enumerate(ranked, start=1))):
        adjusted[item] = smallest = min(smallest, p * len(ranked) / rank)
    return adjusted


def first_anchors(items: Sequence[str], totals: Sequence[Stratum], rules: Rules) -> set[int]:
    """The positions of the items whose sum is the first matching score."""
    named = set(rules["anchor"] or items) - set(rules["field_test"] or ())
    needs_every_group = rules["missing"] in ("prorate", "bank")
    return {
        position
        for position, (item, counts) in enumerate(zip(items, totals, strict=True))
        if item in named and (counts.any(axis=1).all() or not needs_every_group)
    }


def after_pass(
    rows: Sequence[Row], history: Sequence[set[int]], items: Sequence[str], rules: Rules
) -> set[int] | str:
    """The items to keep out of the next pass's anchors, or else how purification ends.

    `history` has the items that were out in each pass so far, and `rows` the last pass's results.
    """
    method, never, out = rules["purification"], history[0], history[-1]
    if method == "none" or (method in ("two-stage", "median") and len(history) == 2):
        return "converged"
    eligible = {item: row for item, row in enumerate(rows) if item not in never}
    if method == "median":
        outlying = _far_from_median(eligible, rules)
        return never | outlying if outlying else "converged"
    varying = {item for item, row in eligible.items() if row["categories"] > 1}
    flagged = {item for item, row in eligible.items() if row["pvalue"] < rules["alpha"]}
    if method == "stepwise":
        candidates = [item for item in flagged - out if _is_notable(rows[item])]
        if not candidates:
            return "converged"
        if len(out - never) >= len(varying) // 2:
            return "limit"
        largest = max(rows[item]["statistic"] for item in candidates)
        tied = [item for item in candidates if rows[item]["statistic"] >= largest * (1 - 1e-10)]
        return out | {min(tied, key=items.__getitem__)}
    if rules["purify_on"] == "class_c":
        flagged = {item for item in flagged if dif_class(rows[item], rules).startswith("C")}
    if never | flagged == out:
        return "converged"
    if varying <= flagged:
        return "empty"
    if never | flagged in history:
        return "cycle"
    return "limit" if len(history) > 10 else never | flagged


def _far_from_median(anchors: Mapping[int, Row], rules: Rules) -> set[int]:
    classed = {item: row for item, row in anchors.items() if _has_class(row, rules)}
    centre = median([row["delta"] for row in classed.values()] or [math.nan])
    if not math.isfinite(centre):
        return set()
    distances = {item: abs(row["delta"] - centre) for item, row in classed.items()}
    typical, z = median(distances.values()), _quantile(1 - rules["alpha"] / 2)

    def is_sure(row: Row, distance: float) -> bool:
        if math.isinf(distance):
            return bool(row["pvalue"] < rules["alpha"])
        return bool(distance > z * row["delta_se"])

    return {
        item
        for item, distance in distances.items()
        if distance >= 0.75
        and distance > typical * (1 + 1e-10)
        and is_sure(classed[item], distance)
    }


def _has_class(row: Row, rules: Rules) -> bool:
    reference, focal = row["matched_reference"], row["matched_focal"]
    least, least_focal = rules["min_group_size"], rules["min_focal_size"]
    return bool(
        not math.isnan(row["pvalue"])
        and reference >= least
        and focal >= (least if least_focal is None else least_focal)
        and reference + focal >= rules["min_total_size"]
    )


def _is_notable(row: Row) -> bool:
    if _goes_by_delta(row):
        return bool(abs(row["delta"]) >= 0.5)
    return bool(abs(row["effect_size"]) >= 0.085)


def _quantile(probability: float) -> float:
    """To three decimals, as the published rules have it."""
    return round(NormalDist().inv_cdf(probability), 3)
