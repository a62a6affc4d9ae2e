"""Each item's distinct values with their meanings: the one table through which cells are scored."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from operator import index
from typing import Any, Self, SupportsIndex

import numpy as np

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.errors import InputError
from pygmh.dif.input.coding import BLANK, NOT_REACHED, OMITTED, Codes
from pygmh.dif.input.responses import Encoded
from pygmh.dif.input.rules import EMPTY, ItemRules, NoScore

SCORE, UNKNOWN = 0, -4
KINDS = {NoScore.BLANK: BLANK, NoScore.OMITTED: OMITTED, NoScore.NOT_REACHED: NOT_REACHED}


@dataclass(frozen=True, eq=False)
class ValueTable:
    """The arrays are indexed `[item, place among its values]`. The last place is the empty cell."""

    items: Sequence[Hashable]
    rules: Sequence[ItemRules]
    values: Sequence[Sequence[Any]]
    counts: Integers
    kind: Codes
    """`SCORE`, `UNKNOWN`, or one of the codes for no score."""
    score: Floats
    is_declared: Flags
    """For each item, whether the user gave all its scores, by a scoring file or a recode."""
    least: int
    """The score that gets the code 0, unless a declared score is lower."""

    @classmethod
    def of(
        cls, items: Sequence[Hashable], encoded: Encoded, rules: Sequence[ItemRules], least: int
    ) -> Self:
        rows: dict[tuple[int, int], int] = {}
        distinct: list[tuple[Codes, Floats, bool]] = []
        row_of_item = []
        for position, (own, values) in enumerate(zip(rules, encoded.values, strict=True)):
            counts = encoded.counts[position]
            # Plain scores share one list of values, and so one row, if no rule reads the counts.
            alike = (id(own), position if own.is_whole or own.key else id(values))
            if rows.setdefault(alike, len(rows)) == len(distinct):
                distinct.append(_row(own, values, counts))
            row_of_item.append(rows[alike])
        kind, score, is_declared = (np.array(x)[row_of_item] for x in zip(*distinct, strict=True))
        return cls(items, rules, encoded.values, encoded.counts, kind, score, is_declared, least)

    @cached_property
    def is_scored(self) -> Flags:
        """The values that have a score, and that someone has."""
        return np.asarray((self.kind == SCORE) & (self.counts > 0))

    @cached_property
    def is_keyed(self) -> Flags:
        return np.array([rules.key is not None for rules in self.rules])

    def value(self, item: SupportsIndex, place: SupportsIndex) -> Any:
        values = self.values[index(item)]
        return values[index(place)] if index(place) < len(values) else EMPTY

    def without(self, cells: Flags) -> Self:
        """The table in which these values have no meaning."""
        return replace(self, kind=np.where(cells, UNKNOWN, self.kind)) if cells.any() else self

    @cached_property
    def lowest(self) -> int:
        declared = (score for rules in set(self.rules) for score in rules.scores)
        return math.floor(min([self.least, *declared]))

    @cached_property
    def step(self) -> float:
        """The largest fraction of a point of which every score is a multiple."""
        scores = self.score[self.is_scored]
        fractions = (Fraction(x).limit_denominator(10**6) for x in set(scores[scores % 1 > 0]))
        return 1 / math.lcm(*(each.denominator for each in fractions))

    def code_of(self, score: Any) -> Any:
        return np.rint((score - self.lowest) / self.step)

    def score_of(self, code: Any) -> Any:
        return self.lowest + self.step * code

    @cached_property
    def codes(self) -> Codes:
        """Each value's code. One with no meaning counts as a blank until the run stops."""
        steps = np.where(self.is_scored, self.code_of(self.score), 0)
        if steps.max() > limits.ITEM_SCORE:
            item = self.items[steps.max(axis=1).argmax()]
            raise InputError(
                f"The scores of item {item!r} reach {self.score_of(steps.max()):g}, which is over "
                f"{limits.ITEM_SCORE} steps of {self.step:g} from {self.lowest}. Give coarser "
                "scores, such as whole points."
            )
        others = np.where(np.isin(self.kind, (SCORE, UNKNOWN)), BLANK, self.kind)
        return np.where(self.is_scored, steps, others).astype(np.int8)

    def turned(self, is_reversed: Flags) -> Codes:
        """What each code becomes, indexed `[item, code]`, with the codes for no score at the end.

        A reversed item's lowest and highest score change places. Where most items share one scale,
        its ends are used, even if nobody chose one on this item.
        """
        occurs = self._occurs
        highest, is_answered = occurs.shape[1] - 1, occurs.any(axis=1)
        low, high = occurs.argmax(axis=1), highest - occurs[:, ::-1].argmax(axis=1)
        ends, bottom = low + high, low.min(where=is_answered, initial=highest)
        if 2 * np.sum(is_answered & (low == bottom) & (high == highest)) > is_answered.sum():
            ends[occurs.sum(axis=1) > 2] = bottom + highest
        codes = np.arange(highest + 1)
        turned = np.where(is_reversed[:, np.newaxis] & occurs, ends[:, np.newaxis] - codes, codes)
        no_scores = np.tile([OMITTED, NOT_REACHED, BLANK], (len(turned), 1))
        return np.hstack([turned, no_scores]).astype(np.int8)

    def floors(self, turned: Codes, min_score: int | None) -> Codes:
        """The code of each item's lowest score, which an omission gets.

        That is 0, unless the item's scale begins higher. One score alone shows no scale.
        """
        zero = int(self.code_of(0))
        if min_score is not None:
            return np.full(len(turned), max(int(self.code_of(min_score)), zero), np.int8)
        own = np.where(self._occurs, turned[:, :OMITTED], np.inf).min(axis=1)
        declared = [min(rules.scores, default=np.inf) for rules in self.rules]
        lowest = np.where(
            self.is_declared | self.is_keyed, self.code_of(np.array(declared)), np.inf
        )
        lowest = np.minimum(own, lowest)
        has_scale = (self._occurs.sum(axis=1) > 1) | [len(x.scores) > 1 for x in self.rules]
        of_test = lowest.min() if np.isfinite(lowest.min()) else zero
        floors = np.where(has_scale & np.isfinite(lowest), lowest, of_test)
        return np.asarray(np.maximum(floors, zero).astype(np.int8))

    @cached_property
    def _occurs(self) -> Flags:
        """Indexed `[item, code]`."""
        occurs = np.zeros((len(self.items), max(int(self.codes.max()), 0) + 1), bool)
        occurs[np.nonzero(self.is_scored)[0], self.codes[self.is_scored]] = True
        return occurs


def _row(rules: ItemRules, values: Sequence[Any], counts: Integers) -> tuple[Codes, Floats, bool]:
    kind, score = np.full(len(counts), BLANK, np.int8), np.full(len(counts), np.nan)
    places = [k for k in range(len(values)) if counts[k] or not (rules.is_whole or rules.key)]
    given = [*(values[place] for place in places), EMPTY]
    for place, meaning in zip([*places, -1], rules.meanings(given), strict=True):
        if isinstance(meaning, float):
            kind[place], score[place] = SCORE, meaning
        else:
            kind[place] = UNKNOWN if meaning is None else KINDS[meaning]
    return kind, score, rules.is_complete_for(map(rules.declared, given))
