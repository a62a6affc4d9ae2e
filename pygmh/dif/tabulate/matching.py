"""Who is matched with whom: booklets, prorated scores and matching scores."""

from dataclasses import dataclass, replace

import numpy as np

from pygmh._base.arrays import Flags, Floats, Integers, compact, ratio
from pygmh.dif.input.responses import Responses
from pygmh.dif.tabulate.item_tables import ItemTotals, Matching
from pygmh.dif.tabulate.layouts import runs_of_people

# A half rounds up, however the arithmetic rounded on the way to it.
_HALF = 0.5 + 1e-9


@dataclass(frozen=True, eq=False)
class Proration:
    """The people whose matching score is estimated, because they left blanks in their booklet."""

    people: Integers
    booklet: Integers
    """The row of `booklets` for each of these people."""
    booklets: Flags
    """Indexed `[booklet, item]`."""
    means: Floats
    points: Integers
    """Each item's highest score less its lowest."""
    is_bank: bool = False

    def estimates(self, responses: Responses, anchors: Flags, sums: Integers) -> Integers:
        by_item = np.column_stack([self.means, self.points]) * anchors[:, np.newaxis]
        own_means, own_points = responses.answered_sums(self.people, by_item).T
        all_means, all_points = (self.booklets @ by_item)[self.booklet].T
        scale = np.where(own_points > 0, ratio(all_points, own_points), 0)
        estimates = all_means + (sums[self.people] - own_means) * scale
        if self.is_bank and own_points.any():
            # A score on a whole bank would have far more levels than anyone's answers tell apart.
            estimates *= own_points.mean() / all_points
        return np.asarray(np.maximum(estimates + _HALF, 0).astype(np.intp))


class Matcher:
    def __init__(
        self,
        responses: Responses,
        start: Matching,
        *,
        is_external: bool = False,
        proration: Proration | None = None,
        never_added: Flags | bool = False,
    ) -> None:
        """`start.score` is the external score's level, or else zero: the sum of no anchors.

        The items that are `never_added` are matched on the anchors alone, without their own score.
        """
        self._never_added = never_added
        self._responses = responses
        self._is_external = is_external
        self._proration = proration
        # The latest answer is kept, since the next anchors usually differ by a few items.
        self._summed: Flags | bool = False
        self._sums = start.score
        self._matching = start

    def on(self, anchors: Flags) -> Matching:
        change = anchors.astype(np.int8) - self._summed
        if change.any():
            self._summed, self._sums = anchors, self._sums + self._responses.weighted_sum(change)
            score = self._sums
            if (proration := self._proration) is not None:
                score = score.copy()
                score[proration.people] = proration.estimates(self._responses, anchors, score)
            self._matching = replace(self._matching, score=score)
        return self._matching

    def adds_itself(self, anchors: Flags) -> Flags:
        """The items whose own score is added to the matching score in their table."""
        return np.zeros_like(anchors) if self._is_external else ~(anchors | self._never_added)

    def items_moved(self, changed: Flags) -> Flags:
        """The items whose tables can change when these enter or leave the matching score."""
        if self._proration is not None:
            return np.ones_like(changed)
        return self._responses.sharing_people_with(changed)


COMMON_PATTERN = 20
"""The people who must share a pattern of blanks before it can be a booklet."""
LEAST_PERCENT_ANSWERED = 80
# Blanks that this share of every group has in common are a shorter form, and no accident.
_SHORTER_FORM_SHARE = 0.1
_NO_BOOKLET = -1


@dataclass(frozen=True, eq=False)
class Blocks:
    block: Integers
    """A number for each person. People are matched only within a block."""
    proration: Proration | None = None
    scattered: int = 0
    """The people with blanks who have no booklet and a rare pattern."""


def blocks_by_blanks(
    responses: Responses,
    items: Flags,
    group: Integers,
    totals: ItemTotals,
    missing: str,
    by_name: Integers,
) -> Blocks:
    """The blocks under a rule for blanks. `items` are those that may enter the matching score."""
    pattern, has_blanks = responses.blank_patterns(items)
    if not has_blanks.any():
        return Blocks(pattern)
    if missing == "bank":
        everyone = np.flatnonzero(~responses.answered_nothing())
        return Blocks(
            np.zeros_like(pattern),
            _proration(everyone, np.zeros_like(everyone), items[np.newaxis], totals, is_bank=True),
        )
    is_rare = np.bincount(pattern) < COMMON_PATTERN
    if missing in ("zero", "timed"):  # The only blanks left are items that a form lacks.
        return Blocks(pattern)
    if missing == "separate":
        return Blocks(pattern, scattered=int((has_blanks & is_rare[pattern]).sum()))

    example = np.empty(len(is_rare), np.intp)  # One person with each pattern.
    example[pattern] = np.arange(len(pattern))
    groups = len(totals.counts)
    people = np.bincount(pattern * groups + group, minlength=len(example) * groups)
    people = people.reshape(-1, groups)
    common = responses.answered_by(example[~is_rare]) & items
    is_form = (people[~is_rare] >= _SHORTER_FORM_SHARE * people.sum(axis=0)).all(axis=1)
    booklets = _booklets(items, common, people[~is_rare].sum(axis=1), is_form, by_name)

    booklet, is_whole = _best_booklets(responses, example, items, booklets)
    has_booklet = booklet != _NO_BOOKLET
    # A booklet is numbered as its own pattern is, so pure booklets get the blocks of `separate`.
    block_of_booklet = np.full(len(booklets), len(example))
    block_of_booklet[booklet[is_whole]] = np.flatnonzero(is_whole)
    block = np.where(has_booklet, block_of_booklet[booklet], np.arange(len(example)))
    prorated = np.flatnonzero((has_booklet & ~is_whole)[pattern])
    return Blocks(
        compact(block)[1][pattern],
        _proration(prorated, booklet[pattern[prorated]], booklets, totals),
        int(people[is_rare & ~has_booklet].sum()),
    )


def _booklets(
    whole_test: Flags, common: Flags, people: Integers, is_form: Flags, by_name: Integers
) -> Flags:
    """The booklets `[booklet, item]`, in the order in which a person is offered them.

    A common pattern is a booklet, unless it is a longer common booklet with a few blanks. The
    shortest booklet comes first, then the commonest, and then the order is by name.
    """
    sizes = common.sum(axis=1)
    is_booklet = np.zeros(len(common), bool)
    for pattern in np.argsort(-sizes):
        longer = is_booklet & (sizes > sizes[pattern]) & _is_enough(sizes[pattern], sizes)
        is_within = common[longer][:, common[pattern]].all(axis=1).any()
        is_booklet[pattern] = is_form[pattern] or not is_within
    order = sorted(
        np.flatnonzero(is_booklet),
        key=lambda each: (
            sizes[each],
            -people[each],
            np.flatnonzero(common[each, by_name]).tolist(),
        ),
    )
    return np.vstack([common[order], whole_test])


def _best_booklets(
    responses: Responses, people: Integers, items: Flags, booklets: Flags
) -> tuple[Integers, Flags]:
    """Each person's first booklet that has all their answers, and if they answered it whole."""
    best, is_whole = np.empty(len(people), np.intp), np.empty(len(people), bool)
    sizes, members = booklets.sum(axis=1), np.vstack([items, booklets]).T.astype(np.float32)
    for run in runs_of_people(len(people), len(booklets)):
        answered, within = np.hsplit(responses.answered_sums(people[run], members), [1])
        fits = (within == answered) & _is_enough(answered, sizes)
        best[run] = np.where(fits.any(axis=1), fits.argmax(axis=1), _NO_BOOKLET)
        is_whole[run] = (fits & (answered == sizes)).any(axis=1)
    return best, is_whole


def _is_enough(answered: Integers, size: Integers) -> Flags:
    return np.asarray(100 * answered >= LEAST_PERCENT_ANSWERED * size)


def _proration(
    people: Integers, booklet: Integers, booklets: Flags, totals: ItemTotals, is_bank: bool = False
) -> Proration | None:
    if not len(people):
        return None
    means = np.nan_to_num(totals.pooled_mean)
    return Proration(people, booklet, booklets, means, totals.points, is_bank)
