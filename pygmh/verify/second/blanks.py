"""Who is matched with whom when responses are blank, and on what estimate of their score."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from pygmh.verify.second.scores import NOT_REACHED, Answers
from pygmh.verify.second.statistics import Whole

_COMMON = 20


class Blanks:
    """Each person's block, for the people with a `group` of 0 or more."""

    def __init__(
        self, items: Sequence[Answers], first_anchors: Collection[int], group: Whole, rule: str
    ) -> None:
        anchors = {position: items[position] for position in sorted(first_anchors)}
        self._anchors, self._group, self._rule = anchors, group, rule
        is_compared, answered = group >= 0, np.zeros(len(group), int)
        for item in anchors.values():
            answered[item.people] += 1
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
        sums = np.zeros(len(self._group), int)
        for _, item in current:
            sums[item.people] += item.counted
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
