"""Running a study on several cores, with checkpoints and progress."""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import closing
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pygmh import __version__
from pygmh._base.arrays import Integers, ratio
from pygmh._base.errors import InputError
from pygmh._base.workers import in_workers
from pygmh.simulation.design import MEASURES, Design
from pygmh.simulation.formats import CheckpointV1, CheckpointV2
from pygmh.simulation.replicate import tally

_DAMAGED = "The checkpoint is damaged. Choose a new folder to start again."


class Progress(CheckpointV2):
    """The running totals of a study, which are saved as its checkpoint."""

    @classmethod
    def at_start(cls, design: Design) -> "Progress":
        stored = design.model_dump(mode="json", exclude={"title", "layout", "published"})
        sums = [[(0, 0, 0, 0, 0)] * len(design.outcomes) for _ in design.cells]
        return cls(design=stored, done=[0] * len(design.cells), sums=sums)

    @classmethod
    def from_stored(cls, content: Mapping[str, Any], source: str) -> "Progress":
        """A checkpoint of any version."""
        if content.get("version", 1) != 1:
            return cls.checked(content, source)
        old = CheckpointV1.checked(content, source)
        design = Design.checked({"version": 1} | old.design, source)
        _require_matching_shape(old, design)
        measures = [MEASURES[outcome.measure] for outcome in design.outcomes]
        kinds = [design.items_by_kind(cell) for cell in design.cells]
        if any(measure.items not in kinds[0] for measure in measures):
            raise InputError(_DAMAGED)
        items = [[int(kind[measure.items].sum()) for measure in measures] for kind in kinds]
        return cls.checked(old.migrated(items), source)

    def require_same(self, design: Design) -> None:
        stored = Design.checked(self.design, "The checkpoint's design")
        before, now = _resolve_settings(stored), _resolve_settings(design)
        if changed := [name for name in now if not _nearly_equal(before[name], now[name])]:
            cause = f"{', '.join(changed)} changed"
            if "analysis" in changed and stored.version != design.version:
                cause += f"; it was begun with version = {stored.version}"
            raise InputError(
                f"The checkpoint belongs to another design ({cause}). "
                "Restore the design, or choose a new folder."
            )
        _require_matching_shape(self, design)

    def add(self, condition: int, replications: range, sums: Integers) -> None:
        total = (np.array(self.sums[condition]) + sums).tolist()
        # One statement, so that Ctrl-C cannot fall between the two.
        self.sums[condition], self.done[condition] = list(map(tuple, total)), replications.stop

    def rates(self, design: Design) -> pd.DataFrame:
        """The factors' levels, each rate, and its Monte Carlo standard error.

        Items of one replication are not independent, so the error comes from the replications.
        It is that of a ratio of sums, since they may count different numbers of items.
        """
        done = np.repeat(self.done, len(design.outcomes)).astype(np.float64)
        # Sums over replications, for e events among m counted items: Σe, Σe², Σm, Σm² and Σem.
        e, ee, m, mm, em = np.array(self.sums, np.float64).reshape(-1, 5).T
        rate, mean_e, mean_m = ratio(e, m), ratio(e, done), ratio(m, done)
        residual = (ee - e * mean_e) - 2 * rate * (em - e * mean_m) + rate**2 * (mm - m * mean_m)
        variance = ratio(np.maximum(residual, 0), done - 1)
        return pd.DataFrame(design.row_levels, dtype=object)[design.factors].assign(
            rate=rate, se=ratio(np.sqrt(ratio(variance, done)), mean_m)
        )


def _require_matching_shape(checkpoint: CheckpointV1 | CheckpointV2, design: Design) -> None:
    if (
        not len(checkpoint.done) == len(checkpoint.sums) == len(design.cells)
        or any(len(row) != len(design.outcomes) for row in checkpoint.sums)
        or max(checkpoint.done) > design.replications
    ):
        raise InputError(_DAMAGED)


def _resolve_settings(design: Design) -> dict[str, Any]:
    """The settings that affect the rates, with the defaults of the design's version applied."""
    keys = {"replications", "seed", "alpha", "test", "dif_items", "anchor", "shapes"}
    meaning = design.model_dump(mode="json", include=keys)
    return meaning | {"conditions": design.cells, "analysis": design.outcomes}


def _nearly_equal(stored: Any, current: Any) -> bool:
    if isinstance(stored, dict) and isinstance(current, dict):
        return stored.keys() == current.keys() and all(
            _nearly_equal(stored[key], current[key]) for key in stored
        )
    if isinstance(stored, float) and isinstance(current, float):
        # Coefficients solved from moments differ in their last digits between SciPy's versions.
        return math.isclose(stored, current, rel_tol=1e-9, abs_tol=1e-9)
    return bool(stored == current)


Batch: TypeAlias = tuple[int, range]
Tallies: TypeAlias = Generator[tuple[int, range, Integers], None, None]

_RESPONSES_IN_A_BATCH = 2_000_000
_MAX_BATCH_SIZE = 250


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
    batches = _split_into_batches(design, list(progress.done), batch_size)
    tallies = (
        in_workers(_run_batch, ((design, x, __version__) for x in batches), workers)
        if scheduler is None
        else _run_on_cluster(design, batches, scheduler)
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
            "`workers` counts local processes, and a `scheduler` has its own. Give one of them."
        )
    for name, value in (("workers", workers), ("batch_size", batch_size)):
        if value is not None and not 1 <= value <= 1024:
            raise InputError(f"{name} must be from 1 to 1,024, not {value}.")
    if scheduler is not None and not scheduler.strip():  # Dask would start a cluster of its own.
        raise InputError("`scheduler` is empty. Give its address, or leave it out.")


def _split_into_batches(design: Design, done: list[int], batch_size: int | None) -> Iterator[Batch]:
    for condition, cell in enumerate(design.cells):
        batch_capacity = _RESPONSES_IN_A_BATCH // (sum(cell.sizes) * design.length(cell))
        step = batch_size or min(max(batch_capacity, 1), _MAX_BATCH_SIZE)
        for start in range(done[condition], design.replications, step):
            yield condition, range(start, min(start + step, design.replications))


def _run_batch(design: Design, batch: Batch, version: str) -> tuple[int, range, Integers]:
    if version != __version__:
        raise InputError(f"A worker has pygmh {__version__}, not {version}. Install the same one.")
    return *batch, tally(design, *batch)


def _run_on_cluster(design: Design, batches: Iterator[Batch], scheduler: str) -> Tallies:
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
        window_size = 4 * max(sum(client.nthreads().values()), 8)
        try:
            for batch in batches:
                window.append(client.submit(_run_batch, design, batch, __version__, pure=False))
                if len(window) >= window_size:
                    yield window.popleft().result()
            while window:
                yield window.popleft().result()
        except KilledWorker as error:  # The reruns were lost too.
            raise BrokenExecutor(str(error)) from error
