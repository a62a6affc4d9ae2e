"""The first question: is each value a score? Only the values and their counts are read."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from pygmh._base import limits, text
from pygmh._base.arrays import Flags
from pygmh._base.labels import answer_form, natural_order
from pygmh.dif.input.doubts.findings import SCORING, Finding, Kind, Remedy, quoted, spellings
from pygmh.dif.input.keys import OR, as_written, doubtful_spellings
from pygmh.dif.input.rules import UNKNOWN, ValueTable
from pygmh.dif.input.scoring import FINEST_STEP, Scoring

LEAVE_OUT = Remedy("Leave a column that is no item out of", "items")
CODE_WORDS = re.compile(
    r"omit(ted)?|blank|missing|skip(ped)?|nr|dk|no (answer|response)|unanswered"
    r"|not (answered|reached|administered)|#[a-z/0]+[!?]|\.[a-z]|[-–—*?_~#]+"
)
USUAL_CODES = re.compile(r"-?(9*[6-9]|66+|77+|88+)")

_MEANINGS = {
    "missing_codes": "For an item that was not given, or a refusal, use",
    "omitted": "For a skipped answer that counts as wrong, use",
    "not_reached": "For an item that was not reached, use",
}
_LETTERED_OPTIONS = ("abcdefgh", "fghjk", "tf", "yn")
_MOST_LETTERS = 6
_MOST_SCORES = 20
_MOST_CODES = 6
_LOWEST_CREDIT_CODE = 10
_ANSWERS_THAT_TEST_A_KEY = 50
_TELLING_GAP = 25
"""If the counts on both sides of a gap multiply to this, about five people would have filled it."""


def doubtful_values(table: ValueTable, settings: Scoring, as_is: Flags) -> list[Finding]:
    """The values that are no scores, or that may not be."""
    is_plain = ~(table.is_declared | table.is_keyed)
    is_unknown = (table.kind == UNKNOWN) & (table.counts > 0)
    scores = np.where(table.is_scored & ~table.is_keyed[:, np.newaxis], table.score, np.nan)
    least = table.lowest if settings.min_score is None else settings.min_score
    most = settings.max_score or np.inf
    found = list(_of_keys(table, as_is, settings))
    if (undeclared := is_unknown & ~is_plain[:, np.newaxis]).any():
        evidence = f"{{has}} {_the_values(table, undeclared)}, which the rules leave out"
        remedy = Remedy("Add a rule for each value, or leave out a column that is no item")
        found.append(Finding.about(Kind.UNDECLARED, table.items, undeclared, evidence, remedy))

    words = is_unknown & is_plain[:, np.newaxis]
    fractions = (np.nan_to_num(scores, posinf=0, neginf=0) % FINEST_STEP > 0) & is_plain[
        :, np.newaxis
    ]
    is_odd = words | fractions | ((scores > limits.ITEM_SCORE) & is_plain[:, np.newaxis])
    is_no_item = is_odd.sum(axis=1) > _MOST_SCORES
    # Each item's answers in writing are words too, but then most columns have them.
    is_no_item &= ~words.any(axis=1) | (2 * words.any(axis=1).sum() <= len(words))
    if is_no_item.any():
        cells = is_no_item[:, np.newaxis] & (table.counts > 0)
        evidence = "{has} many different values, as an id, a total or a measurement would"
        found.append(Finding.about(Kind.NO_ITEM, table.items, cells, evidence, LEAVE_OUT))
        scores[is_no_item], words[is_no_item], fractions[is_no_item] = np.nan, False, False
    if fractions.any():
        evidence = f"{{has}} {_the_values(table, fractions)}, and not whole, half or quarter points"
        cells = fractions.any(axis=1, keepdims=True) & table.is_scored
        found.append(Finding.about(Kind.FRACTIONS, table.items, cells, evidence, SCORING))
        scores[cells] = np.nan

    is_in_words = (words.sum(axis=1) > 1) & (words.sum(axis=1) >= table.is_scored.sum(axis=1))
    is_in_words |= words.any(axis=1) & ~table.is_scored.any(axis=1)
    if is_in_words.any():
        cells = is_in_words[:, np.newaxis] & (words | table.is_scored)
        evidence = f"{{has}} {_the_values(table, cells & words)}, which are no numbers"
        key = Remedy("If they are options, give the right ones in", "key")
        found.append(Finding.about(Kind.WORDS, table.items, cells, evidence, key, _IF_STEPS))
        scores[is_in_words], words[is_in_words] = np.nan, False

    is_low = scores < least
    is_signed = bool(is_low.any()) and _continues_the_scale(scores)
    if is_signed:
        found.append(_below_the_scale(table, is_low, settings))
    codes = words | (is_low & (not is_signed)) | (scores > most)
    if settings.max_score is None:
        judged = np.where((is_plain & ~as_is)[:, np.newaxis] & ~is_low, scores, np.nan)
        # Options and two-digit codes stand side by side in TIMSS, and are no like items.
        has_small = (judged < _LOWEST_CREDIT_CODE).any(axis=1, keepdims=True)
        far = _beyond_a_gap(np.where(has_small, judged, np.nan), table.counts, lowest_code=7)
        far |= _beyond_a_gap(np.where(has_small, np.nan, judged), table.counts, lowest_code=7)
        far |= is_plain[:, np.newaxis] & (scores > table.lowest + limits.ITEM_SCORE)
        is_coded = np.asarray(far.any(axis=1) & ~(scores < _LOWEST_CREDIT_CODE).any(axis=1))
        if is_coded.any():
            cells = is_coded[:, np.newaxis] & table.is_scored
            evidence = f"{{has}} {_the_values(table, cells)}, which look like codes for scores"
            found.append(Finding.about(Kind.CREDIT_CODES, table.items, cells, evidence, SCORING))
        codes |= far & ~is_coded[:, np.newaxis]
        # An item that nobody was given has nothing but the other items' codes.
        is_same = np.isin(judged, scores[codes])
        codes |= is_same & (is_same | np.isnan(scores)).all(axis=1, keepdims=True)
    if codes.any():
        found.append(codes_found(table, codes, settings, "outside the scale of scores"))
    return found


_IF_STEPS = Remedy("If they are the steps of a scale, give each its score in", "recode")


def codes_found(table: ValueTable, cells: Flags, settings: Scoring, why: str) -> Finding:
    """The lists of codes hold for every item, so they are no remedy for another item's score."""
    codes = _written(table, cells)
    elsewhere = set(map(answer_form, _written(table, table.is_scored & ~cells)))
    # A label such as "1 - never" is a score, and a comma would split a code in two.
    is_listable = not any(re.search(r"\d.*[^\W\de]{2}|,", code) for code in codes)
    remedies: Sequence[Remedy] = [SCORING]
    if len(codes) > _MOST_CODES:
        remedies = [
            Remedy("If a row holds totals and no person, name it in", "drop_lines"),
            SCORING,
        ]
    elif is_listable and elsewhere.isdisjoint(map(answer_form, codes)):
        remedies = [
            Remedy(words, setting, spellings(getattr(settings, setting), codes))
            for setting, words in _MEANINGS.items()
        ]
        if len(codes) > 1:
            remedies.append(Remedy("If they differ in meaning, put each in its own list"))
    evidence = f"{{has}} {_the_values(table, cells)}, {why}"
    return Finding.about(Kind.CODE, table.items, cells, evidence, *remedies)


def _written(table: ValueTable, cells: Flags) -> list[str]:
    values = {as_written(table.value(item, place)) for item, place in np.argwhere(cells)}
    return sorted(values, key=natural_order)


def _the_values(table: ValueTable, cells: Flags) -> str:
    values = [value[:40] for value in _written(table, cells)]
    which = f"the value{'s' * (len(values) > 1)} {text.listing(values)}"
    return f"{which} in {text.counted(table.counts[cells].sum(), 'cell')}"


def _continues_the_scale(scores: np.ndarray) -> bool:
    """Whether the low values run on from the others, as on a scale from -2 to 2."""
    distinct = np.unique(scores[~np.isnan(scores)])
    below = distinct[distinct <= distinct[distinct >= 0].min(initial=np.inf)]
    return (
        bool(-distinct[0] <= distinct[-1] and np.diff(below).max(initial=0) <= 1)
        and distinct[0] < 0
    )


def _below_the_scale(table: ValueTable, cells: Flags, settings: Scoring) -> Finding:
    bound = math.floor(table.score[cells].min())
    remedies = [
        Remedy(f"If the scale goes down to {bound}, say so with", "min_score", (str(bound),))
    ]
    if len(_written(table, cells)) == 1:
        remedies += codes_found(table, cells, settings, "").remedies
    evidence = f"{{has}} {_the_values(table, cells)}, below the lowest score"
    return Finding.about(Kind.OUT_OF_RANGE, table.items, cells, evidence, *remedies)


def _beyond_a_gap(numbers: np.ndarray, counts: np.ndarray, lowest_code: int) -> Flags:
    """The numbers far above an item's others, and the usual codes above a gap in its scale.

    A small sample leaves gaps in one item's scores, so its scale is that of the like items: those
    with about as many values. `numbers` is NaN where there is none.
    """
    beyond = np.zeros(numbers.shape, bool)
    sizes = np.count_nonzero(~np.isnan(numbers), axis=1)
    for size in set(sizes[(numbers >= 5).any(axis=1)].tolist()):
        is_like = ~np.isnan(numbers) & ((sizes < 2 * size) & (2 * sizes > size))[:, np.newaxis]
        scale, level = np.unique(numbers[is_like], return_inverse=True)
        people, widest = np.bincount(level, counts[is_like]), 1.0
        for k, (below, above) in enumerate(pairwise(scale)):
            is_far = above > 2 * below + 2 and above >= 5 and below > 0
            are_usual = above + (k + 2 < len(scale)) >= lowest_code and all(
                map(is_usual_code, scale[k + 1 :])
            )
            is_telling = people[k] * people[k + 1] >= _TELLING_GAP and below > 0
            if above - below > widest and (is_far or (are_usual and is_telling)):
                beyond |= (sizes == size)[:, np.newaxis] & (numbers >= above)
                break
            # Scores may go up in twos or fives.
            widest = max(widest, above - below) if below == 0 else widest
    return beyond


def is_usual_code(number: float) -> bool:
    return bool(USUAL_CODES.fullmatch(f"{number:.15g}"))


def _of_keys(table: ValueTable, as_is: Flags, settings: Scoring) -> Iterator[Finding]:
    """A key that nobody chose, and answers that must not be scored wrong unasked."""
    judged = table.is_keyed & ~as_is
    if not judged.any():
        return
    answers = table.is_scored & judged[:, np.newaxis]
    is_right = answers & (table.score == 1)
    is_unheard = (table.counts * answers).sum(axis=1) >= _ANSWERS_THAT_TEST_A_KEY
    if (is_unheard := is_unheard & ~is_right.any(axis=1)).any():
        keys = spellings(table.rules[item].key for item in np.flatnonzero(is_unheard).tolist())
        cells = answers & is_unheard[:, np.newaxis]
        evidence = (
            f"{{has}} a key that nobody chose ({quoted(keys)}), among {_the_values(table, cells)}"
        )
        remedy = Remedy(
            f"Correct the key, which needs an answer for each of the {len(table.items)} items. "
            f"Write several right answers as A{OR}C, and 'scored' for an item that holds scores"
        )
        yield Finding.about(Kind.KEY, table.items, cells, evidence, remedy)
    codes = np.zeros_like(answers)
    numbers = np.full(answers.shape, np.nan)
    for item in np.flatnonzero(judged).tolist():
        values = table.values[item]
        twins = doubtful_spellings(table.rules[item].options(values), values, table.counts[item])
        if not set(twins) <= set(map(as_written, str(table.rules[item].key).split(OR))):
            cells = is_right & (np.arange(len(judged)) == item)[:, np.newaxis]
            remedy = Remedy(f"If they are one answer, write the key as {OR.join(twins)}")
            evidence = f"{{has}} the answers {quoted(twins)}, which its key would credit alike"
            yield Finding.about(Kind.KEY, table.items, cells, evidence, remedy, SCORING)
        forms = {
            place: answer_form(values[place]) for place in np.flatnonzero(answers[item]).tolist()
        }
        codes[item, _unlike_the_options(forms, set(np.flatnonzero(is_right[item])))] = True
        small = {x for x in forms.values() if isinstance(x, float) and x in range(6)}
        is_numbered = all(x - 1 in small for x in small if x > 1)
        if is_numbered and all(
            isinstance(x, str) or x in range(10) or is_usual_code(x) for x in forms.values()
        ):
            numbers[item, list(forms)] = [
                x if isinstance(x, float) else np.nan for x in forms.values()
            ]
    codes |= _beyond_a_gap(numbers, table.counts, lowest_code=6) & ~is_right
    if codes.any():
        yield codes_found(table, codes, settings, "unlike the options")


def _unlike_the_options(forms: dict[int, float | str], right: set[int]) -> list[int]:
    """The usual words for no answer, and what strays from options that are letters or numbers."""
    keys = [forms[place] for place in right]
    letters = {x for x in forms.values() if isinstance(x, str) and len(x) == 1 and x.isalpha()}
    options = max((letters & set(run) for run in _LETTERED_OPTIONS), key=len)
    is_lettered = (
        set(keys) <= options and max(len(letters - options), 1) < len(options) <= _MOST_LETTERS
    )
    is_lettered &= not {"ab", "o"} <= set(forms.values())  # Blood groups.
    is_numbered = set(forms.values()) >= {1, 2} and 0 not in forms.values()
    is_numbered &= all(key in range(1, 10) for key in keys)
    has_marks = (
        any(isinstance(key, str) and CODE_WORDS.fullmatch(key) for key in keys) or "+" in keys
    )

    def is_code(form: float | str) -> bool:
        if isinstance(form, float):
            is_alone = sum(isinstance(x, float) for x in forms.values()) == 1
            return is_lettered or (is_alone and is_usual_code(form)) or (is_numbered and form < 0)
        is_stray = is_numbered and form in letters
        is_stray |= is_lettered and (form == "none" or (form in letters and form not in options))
        return is_stray or (bool(CODE_WORDS.fullmatch(form)) and not has_marks)

    return [place for place, form in forms.items() if place not in right and is_code(form)]
