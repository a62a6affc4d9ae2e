"""Facts about items, such as strand or passage, and the flags counted by them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pygmh._base.arrays import Flags
from pygmh._base.labels import natural_order
from pygmh.dif.followup.history import class_counts


@dataclass(frozen=True)
class ItemFacts:
    """Text for each item, in which "" is a blank."""

    names: tuple[str, ...]
    values: dict[tuple[str, str], tuple[str, ...]]
    """By form and item. The form "" stands for every form."""

    def of(self, form: str | None, item: str) -> tuple[str, ...]:
        blank = ("",) * len(self.names)
        return self.values.get((form or "", item)) or self.values.get(("", item), blank)

    def on_any_form(self, item: str) -> tuple[str, ...]:
        """Each fact's values on all forms, joined if they differ."""
        by_fact = zip(*self._by_item.get(item, [("",) * len(self.names)]), strict=True)
        return tuple("; ".join(sorted(set(values) - {""})) for values in by_fact)

    @cached_property
    def _by_item(self) -> dict[str, list[tuple[str, ...]]]:
        rows = defaultdict(list)
        for (_, item), facts in self.values.items():
            rows[item].append(facts)
        return dict(rows)

    def sets(self, name: str, form: str | None, items: Sequence[str]) -> dict[str, list[int]]:
        """For each value of a fact, in natural order, the positions of the items that have it."""
        column, found = self.names.index(name), defaultdict(list)
        for position, item in enumerate(items):
            if value := self.of(form, item)[column]:
                found[value].append(position)
        return {value: found[value] for value in sorted(found, key=natural_order)}

    def shared_names(self) -> list[str]:
        """The facts that sort items into kinds. An id or a stem is each item's own."""
        return [
            name
            for column, name in enumerate(self.names)
            if _is_shared((item, facts[column]) for (_, item), facts in self.values.items())
        ]

    def counts(
        self,
        names: Iterable[str],
        form: str | None,
        items: Sequence[str],
        classes: NDArray[np.object_],
        inconclusive: Flags,
    ) -> Iterator[dict[str, Any]]:
        """One comparison's items counted by class, for each value of these facts."""
        for name in names:
            for value, own in self.sets(name, form, items).items():
                yield {"fact": name, "value": value} | class_counts(classes[own], inconclusive[own])


def _is_shared(items_and_values: Iterable[tuple[str, str]]) -> bool:
    pairs = {(item, value) for item, value in items_and_values if value}
    return len({value for _, value in pairs}) < len(pairs)
