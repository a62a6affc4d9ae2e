"""Work in other processes, which end when this one does."""

import multiprocessing
import os
import threading
import warnings
from collections.abc import Callable, Generator, Iterable
from functools import cache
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
