"""One item's values become small whole codes, or a refusal that names the item."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pygmh._base import limits
from pygmh._base.answers import BLANK_SPELLINGS, answer_form
from pygmh._base.arrays import Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import distinct_values, positions_of
from pygmh.dif.input import no_scores
from pygmh.dif.input.no_scores import Problem
from pygmh.dif.input.option_codes import codes_among
from pygmh.dif.input.raw_answers import OR, Options, as_written, doubtful_spellings, is_blank
from pygmh.dif.input.recode import ScoreOfForm, recodes_by_item
from pygmh.dif.input.scoring import Scoring

Codes: TypeAlias = NDArray[np.int8]
"""Steps above the lowest score, with `BLANK` and `NOT_REACHED` below zero."""

BLANK = -1
NOT_REACHED = -2
OMITTED = -3
"""Stays apart from a given 0 until the scores are checked and reversed."""

_ANSWERS_THAT_TEST_A_KEY = 50
_FEW_VALUES = 12
_MOST_RAW_ANSWERS = 10_000
_OUT_OF = re.compile(r"(\S+?)\s*/\s*(\S+)")


class FinerStepError(Exception):
    """A score lies between the coder's steps, so coding must start again with half the step."""


class Coder:
    def __init__(
        self, scoring: Scoring, items: Sequence[Hashable], keys: list[str | None], step: float = 1
    ) -> None:
        self.items, self.keys, self.step, self.lowest = items, keys, step, scoring.lowest
        self.reads_numbers_as_scores = scoring.recode is None and not any(keys)
        self.is_as_is = np.zeros(len(items), bool)
        if scoring.as_is:
            self.is_as_is[positions_of(scoring.as_is, items, "as_is item", "the items")] = True
        self._min_score = scoring.lowest if scoring.min_score is None else scoring.min_score
        self._recodes = recodes_by_item(scoring.recode, items, keys)
        self._declared = (
            dict.fromkeys(map(answer_form, scoring.missing_codes), BLANK)
            | dict.fromkeys(map(answer_form, scoring.omitted), OMITTED)
            | dict.fromkeys(map(answer_form, scoring.not_reached), NOT_REACHED)
        )

    def code_of(self, score: float) -> int:
        return round((score - self.lowest) / self.step)

    def score_of(self, code: Any) -> Any:
        return self.lowest + self.step * code

    def plain_scores(self, values: Any) -> Codes | None:
        """The fast way, for a NumPy array of nothing but blanks and possible scores."""
        if type(values) is not np.ndarray or values.dtype.kind not in "biuf":
            return None
        if self.lowest or self.step != 1:
            values = (values.astype(np.float64) - self.lowest) / self.step
        with np.errstate(invalid="ignore"):
            codes: Codes = values.astype(np.int8, copy=False)
        is_blank = np.isnan(values) if values.dtype.kind == "f" else False
        if codes is not values and not ((codes == values) | is_blank).all():
            return None
        if values.dtype.kind == "f":
            codes *= ~np.asarray(is_blank)
        # Read as unsigned, a negative score is above every limit, so one maximum checks both ends.
        highest = int(codes.view(np.uint8).max(initial=0))
        if highest > limits.ITEM_SCORE:
            return None
        if self._min_score > 0 and ((codes < self.code_of(self._min_score)) > is_blank).any():
            return None
        if values.dtype.kind == "f":
            codes -= is_blank
        if self._declared:
            meanings = [self._declared.get(self.score_of(x), x) for x in range(highest + 1)]
            if min(meanings) < 0:
                return np.asarray(np.array([*meanings, BLANK], np.int8)[codes])
        return codes

    def code(self, values: Any, position: int) -> Codes:
        item, key, recode = self.items[position], self.keys[position], self._recodes[position]
        if key is None and not recode and (plain := self.plain_scores(values)) is not None:
            return plain
        places, distinct = distinct_values(values)
        if len(distinct) > (3 * limits.ITEM_SCORE if key is None else _MOST_RAW_ANSWERS):
            raise InputError(no_scores.not_an_item(item, len(distinct)))
        if key is None:
            scores = self._scores(distinct, recode)
        else:
            scores = self._marks(distinct, places, position, key)
        if isinstance(scores, Problem):
            value, count = distinct[scores.position], int((places == scores.position).sum())
            raise InputError(no_scores.has_the_value(item, value, count, scores.remedy))
        if any(score % self.step for score in scores.values()):
            raise FinerStepError
        # The extra entry at the end is the one that the position -1 picks.
        meanings = [*(self._declared.get(answer_form(x), BLANK) for x in distinct), BLANK]
        for index, score in scores.items():
            meanings[index] = self.code_of(score)
        return _looked_up(np.array(meanings, np.int8), places)

    def options(self, distinct: Sequence[Any], key: str) -> Options:
        answers = {
            index: value
            for index, value in enumerate(distinct)
            if not (is_blank(value) or answer_form(value) in self._declared)
        }
        return Options.of(answers, key)

    def _scores(self, distinct: Sequence[Any], recode: ScoreOfForm) -> dict[int, float] | Problem:
        """The scores by position among the distinct values, without blanks and declared codes."""
        forms = dict(enumerate(map(answer_form, distinct)))
        mapped = {index: recode[form] for index, form in forms.items() if form in recode}
        others = {
            index: form
            for index, form in forms.items()
            if not (index in mapped or form in self._declared or form in BLANK_SPELLINGS)
        }
        scores = {index: score for index, score in mapped.items() if score is not None}
        # A mapping to one score mends a few values. One to several is the item's whole scoring,
        # in which a forgotten code must not pass for a score.
        if scores and others and len(set(recode.values()) - {None}) > 1:
            return no_scores.not_recoded(others, distinct)
        values = {**_points_earned(others), **scores}
        problem = no_scores.first_problem(values, self._min_score, self.lowest, self.step)
        return problem or {index: float(score) for index, score in values.items()}

    def _marks(
        self, distinct: Sequence[Any], places: Integers, position: int, key: str
    ) -> dict[int, float] | Problem:
        item, options = self.items[position], self.options(distinct, key)
        if any(answer_form(answer) in self._declared for answer in options.right):
            raise InputError(
                f"The key of item {item!r}, {key!r}, is also declared as a code. Correct the key, "
                "or give the code another value in the data."
            )
        marks = {index: float(x in options.right) for index, x in options.of_answer.items()}
        if self.is_as_is[position]:
            return marks
        times = _times(places, len(distinct))
        spellings = doubtful_spellings(options, distinct, times)
        if not set(spellings) <= set(map(as_written, key.split(OR))):
            raise InputError(no_scores.one_option_or_two(item, spellings))
        if not any(marks.values()) and times[list(marks)].sum() >= _ANSWERS_THAT_TEST_A_KEY:
            answers = [as_written(distinct[index]) for index in marks]
            raise InputError(no_scores.key_unheard_of(item, key, answers))
        forms = {index: answer_form(distinct[index]) for index in marks}
        codes = codes_among(forms.values(), set(map(answer_form, options.right)))
        if suspects := [index for index, form in forms.items() if form in codes]:
            return no_scores.no_option(suspects, distinct, item)
        return marks


def _looked_up(table: Codes, places: Integers) -> Codes:
    """`table[places]`. NumPy widens one-byte places first, which costs more than a few passes."""
    if places.dtype != np.int8 or len(table) > _FEW_VALUES:
        return table.take(places)
    codes = np.full(len(places), table[-1])
    for place, change in enumerate(table[:-1] - table[-1]):
        codes += (places == place) * change
    return codes


def _times(places: Integers, values: int) -> Integers:
    """How often each place occurs. As above, a few passes are quicker than widening."""
    if values > _FEW_VALUES:
        return np.bincount(places[places >= 0], minlength=values)
    return np.array([np.count_nonzero(places == place) for place in range(values)], np.intp)


def _points_earned(forms: Mapping[int, float | str]) -> dict[int, float | str]:
    """The first numbers of scores such as 1.00 / 2, if all are out of the same whole.

    Beside plain numbers, 1/2 may as well be a half, so it is not read.
    """
    earned, wholes = dict(forms), set()
    for index, form in forms.items():
        if isinstance(form, float):
            return dict(forms)
        if found := _OUT_OF.fullmatch(form):
            points, whole = map(answer_form, found.groups())
            if isinstance(points, float) and isinstance(whole, float) and points <= whole:
                earned[index] = points
                wholes.add(whole)
    return earned if len(wholes) == 1 else dict(forms)
