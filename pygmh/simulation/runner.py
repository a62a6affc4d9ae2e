"""Running a study's batches on this machine's cores, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing
from typing import Any, TypeAlias

import pandas as pd

from pygmh import __version__
from pygmh._base.arrays import Integers
from pygmh._base.errors import InputError
from pygmh._base.workers import in_workers
from pygmh.simulation.design import Design
from pygmh.simulation.progress import Progress
from pygmh.simulation.replicate import tally

Batch: TypeAlias = tuple[int, range]
Tallies: TypeAlias = Generator[tuple[int, range, Integers], None, None]

_RESPONSES_IN_A_BATCH = 2_000_000
_MOST_IN_A_BATCH = 250


def run_study(
    design: Design,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    batch_size: int | None = None,
    progress: Progress | None = None,
    on_batch: Callable[[Progress], None] = lambda progress: None,
) -> pd.DataFrame:
    """Simulate every cell of a design, and count how often each event happens.

    The data are analysed by the code of `detect_dif`.

    Args:
        design: The study, from `read_design` or `Design.checked`.
        workers: The number of local processes. The default is one for each core.
        scheduler: The address of a Dask scheduler, to run there instead of on `workers`.
        batch_size: The replications analysed together. The default suits the processor's cache.
        progress: A checkpoint to resume from, which is updated in place.
        on_batch: Called after each batch.

    Returns:
        A row for each cell and outcome, with the levels of the design's factors, the `rate`, and
        its Monte Carlo standard error `se`. A rate is NaN if the cell has no item to count.

    Notes:
        Each replication has a seed of its own, so the rates do not depend on the workers or on
        the size of a batch. The items of one replication are not independent, so `se` comes from
        the differences between replications.

    Examples:
        >>> import pygmh
        >>> from pygmh.simulation import Design
        >>> conditions = {"items": 10, "dif_share": 0.2, "group_size": [100, 1000]}
        >>> design = Design.checked({"replications": 100, "conditions": conditions})
        >>> pygmh.run_study(design, workers=1).round(2)
          group_size       measure  rate    se
        0        100  type_1_error  0.04  0.01
        1        100         power  0.20  0.03
        2       1000  type_1_error  0.05  0.01
        3       1000         power  0.98  0.01
    """
    check_options(workers, scheduler, batch_size)
    progress = progress or Progress.at_start(design)
    progress.require_same(design)
    batches = _batches(design, list(progress.done), batch_size)
    tallies = (
        in_workers(_labelled_tally, ((design, x, __version__) for x in batches), workers)
        if scheduler is None
        else _on_cluster(design, batches, scheduler)
    )
    with closing(tallies):
        for condition, replications, sums in tallies:
            progress.add(condition, replications, sums)
            on_batch(progress)
    return progress.rates(design)


def check_options(
    workers: int | None, scheduler: str | None, batch_size: int | None = None
) -> None:
    if workers is not None and scheduler is not None:
        raise InputError(
            "workers counts local processes, and a scheduler has its own. Give one of them."
        )
    for name, value in (("workers", workers), ("batch_size", batch_size)):
        if value is not None and not 1 <= value <= 1024:
            raise InputError(f"{name} must be from 1 to 1,024, not {value}.")
    if scheduler is not None and not scheduler.strip():  # Dask would start a cluster of its own.
        raise InputError("scheduler is empty. Give its address, or leave it out.")


def _batches(design: Design, done: list[int], batch_size: int | None) -> Iterator[Batch]:
    for condition, cell in enumerate(design.cells):
        fitting = _RESPONSES_IN_A_BATCH // (sum(cell.sizes) * design.length(cell))
        step = batch_size or min(max(fitting, 1), _MOST_IN_A_BATCH)
        for start in range(done[condition], design.replications, step):
            yield condition, range(start, min(start + step, design.replications))


def _labelled_tally(design: Design, batch: Batch, version: str) -> tuple[int, range, Integers]:
    if version != __version__:
        raise InputError(f"A worker has pygmh {__version__}, not {version}. Install the same one.")
    return *batch, tally(design, *batch)


def _on_cluster(design: Design, batches: Iterator[Batch], scheduler: str) -> Tallies:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "A scheduler needs Dask. Install pygmh's extra `cluster`, or `pip install distributed`."
        ) from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler} ({error}).") from None
    with client:
        # A bounded window keeps memory flat. The scheduler reruns what a lost worker held.
        window: deque[Any] = deque()
        most = 4 * max(sum(client.nthreads().values()), 8)
        try:
            for batch in batches:
                window.append(
                    client.submit(_labelled_tally, design, batch, __version__, pure=False)
                )
                if len(window) >= most:
                    yield window.popleft().result()
            while window:
                yield window.popleft().result()
        except KilledWorker as error:  # The reruns were lost too.
            raise BrokenExecutor(str(error)) from error
