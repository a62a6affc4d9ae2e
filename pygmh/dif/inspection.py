"""The item analysis that comes before DIF: each value's people, and every doubt about them."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits, text
from pygmh._base.arrays import Flags, Floats, ratio
from pygmh._base.labels import answer_form, natural_order, spelling, tidy_label
from pygmh.dif.input.doubts.cells import CODE_WORDS, is_usual_code
from pygmh.dif.input.doubts.evidence import ByScore, Evidence
from pygmh.dif.input.doubts.findings import Finding, Kind, in_order
from pygmh.dif.input.doubts.match_codes import codes_in_match
from pygmh.dif.input.keys import as_written
from pygmh.dif.input.people import external_scores
from pygmh.dif.input.responses import Encoded, GivenResponses
from pygmh.dif.input.rules import (
    AUTOMATIC,
    CLASS_RULE,
    IN_DOUBT,
    KINDS,
    UNKNOWN,
    NoScore,
    ValueTable,
)
from pygmh.dif.input.sample import matching_items
from pygmh.dif.input.scored import ScoredItems, ValueMeanings, score_items
from pygmh.dif.settings import Settings
from pygmh.dif.tabulate.item_tables import BLANK

_NO_SCORES = {code: str(name) for name, code in KINDS.items()}
_CHOICES = Kind.OPTIONS, Kind.WORDS, Kind.KEY, Kind.DISORDER
"""Where the values may be options, of which one is right."""
_LONGEST_CODE = 3
_ROWS_IN_A_NOTEBOOK = 400
_LEGEND = (
    "The rest of the test is a person's score on the other items, prorated for blanks. Its mean "
    "should rise with the score. Here a value in doubt has its suggested score, or is a blank."
)


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """The result of `inspect_items`. Printing it gives the doubts, and then the evidence.

    Examples:
        >>> import pandas as pd, pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> inspection = pygmh.inspect_items(pd.read_csv(DEMO).filter(like="Q"))
        >>> inspection.values[["item", "value", "score"]].head(2)
          item value score
        0   Q1     0     0
        1   Q1     1     1
    """

    items: pd.DataFrame
    """For each item: the `people` with a score, their `mean`, and the `item_rest_correlation`."""
    values: pd.DataFrame
    """A draft of the scoring rules, with a row for each `item` and `value`.

    The `score` is `?` for a value in doubt, beside a `suggestion` and the `doubt`. The evidence is
    the number of `people` and their `mean_rest`, on the rest of the test.
    """
    findings: tuple[Finding, ...]
    """Every doubt, the likeliest cause first."""
    reliability: float
    """Cronbach's alpha."""
    people: int

    def summary(self) -> str:
        """The size and reliability of the test, and every doubt."""
        size = f"{text.counted(len(self.items), 'item')}, {text.people(self.people)}"
        alpha = text.number(self.reliability, 2) or "undefined"
        lines = [f"{size}. The reliability (Cronbach's alpha) is {alpha}."]
        if not self.findings:
            return text.wrapped([*lines, "No value is in doubt."])
        doubts = "In doubt, with the likeliest cause first:"
        # A list of items is one word, which must stay whole to be copied.
        wrapper = textwrap.TextWrapper(
            text.WIDTH, "- ", "  ", break_long_words=False, break_on_hyphens=False
        )
        return "\n".join(
            [*lines, doubts, *(wrapper.fill(text.printable(x)) for x in self.findings)]
        )

    def _cells(self) -> dict[str, list[str]]:
        rows = self.values
        is_first = ~rows["item"].duplicated()
        cells = {
            "item": rows["item"].where(is_first, ""),
            "item-rest r": rows["item_rest_correlation"].where(is_first).map(_two_decimals),
            "value": rows["value"].replace("", "(empty)").str.slice(0, 30),
            "people": rows["people"].map("{:,}".format),
            "mean rest": rows["mean_rest"].map(_two_decimals),
            "score": rows["score"].map(str),
            "suggestion": rows["suggestion"].map(str),
            **({"label": rows["label"].str.slice(0, 24)} if "label" in rows else {}),
        }
        return {name: column.tolist() for name, column in cells.items() if column.ne("").any()}

    def __repr__(self) -> str:
        return "\n\n".join(
            [self.summary(), text.columns(self._cells()), textwrap.fill(_LEGEND, text.WIDTH)]
        )

    def _repr_html_(self) -> str:
        table = pd.DataFrame(self._cells()).to_html(index=False, max_rows=_ROWS_IN_A_NOTEBOOK)
        # The class keeps MathJax from reading dollar signs in names as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><pre>{escape(self.summary())}</pre>'
            f"{table}<p>{_LEGEND}</p></div>"
        )


def _two_decimals(value: float) -> str:
    return text.number(value, 2)


def inspect(
    responses: Any,
    key: Any,
    scoring: Any,
    match: Any,
    settings: Settings,
    blanks: Mapping[str, Sequence[str]] | None = None,
) -> Inspection:
    """`blanks` has the codes that each item's file declares missing."""
    settings = settings.resolved(has_match=match is not None)
    given = GivenResponses.of(responses)
    scores = None if match is None else external_scores(given, match, settings.match_codes)
    matching = matching_items(given.items, settings, has_match=match is not None)
    everyone = np.zeros(given.people, np.intp)
    scored, reading = score_items(
        given, key, scoring, everyone, scores, matching, settings, blanks=blanks
    )
    findings = list(reading.findings)
    if scores is not None:
        name = str(getattr(match, "name", "match"))
        findings += codes_in_match(scores, name, scored, settings.match_codes)
    findings = in_order(findings)

    table, in_test = reading.table, matching | (match is not None)
    doubt = np.full(table.counts.shape, "", object)
    for finding in reversed(findings):
        if finding.cells is not None:
            doubt[finding.cells] = finding.kind
    suggested, shown = np.full(doubt.shape, "", object), scored
    if (doubt != "").any():
        suggested = _suggestions(reading, doubt, in_test)
        rules = _as_rules(table, np.where(doubt != "", suggested, _meanings(reading)))
        as_suggested = Settings(missing=settings.missing)
        shown, _ = score_items(given, None, rules, everyone, None, in_test, as_suggested)
    analysis = _ItemAnalysis.of(shown, given.people, in_test)
    meanings = np.where(doubt != "", IN_DOUBT, _meanings(reading))
    is_automatic = ~scored.declared & (table.kind != UNKNOWN).all(axis=1, where=table.counts > 0)
    is_automatic &= (scored.totals[0] > 0).sum(axis=0) > 2
    rows, mean_rest = [], analysis.mean_rest(reading.encoded)
    is_omission = analysis.are_omissions(table, suggested == NoScore.BLANK, mean_rest)
    suggested[is_omission] = NoScore.OMITTED.value
    # Of two such codes, one is for an item not reached, and only the codebook says which.
    suggested[is_omission & (is_omission.sum(axis=1, keepdims=True) > 1)] = "omitted or not_reached"
    for item, name in enumerate(map(spelling, table.items)):
        for value, place in _values_in_order(table, item):
            rows.append(
                {
                    "item": name,
                    "value": value,
                    "score": meanings[item, place],
                    "suggestion": suggested[item, place],
                    "doubt": str(doubt[item, place]),
                    "people": table.counts[item, place],
                    "mean_rest": mean_rest[item, place],
                    "item_rest_correlation": analysis.correlation[item],
                    CLASS_RULE: AUTOMATIC if is_automatic[item] else "",
                }
            )
    items = {
        "item": list(map(spelling, table.items)),
        "people": shown.totals.sum(axis=(0, 1)),
        "mean": analysis.means,
        "item_rest_correlation": analysis.correlation,
    }
    values = pd.DataFrame(rows).astype({"score": object, "suggestion": object})
    return Inspection(pd.DataFrame(items), values, tuple(findings), analysis.alpha, given.people)


@dataclass(frozen=True, eq=False)
class _ItemAnalysis:
    """The evidence that a run's questions rest on, for everyone and in the items' own points."""

    evidence: Evidence
    in_test: Flags
    lowest: float
    step: float

    @classmethod
    def of(cls, scored: ScoredItems, people: int, in_test: Flags) -> "_ItemAnalysis":
        evidence = Evidence.of(scored.responses, people, int(scored.totals.sum()))
        return cls(evidence, in_test & (evidence.answers > 0), scored.lowest, scored.step)

    @cached_property
    def means(self) -> Floats:
        means = self.lowest + self.step * self.evidence.means
        return np.where(self.evidence.answers > 0, means, np.nan)

    @cached_property
    def correlation(self) -> Floats:
        by_score = ByScore(self.evidence, self.evidence.rest(self.in_test * 1))
        return np.where(
            by_score.cells.by_item(by_score.standing**2) > 0, by_score.correlation, np.nan
        )

    def mean_rest(self, encoded: Encoded) -> Floats:
        """For each value of each item, also where it has no score."""
        means, width = np.where(self.in_test, self.means, 0), encoded.counts.shape[1]
        found = np.empty(encoded.counts.shape)
        for item, rest in enumerate(self.evidence.rest_by_item(self.in_test * 1)):
            is_known = ~np.isnan(rest)
            places = encoded.places(item)[self.evidence.people][is_known].astype(np.intp) % width
            sums, people = (np.bincount(places, x, width) for x in (rest[is_known], None))
            found[item] = self.step * ratio(sums, people) + means.sum() - means[item]
        return found

    def are_omissions(self, table: ValueTable, codes: Flags, mean_rest: Floats) -> Flags:
        """Those who skip a test's item are weak on the others. Those not given it are average."""
        by_value, found = defaultdict(list), np.zeros_like(codes)
        for item, place in np.argwhere(codes & ~np.isnan(mean_rest)):
            by_value[answer_form(table.value(item, place))].append((item, place))
        means = np.where(self.in_test, self.means, 0)
        distance = mean_rest - (means.sum() - means)[:, np.newaxis]
        for cells in (tuple(np.transpose(each)) for each in by_value.values()):
            spread = self.step * np.nanstd(self.evidence.rest(self.in_test * 1))
            found[cells] = np.average(distance[cells], weights=table.counts[cells]) < -spread / 4
        return found

    @cached_property
    def alpha(self) -> float:
        """With blanks, that of a test of the usual length, from the pairs that were answered."""
        cells = self.evidence.only(self.in_test[self.evidence.item])
        answered, squares = cells.by_person(None), (cells.deviations**2).sum()
        pairs = answered @ (answered - 1)
        if not (pairs and squares):
            return math.nan
        covariance = ((cells.by_person(cells.deviations) ** 2).sum() - squares) / pairs
        length, variance = answered[answered > 0].mean(), squares / answered.sum()
        return float(ratio(length * covariance, variance + (length - 1) * covariance))


def _values_in_order(table: ValueTable, item: int) -> list[tuple[str, int]]:
    values = (
        (as_written(table.value(item, x)), int(x)) for x in np.flatnonzero(table.counts[item])
    )
    return sorted(values, key=lambda pair: (not pair[0], natural_order(pair[0])))


def _meanings(reading: ValueMeanings) -> Any:
    """Each value's score or kind, as a scoring file would give it."""
    table = reading.table
    turned = np.take_along_axis(reading.turned, table.codes.astype(np.intp), axis=1)
    meanings = np.full(turned.shape, "", object)
    for item, place in np.argwhere(table.counts > 0):
        code = turned[item, place]
        meanings[item, place] = _NO_SCORES.get(code) or tidy_label(table.score_of(float(code)))
    return meanings


def _as_rules(table: ValueTable, meanings: Any) -> dict[str, dict[str, Any]]:
    """A value that has no meaning yet counts as a blank."""
    return {
        spelling(name): {
            value: NoScore.BLANK if meanings[item, place] == "" else meanings[item, place]
            for value, place in _values_in_order(table, item)
        }
        for item, name in enumerate(table.items)
    }


def _suggestions(reading: ValueMeanings, doubt: Any, in_test: Flags) -> Any:
    """The likeliest score of each value in doubt, or nothing where the data give no hint."""
    table, suggested = reading.table, np.full(doubt.shape, "", object)
    for item in np.flatnonzero((doubt != "").any(axis=1)):
        places = np.flatnonzero(doubt[item] != "")
        forms = {place: answer_form(table.value(item, place)) for place in places}
        for place, form in forms.items():
            alike = [x for other, x in forms.items() if doubt[item, other] == doubt[item, place]]
            suggested[item, place] = _suggestion(doubt[item, place], form, alike)
    is_option = np.isin(doubt, _CHOICES) & (suggested == "")
    # Long words that the items share are the steps of a scale, whose order only a reader knows.
    words = [str(table.value(*cell)) for cell in np.argwhere(is_option)]
    if 2 * len(set(words)) < len(words) and max(map(len, words)) > _LONGEST_CODE + 2:
        return suggested
    if is_option.any():
        meanings = np.where(doubt != "", suggested, _meanings(reading))
        is_right = _likeliest_key(reading, is_option, meanings, in_test)
        suggested[is_option] = is_right[is_option].astype(int).tolist()
    return suggested


def _suggestion(kind: Kind, form: float | str, alike: list[float | str]) -> Any:
    """`alike` has all the item's values that are in the same doubt."""
    numbers = sorted(x for x in alike if isinstance(x, float))
    if isinstance(form, str):
        is_code = kind is Kind.CODE and len(form) <= _LONGEST_CODE
        return str(NoScore.BLANK) if is_code or CODE_WORDS.fullmatch(form) else ""
    if kind is Kind.CODE or (kind is Kind.CREDIT_CODES and is_usual_code(form) and form > 90):
        return str(NoScore.BLANK)
    by_kind = {
        Kind.REVERSED: numbers[0] + numbers[-1] - form,
        Kind.OUT_OF_RANGE: form,
        Kind.FRACTIONS: numbers.index(form),
        # In TIMSS and PIRLS, the first digit is the score, and 7 stands for 0.
        Kind.CREDIT_CODES: form // 10 % 7 if form < 80 else "",
    }
    return tidy_label(by_kind[kind]) if by_kind.get(kind, "") != "" else ""


def _likeliest_key(
    reading: ValueMeanings, is_option: Flags, meanings: Any, in_test: Flags
) -> Flags:
    """Start from each item's commonest option, and move to the one that the ablest people chose."""
    table, encoded = reading.table, reading.encoded
    scores = pd.DataFrame(meanings).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    best = (table.counts * is_option).argmax(axis=1)
    for _ in range(2):
        is_right = is_option & (np.arange(is_option.shape[1]) == best[:, np.newaxis])
        current = np.where(is_option, is_right, scores)
        steps = np.rint(current - np.nanmin(current)).clip(max=limits.ITEM_SCORE)
        responses = encoded.coded(np.nan_to_num(steps, nan=BLANK).astype(np.int8))
        evidence = Evidence.of(responses, encoded.people, int(table.counts[steps >= 0].sum()))
        analysis = _ItemAnalysis(evidence, in_test & (evidence.answers > 0), 0, 1)
        rest, people = np.nan_to_num(analysis.mean_rest(encoded)), table.counts * is_option
        overall = (people * rest).sum(axis=1) / people.sum(axis=1).clip(1)
        # The covariance with choosing an option, which a few able people cannot make large.
        covariance = people * (rest - overall[:, np.newaxis])
        best = np.where(is_option, covariance, -np.inf).argmax(axis=1)
    return np.asarray(is_option & (np.arange(is_option.shape[1]) == best[:, np.newaxis]))
