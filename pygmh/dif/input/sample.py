"""The checked input of an analysis, and the part of it that one comparison uses."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pygmh._base.arrays import Flags, Floats, Integers, compact
from pygmh._base.errors import InputError
from pygmh._base.labels import positions_of, spelling
from pygmh.dif.classes import has_rare_scores
from pygmh.dif.input.doubts.findings import Finding, Kind, Remedy, refusal
from pygmh.dif.input.doubts.match_codes import codes_in_match
from pygmh.dif.input.people import People, find_people, without_small_groups
from pygmh.dif.input.responses import GivenResponses
from pygmh.dif.input.rules import UNKNOWN
from pygmh.dif.input.scored import (
    ChosenOptions,
    ScoredItems,
    chosen_options,
    for_other_groups,
    score_items,
)
from pygmh.dif.input.scoring import Scoring
from pygmh.dif.settings import Settings
from pygmh.dif.tabulate.item_tables import ItemTotals, Matching, external_levels
from pygmh.dif.tabulate.matching import COMMON_PATTERN, Blocks, Matcher, blocks_by_blanks
from pygmh.dif.tabulate.passes import Screening
from pygmh.dif.weighted import WeightedScreening
from pygmh.survey.design import SamplingDesign, domain_of

_SETTINGS_OF_SCORING = {*Scoring.model_fields, "missing", "anchor", "field_test", "match_codes"}
"""All that `score_items` and its arguments depend on."""
_MOST_SCATTERED_SHARE = 0.25
_SHARE_OF_A_COMMON_START = 0.7
"""Booklets also leave blanks at the end, but they do not all begin with the same items."""


@dataclass(frozen=True, eq=False)
class ComparedPeople:
    """The people of some groups, ready to be tabulated."""

    chosen: Flags
    """Which of the sample's people they are."""
    screening: Screening
    first_anchors: Flags
    blocks: Blocks
    """By blanks alone."""
    level_names: Floats | None
    """What each level of an external score is called."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Nothing that works on a sample checks its input again."""

    items: tuple[Hashable, ...]
    scored: ScoredItems
    people: People
    settings: Settings
    in_matching_score: Flags
    """The items that the settings allow there."""
    options: Sequence[ChosenOptions | None] = ()
    """For each item, if they were asked for."""

    @cached_property
    def by_name(self) -> Integers:
        """Ties go by name, so that the order of the items changes nothing."""
        return np.argsort([spelling(item) for item in self.items])

    @cached_property
    def everyone(self) -> ComparedPeople:
        return self._of_groups(range(len(self.people.groups)))

    def comparison(self, focal: int) -> ComparedPeople:
        return self.everyone if len(self.people.groups) == 2 else self._of_groups([0, focal])

    def _of_groups(self, groups: Sequence[int]) -> ComparedPeople:
        settings, people = self.settings, self.people
        renumber = np.full(len(people.groups) + 1, -1, np.int8)
        renumber[list(groups)] = range(len(groups))
        group = renumber.take(people.group)
        chosen = group >= 0
        group = group if chosen.all() else group[chosen]
        responses = self.scored.responses.of(chosen)
        totals = ItemTotals(self.scored.totals[list(groups)])

        anchors = self.in_matching_score
        if settings.missing in ("prorate", "bank"):
            # An item that a group was not given would keep all its people from any match.
            anchors = anchors & totals.counts.any(axis=1).all(axis=0)
        names = None
        score: Integers = np.zeros(len(group), np.intp)
        if people.match is None:
            rule = settings.missing
            blocks = blocks_by_blanks(responses, anchors, group, totals, rule, self.by_name)
        else:
            blocks = Blocks(score)
            names, score = external_levels(people.match[chosen], settings.match_levels)
        block = blocks.block
        if people.by is not None:
            block = compact(people.by[chosen] * (block.max() + 1) + block)[1]
        matcher = Matcher(
            responses,
            Matching(group, len(groups), block, score),
            is_external=names is not None,
            proration=blocks.proration,
            never_added=~self.in_matching_score & (settings.field_test_matching == "operational"),
        )
        # One small group would leave the test over all groups without a single thick level.
        thick = settings.thick if len(groups) == 2 else None
        rare = has_rare_scores(totals, self.scored.declared)
        screening = Screening(responses, matcher, totals, thick, rare, self.scored.step)
        if people.design is not None:
            design = domain_of(people.design, chosen)
            screening = WeightedScreening(
                responses,
                matcher,
                totals,
                thick,
                rare,
                self.scored.step,
                design=design,
                group=group,
            )
        return ComparedPeople(chosen, screening, anchors, blocks, names)


def check_sample(
    responses: Any,
    group: Any,
    reference: object,
    focal: Any,
    key: Any,
    match: Any,
    by: Any,
    settings: Settings,
    design: SamplingDesign | None = None,
    scoring: Any = None,
    *,
    with_options: bool = False,
    already_scored: dict[str, Any] | None = None,
) -> Sample:
    """Check and score the input of one analysis.

    Calls that differ only in their groups and settings may share one `already_scored`, which is
    filled here, so that the responses are scored once.
    """
    settings = settings.resolved(has_match=match is not None)
    given = GivenResponses.of(responses)
    people = find_people(given, group, reference, focal, match, by, settings.match_codes, design)
    matching = matching_items(given.items, settings, has_match=match is not None)
    cache = {} if already_scored is None else already_scored
    if (rules := settings.model_dump_json(include=_SETTINGS_OF_SCORING)) in cache:
        scored, reading = cache[rules]
        scored = for_other_groups(scored, people.group)
    else:
        scored, reading = cache[rules] = score_items(
            given, key, scoring, people.group, people.match, matching, settings, by=people.by
        )
    findings = list(reading.findings)
    if people.match is not None:
        scores = np.where(people.group >= 0, people.match, np.nan)
        findings += codes_in_match(scores, people.names["match"], scored, settings.match_codes)
    if (scored.table.kind == UNKNOWN)[scored.table.counts > 0].any():
        raise refusal(findings, scored.table)  # Who has which blanks is not yet known.
    people, kept = without_small_groups(people, scored.responses.answered_nothing())
    sample = Sample(
        given.items, replace(scored, totals=scored.totals[kept]), people, settings, matching
    )
    if (scattered := _scattered_blanks(sample)) is not None:
        # The routing of an adaptive test can make items seem to run against it.
        is_sparse = 2 * sample.scored.totals.sum() < given.people * len(given.items)
        findings = [scattered, *(x for x in findings if not is_sparse or x.kind is Kind.OPTIONS)]
    if findings:
        raise refusal(findings, scored.table)
    if with_options and scored.key is not None:
        return replace(
            sample, options=list(chosen_options(reading.encoded, scored.table, scored.key))
        )
    return sample


def matching_items(items: Sequence[Hashable], settings: Settings, has_match: bool) -> Flags:
    matching = np.full(len(items), not has_match and settings.anchor is None)
    if settings.anchor:
        matching[positions_of(settings.anchor, items, "anchor", "the items")] = True
    if settings.field_test:
        studied = positions_of(settings.field_test, items, "field-test item", "the items")
        if settings.anchor and matching[studied].any():
            both = items[studied[matching[studied].argmax()]]
            raise InputError(f"Item {both!r} is in both anchor and field_test. Keep it in one.")
        matching[studied] = False
        if not (has_match or matching.any()):
            raise InputError(
                "field_test lists every item, so none is left to match on. List the operational "
                "items among the items too, or give their score in `match`."
            )
    return matching


def _scattered_blanks(sample: Sample) -> Finding | None:
    blocks, settings = sample.everyone.blocks, sample.settings
    share = blocks.scattered / len(blocks.block)
    if share <= _MOST_SCATTERED_SHARE:
        return None
    remedies = [
        Remedy(
            "If each person saw a random part of the items, or skipped some by chance, use",
            "missing",
            ("bank",),
        ),
        Remedy(
            "If the items were chosen to suit each person, give the ability estimate in", "match"
        ),
        Remedy(
            "Only if everyone was given every item, and a blank is a wrong answer, use",
            "missing",
            ("zero",),
        ),
    ]
    if settings.missing == "separate":
        remedies.insert(0, Remedy(f"If most have only a few blanks, use {settings.way_to_prorate}"))
    answered = sample.scored.responses.answered_by(np.flatnonzero(sample.everyone.chosen)[:1000])
    is_reached = np.logical_or.accumulate(answered[:, ::-1], axis=1)
    is_start_common = answered[:, : len(sample.items) // 5 + 1].mean() > _SHARE_OF_A_COMMON_START
    if is_start_common and 3 * np.sum(~is_reached) > np.sum(~answered):
        words = "Many blanks are at the end. If people ran out of time there, use"
        remedies.insert(0, Remedy(words, "missing", ("timed",)))
    if settings.preset == "naep":
        remedies.append(Remedy("Each of these replaces the preset"))
    evidence = (
        f"The blanks are too scattered to match on: {share:.0%} of the people have a pattern of "
        f"blanks that fewer than {COMMON_PATTERN} people share"
    )
    return Finding(Kind.BLANKS, (), evidence, tuple(remedies))
