"""Array types, and the two array operations that every part needs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Division in which x/0 is infinite and 0/0 is NaN: both are results here, not accidents."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.true_divide(numerator, denominator))


def compact(keys: Integers) -> tuple[Integers, Integers]:
    """The distinct non-negative keys in rising order, and each key's position among them."""
    if keys.size == 0 or keys.max() > 8 * keys.size + 4096:
        return np.unique(keys, return_inverse=True)
    # Counting is several times faster than sorting, where the keys are small.
    occurs = np.bincount(keys) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1).take(keys)
