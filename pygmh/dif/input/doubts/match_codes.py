"""Codes that hide among the values of an external matching score.

A code puts people of every ability in one stratum, where a group difference looks like DIF. It
shows by its distance from the real scores, or by the answers of the people who have it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import numpy as np

from pygmh._base import text
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.labels import answer_form
from pygmh.dif.input.doubts.cells import is_usual_code
from pygmh.dif.input.doubts.findings import Finding, Kind, Remedy, spellings
from pygmh.dif.input.scored import ScoredItems
from pygmh.dif.tabulate.item_tables import ItemTotals

NO_OTHER_CODES = "none"

_MOST_CODES = 6
"""At each end of the scale, as in 996 to 999."""
_FEWEST_REAL_VALUES = 4
_PILE = 5
"""The people who must share a value before their answers can speak for it or against it."""
_NEIGHBOURS = 0.1
"""The share of the people, next in order of score, whom a pile is compared with."""
_SURE_Z = 4.0


@dataclass(frozen=True, eq=False)
class _Scale:
    values: Floats
    """The distinct scores, rising."""
    counts: Integers
    level: Integers
    """The position in `values` of each of `people`."""
    people: Integers
    scored: ScoredItems

    @cached_property
    def performance(self) -> Floats:
        """Each person's mean of (score - item mean) over the items that they answered."""
        responses, means = self.scored.responses, ItemTotals(self.scored.totals).pooled_mean
        by_item = np.column_stack([np.nan_to_num(means), np.ones_like(means)])
        expected, answered = responses.answered_sums(self.people, by_item).T
        sums = responses.weighted_sum(np.ones(len(means), np.int8))[self.people]
        return np.asarray((sums - expected) / np.maximum(answered, 1))

    def beyond(self, position: int, direction: int) -> Flags:
        return np.asarray((self.level - position) * direction > 0)

    def neighbours(self, position: int, direction: int) -> Flags:
        people = np.cumsum(self.counts[position::direction][1:])
        reach = np.searchsorted(people, _NEIGHBOURS * len(self.level)) + 1
        return self.beyond(position, direction) & (np.abs(self.level - position) <= reach)


def codes_in_match(
    match: Floats, name: str, scored: ScoredItems, declared: Sequence[str]
) -> Iterator[Finding]:
    """`match` is NaN for the people who are left out."""
    compared = np.flatnonzero(~np.isnan(match))
    if NO_OTHER_CODES in map(answer_form, declared) or not len(compared):
        return
    values, level, counts = np.unique(match[compared], return_inverse=True, return_counts=True)
    scale = _Scale(values, counts, level, compared, scored)
    found = far = _beyond_the_scale(values)
    if not far and len(values) > _FEWEST_REAL_VALUES:
        found = [*_out_of_place(scale, 1), *_out_of_place(scale, -1)] or _mixed_pile(scale)
    if found:
        codes, rest = [f"{value:.15g}" for value in values[sorted(found)]], np.delete(values, found)
        why = "far from its other values" if far else "whose answers do not fit that score"
        evidence = (
            f"The matching score {name!r} has the code {text.listing(codes)} for "
            f"{text.people(counts[found].sum())}, {why} (the rest run from {rest[0]:.4g} to "
            f"{rest[-1]:.4g})"
        )
        words = "If it means no score, leave those people out with"
        remedy = Remedy(words, "match_codes", spellings(declared, codes))
        otherwise = Remedy(f"If it is a real score, add the word {NO_OTHER_CODES} there instead")
        yield Finding(Kind.MATCH_CODE, (), evidence, (remedy, otherwise))


def _beyond_the_scale(values: Floats) -> list[int]:
    """The usual codes at either end, where a gap parts them from the other values."""
    size = len(values)
    low, high = (len(list(takewhile(is_usual_code, x))) for x in (values, values[::-1]))
    if size - low - high < 2:
        return []
    width, found = values[size - 1 - high] - values[low], list[int]()
    for position, inwards in (
        *((x, 1) for x in range(low)),
        *((size - 1 - x, -1) for x in range(high)),
    ):
        gap = abs(values[position + inwards] - values[position])
        if gap > max(width / (2 if abs(values[position]) < 10 else 5), 1):
            found += range(position + 1) if inwards > 0 else range(position, size)
    return sorted(set(found))


def _out_of_place(scale: _Scale, inwards: int) -> list[int]:
    """Piles at one end whose people did much more like everyone than those next in line did."""
    found: list[int] = []
    most = min(_MOST_CODES, (len(scale.values) - _FEWEST_REAL_VALUES + 1) // 2)
    for position in range(len(scale.values))[::inwards][:most]:
        if scale.counts[position] < _PILE:
            break
        pile, next_in_line, rest = _mean_performances(scale, position, inwards)
        to_pile, to_rest = pile - next_in_line, rest - next_in_line
        neighbours = scale.neighbours(position, inwards).sum()
        error = scale.performance.std() * np.sqrt(1 / scale.counts[position] + 1 / neighbours)
        is_inwards = to_pile * to_rest > 0 and abs(to_pile) > abs(to_rest) / 3
        if not (is_inwards and min(abs(to_pile), abs(to_rest)) > _SURE_Z * error):
            break
        found.append(position)
    return found


def _mean_performances(scale: _Scale, position: int, inwards: int) -> tuple[float, ...]:
    """Of a value's people, of their neighbours, and of everyone further in."""
    sets = (
        scale.level == position,
        scale.neighbours(position, inwards),
        scale.beyond(position, inwards),
    )
    return tuple(float(scale.performance[people].mean()) for people in sets)


def _mixed_pile(scale: _Scale) -> list[int]:
    """A spike within the scale, such as 0, whose people differ far more than their neighbours."""
    position = 1 + int(scale.counts[1:-1].argmax())
    people = scale.counts[position]
    if people < max(_PILE, 2 * scale.counts[[position - 1, position + 1]].max()):
        return []
    around = scale.performance[scale.neighbours(position, 1) | scale.neighbours(position, -1)]
    spread = np.square(scale.performance[scale.level == position] - around.mean()).mean()
    error = np.sqrt(2 / people + 2 / len(around))  # Of the logarithm of a ratio of variances.
    return [position] if spread > around.var() * max(2, np.exp(_SURE_Z * error)) else []
