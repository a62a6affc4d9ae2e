"""From the given values, through the scoring rules, to scores and chosen options."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh._base.arrays import Flags, Floats, Integers
from pygmh._base.labels import natural_order, positions_of, spelling
from pygmh.dif.input.doubts.cells import doubtful_values
from pygmh.dif.input.doubts.evidence import Evidence
from pygmh.dif.input.doubts.findings import SCORING, Finding, Kind
from pygmh.dif.input.doubts.scores import Questions
from pygmh.dif.input.keys import ALREADY_SCORED, OR, Options, as_written, key_by_name
from pygmh.dif.input.long import LongResponses
from pygmh.dif.input.responses import Encoded, GivenResponses, Responses, translated
from pygmh.dif.input.rules import EMPTY, NoScore, ScoringRules, ValueTable, rules_by_item
from pygmh.dif.settings import Settings
from pygmh.dif.tabulate.item_tables import BLANK, NOT_REACHED, OMITTED, Codes

AGAINST_THE_TEST = "its scores run against the test: correct its scoring, or list it in as_is"
"""The note of an item that gets no class."""

_FILLING_RULES = ("zero", "timed")
_MANY_BLANKS, _MANY_FIELD_TEST_BLANKS = 0.4, 0.2
_ANSWERS_THAT_CLEAR, _ANSWERS_JUDGED = 500, 5_000
"""For each item. Most tests are cleared by the first few people, which keeps the checks cheap."""


@dataclass(frozen=True, eq=False)
class ScoredItems:
    responses: Responses
    """In codes from 0 up. A code stands for the score `lowest + step * code`."""
    totals: Integers
    """Indexed `[group, code, item]`."""
    table: ValueTable
    """Values in doubt have no meaning in it."""
    key: dict[str, str] | None
    """Also that of a scoring file's right-or-wrong items."""
    scoring: ScoringRules | None
    lowest: float
    step: float
    declared: Flags
    """The items whose scores the user has vouched for, however rare they are."""
    withheld: dict[int, str]
    """Why an item gets no class, by its position."""
    cautions: tuple[str, ...]
    """On how the blanks and omissions were scored."""


@dataclass(frozen=True, eq=False)
class ValueMeanings:
    """How the values were read, and what is in doubt."""

    encoded: Encoded
    table: ValueTable
    turned: Codes
    findings: list[Finding]


def score_items(
    given: GivenResponses,
    key: Any,
    scoring: Any,
    group: Integers,
    match: Floats | None,
    matching: Flags,
    settings: Settings,
    *,
    by: Integers | None = None,
    blanks: Mapping[str, Sequence[str]] | None = None,
) -> tuple[ScoredItems, ValueMeanings]:
    """Give each value its meaning, question the scores as given, and then reverse and fill in.

    `group` is -1 for the people who are left out, whose responses are still checked. `blanks` has
    the codes that an item's file declares missing, if the reader has kept them.
    """
    items, answers = given.items, key_by_name(key, given.items)
    file = None if scoring is None else ScoringRules.of(scoring)
    rules = rules_by_item(items, answers, file, settings, blanks or {})
    scores_blanks = any(x.table.get(EMPTY, NoScore.BLANK) != NoScore.BLANK for x in set(rules))
    may_be_sparse = not scores_blanks and settings.missing not in _FILLING_RULES
    cells = group.astype(np.intp) + 1, int(group.max()) + 2
    encoded = given.encoded(may_be_sparse, cells)
    table = ValueTable.of(items, encoded, rules, settings.lowest)

    as_is = _listed(settings.as_is, items, "as_is item")
    findings = doubtful_values(table, settings, as_is)
    for finding in findings:
        if finding.cells is not None and finding.kind is not Kind.KEY:
            table = table.without(finding.cells)
    responses = as_given = encoded.coded(table.codes)
    is_reversed = _listed(settings.reverse, items, "reverse item")
    questions = _questions(
        as_given, given.people, table, settings, ~as_is, matching, is_reversed, match
    )
    against = np.zeros_like(as_is) if questions is None else questions.against
    if questions is not None and file is None:
        findings, against = _together(findings, list(questions.findings())), against & ~matching

    turned = table.turned(is_reversed)
    has_omissions = (table.codes[table.counts > 0] < BLANK).any()
    cautions: list[str] = []
    if is_reversed.any() or has_omissions or settings.missing in _FILLING_RULES:
        floors = table.floors(turned, settings.min_score)
        responses = _filled_in(as_given, turned, floors, settings.missing, by)
        cautions += _on_raised_omissions(table, floors, settings)
    if settings.missing in _FILLING_RULES:
        cautions += _on_filled_blanks(given, as_given, responses, settings)
    histogram = encoded.histogram if responses is encoded.matrix else responses.histogram(*cells)
    automatic = [file is not None and file.name_of(spelling(x)) in file.automatic for x in items]
    scored = ScoredItems(
        responses,
        np.swapaxes(histogram[:, 1:], 0, 1).astype(np.intp),
        table,
        answers if file is None else _key_in(table),
        file,
        table.lowest,
        table.step,
        (table.is_declared & ~np.array(automatic)) | as_is,
        dict.fromkeys(np.flatnonzero(against).tolist(), AGAINST_THE_TEST),
        tuple(cautions),
    )
    return scored, ValueMeanings(encoded, table, turned, findings)


def for_other_groups(scored: ScoredItems, group: Integers) -> ScoredItems:
    """The same scores, totalled by another grouping variable."""
    histogram = scored.responses.histogram(group.astype(np.intp) + 1, int(group.max()) + 2)
    return replace(scored, totals=np.swapaxes(histogram[:, 1:], 0, 1).astype(np.intp))


def _listed(names: Sequence[str] | None, items: Sequence[Hashable], role: str) -> Flags:
    is_listed = np.zeros(len(items), bool)
    if names:
        is_listed[positions_of(names, items, role, "the items")] = True
    return is_listed


def _questions(
    responses: Responses, people: int, table: ValueTable, settings: Settings, *about: Any
) -> Questions | None:
    """None where a few people are enough to show that nothing is amiss."""
    judged, matching, is_reversed, match = about
    given, signs = int(table.counts[table.is_scored].sum()), np.where(is_reversed, -1, 1)

    def of(answers: int) -> Questions:
        evidence = Evidence.of(responses, people, given, answers)
        return Questions(evidence, table, settings, judged, matching, signs, match)

    has_two_scores = len(np.unique(table.codes[table.is_scored])) <= 2
    is_clear = not given or (has_two_scores and of(_ANSWERS_THAT_CLEAR).is_clear)
    return None if is_clear else of(_ANSWERS_JUDGED)


def _together(of_values: list[Finding], of_scores: list[Finding]) -> list[Finding]:
    """Where options stand beside codes, only a scoring file says all that is needed."""
    kinds = {finding.kind for finding in (*of_values, *of_scores)}
    if Kind.KEY in {finding.kind for finding in of_values} or Kind.WORDS in kinds:
        # Most of the test has no scores yet, so the rest of it is no evidence of direction.
        of_scores = [x for x in of_scores if x.kind in (Kind.NO_ITEM, Kind.OPTIONS)]
    found = [*of_values, *of_scores]
    if Kind.OPTIONS in kinds and Kind.CREDIT_CODES in kinds:
        return [x if x.kind is Kind.NO_ITEM else replace(x, remedies=(SCORING,)) for x in found]
    return found


def _filled_in(
    responses: Responses, turned: Codes, floors: Codes, missing: str, by: Integers | None
) -> Responses:
    """An omission gets its item's lowest score, on a reversed item too."""
    table = turned.copy()
    table[:, OMITTED] = floors
    if missing in _FILLING_RULES:
        table[:, BLANK] = floors
    filled = translated(responses, table)
    if missing == "timed":
        is_reached = (responses.codes >= 0) | (responses.codes == OMITTED)
        is_reached = np.logical_or.accumulate(is_reached[:, ::-1], axis=1)[:, ::-1]
        filled.codes[~is_reached] = NOT_REACHED
    if missing in _FILLING_RULES and by is not None:
        # An item that nobody with some form answered was not on that form.
        is_answered = pd.DataFrame(responses.codes != BLANK).groupby(by).transform("any")
        filled.codes[~is_answered.to_numpy()] = BLANK
    has_gaps = floors.any() and (filled.codes == NOT_REACHED).any()
    highest = max(int(filled.codes.max(initial=0)), int(floors.max()) if has_gaps else 0)
    return replace(filled, highest=highest, floors=floors if has_gaps else None)


def _key_in(table: ValueTable) -> dict[str, str] | None:
    """The right answers of the items that a scoring file marks 0 or 1."""
    key = {}
    for item, rules in zip(table.items, table.rules, strict=True):
        scored = {value: x for value, x in rules.table.items() if isinstance(x, float) and value}
        has_options = rules.scores == {0, 1} and len(scored) > 2
        right = OR.join(value for value, score in scored.items() if score)
        key[spelling(item)] = right if has_options else ALREADY_SCORED
    return key if set(key.values()) != {ALREADY_SCORED} else None


def _on_raised_omissions(table: ValueTable, floors: Codes, settings: Settings) -> Iterator[str]:
    """An item on which nobody earned a 0 looks like one whose scale begins at 1."""
    no_answer = (OMITTED, NOT_REACHED, *[BLANK] * (settings.missing in _FILLING_RULES))
    is_raised = (floors > floors.min()) & ~(table.is_declared | table.is_keyed)
    is_raised &= (np.isin(table.codes, no_answer) & (table.counts > 0)).any(axis=1)
    if is_raised.any():
        items = text.listing([table.items[item] for item in np.flatnonzero(is_raised).tolist()])
        lowest = table.score_of(int(floors.min()))
        yield (
            f"Nobody has the score {lowest:g} on {items}, so an omission there got the item's own "
            f"lowest score. If every scale begins at {lowest:g}, give `min_score={int(lowest)}`."
        )


def _on_filled_blanks(
    given: GivenResponses,
    as_given: Responses,
    filled: Responses,
    settings: Settings,
) -> Iterator[str]:
    names = [spelling(item) for item in given.items]
    shares = ((as_given.codes == BLANK) & (filled.codes >= 0)).mean(axis=0)
    is_studied = np.isin(names, settings.field_test or ())
    is_diluted = shares > np.where(is_studied, _MANY_FIELD_TEST_BLANKS, _MANY_BLANKS)
    if is_diluted.any():
        yield (
            f"Many people have a blank on {text.listing(np.compress(is_diluted, names).tolist())}, "
            f"and `missing={settings.missing!r}` counted it as omitted. If they were not given the "
            "item, that understates its DIF: name their form or booklet in `by`."
        )
    if settings.missing == "timed" and isinstance(given.source, LongResponses):
        yield (
            f"Long data have no order of items, so {', '.join(names[:3])} were taken as the first "
            f"and {names[-1]} as the last. If that is wrong, list the items in the test's order."
        )


@dataclass(frozen=True, eq=False)
class ChosenOptions:
    labels: tuple[str, ...]
    """The options that anybody chose, as written and in natural order."""
    is_right: Flags
    chosen: Integers
    """Each person's position in `labels`, or -1 for a blank or a declared code."""


def chosen_options(
    encoded: Encoded, table: ValueTable, key: Mapping[str, str]
) -> Iterator[ChosenOptions | None]:
    """One for each item, or None where it holds scores."""
    for item, name in enumerate(table.items):
        if key[spelling(name)].casefold() == ALREADY_SCORED:
            yield None
            continue
        answers = {int(x): table.value(item, x) for x in np.flatnonzero(table.is_scored[item, :-1])}
        option_of = Options.of(answers, key[spelling(name)]).of_answer
        first: dict[float | str, int] = {}
        for place in sorted(answers, key=lambda place: as_written(answers[place])):
            first.setdefault(option_of[place], place)
        label = {option: as_written(answers[place]) for option, place in first.items()}
        in_order = sorted(label, key=lambda option: natural_order(label[option].casefold()))
        number = {option: position for position, option in enumerate(in_order)}
        of_place = np.full(table.counts.shape[1], -1)
        of_place[list(answers)] = [number[option_of[place]] for place in answers]
        is_right = table.score[item, [first[option] for option in in_order]] > 0
        labels = tuple(label[option] for option in in_order)
        yield ChosenOptions(labels, is_right, of_place[encoded.places(item)])
