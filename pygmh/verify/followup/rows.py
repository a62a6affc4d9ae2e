"""The rows of a run's further tables, recomputed from its stored counts."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pygmh.audit.followup import (
    EarlierResult,
    StoredBundle,
    StoredCounts,
    StoredMoments,
    StoredOptions,
    StoredPrevious,
    read_followup,
)
from pygmh.audit.record import RecordedAnalysis
from pygmh.verify.replay import StoredComparison, add_further
from pygmh.verify.second import decisions
from pygmh.verify.second.decisions import Rules, fewest_matched, privacy_floor
from pygmh.verify.second.further import Item
from pygmh.verify.second.recount import Recount
from pygmh.verify.second.statistics import (
    Row,
    Stratum,
    Table,
    Whole,
    generalized,
    mean_score,
    screening_row,
    survival,
    total,
)
from pygmh.verify.verdict import UNCHECKED, agrees, csv_rows

BothGroups = tuple[StoredMoments, StoredMoments] | None


def scored_items(stored: StoredComparison, rows: Sequence[Row]) -> tuple[list[int], list[int]]:
    """The positions of the items in the test score, and of those that are not flagged."""
    analysis = stored.analysis
    items = [
        position
        for position, row in enumerate(rows)
        if row["n_reference"] and row["n_focal"]
        if row["item"] not in (stored.rules["field_test"] or ())
        if position + 1 not in analysis.withheld
    ]
    return items, [item for item in items if not rows[item]["dif_class"].endswith(("+", "-"))]


def gap_row(stored: StoredComparison, rows: Sequence[Row], counts: StoredCounts) -> Row:
    items, unflagged = scored_items(stored, rows)
    reference, focal = [each.people for each in counts.with_flagged or ()] or (0, 0)
    is_weighted = stored.analysis.design is not None
    return {
        "n_reference": reference,
        "n_focal": focal,
        "items": len(items),
        "flagged": len(items) - len(unflagged),
        "gap": _cohens_d(counts.with_flagged, is_weighted),
        "gap_without_flagged": _cohens_d(counts.without_flagged, is_weighted),
        "note": UNCHECKED,
    } | ({"net_points": _net_points(stored, rows)} if stored.analysis.version > 2 else {})


def _net_points(stored: StoredComparison, rows: Sequence[Row]) -> float:
    if stored.rules["purification"] == "none" or not any(row["dif_class"] for row in rows):
        return math.nan
    points = (rows[x]["smd"] * stored.focal_weight(x) for x in stored.out[-1] - stored.out[0])
    return math.fsum(x for x in points if not math.isnan(x)) / (
        stored.recorded.focal_weight or math.nan
    )


def recounted_moments(recount: Recount, items: Collection[int], weights: Whole) -> BothGroups:
    """Each group's moments of the score on these items, unless it has under 10 people."""
    excess, points = np.zeros((2, len(recount.group)))
    is_compared, of_everyone = recount.group >= 0, np.zeros(2)
    for answers in (recount.items[item] for item in items):
        who = answers.among(excess)
        # An item that was not reached counts as lowest, but sets no mean.
        sets_mean = is_compared[who] & (answers.scores >= 0)
        weight = weights[who] * sets_mean
        mean, given = weight @ answers.scores / weight.sum(), answers.scores[sets_mean]
        excess[who] += answers.counted
        if isinstance(who, slice):
            of_everyone += mean, np.ptp(given)
        else:
            excess[who] -= mean
            points[who] += np.ptp(given)
    excess, points = excess - of_everyone[0], (points + of_everyone[1]) * is_compared
    frame = pd.DataFrame({"group": recount.group, "weight": weights, "excess": excess})
    frame = frame[points > 0].assign(score=lambda x: x["excess"] / points[points > 0])
    reference, focal = (frame[frame["group"] == group] for group in (0, 1))
    if min(len(reference), len(focal)) < 10:
        return None
    return _moments(reference), _moments(focal)


def _moments(people: pd.DataFrame) -> StoredMoments:
    weight = people["weight"].sum()
    mean, square = ((people["weight"] * people["score"] ** k).sum() / weight for k in (1, 2))
    return StoredMoments(len(people), float(weight), float(mean), float(square - mean**2))


def _cohens_d(moments: BothGroups, is_weighted: bool) -> float:
    squares = sum(each.weight * each.variance for each in moments or ())
    if moments is None or not squares:
        return math.nan
    divisor = sum(each.weight if is_weighted else each.people - 1 for each in moments)
    return (moments[1].mean - moments[0].mean) * math.sqrt(divisor / squares)


_OPPOSITE = {"+": "-", "-": "+"}


def previous_columns(row: Row, earlier: Sequence[EarlierResult], version: int) -> Row:
    """`earlier` has the earlier results of the row's item."""
    groups, form, scale = (
        {row["reference"], row["focal"]},
        row.get("form", ""),
        row.get("scale", ""),
    )
    found = [x for x in earlier if x.group == row["group"] and {x.reference, x.focal} == groups]
    had_several_forms = len({x.form for x in found if x.form}) > 1
    # Each preference narrows the choice, unless nothing would be left.
    found = [x for x in found if x.scale == scale] or found
    if any(x.dif_class.strip("ABC") and x.scale == scale for x in found):
        found = [x for x in found if not x.inconclusive]
    found = [x for x in found if x.dif_class] or found
    found = [x for x in found if x.form == form] or [x for x in found if not x.form] or found
    for letter in "CB":
        found = [x for x in found if x.dif_class.startswith(letter)] or found
    then, delta, was_inconclusive, is_alike = "", math.nan, False, True
    if found:
        chosen = max(found, key=lambda x: x.n_matched)
        then, delta, was_inconclusive = chosen.dif_class, float(chosen.delta), chosen.inconclusive
        part_then_whole_now = chosen.form and row.get("forms", 0) > 1
        whole_then_part_now = not chosen.form and form
        is_alike = not (had_several_forms and (part_then_whole_now or whole_then_part_now))
        if chosen.focal != row["focal"]:
            then, delta = "".join(_OPPOSITE.get(mark, mark) for mark in then), -delta
    history = _history(then.strip("ABC"), row["dif_class"])
    if history == "cleared" and (not is_alike or (version > 2 and row["inconclusive"])):
        history = "open"
    columns = {"previous_class": then, "previous_delta": delta, "flag_history": history}
    if version == 2:
        return columns | {"flag_history": history.replace("open", "")}
    return columns | {"previous_inconclusive": was_inconclusive}


def copy_problems(previous: StoredPrevious, paths: Iterable[Path], version: int) -> Iterator[str]:
    """Whether each stored result stands in one of the earlier run's files."""
    by_size: dict[str, list[Row]] = {}
    for row in (row for path in paths for row in _results_in(path, version)):
        by_size.setdefault(str(row.get("n_matched")), []).append(row)
    for result in (*previous.rows, *previous.absent_flags):
        expected = result._asdict() | {"delta": float(result.delta)}
        if not any(
            all(agrees(name, row.get(name, ""), value) for name, value in expected.items())
            for row in by_size.get(str(result.n_matched), [])
        ):
            yield f"the previous run has no such result for item {result.item} as this run used"


def _results_in(path: Path, version: int) -> Iterator[Row]:
    """What a run of this version takes from one file of the earlier run."""
    if path.suffix == ".json":
        before = read_followup(path.parent, path.name).previous
        yield from (flag._asdict() for flag in (before.absent_flags if before else ()))
        return
    for row in csv_rows(path):
        is_inconclusive = version > 2 and row.get("inconclusive") == "True"
        was_flagged = version > 2 and row.get("previous_class", "").strip("ABC")
        if was_flagged and (is_inconclusive or row["flag_history"] in ("open", "")):
            flag = {"dif_class": row["previous_class"], "delta": row["previous_delta"]}
            yield row | flag | {"inconclusive": False}
        else:
            yield row | {"inconclusive": is_inconclusive}


def _history(sign_then: str, now: str) -> str:
    """Only a flag has a sign."""
    sign_now = now.strip("ABC")
    if sign_now and sign_then:
        return "repeated" if sign_now == sign_then else "reversed"
    if sign_now:
        return "new"
    return ("cleared" if now else "open") if sign_then else ""


NO_ANSWER, OTHER_ANSWERS = "(no answer)", "(other answers)"


def option_rows(stored: StoredOptions, rules: Rules) -> Iterator[Row]:
    table, is_key, floor = (
        np.array(stored.table, int),
        np.array(stored.is_key),
        privacy_floor(rules),
    )
    sizes, people = table.sum(axis=2).astype(object), table.sum(axis=0)
    wrong = table[:, :, ~is_key & [option != NO_ANSWER for option in stored.options]]
    general = (math.nan, 0, math.nan)
    if wrong[np.all(wrong.any(axis=2), axis=1)].sum(axis=(0, 2)).min() >= floor:
        general = generalized(wrong, wrong.sum(axis=0), "general")
    shown = people >= floor
    if rules["version"] > 2:
        shown = np.array([_shown(counts.tolist(), stored.is_key, floor) for counts in people])
    has_shares = people.sum(axis=1).min() >= floor and not stored.is_withheld[1]
    for column, option in enumerate(stored.options):
        row: Row = {"option": option, "is_key": stored.is_key[column], "note": UNCHECKED}
        for group, name in enumerate(("reference", "focal")):
            row[f"n_{name}"] = row[f"share_{name}"] = math.nan
            if shown[group, column] and not stored.is_withheld[group]:
                row[f"n_{name}"] = int(people[group, column])
            if shown[group, column] and has_shares:
                expected = total(sizes[:, 1] * table[:, group, column].tolist(), sizes[:, group])
                row[f"share_{name}"] = float(expected / sizes[:, 1].sum())
        odds = _against_the_key(
            np.stack([table[:, :, column], table[:, :, is_key].sum(axis=2)], axis=2), rules
        )
        if is_key[column] or people[:, column].min() < floor:
            odds = dict.fromkeys(odds, math.nan)
        yield row | odds | dict(zip(("q_general", "df_general", "p_general"), general, strict=True))


def _shown(counts: list[int], is_key: list[bool], floor: int) -> list[bool]:
    """The rarest count that is left goes too, where the hidden ones add up to a few people."""
    shown = [count >= floor for count in counts]
    for kinds in ({True}, {False}, {True, False}):
        among = [column for column, kind in enumerate(is_key) if kind in kinds]
        left = [column for column in among if shown[column]]
        if left and 0 < sum(counts[column] for column in among if not shown[column]) < floor:
            shown[min(left, key=counts.__getitem__)] = False
    return shown


def right_and_wrong(stored: StoredOptions) -> list[list[list[int]]]:
    """The item's own table, as its options imply it, with the strata in a fixed order."""
    is_key = np.array(stored.is_key)
    return sorted((np.array(stored.table) @ np.column_stack([~is_key, is_key])).tolist())


def _against_the_key(pair: Table, rules: Rules) -> Row:
    """The option and the key are an item's wrong and right answer."""
    row = screening_row(pair, pair.sum(axis=0))
    spread = math.exp(NormalDist().inv_cdf(1 - rules["alpha"] / 2) * row["delta_se"] / 2.35)
    odds = {
        "odds_ratio": row["odds_ratio"],
        "odds_ratio_low": row["odds_ratio"] / spread,
        "odds_ratio_high": row["odds_ratio"] * spread,
        "pvalue": row["pvalue"],
    }
    return dict.fromkeys(odds, math.nan) if fewest_matched(row) < privacy_floor(rules) else odds


class OnForm(NamedTuple):
    """One item in one comparison, and its recomputed row."""

    stored: StoredComparison
    item: int
    row: Row


def pooled_rows(found: Sequence[OnForm], rules: decisions.Rules) -> Iterator[Row]:
    """The pooled rows of one comparison of a plan, from its items on every form."""
    analyses = [on.stored.analysis for on in found]
    lowest = min(_exact(analysis.lowest) for analysis in analyses)
    distances = {x for a in analyses for x in (_exact(a.step), _exact(a.lowest) - lowest)}
    step = Fraction(1, math.lcm(*(distance.denominator for distance in distances)))
    by_focal: dict[str, dict[str, list[OnForm]]] = {}
    for on in found:
        by_focal.setdefault(on.row["focal"], {}).setdefault(on.row["item"], []).append(on)
    for items in by_focal.values():
        held = [_Pooled.of(forms, rules, lowest, step) for forms in items.values()]
        rare = decisions.with_rare_scores([each.by_form.sum(axis=0) for each in held], rules)
        rows = [_pooled(each, item in rare, rules, lowest, step) for item, each in enumerate(held)]
        if analyses[0].version > 2:
            finals = [
                Item(
                    each.table, each.labels[:, 0], each.labels[:, 1], each.by_form.sum(axis=0), row
                )
                for each, row in zip(held, rows, strict=True)
            ]
            add_further(finals, analyses[0].statistics, rules)
        for each, row in zip(held, rows, strict=True):
            if any(
                math.isnan(x[f"mean_{g}"]) for x in each.included for g in ("reference", "focal")
            ):
                row.update(decisions.without_sd(row, rules))
        yield from _with_adjusted(rows)


def bundle_rows(
    stored: StoredComparison, bundles: Sequence[StoredBundle], members: dict[str, list[int]]
) -> list[Row]:
    """`members` has the positions of each bundle's items, as the stored facts give them."""
    rows, analysis = [], stored.analysis
    for bundle in bundles:
        items, totals = members[bundle.name], np.array(bundle.totals)
        table = np.array(bundle.table, int).reshape(-1, *totals.shape)
        has_class = not any(item + 1 in analysis.withheld for item in items)
        row = _tested(table, totals, stored.rules, analysis.step, has_class, False)
        rows.append({"bundle": bundle.name, "items": len(items)} | row)
    return _with_adjusted(rows)


class _Pooled(NamedTuple):
    forms: list[OnForm]
    included: list[Row]
    labels: Whole
    table: Table
    by_form: Table

    @classmethod
    def of(
        cls, forms: list[OnForm], rules: decisions.Rules, lowest: Fraction, step: Fraction
    ) -> Self:
        tables, totals, included, blocks = [], [], [], list[Whole]()
        for on in forms:
            strata, answered = on.stored.table(-1, on.item), on.stored.totals[on.item][np.newaxis]
            matched = strata[np.all(strata.any(axis=2), axis=1)].sum(axis=(0, 2))
            if matched.min() < decisions.privacy_floor(rules):
                strata, answered = strata[:0], answered[:0]
            else:
                included.append(on.row)
            own = (on.stored.labels[-1] or {})[on.item][: len(strata)]
            blocks.append(own * [len(forms), 1] + [len(blocks), 0])
            tables.append((on.stored.analysis, strata))
            totals.append((on.stored.analysis, answered))
        return cls(
            forms,
            included,
            np.concatenate(blocks),
            *(_on_one_scale(x, lowest, step) for x in (tables, totals)),
        )


def _pooled(
    item: _Pooled, is_rare: bool, rules: decisions.Rules, lowest: Fraction, step: Fraction
) -> Row:
    forms, included, _, table, by_form = item
    is_rare &= not any(on.item + 1 in on.stored.analysis.declared for on in forms)
    everyone = by_form.sum(axis=0)
    with_two_scores = sum(x.sum() for x in by_form if np.count_nonzero(x.sum(axis=0)) == 2)
    has_one_rule = np.count_nonzero(everyone.sum(axis=0)) <= 2 or is_rare or with_two_scores < 50
    is_withheld = any(on.item + 1 in on.stored.analysis.withheld for on in forms)
    means = {}
    for group, name in enumerate(("mean_reference", "mean_focal")):
        mean = float(lowest) + float(step) * mean_score(everyone[group])
        means[name] = mean
        if any(math.isnan(row[name]) for row in included):
            means[name] = math.nan
    return {
        **{name: forms[0].row[name] for name in ("item", "group", "reference", "focal")},
        "forms": sum(bool(counts.any()) for counts in by_form),
        **_tested(table, everyone, rules, float(step), has_one_rule and not is_withheld, is_rare),
        **means,
        **_between_forms([on.row for on in forms]),
        "caution": UNCHECKED,
    }


def _exact(points: float) -> Fraction:
    return Fraction(points).limit_denominator(1000)


def _on_one_scale(
    parts: list[tuple[RecordedAnalysis, Table]], lowest: Fraction, step: Fraction
) -> Table:
    """The strata of all the parts, with a column for each score from `lowest` up."""
    placed: list[tuple[Table, Whole]] = []
    for analysis, table in parts:
        first, stride = (_exact(analysis.lowest) - lowest) / step, _exact(analysis.step) / step
        placed.append((table, int(first) + int(stride) * np.arange(table.shape[2])))
    identity = np.eye(max(columns[-1] for _, columns in placed) + 1, dtype=int)
    return np.concatenate([table @ identity[columns] for table, columns in placed])


def _between_forms(rows: list[Row]) -> Row:
    """Cochran's Q as a sum over pairs of forms, which needs no mean."""
    usable = [(row["delta"], 1 / row["delta_se"] ** 2) for row in rows if row["delta_se"] > 0]
    if len(usable) < 2:
        return {"q_forms": math.nan, "df_forms": 0, "p_forms": math.nan}
    pairs = math.fsum(v * w * (x - y) ** 2 for x, v in usable for y, w in usable) / 2
    statistic, df = pairs / math.fsum(weight for _, weight in usable), len(usable) - 1
    return {"q_forms": statistic, "df_forms": df, "p_forms": survival(statistic, df)}


def _tested(
    table: Table,
    totals: Stratum,
    rules: decisions.Rules,
    step: float,
    has_class: bool,
    has_rare_scores: bool,
) -> Row:
    row = screening_row(table, totals) | {"has_rare_scores": has_rare_scores}
    row = decisions.private(decisions.in_points(row, step), rules)
    row["dif_class"] = decisions.dif_class(row, rules) if has_class else ""
    return row | {"inconclusive": decisions.is_inconclusive(row, rules), "note": UNCHECKED}


def _with_adjusted(rows: list[Row]) -> list[Row]:
    adjusted = decisions.adjusted_pvalues([row["pvalue"] for row in rows])
    shown = ({x: row[x] for x in row if x not in decisions.WORKING_COLUMNS} for row in rows)
    return [row | {"p_adjusted": p} for row, p in zip(shown, adjusted, strict=True)]
