"""Responses as small whole codes, one byte each."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Codes: TypeAlias = NDArray[np.int8]
"""Steps above the lowest score, with `BLANK` and `NOT_REACHED` below zero."""

BLANK = -1
NOT_REACHED = -2
OMITTED = -3
"""Stays apart from a score that someone earned until the scores are checked and reversed."""

_FEW_VALUES = 12


def looked_up(table: Codes, places: NDArray[Any]) -> Codes:
    """`table[places]`. NumPy widens one-byte places first, which costs more than a few passes."""
    if places.dtype != np.int8 or len(table) > _FEW_VALUES:
        return table.take(places)
    codes = np.full(len(places), table[-1])
    for place, change in enumerate(table[:-1] - table[-1]):
        codes += (places == place) * change
    return codes


def frequencies(places: NDArray[Any], values: int) -> NDArray[np.intp]:
    """How often each place from 0 occurs. As above, a few passes are quicker than widening."""
    if values > _FEW_VALUES:
        return np.bincount(places[places >= 0], minlength=values)
    return np.array([np.count_nonzero(places == place) for place in range(values)], np.intp)
