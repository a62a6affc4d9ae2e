"""Work that spreads over the processor's cores, once it has proved slow enough to repay that."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pygmh._base.workers import in_workers

Result = TypeVar("Result")

WORTH_MORE_CORES = 4.0
"""The seconds of work left that repay starting the other processes, which takes about one."""


def in_order(
    function: Callable[..., Result], calls: Sequence[tuple[Any, ...]], most_workers: int
) -> Iterator[Result]:
    """`function(*call)` for each call. The results are the same however many cores are used."""
    quickest = float("inf")
    for done, call in enumerate(calls):
        # The first call also pays for imports, so it takes two to judge.
        if done >= 2 and quickest * (len(calls) - done) > WORTH_MORE_CORES:
            from joblib import cpu_count

            workers = min(most_workers, cpu_count(), len(calls) - done)
            yield from in_workers(_in, ((Path.cwd(), function, x) for x in calls[done:]), workers)
            return
        start = time.process_time()
        result = function(*call)
        quickest = min(quickest, time.process_time() - start)
        yield result


def _in(folder: Path, function: Callable[..., Result], call: tuple[Any, ...]) -> Result:
    os.chdir(folder)  # A worker that is used again is still where the last run was.
    return function(*call)
