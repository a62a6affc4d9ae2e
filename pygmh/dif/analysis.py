"""From a checked sample to a result: each comparison, and the test over all groups."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Flags, Integers
from pygmh._base.errors import InputError, NothingToTestError
from pygmh.dif import classes
from pygmh.dif.columns import COLUMNS, OMNIBUS_COLUMNS, private, with_further_statistics
from pygmh.dif.input.sample import Sample
from pygmh.dif.purification import Purified, purify
from pygmh.dif.result import Comparison, DifResult, Omnibus
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import Columns
from pygmh.dif.statistics.base import FinalTables
from pygmh.dif.tabulate.item_tables import Matching
from pygmh.dif.tabulate.passes import Pass, Screening
from pygmh.dif.weighted import Weighted

_FEW_ANCHORS = 5
_FEW_MATCHED_SHARE = 0.75


def cautions(comparison: Comparison, columns: Columns, settings: Settings) -> tuple[str, ...]:
    if shortfall := _shortfall(*comparison.group_sizes, settings):
        return (f"This comparison is too small to classify items: {shortfall}.",)
    found = _of_the_design(comparison.weighted) if comparison.weighted else []
    if comparison.outcome != "converged":
        found.append(
            "Purification did not converge, so the score on which people were matched may still "
            "hold items with DIF. That can hide DIF in some items and make others seem to have it."
        )
    anchors, at_first = (int(comparison.passes[k].anchors.sum()) for k in (-1, 0))
    is_external = comparison.level_names is not None
    if not is_external and anchors < max(_FEW_ANCHORS, at_first // 2):
        found.append(
            f"The matching rests on few anchors ({anchors} of {len(comparison.anchors)} items), "
            "so matched people may still differ in ability."
        )
    matched, answered = columns["n_matched"].sum(), comparison.totals.counts.sum()
    if matched < _FEW_MATCHED_SHARE * answered:
        found.append(
            f"Only {matched / answered:.0%} of the responses come from people who could be "
            "matched with someone in the other group."
        )
    return tuple(found)


def _of_the_design(weighted: Weighted) -> list[str]:
    return list(weighted.screening.design.cautions) + [
        f"The {name} group lies in one sampling unit, so the design cannot estimate its variance. "
        "These tests can neither flag an item nor clear it."
        for group, name in enumerate(("reference", "focal"))
        if weighted.is_in_one_unit(group)
    ]


def _shortfall(reference: int, focal: int, settings: Settings) -> str:
    if settings.min_focal_size is None and min(reference, focal) < settings.min_group_size:
        return f"each group needs {settings.min_group_size:,} people"
    if focal < settings.least_focal:
        return f"the focal group needs {settings.least_focal:,} people"
    if reference < settings.min_group_size:
        return f"the reference group needs {settings.min_group_size:,} people"
    if reference + focal < settings.min_total_size:
        return f"the two groups need {settings.min_total_size:,} people together"
    return ""


def item_columns(
    sample: Sample, screening: Screening, purified: Purified, last: Pass, weighted: Weighted | None
) -> Columns:
    settings, scored, statistics = sample.settings, sample.scored, purified.statistics
    _refuse_a_minimum_below_the_floor(statistics, sample)
    group_sizes = screening.totals.counts.sum(axis=1)
    if (unmatched := classes.lacks_only_matches(statistics, settings)).any():
        # Thick matching is no remedy where booklets or forms keep the groups apart.
        thick = replace(screening, thick=classes.SUGGESTED_THICK).tabulate(last.anchors)
        unmatched &= classes.are_enough(thick.tables.people_by_group(), settings)
    columns = classes.classified(
        statistics, settings, scored.withheld, unmatched, weighted.design if weighted else None
    )
    final = FinalTables(last.tables, screening.totals, columns, settings, scored.step)
    columns = with_further_statistics(final, weighted)

    first, first_class = private(purified.unpurified, COLUMNS), columns["dif_class"]
    if len(purified.passes) > 1:
        first_class = classes.class_names(first, settings)
        first_class[list(scored.withheld)] = ""
    means = scored.lowest + scored.step * screening.means()
    means[group_sizes < limits.PRIVATE_GROUP] = np.nan
    return columns | {
        "anchor": last.anchors,
        "delta_unpurified": first["delta"],
        "class_unpurified": first_class,
        "mean_reference": means[0],
        "mean_focal": means[1],
    }


def _refuse_a_minimum_below_the_floor(statistics: Columns, sample: Sample) -> None:
    """A class that the user's minimum asks for must not be withheld in silence."""
    too_few = statistics["fewest_matched"] < limits.PRIVATE_GROUP
    if not too_few.any():
        return
    asked = too_few & (classes.severities(statistics, sample.settings) != classes.UNCLASSIFIED)
    if asked.any():
        raise InputError(
            f"Item {sample.items[asked.argmax()]!r} has fewer than {limits.PRIVATE_GROUP} matched "
            "people in a group, and a class would give their answers away. Set min_group_size "
            f"and min_focal_size to {limits.PRIVATE_GROUP} or more."
        )


def omnibus(sample: Sample, comparisons: tuple[Comparison, ...]) -> Omnibus:
    screening = sample.everyone.screening
    anchors = np.all([comparison.anchors for comparison in comparisons], axis=0)
    step = screening.tabulate(anchors)
    general = screening.generalized_tests(step, None)
    row_means = screening.generalized_tests(step, "values")
    matched = step.tables.people_by_group()
    # A group with nobody in an item's table has nothing to give away.
    fewest = np.where(matched > 0, matched, limits.PRIVATE_GROUP).min(axis=0)
    undefined = "scores do not vary among matched people of different groups"
    if sample.in_matching_score.any() and not anchors.any():
        undefined = "no item stayed an anchor in every comparison"
    reasons = {
        classes.TOO_FEW_TO_SHOW: fewest < limits.PRIVATE_GROUP,
        undefined: row_means.df == 0,
        "too many groups and scores for Q general": general.df == 0,
    }
    tests = {
        "n_matched": matched.sum(axis=0),
        "fewest_matched": fewest,
        **dict(zip(("q_general", "df_general", "p_general"), general, strict=True)),
        **dict(zip(("q_row_means", "df_row_means", "p_row_means"), row_means, strict=True)),
        "note": np.select(list(reasons.values()), list(reasons), ""),
    }
    shown = private(tests, OMNIBUS_COLUMNS)
    return Omnibus(shown, anchors, step.tables, screening.totals, Weighted.of(screening, step, {}))


def analyse(sample: Sample) -> DifResult:
    people, scored = sample.people, sample.scored
    reference, *focal_groups = people.groups
    is_silent = scored.responses.answered_nothing()
    compared = [_compare(sample, focal, is_silent) for focal in range(1, len(people.groups))]
    comparisons = tuple(comparison for comparison, _ in compared)

    columns = _stacked([own for _, own in compared])
    columns |= {
        "item": list(sample.items) * len(compared),
        "group": np.full(len(sample.items) * len(compared), people.names["group"], dtype=object),
        "reference": [reference] * (len(sample.items) * len(compared)),
        "focal": [focal for focal in focal_groups for _ in sample.items],
    }
    if not columns["df"].any():
        raise NothingToTestError(_why_nothing_was_tested(columns["note"], sample))
    silent = {"no response to any item": np.flatnonzero(is_silent & (people.group >= 0))}
    return DifResult(
        table=pd.DataFrame({name: columns[name] for name in COLUMNS}, copy=False),
        items=sample.items,
        reference=reference,
        comparisons=comparisons,
        all_groups=omnibus(sample, comparisons) if len(comparisons) > 1 else None,
        settings=sample.settings,
        key=scored.key,
        scoring=scored.scoring,
        declared=scored.declared,
        names=people.names,
        people=len(people.group),
        lowest=scored.lowest,
        step=scored.step,
        withheld=tuple(scored.withheld),
        design=people.design,
        _left_out=people.left_out | silent,
        _index=people.index,
    )


def _stacked(parts: list[Columns]) -> dict[str, Any]:
    return {name: np.concatenate([x[name] for x in parts]) for name in COLUMNS if name in parts[0]}


def _compare(sample: Sample, focal: int, is_silent: Flags) -> tuple[Comparison, Columns]:
    compared, settings = sample.comparison(focal), sample.settings
    screening, proration = compared.screening, compared.blocks.proration
    purified = purify(screening.screen, compared.first_anchors, settings, sample.by_name)
    last = screening.whole(purified.passes[-1])
    weighted = Weighted.of(screening, last, purified.statistics)
    columns = item_columns(sample, screening, purified, last, weighted)

    matching, answered = screening.matcher.on(last.anchors), ~is_silent[compared.chosen]
    comparison = Comparison(
        focal=sample.people.groups[focal],
        outcome=purified.outcome.item(),
        passes=(*purified.passes[:-1], last),
        totals=screening.totals,
        score_counts=_by_group(matching.score, matching, answered),
        level_names=compared.level_names,
        has_blank_patterns=bool(compared.blocks.block.any()),
        prorated=0 if proration is None else len(proration.people),
        unmatched=_without_the_other_group(matching, answered, compared.chosen),
        has_rare_scores=(columns["categories"] > 2) & ~columns["is_polytomous"],
        weighted=weighted,
    )
    found = cautions(comparison, columns, settings) + sample.scored.cautions
    comparison = replace(comparison, cautions=found)
    caution = np.full(len(sample.items), " ".join(comparison.cautions), dtype=object)
    return comparison, columns | {"caution": caution}


def _why_nothing_was_tested(notes: Any, sample: Sample) -> str:
    reason, _ = Counter(notes).most_common(1)[0]
    if sample.scored.totals.any(axis=0).sum(axis=0).max() < 2:
        remedy = "Check that the items are the columns of scores, and any key or codes."
    elif sample.settings.missing == "separate" and sample.everyone.blocks.block.any():
        remedy = f"Blanks keep people apart. Try {sample.settings.way_to_prorate}."
    elif sample.people.by is not None:
        remedy = f"Check that both groups occur within the values of {sample.people.names['by']!r}."
    elif len(sample.items) == 1 and sample.people.match is None:
        remedy = "One item cannot be matched on itself. Give the test's other items too."
    else:
        remedy = "Each group needs more people who answered the same items and scored alike."
    return f"No item could be tested: {reason}. {remedy}"


def _by_group(values: Integers, matching: Matching, counted: Flags) -> Integers:
    """The number of people with each value, indexed `[group, value]`."""
    cells = values * 2 + matching.group
    size = 2 * (int(values.max(initial=0)) + 1)
    return np.bincount(cells if counted.all() else cells[counted], minlength=size).reshape(-1, 2).T


def _without_the_other_group(matching: Matching, answered: Flags, chosen: Flags) -> Integers:
    if not matching.block.any():
        return np.empty(0, np.intp)
    is_one_sided = _by_group(matching.block, matching, answered).min(axis=0) == 0
    return np.asarray(np.flatnonzero(chosen)[is_one_sided[matching.block] & answered])
