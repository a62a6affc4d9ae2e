"""Work on several cores, in processes that end with their parent."""

import multiprocessing
import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


def in_workers(
    function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], workers: int | None = None
) -> Generator[Result, None, None]:
    """`function(*call)` for each call, in order. The default is one worker for each core.

    Raises:
        concurrent.futures.BrokenExecutor: If a worker is killed.
    """
    from joblib import Parallel, delayed

    parallel = Parallel(
        workers or -1,
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
        initializer=_end_with_parent,
        initargs=(_pipe_from_parent()[0],),
    )
    with warnings.catch_warnings():
        # After Ctrl-C, joblib would remark on the results that nobody collected.
        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
        yield from parallel(delayed(function)(*call) for call in calls)


@cache
def _pipe_from_parent() -> tuple[Any, Any]:
    """Nothing is written to it. The system closes it when this process ends, even by SIGKILL."""
    return multiprocessing.Pipe(duplex=False)


def _end_with_parent(pipe: Any) -> None:
    def wait() -> None:
        try:
            pipe.recv_bytes()
        finally:
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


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
