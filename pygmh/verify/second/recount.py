"""The items' tables counted again from the responses, one item at a time."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import answer_form, spelling
from pygmh.verify.second.decisions import Rules, is_version_1
from pygmh.verify.second.scores import NOT_REACHED, Answers
from pygmh.verify.second.statistics import Stratum, Table, Whole

_COMMON = 20


class Blanks:
    """Each person's block, for the people with a `group` of 0 or more."""

    def __init__(
        self, items: Sequence[Answers], first_anchors: Collection[int], group: Whole, rule: str
    ) -> None:
        anchors = {position: items[position] for position in sorted(first_anchors)}
        self._anchors, self._group, self._rule = anchors, group, rule
        is_compared, answered = group >= 0, np.zeros(len(group), np.int32)
        for item in anchors.values():
            answered[item.among(group)] += 1
        self._is_estimated = np.zeros(len(group), bool)
        if rule == "bank":
            self.block = np.zeros(len(group), int)
            self._booklets = np.ones((1, len(anchors)), bool)
            self._is_estimated = is_compared & (answered[is_compared] < len(anchors)).any()
            return
        self.block = _patterns(list(anchors.values()), len(group))
        if rule == "prorate" and self.block.any():
            self._booklets = self._pattern_items()
            self.block = self._booklet_of_pattern()[self.block]
            self._is_estimated = is_compared & (answered < self._booklets.sum(axis=1)[self.block])

    def matching_scores(self, out: set[int]) -> Whole:
        """The sum of the anchors that are not `out`, or its estimate."""
        current = [(k, x) for k, (item, x) in enumerate(self._anchors.items()) if item not in out]
        sums = np.zeros(len(self._group), np.int32)
        for _, item in current:
            sums[item.among(sums)] += item.counted
        if not self._is_estimated.any():
            return sums

        means, points = np.zeros((2, len(self._anchors)))
        own_means, own_points = np.zeros((2, len(sums)))
        for column, item in current:
            scores = item.scores[(self._group[item.people] >= 0) & (item.scores != NOT_REACHED)]
            if len(scores):
                means[column], points[column] = scores.mean(), np.ptp(scores)
            own_means[item.people] += means[column]
            own_points[item.people] += points[column]
        who = self._is_estimated
        booklet, own = self.block[who], own_points[who]
        all_points = (self._booklets @ points)[booklet]
        scale = np.divide(all_points, own, out=np.zeros(len(own)), where=own > 0)
        estimate = (self._booklets @ means)[booklet] + (sums - own_means)[who] * scale
        if self._rule == "bank" and points.any():
            estimate *= own.mean() / points.sum()
        # The small term keeps an exact half from being rounded down by its own rounding error.
        sums[who] = np.floor(np.maximum(estimate + 0.5 + 1e-9, 0))
        return sums

    def _pattern_items(self) -> Whole:
        """Indexed `[pattern, anchor]`. One more pattern, at the end, is the whole test."""
        has = np.zeros((self.block.max() + 2, len(self._anchors)), bool)
        for column, item in enumerate(self._anchors.values()):
            has[self.block[item.people], column] = True
        has[-1] = True
        return has

    def _booklet_of_pattern(self) -> Whole:
        has, length = self._booklets, self._booklets.sum(axis=1)
        people = np.zeros((len(has), self._group.max() + 1), int)
        np.add.at(people, (self.block[self._group >= 0], self._group[self._group >= 0]), 1)
        is_rare_in_a_group = (10 * people < people.sum(axis=0)).any(axis=1)
        names = np.array([item.name for item in self._anchors.values()], object)

        def fits(patterns: Whole, booklet: int) -> Whole:
            is_within = ~has[patterns][:, ~has[booklet]].any(axis=1)
            return np.asarray(is_within & (5 * length[patterns] >= 4 * length[booklet]))

        booklets: list[int] = []
        common = np.flatnonzero(people.sum(axis=1) >= _COMMON)
        is_in_longer = np.zeros(len(has), bool)
        for pattern in sorted(common.tolist(), key=lambda pattern: -length[pattern]):
            if not (is_in_longer[pattern] and is_rare_in_a_group[pattern]):
                booklets.append(pattern)
                is_in_longer[common] |= fits(common, pattern)
        booklets.sort(key=lambda x: (length[x], -people[x].sum(), sorted(names[has[x]])))
        whole_test = int(has.all(axis=1).argmax())
        chosen = patterns = np.arange(len(has))
        for booklet in reversed([*booklets, whole_test]):
            chosen = np.where(fits(patterns, booklet), booklet, chosen)
        return chosen


def _patterns(items: Sequence[Answers], people: int) -> Whole:
    """The same number for people who answered the same items."""
    pattern = np.zeros(people, int)
    for item in items:
        if len(item.people) < people:
            pattern *= 2
            pattern[item.people] += 1
            pattern = pd.factorize(pattern)[0]
    return pattern


class Placed(NamedTuple):
    """The people who answered an item, their strata (from 0, or -1 for none) and their scores."""

    people: Whole
    strata: Whole
    scores: Whole


class Recount:
    """The people of some groups. A person is known by their position in the data."""

    def __init__(
        self,
        items: Iterable[Answers],
        people: pd.DataFrame,
        groups: Sequence[str],
        first_anchors: Collection[int],
        rules: Rules,
    ) -> None:
        """`people` has the column `group`, and `match` and `by` if the run used them."""
        labels = {name: _spelt(column) for name, column in people.items()}
        if "match" in labels and (codes := {answer_form(code) for code in rules["match_codes"]}):
            labels["match"][[answer_form(label) in codes for label in labels["match"]]] = ""
        group = pd.Index(groups).get_indexer(pd.Index(labels["group"], dtype=object))
        self.items = list(items)
        self.group = np.where(np.all([x != "" for x in labels.values()], axis=0), group, -1)
        """Each person's position in `groups`, or -1 if they are left out."""
        self._groups, self._thick = len(groups), rules["thick"] if len(groups) == 2 else None
        self._without_itself: set[int] = set()
        if rules.get("field_test_matching") == "operational":
            operational = set(rules["anchor"] or (x.name for x in self.items)) - set(
                rules["field_test"] or ()
            )
            self._without_itself = {
                k for k, x in enumerate(self.items) if x.name not in operational
            }
        self._level = None
        if "match" in labels:
            self._level = np.zeros(len(people), int)
            scores = labels["match"][self.group >= 0].astype(float)
            self._level[self.group >= 0] = np.unique(_levels(scores, rules), return_inverse=True)[1]
        self.has_score = np.zeros(len(people), bool)
        for item in self.items:
            self.has_score[item.among(self.group)] |= item.scores != NOT_REACHED
        # Someone with no score counts towards a group's size, but not towards a bank's mean length.
        is_bank = rules["missing"] == "bank"
        taking_part = np.where(self.has_score, self.group, -1) if is_bank else self.group
        self._blanks = Blanks(self.items, first_anchors, taking_part, rules["missing"])
        self.block = self._blanks.block
        if "by" in labels:
            by = pd.factorize(labels["by"])[0]
            self.block = pd.factorize(self.block * (by.max() + 1) + by)[0]

    def totals(self, item: int, scores: int) -> Stratum:
        return np.asarray(self._count(item, self.group + 1, self._groups + 1, scores)[1:])

    def tables(self, out: Collection[int], items: Iterable[int], scores: int) -> Iterator[Table]:
        """The items' tables, when those in `out` are not anchors."""
        return (table for table, _ in self.labelled_tables(out, items, scores))

    def labelled_tables(
        self, out: Collection[int], items: Iterable[int], scores: int
    ) -> Iterator[tuple[Table, Whole]]:
        """Each with the block and the matching score of its strata: a thick level's lowest."""
        for item, stratum, labels in self._strata(out, items):
            # The people who are left out go to a further group, which is then dropped.
            rows, groups = len(labels), self._groups + 1
            table = self._count(item, stratum * groups + self.group + 1, rows * groups, scores)
            table, labels, _ = self._thickened(table.reshape(rows, groups, scores)[:, 1:], labels)
            is_kept = table.any(axis=2).sum(axis=1) >= 2
            yield table[is_kept], labels[is_kept]

    def placed(self, out: Collection[int], items: Iterable[int]) -> Iterator[Placed]:
        """Who is in which stratum of the items' tables, as `tables` numbers them."""
        for item, stratum, labels in self._strata(out, items):
            _, people, scores, _ = self.items[item]
            counts = (self.group[people] >= 0) & (scores != NOT_REACHED)
            people, scores = people[counts], scores[counts].astype(int)
            sizes = np.zeros((len(labels), self._groups, 1), int)
            np.add.at(sizes, (stratum[people], self.group[people]), 1)
            sizes, _, level = self._thickened(sizes, labels)
            is_kept = np.append(sizes.any(axis=2).sum(axis=1) >= 2, False)
            numbers = np.where(is_kept, np.cumsum(is_kept) - 1, -1)
            yield Placed(people, numbers[level][stratum[people]], scores)

    def _strata(
        self, out: Collection[int], items: Iterable[int]
    ) -> Iterator[tuple[int, Whole, Whole]]:
        """Each item, everyone's stratum for it, and the strata's blocks and matching scores."""

        def of(matching: Whole) -> tuple[Whole, Whole]:
            span = int(matching.max(initial=0)) + 1
            stratum, places = pd.factorize(self.block * span + matching, sort=True)
            return stratum, np.column_stack(np.divmod(places, span))

        total = self._blanks.matching_scores(set(out)) if self._level is None else self._level
        of_anchors = of(total)
        for item in items:
            if item not in out or item in self._without_itself or self._level is not None:
                yield item, *of_anchors
                continue
            with_itself = total.astype(int)
            with_itself[self.items[item].among(total)] += self.items[item].counted
            yield item, *of(with_itself)

    def _thickened(self, table: Table, labels: Whole) -> tuple[Table, Whole, Whole]:
        """The levels' counts and labels, and each stratum's level or -1."""
        if not self._thick:
            return table, labels, np.arange(len(table))
        level, is_filled = np.full(len(table), -1), table.any(axis=(1, 2))
        sizes = table[is_filled].sum(axis=2)
        level[is_filled] = _thick_levels(labels[is_filled, 0], sizes, self._thick)
        merged = np.zeros((level.max(initial=-1) + 2, *table.shape[1:]), int)
        np.add.at(merged, level, table)
        numbers, first = np.unique(level, return_index=True)
        return merged[:-1], labels[first[numbers >= 0]], level

    def _count(self, item: int, row: Whole, rows: int, scores: int) -> Whole:
        """The people with each score, indexed `[row, score]`. `row` has an entry for everyone."""
        answers = self.items[item]
        codes, who = answers.scores, answers.among(row)
        # Two columns below the scores take those who did not reach the item.
        width = max(scores, int(codes.max(initial=0)) + 1) - NOT_REACHED
        cells = row[who] * width
        cells += codes - NOT_REACHED
        counts = np.bincount(cells, minlength=rows * width).reshape(rows, width)[:, -NOT_REACHED:]
        if counts.shape[1] > scores and (top := codes[self.group[who] >= 0].max()) >= scores:
            raise InputError(f"item {answers.name!r} has the score {top}, unlike the run")
        return counts[:, :scores]


def _spelt(column: "pd.Series[Any]") -> Whole:
    positions, distinct = pd.factorize(column)
    return np.array([*map(spelling, distinct), ""], object)[positions]


def _levels(scores: Whole, rules: Rules) -> Whole:
    """The level of each external score, from 0."""
    distinct, rank = np.unique(scores, return_inverse=True)
    count, is_whole = rules["match_levels"], (distinct % 1 == 0).all()
    if is_whole and (is_version_1(rules) or (count is None and len(distinct) <= 150)):
        return rank
    count = count or max(round(math.sqrt(len(scores))), 10)
    # The k-th quantile lies below a score if more than k (n - 1) / count people do.
    below = np.searchsorted(np.sort(scores), scores)
    return np.asarray(((below * count - 1) // max(len(scores) - 1, 1)).clip(0, count - 1))


def _thick_levels(blocks: Whole, sizes: Whole, least: int) -> Whole:
    """For strata in rising order, the level that each joins, or -1 if its block has none."""
    levels, closed = np.full(len(blocks), -1), 0
    for block in np.unique(blocks):
        strata = np.flatnonzero(blocks == block)
        start, pending = strata[0], np.zeros(2, int)
        for stratum in strata:
            pending += sizes[stratum]
            if pending.min() >= least:
                # What lies above belongs to this level until it can fill one of its own.
                levels[start : strata[-1] + 1] = closed
                start, pending, closed = stratum + 1, np.zeros(2, int), closed + 1
    return levels
