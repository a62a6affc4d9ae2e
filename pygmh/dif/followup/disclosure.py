"""Which sums of answers a run must withhold, so that no few people's answers follow from the rest.

A group's mean times its size is a sum over its people, and so is the count of an option. Two such
sums that differ by one person give that person's answer away. This is known as differencing, and
the remedy here is complementary suppression: as few sums as will do are left out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
import scipy
from numpy.linalg import matrix_rank

from pygmh._base import limits
from pygmh._base.arrays import Flags, Floats, Integers, compact
from pygmh.dif.followup.distractors import OptionTable
from pygmh.dif.input.responses import Responses

_FEW = limits.PRIVATE_GROUP - 1
_MOST_SEARCH_STEPS = 5_000
"""A search that takes longer counts as having found a leak."""
_ZERO = 1e-9

# What is shown first, where not all can be. The focal group's counts also give its shares.
FOCAL_OPTIONS, MEAN, REFERENCE_OPTIONS = range(3)


@dataclass(frozen=True, eq=False)
class Coverage:
    """Whose answers the sums of one analysis cover."""

    items: Sequence[str]
    people: Integers
    """A number for each person, which is theirs in every analysis of the file."""
    group: Integers
    """Each person's group, from 0 for the reference group, or -1 if they are left out."""
    responses: Responses
    answers: Integers
    """How many people answered, indexed `[group, item]`."""
    options: Sequence[dict[int, OptionTable]]
    """For each comparison, by the item's position."""


class Sum(NamedTuple):
    """One item's mean in one group, or its counts of options in one group of a comparison."""

    kind: int
    analysis: int
    item: int
    group: int
    comparison: int | None = None


def unsafe_sums(analyses: Sequence[Coverage]) -> list[Sum]:
    """The sums to withhold, for analyses that share people. An item is known by its name."""
    if len(analyses) == 1 and not any(analyses[0].options):
        return []  # The groups share nobody, and none is small.
    analyses, places = _aligned(analyses), defaultdict(list)
    for number, analysis in enumerate(analyses):
        for position, name in enumerate(analysis.items):
            places[name].append((number, position))
    cell = _cross_classified([analysis.group + 1 for analysis in analyses])
    sizes, example = np.bincount(cell), _one_of_each(cell)
    grouped = [np.count_nonzero(analysis.group >= 0) for analysis in analyses]
    unsafe = []
    for found in places.values():
        is_complete = all(analyses[k].answers[:, item].sum() == grouped[k] for k, item in found)
        has_options = any(item in tables for k, item in found for tables in analyses[k].options)
        if is_complete and not has_options:  # The usual case needs no pass over the people.
            means = (_means(k, item, analyses[k].group[example], analyses[k]) for k, item in found)
            unsafe += _to_withhold(dict(pair for each in means for pair in each), sizes, [])
        elif has_options or len(found) > 1:
            unsafe += _of_item(analyses, found)
    return unsafe


def _aligned(analyses: Sequence[Coverage]) -> list[Coverage]:
    """With a `group` for everyone in any analysis, and `people` as positions among those."""
    everyone, aligned = np.sort(_union([each.people for each in analyses])), []
    for each in analyses:
        people, group = np.searchsorted(everyone, each.people), np.full(len(everyone), -1, np.int8)
        group[people] = each.group
        aligned.append(replace(each, people=people, group=group))
    return aligned


def _union(sets: Sequence[Integers]) -> Integers:
    return reduce(lambda x, y: x if np.array_equal(x, y) else np.union1d(x, y), sets)


def _of_item(analyses: Sequence[Coverage], places: list[tuple[int, int]]) -> list[Sum]:
    answering = [analyses[k].people[analyses[k].responses.of_item(item)[0]] for k, item in places]
    people = _union(answering)
    groups, matched = {}, {}
    for (k, item), own in zip(places, answering, strict=True):
        groups[k, item] = analyses[k].group[people]
        if len(own) < len(people):
            groups[k, item][~np.isin(people, own)] = -1
        for comparison, tables in enumerate(analyses[k].options):
            if (table := tables.get(item)) is not None:
                matched[k, item, comparison] = ~np.isin(people, analyses[k].people[table.unmatched])
    cell = _cross_classified([*(group + 1 for group in groups.values()), *matched.values()])
    sizes, example = np.bincount(cell), _one_of_each(cell)
    members, with_hidden_counts = dict[Sum, Flags](), []
    for (k, item), group in groups.items():
        members.update(_means(k, item, group[example], analyses[k]))
    for (k, item, comparison), is_matched in matched.items():
        is_hidden = analyses[k].options[comparison][item].is_hidden
        sides = (REFERENCE_OPTIONS, 0, is_hidden[0]), (FOCAL_OPTIONS, comparison + 1, is_hidden[1])
        for kind, number, hidden in sides:
            is_member = (groups[k, item][example] == number) & is_matched[example]
            if sizes[is_member].sum() > _FEW:
                members[Sum(kind, k, item, number, comparison)] = is_member
            if hidden.any() and is_member.any():
                with_hidden_counts.append(is_member)
    return _to_withhold(members, sizes, with_hidden_counts)


def _means(k: int, item: int, group: Integers, analysis: Coverage) -> Iterator[tuple[Sum, Flags]]:
    for number in np.flatnonzero(analysis.answers[:, item] > _FEW).tolist():
        yield Sum(MEAN, k, item, number), group == number


def _cross_classified(variables: Sequence[Integers | Flags]) -> Integers:
    """One number for each combination of values that occurs."""
    cell: Integers = np.zeros(len(variables[0]), np.intp)
    for values in variables:
        cell = compact(cell * (int(values.max(initial=0)) + 1) + values)[1]
    return cell


def _one_of_each(cell: Integers) -> Integers:
    example = np.empty(cell.max(initial=-1) + 1, np.intp)
    example[cell] = np.arange(len(cell))
    return example


def _to_withhold(
    members: dict[Sum, Flags], sizes: Integers, with_hidden_counts: list[Flags]
) -> list[Sum]:
    """Sums are admitted one by one, the larger groups first, for as long as that is safe.

    `members` says which cells of people each sum covers, and `sizes` how many people each has.
    The groups `with_hidden_counts` must not follow from other groups' counts of options.
    """

    def is_safe(sums: list[Sum]) -> bool:
        for group in with_hidden_counts:
            others = [members[x] for x in sums if x.kind != MEAN and (members[x] != group).any()]
            if len(others) > 1 and matrix_rank([*others, group]) == matrix_rank(others):
                return False
        return not isolates_a_few(np.array([members[x] for x in sums]), sizes)

    in_order = sorted(members, key=lambda x: (x.kind, -sizes[members[x]].sum()))
    if not in_order or is_safe(in_order):
        return []
    shown: list[Sum] = []
    for each in in_order:
        if is_safe([*shown, each]):
            shown.append(each)
    return [each for each in in_order if each not in shown]


def isolates_a_few(members: Flags, sizes: Integers) -> bool:
    """Whether some multiples of these sums add up to a sum over 1 to 9 people.

    Args:
        members: Whether each sum covers each cell of people, indexed `[sum, cell]`.
        sizes: The people in each cell.

    Examples:
        Everyone, and everyone but the last cell:

        >>> members = np.array([[True, True, True], [True, True, False]])
        >>> [isolates_a_few(members, np.array([50, 4, last])) for last in (9, 10)]
        [True, False]
    """
    if sizes.min() > _FEW:
        return False
    # Most items of a test have the same sums, and large cells are all alike.
    return _search(members.tobytes(), tuple(np.minimum(sizes, _FEW + 1).tolist()))


@lru_cache(maxsize=1024)
def _search(members: bytes, sizes: tuple[int, ...]) -> bool:
    """Branch and bound. Each cell either cancels out, or its people count towards the few.

    A state has a basis of the combinations that are left, with a row for each undecided cell.
    """
    by_cell = np.frombuffer(members, bool).reshape(-1, len(sizes)).T.astype(np.float64)
    states = [(scipy.linalg.orth(by_cell), np.array(sizes), _FEW)]
    for _ in range(_MOST_SEARCH_STEPS):
        if not states:
            return False
        basis, people, room = states.pop()
        if not basis.shape[1]:
            continue
        basis, people = _merged(basis, people)
        if people.sum() <= room:
            return True
        cancelled = people > room
        if not cancelled.any():
            cancelled[largest := people.argmax()] = True
            states.append((basis[~cancelled], people[~cancelled], room - people[largest]))
        combinations = scipy.linalg.null_space(basis[cancelled], _ZERO)
        states.append((basis[~cancelled] @ combinations, people[~cancelled], room))
    return True


def _merged(basis: Floats, people: Integers) -> tuple[Floats, Integers]:
    """Cells whose rows are proportional cancel together, and those of zeros have cancelled."""
    is_left = np.abs(basis).max(axis=1) > _ZERO
    basis = basis[is_left]
    leading = basis[np.arange(len(basis)), (np.abs(basis) > _ZERO).argmax(axis=1)]
    directions = basis / (np.linalg.norm(basis, axis=1) * np.sign(leading))[:, np.newaxis]
    _, first, same = np.unique(directions.round(7), axis=0, return_index=True, return_inverse=True)
    return directions[first], np.bincount(same.ravel(), people[is_left]).astype(np.intp)
