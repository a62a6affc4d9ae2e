"""Items counted by class, as a technical report prints them."""

from collections import Counter
from collections.abc import Iterable

CLASSES = ("no_class", "A", "B-", "B+", "C-", "C+")
COUNT_COLUMNS = ("items", *CLASSES, "inconclusive")


def is_flagged(dif_class: str) -> bool:
    """Whether the class is B or C, single or doubled."""
    return dif_class.startswith(("B", "C"))


def class_counts(classes: Iterable[str], inconclusive: Iterable[bool]) -> dict[str, int]:
    """How many items there are, and how many in each class, doubled classes with the single ones.

    The inconclusive items are a part of class A.

    Examples:
        >>> class_counts(["A", "AA", "CC-", ""], [True, False, False, False])
        {'items': 4, 'no_class': 1, 'A': 2, 'B-': 0, 'B+': 0, 'C-': 1, 'C+': 0, 'inconclusive': 1}
    """
    found = Counter(name[:1] + name.lstrip("ABC") or "no_class" for name in classes)
    by_class = {name: found[name] for name in CLASSES}
    return {"items": found.total(), **by_class, "inconclusive": int(sum(inconclusive))}
