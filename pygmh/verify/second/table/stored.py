"""A table run's stored counts, and the same counted again from the data."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby
from typing import Any

Row = dict[str, Any]
Stratum = dict[tuple[int, int], Fraction]
"""The people in each occupied (row, column)."""
Four = tuple[Fraction, Fraction, Fraction, Fraction]

_NOES = "0 no n false f absent negative failure".split()
_YESES = "1 yes y true t present positive success".split()
_NEGATIONS = ["no", "non", "not"]
_LACKS = "none never nil without neg negative absent nein".split()
_SWAPS = [("neg", "pos"), ("negativ", "positiv"), ("absen", "presen"), ("no", "yes"), ("-", "+")]


@dataclass(frozen=True)
class Side:
    name: str
    labels: Sequence[str]
    scores: Sequence[float] | None
    """None where the levels have no order."""
    kind: str | None = None
    """A named kind of score, or "given" where the scores are the user's."""

    def words(self, level: int) -> str:
        joint = " " if self.name in ("row", "column", "stratum") else " = "
        return f"{self.name}{joint}{self.labels[level]}"

    def only(self, levels: Sequence[int]) -> "Side":
        scores = self.scores and [self.scores[level] for level in levels]
        if scores is None and len(levels) <= 2:
            scores = [1.0, 2.0][: len(levels)]
        return replace(self, labels=[self.labels[level] for level in levels], scores=scores)


@dataclass(frozen=True)
class Table:
    by: str
    rows: Side
    columns: Side
    names: Sequence[str]
    """Of the strata."""
    strata: Sequence[Stratum]
    needs_event: bool
    needs_treatment: bool
    control: int | None
    version: int
    """That of the record, since version 2 knew fewer words for a lack."""
    conventions: str | None

    @property
    def is_withheld(self) -> bool:
        return self.needs_event or self.needs_treatment

    @property
    def compared(self) -> list[Stratum]:
        return [each for each in self.strata if people([each]) >= 2 and len(margin(each, 0)) > 1]

    @property
    def informative(self) -> list[Stratum]:
        return [each for each in self.compared if len(margin(each, 1)) > 1]

    def with_columns(self, columns: Side, destination: dict[int, int]) -> "Table":
        strata = []
        for stratum in self.strata:
            moved: Counter[tuple[int, int]] = Counter()
            for (i, j), count in stratum.items():
                moved[i, destination[j]] += count  # type: ignore[assignment]
            strata.append({cell: Fraction(count) for cell, count in moved.items()})
        return replace(self, columns=columns, strata=strata)

    def without_empty_columns(self) -> "Table":
        used = sorted({j for stratum in self.strata for _, j in stratum})
        if not used:
            return self
        return self.with_columns(self.columns.only(used), {j: k for k, j in enumerate(used)})

    def against_control(self, arm: int) -> "Table":
        """Two arms, as if there had been no others."""
        assert self.control is not None
        place = {arm: 0, self.control: 1}
        strata = [
            {(place[i], j): count for (i, j), count in stratum.items() if i in place}
            for stratum in self.strata
        ]
        kept = [h for h, stratum in enumerate(strata) if stratum] or range(len(strata))
        pair = replace(
            self,
            rows=self.rows.only(list(place)),
            names=[self.names[h] for h in kept],
            strata=[strata[h] for h in kept],
            control=None,
        )
        if len(self.columns.labels) <= 2:
            return pair
        pair = pair.without_empty_columns()
        is_denial = _starts_with_a_denial(pair.columns.labels, self.version)
        return replace(pair, needs_event=is_denial and not self.conventions)


def margin(stratum: Stratum, side: int) -> dict[int, Fraction]:
    """The totals of the occupied rows (0) or columns (1), in their order."""
    totals: dict[int, Fraction] = {}
    for cell, count in stratum.items():
        totals[cell[side]] = totals.get(cell[side], 0) + count
    return dict(sorted(totals.items()))


def people(strata: Sequence[Stratum]) -> Fraction:
    return Fraction(sum(sum(stratum.values()) for stratum in strata))


def fours(strata: Sequence[Stratum]) -> list[Four]:
    """Each 2 x 2 stratum as a, b, c, d."""
    zero = Fraction(0)
    return [
        (x.get((0, 0), zero), x.get((0, 1), zero), x.get((1, 0), zero), x.get((1, 1), zero))
        for x in strata
    ]


def _starts_with_a_denial(labels: Sequence[str], version: int) -> bool:
    if len(labels) != 2:
        return False
    (code, first, lack), (other_code, second, other) = map(_code_words_and_head, labels)
    if first in [no + gap + second for no in (*_NEGATIONS, "un") for gap in ("", *" _-")]:
        return True
    swapped = [yes.join(first.rsplit(no, 1)) for no, yes in _SWAPS if no in first]
    if version > 2 and second in swapped:
        return True
    if other in _NOES + _NEGATIONS:
        return False
    if version > 2 and lack in _LACKS and other not in _LACKS:
        return True
    return (
        (lack in _NOES and other in _YESES)
        or lack in _NEGATIONS
        or (code, other_code) == ("0", "1")
    )


def _code_words_and_head(label: str) -> tuple[str, str, str]:
    """Of "1: Yes, cured", these are "1", "yes, cured" and "yes"."""
    code = words = label.casefold()
    runs = ["".join(run) for _, run in groupby(words, str.isalnum)]
    if len(runs) > 2 and runs[0].isdecimal() and runs[2][0].isalpha():
        code, runs = runs[0], runs[2:]
        words = "".join(runs)
    return code, words, runs[0] if runs and runs[0].isalpha() else words


_ORDERS = {"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}


def recount(
    people: Iterable[Mapping[str, str]],
    variables: Mapping[str, Sequence[str]],
    conditions: Sequence[tuple[str, str, Sequence[str]]],
    choices: Mapping[str, Any],
) -> Counter[tuple[Any, ...]]:
    """The people in each (part, arm, response, stratum). With events, the response is a flag.

    Every value is text, and a blank is empty. `variables` has the columns of each role.
    """
    counts: Counter[tuple[Any, ...]] = Counter()
    seen = set()
    for person in people:
        arm, response = person[variables["rows"][0]], person[variables["columns"][0]]
        if not all(_holds(person[name], relation, values) for name, relation, values in conditions):
            continue
        if choices["arms"] and arm not in choices["arms"]:
            continue
        part = ", ".join(f"{name} = {person[name] or 'blank'}" for name in variables["by"])
        stratum = tuple(person[name] for name in variables["strata"])
        if not arm or not all(stratum) or not (response or choices["blank_is_no"]):
            continue
        for subject in ((part, person[name]) for name in variables["id"]):
            if subject in seen:
                raise ValueError(f"the subject {subject[1]} is counted twice")
            seen.add(subject)
        outcome = response in choices["events"] if choices["events"] else response
        count: Any = float(person[variables["weight"][0]]) if variables["weight"] else 1
        counts[part, arm, outcome, stratum] += count
    return +counts


def _holds(value: str, relation: str, values: Sequence[str]) -> bool:
    if relation not in _ORDERS:
        return (value in values) == (relation == "=")
    if not value:
        return False
    number, bound = float(value), float(values[0])
    return (number > bound) - (number < bound) in _ORDERS[relation]
