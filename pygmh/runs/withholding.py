"""Withholding the means and counts from which subtraction would give a few people's answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh.dif.columns import without_means
from pygmh.dif.followup.disclosure import MEAN, REFERENCE_OPTIONS, Coverage, Sum, unsafe_sums
from pygmh.dif.followup.follow import FollowUpCounts
from pygmh.dif.input.sample import Sample
from pygmh.dif.result import DifResult
from pygmh.runs.run import RunAnalysis


def coverage(sample: Sample, identities: "pd.Index[int]", analysis: RunAnalysis) -> Coverage:
    options = [{table.item: table for table in each.options} for each in analysis.followups]
    scored = sample.scored
    people, answers = np.asarray(identities), scored.totals.sum(axis=1)
    return Coverage(analysis.items, people, sample.people.group, scored.responses, answers, options)


def without_unsafe_sums(
    analyses: Sequence[RunAnalysis], coverages: Sequence[Coverage]
) -> list[RunAnalysis]:
    """All the analyses of one file's people, which must be judged together."""
    unsafe, protected = unsafe_sums(coverages) if analyses else [], list(analyses)
    for number in {each.analysis for each in unsafe}:
        own, analysis = [each for each in unsafe if each.analysis == number], analyses[number]
        protected[number] = replace(
            analysis,
            result=_without_means(analysis.result, [each for each in own if each.kind == MEAN]),
            followups=tuple(
                _without_counts(followed, [each for each in own if each.comparison == position])
                for position, followed in enumerate(analysis.followups)
            ),
        )
    return protected


def withholding_notices(analyses: Sequence[RunAnalysis]) -> list[str]:
    """One sentence on the means that are withheld, if there are any."""
    groups = {
        f"{each.result.names['group']} = {label}": None
        for each in analyses
        for comparison in each.result.comparisons
        for label, items in zip(
            (each.result.reference, comparison.focal), comparison.withheld_means, strict=True
        )
        if items
    }
    if not groups:
        return []
    return [
        f"Mean scores are withheld for {text.listing(list(groups))}, on some items or all, and so "
        "is the effect size of those with two scores. With "
        f"them, the answers of under {limits.PRIVATE_GROUP} people would follow from the run's "
        "tables by subtraction. No test or class is affected."
    ]


def _without_means(result: DifResult, unsafe: list[Sum]) -> DifResult:
    is_withheld = np.zeros((len(result.comparisons) + 1, len(result.items)), bool)
    for each in unsafe:
        is_withheld[each.group, each.item] = True
    reference, focal = np.tile(is_withheld[0], len(result.comparisons)), is_withheld[1:].ravel()
    by_group = [tuple(np.flatnonzero(items).tolist()) for items in is_withheld]
    return replace(
        result,
        table=without_means(result.table, reference, focal, result.settings.class_rules[0].measure),
        comparisons=tuple(
            replace(comparison, withheld_means=(by_group[0], own))
            for comparison, own in zip(result.comparisons, by_group[1:], strict=True)
        ),
    )


def _without_counts(followed: FollowUpCounts, unsafe: list[Sum]) -> FollowUpCounts:
    reference = {each.item for each in unsafe if each.kind == REFERENCE_OPTIONS}
    focal = {each.item for each in unsafe if each.kind != REFERENCE_OPTIONS}
    return followed._replace(
        options=[
            table._replace(is_withheld=(table.item in reference, table.item in focal))
            for table in followed.options
        ]
    )
