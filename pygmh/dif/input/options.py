"""The option that each person chose, for an analysis of the distractors."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pygmh._base.arrays import Flags, Integers
from pygmh._base.labels import natural_order, spelling
from pygmh.dif.input.keys import ALREADY_SCORED
from pygmh.dif.input.raw_answers import Options, as_written
from pygmh.dif.input.responses import Encoded
from pygmh.dif.input.values import ValueTable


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
