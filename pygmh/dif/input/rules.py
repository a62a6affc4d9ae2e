"""The table of rules that gives each value of each item its meaning.

A scoring file is that table. `key`, `recode` and the lists of codes are short ways to write it.
"""

import json
import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from functools import cached_property
from operator import index
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.errors import InputError
from pygmh._base.labels import BLANK_SPELLINGS, answer_form, as_pandas, spelling
from pygmh.dif.input.keys import Options, as_written, is_blank, keys_by_item
from pygmh.dif.input.responses import Encoded
from pygmh.dif.input.scoring import EVERY_ITEM, Scoring, recodes_by_item
from pygmh.dif.tabulate.item_tables import BLANK, NOT_REACHED, OMITTED, Codes, lowest_and_highest

RULE_COLUMNS = ("item", "value", "score"), ("item_id", "response", "item_score")
"""Ours, and those of the R package dexter."""
IN_DOUBT = "?"
CLASS_RULE, AUTOMATIC = "class_rule", "auto"
"""A further column, and its value for an item whose counts choose the rule for its class."""
EMPTY = ""
"""The value of an empty cell."""

_OUT_OF = re.compile(r"(\S+?)\s*/\s*(\S+)")


class NoScore(StrEnum):
    BLANK = "blank"
    OMITTED = "omitted"
    NOT_REACHED = "not_reached"


Meaning: TypeAlias = float | NoScore
Table: TypeAlias = Mapping[str, Meaning]
"""One item's rules, by the value as it is written."""


@dataclass(frozen=True, eq=False, repr=False)
class ScoringRules:
    """A scoring file. It shows the key, so it has no `repr`."""

    by_item: Mapping[str, Table]
    automatic: frozenset[str] = frozenset()

    @classmethod
    def of(cls, given: Any, source: str = "The scoring rules") -> Self:
        """From a table with a row for each rule, or a mapping from items to values to scores."""
        if isinstance(given, cls):
            return given
        by_item: dict[str, dict[str, Meaning]] = defaultdict(dict)
        automatic, in_doubt = set(), []
        for item, value, score, class_rule in _rows(given, source):
            if score == IN_DOUBT:
                in_doubt.append(f"{value!r} of {item}")
                continue
            meaning = _meaning(score)
            if not item or meaning is None or class_rule not in ("", AUTOMATIC):
                raise InputError(
                    f"{source}: the row for the item {item!r} and the value {value!r} has the "
                    f"score {score!r} and the {CLASS_RULE} {class_rule!r}. Each row needs "
                    f"an item or {EVERY_ITEM}, and a score that is "
                    f"a number, {text.listing(list(NoScore), 'or')}. Any {CLASS_RULE} is "
                    f"{AUTOMATIC} or empty."
                )
            if by_item[item].setdefault(value, meaning) != meaning:
                raise InputError(f"{source}: the value {value!r} of {item} has two scores.")
            automatic |= {item} if class_rule else set()
        if in_doubt:
            raise InputError(
                f"{source}: the score is still {IN_DOUBT} for {text.listing(in_doubt, most=5)}. "
                "Write each one's score, or remove the rows of a column that is no item."
            )
        if not by_item:
            raise InputError(f"{source}: there is no rule. Give a row for each item and value.")
        return cls(dict(by_item), frozenset(automatic))

    @property
    def items(self) -> list[str]:
        return [item for item in self.by_item if item != EVERY_ITEM]

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {item.casefold(): item for item in self.items}

    def name_of(self, item: str) -> str:
        """The item as the rules name it, which may be in another case."""
        return item if item in self.by_item else self._by_folded_name.get(item.casefold(), item)

    def table(self, item: str) -> Table:
        """An item's own rules take the place of those for every item."""
        own = self.by_item.get(self.name_of(item), {})
        replaced = set(map(answer_form, own))
        shared = self.by_item.get(EVERY_ITEM, {}).items()
        return {x: meaning for x, meaning in shared if answer_form(x) not in replaced} | dict(own)

    def as_text(self, items: Iterable[str]) -> dict[str, str]:
        """Each item's table and whether it is automatic, as JSON in a fixed order, for a digest."""
        found = {x: [self.table(x), self.name_of(x) in self.automatic] for x in items}
        return {item: json.dumps(rules, sort_keys=True) for item, rules in found.items()}


def rule_columns(names: Iterable[object]) -> list[str]:
    """The names of the columns of items, values and scores, or none if any is missing."""
    by_folded = {str(name).casefold(): str(name) for name in names}
    complete = (layout for layout in RULE_COLUMNS if by_folded.keys() >= set(layout))
    return [by_folded[name] for name in next(complete, ())]


def _rows(given: Any, source: str) -> Iterable[tuple[str, ...]]:
    given = as_pandas(given)
    if isinstance(given, Mapping) and all(isinstance(x, Mapping) for x in given.values()):
        rows = [(item, *rule) for item, table in given.items() for rule in table.items()]
        given = pd.DataFrame(rows, columns=list(RULE_COLUMNS[0]), dtype=object)
    elif isinstance(given, Mapping):
        given = pd.DataFrame(given)
    if not (isinstance(given, pd.DataFrame) and (names := rule_columns(given.columns))):
        raise InputError(
            f"{source} must be a table with the columns item, value and score, or dexter's "
            "item_id, response and item_score."
        )
    cells = given.reindex(columns=[*names, CLASS_RULE]).astype(object)
    for item, value, score, class_rule in cells.where(cells.notna(), "").to_numpy():
        written = as_written(value)
        # R writes an empty cell as NA.
        yield (
            spelling(item),
            EMPTY if written == "NA" else written,
            spelling(score),
            "" if is_blank(class_rule) else spelling(class_rule),
        )


def _meaning(score: str) -> Meaning | None:
    form = answer_form(score)
    if isinstance(form, float):
        return form + 0.0 if math.isfinite(form) else None
    name = re.sub("[ -]", "_", form)
    return NoScore(name) if name in list(NoScore) else None


@dataclass(frozen=True, eq=False)
class ItemRules:
    """All that the user has said of one item's values."""

    table: Table
    key: str | None = None
    """Answers that the table leaves out are marked against it."""
    is_whole: bool = False
    """Whether the table is all there is, so that a value that it leaves out has no meaning."""
    is_from_file: bool = False

    @cached_property
    def scores(self) -> set[float]:
        """Those that the rules allow for, whether or not anyone has them."""
        return {0.0, 1.0} if self.key else {x for x in self.table.values() if isinstance(x, float)}

    @cached_property
    def _by_form(self) -> dict[float | str, Meaning]:
        """Case makes no difference, unless the table tells Co from CO."""
        found = defaultdict(set)
        for value, meaning in self.table.items():
            found[answer_form(value)].add(meaning)
        return {form: meanings.pop() for form, meanings in found.items() if len(meanings) == 1}

    def declared(self, value: Any) -> Meaning | None:
        """What the table says of a value. A blank that it does not mention is a blank."""
        meaning = self.table.get(as_written(value), self._by_form.get(answer_form(value)))
        is_answer = self.key is not None or self.is_from_file
        if meaning is None and (
            is_blank(value) if is_answer else answer_form(value) in BLANK_SPELLINGS
        ):
            return self.table.get(EMPTY, NoScore.BLANK)
        return meaning

    def options(self, values: Sequence[Any]) -> Options:
        """For an item with a key."""
        answers = {place: x for place, x in enumerate(values) if self.declared(x) is None}
        return Options.of(answers, self.key or "")

    def meanings(self, values: Sequence[Any]) -> list[Meaning | None]:
        """Of an item's distinct values. A word, or a value that the rules leave out, has none."""
        meanings = [self.declared(value) for value in values]
        others: Mapping[int, float | str] = {}
        if self.key is not None:
            options = self.options(values)
            others = {place: float(x in options.right) for place, x in options.of_answer.items()}
        elif not self.is_complete_for(meanings):
            forms = {k: answer_form(x) for k, x in enumerate(values) if meanings[k] is None}
            others = _points_earned(forms)
        for place, score in others.items():
            meanings[place] = score if isinstance(score, float) else None
        return meanings

    def is_complete_for(self, declared: Iterable[Meaning | None]) -> bool:
        """A recode for every item is the whole scoring only of the items that it touches."""
        return self.is_from_file or (self.is_whole and any(isinstance(x, float) for x in declared))


def rules_by_item(
    items: Sequence[Hashable],
    key: Mapping[str, str] | None,
    scoring: ScoringRules | None,
    settings: Scoring,
    blanks: Mapping[str, Sequence[str]],
) -> list[ItemRules]:
    """Each item's rules, however they were written. Items with the same rules share an object."""
    codes: dict[str, Meaning] = {
        **dict.fromkeys(settings.missing_codes, NoScore.BLANK),
        **dict.fromkeys(settings.omitted, NoScore.OMITTED),
        **dict.fromkeys(settings.not_reached, NoScore.NOT_REACHED),
    }
    names = [spelling(item) for item in items]
    own_codes = [
        dict.fromkeys(blanks[x], NoScore.BLANK) | codes if x in blanks else codes for x in names
    ]
    if scoring is not None:
        if key is not None or settings.recode is not None:
            other = "recode" if key is None else "key"
            raise InputError(f"scoring and {other} are two ways to give the scores. Keep one.")
        return [_from_file(name, scoring, own) for name, own in zip(names, own_codes, strict=True)]
    keys = keys_by_item(key, items)
    recodes = recodes_by_item(settings.recode, items, keys)
    shared: dict[tuple[str | None, int, int], ItemRules] = {}
    found = []
    for item, answer, recode, own in zip(items, keys, recodes, own_codes, strict=True):
        if (alike := (answer, id(recode), id(own))) not in shared:
            shared[alike] = _from_short_forms(item, answer, recode, own)
        found.append(shared[alike])
    return found


def _from_file(item: str, scoring: ScoringRules, codes: Table) -> ItemRules:
    rules = ItemRules(scoring.table(item), is_from_file=True)
    for code, meaning in codes.items():
        if not is_blank(code) and rules.declared(code) not in (None, meaning):
            raise InputError(
                f"The scoring rules and the list of codes disagree on the value {code} of item "
                f"{item!r}. Keep one."
            )
    return ItemRules({**rules.table, **codes}, is_from_file=True)


def _from_short_forms(
    item: Hashable, key: str | None, recode: Mapping[str, float | None], codes: Table
) -> ItemRules:
    if key is not None:
        if set(map(answer_form, [key, *key.split("|")])) & set(map(answer_form, codes)):
            raise InputError(
                f"The key of item {item!r}, {key!r}, is also declared as a code. Correct the key, "
                "or give the code another value in the data."
            )
        return ItemRules(codes, key)
    table = {value: NoScore.BLANK if x is None else x for value, x in recode.items()}
    # A mapping to one score mends a few values. One to several is the item's whole scoring, in
    # which a forgotten code must not pass for a score.
    return ItemRules({**codes, **table}, is_whole=len(set(recode.values()) - {None}) > 1)


def _points_earned(forms: Mapping[int, float | str]) -> dict[int, float | str]:
    """The first numbers of scores such as 1.00 / 2, if all are out of the same whole.

    Beside plain numbers, 1/2 may as well be a half, so it is not read.
    """
    earned, wholes = dict(forms), set()
    for place, form in forms.items():
        if isinstance(form, float):
            return dict(forms)
        if found := _OUT_OF.fullmatch(form):
            points, whole = map(answer_form, found.groups())
            if isinstance(points, float) and isinstance(whole, float) and points <= whole:
                earned[place] = points
                wholes.add(whole)
    return earned if len(wholes) == 1 else dict(forms)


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
        low, high = lowest_and_highest(occurs)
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
