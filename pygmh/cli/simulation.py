"""`pygmh study` and `pygmh power`."""

import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from pygmh.cli.console import (
    Format,
    FormatOption,
    SeedOption,
    WorkersOption,
    csv_output,
    notice,
    show,
)

if TYPE_CHECKING:
    import pandas as pd

    from pygmh.simulation.design import Design
    from pygmh.simulation.runner import Progress

_FILES = ("results.csv", "report.html")
_SECONDS_BETWEEN_CHECKPOINTS = 1.0
_WAITS_FOR_A_FILE = (0, 0.1, 0.4, 1.5)


def study(
    context: Context,  # With it, errors name settings as options.
    design: Annotated[str, Argument(help="fidalgo-quintanilla, khalid, or your own DESIGN.toml.")],
    replications: Annotated[
        int | None, Option(help="For each cell. [default: the design's]")
    ] = None,
    seed: Annotated[int | None, Option(help="[default: the design's]")] = None,
    output_format: FormatOption = Format.table,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Write the rates and a report. An interrupted study resumes from here.",
        ),
    ] = None,
    stepwise: Annotated[
        bool, Option("--stepwise", help="Add stepwise to the design's purifications.")
    ] = False,
    workers: WorkersOption = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
) -> None:
    """Run a simulation study: one of the two papers', or your own."""
    from pygmh.io.studies import design_path, published_rates, read_design
    from pygmh.io.write import csv_file, publish, to_csv, to_json
    from pygmh.report.study.page import study_page, study_text

    given = {"replications": replications, "seed": seed}
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    checked = read_design(design, **changes)
    for remark in _remarks_on_version_1(checked):
        notice(remark)
    if stepwise:
        methods = list(dict.fromkeys([*checked.levels("purification"), "stepwise"]))
        analysis = checked.analysis | {"purification": methods}
        checked = read_design(design, **changes, analysis=analysis)
    published = published_rates(checked, design_path(design).parent)
    rates = _run_resumably(checked, out, workers, scheduler).assign(published=published)
    if out is not None:
        # A finished study may be shown again. Any other results.csv is refused, not replaced.
        written = out / _FILES[0]
        if not (written.is_file() and written.read_text("utf-8-sig", "replace") == to_csv(rates)):
            publish(
                out, dict(zip(_FILES, (csv_file(rates), study_page(checked, rates)), strict=True))
            )
        notice(f"Open {out / 'report.html'}")
    if output_format is Format.table:
        show(study_text(checked, rates))
    else:
        show(csv_output(rates) if output_format is Format.csv else to_json(rates))


def _remarks_on_version_1(design: "Design") -> Iterator[str]:
    if design.version == 1 and "purification" not in design.analysis and not design.anchor:
        yield (
            "This design is of version 1, so it is purified stepwise. For median, the default of "
            "pygmh dif, write version = 2 on its first line."
        )
    yield from design.unused_keys()  # A later version has refused them already.


def _run_resumably(
    design: "Design", out: Path | None, workers: int | None, scheduler: str | None
) -> "pd.DataFrame":
    from rich.console import Console
    from rich.progress import Progress as Bar

    from pygmh.io.studies import read_checkpoint, save_checkpoint
    from pygmh.io.write import refuse_overwriting
    from pygmh.simulation.runner import Progress, check_options, run_study

    check_options(workers, scheduler)
    progress = Progress.at_start(design) if out is None else read_checkpoint(out, design)
    total, saved_at = len(design.cells) * design.replications, time.monotonic()
    if out is not None and sum(progress.done) < total:
        refuse_overwriting(out, _FILES)
        save_checkpoint(out, progress)
    if any(progress.done):
        notice(f"Resuming after {sum(progress.done):,} of {total:,} replications.")
    with Bar(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Replications", total=total, completed=sum(progress.done))

        def on_batch(_: object) -> None:
            nonlocal saved_at
            bar.update(task, completed=sum(progress.done))
            if out is not None and time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                save_checkpoint(out, progress)  # If it is open elsewhere, the next save will do.
                saved_at = time.monotonic()

        try:
            return run_study(
                design, workers=workers, scheduler=scheduler, progress=progress, on_batch=on_batch
            )
        except BrokenExecutor as error:
            if out is not None:
                error.add_note(f"The study then resumes from its checkpoint in {out}.")
            raise
        finally:
            if out is not None:
                _save_last_checkpoint(out, progress)


def _save_last_checkpoint(out: Path, progress: "Progress") -> None:
    """A virus scanner or a backup soon lets go of a file, so this save is tried for a while."""
    from pygmh.io.studies import CHECKPOINT, save_checkpoint

    for seconds in _WAITS_FOR_A_FILE:
        time.sleep(seconds)
        if save_checkpoint(out, progress):
            return
    notice(
        f"Another program has {out / CHECKPOINT} open, so it lacks the latest replications. That "
        "changes no rate: a study that resumes from it simulates them again."
    )


def power(
    context: Context,
    test: Annotated[str, Argument(help="A number of Rasch items, or a file of item parameters.")],
    n_reference: Annotated[int, Option(help="The size of the reference group.")],
    shift: Annotated[
        float,
        Option(
            help="The size of the DIF, in the units of b. For a Rasch item, 0.43 is a delta of 1."
        ),
    ],
    n_focal: Annotated[int | None, Option(help="The size of the focal group.")] = None,
    power: Annotated[float | None, Option(help="Find the focal size for this chance.")] = None,
    criterion: Annotated[
        str | None,
        Option(
            help="What --power is the chance of: power (a significant test), flag (class B or C) "
            "or class_c. [default: power]"
        ),
    ] = None,
    focal_mean: Annotated[
        float, Option(help="Impact: the focal group's mean ability, in SDs.")
    ] = 0,
    item: Annotated[str | None, Option(help="The item with DIF. [default: the middle one]")] = None,
    pattern: Annotated[
        str, Option(help="uniform, shift-high, shift-low, balanced, non-uniform or spread.")
    ] = "uniform",
    purification: Annotated[
        str, Option(help="median, stepwise, iterative, two-stage, naep or none.")
    ] = "median",
    alpha: Annotated[float, Option(help="The significance level.")] = 0.05,
    replications: Annotated[int, Option(help="For each size.")] = 1000,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    output_format: FormatOption = Format.table,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the chances, and a report with a plot.")
    ] = None,
) -> None:
    """Find the chance of detecting DIF, or the group size needed."""
    from pygmh._base.labels import position_of
    from pygmh.io.studies import read_items
    from pygmh.io.write import csv_file, publish, refuse_overwriting, to_json
    from pygmh.report.study.power import power_answer, power_page, power_text
    from pygmh.simulation.power import power_analysis, rasch_test

    if out is not None:
        refuse_overwriting(out, _FILES)
    if test.isdecimal():
        items = rasch_test(int(test[:18]))
        names = [str(number + 1) for number in range(len(items))]
    else:
        names, items = read_items(Path(test))
    result = power_analysis(
        items,
        n_reference=n_reference,
        shift=shift,
        n_focal=n_focal,
        power=power,
        criterion=criterion,
        item=None if item is None else 1 + position_of(item, names, "item", "the test"),
        pattern=pattern,
        focal_mean=focal_mean,
        purification=purification,
        alpha=alpha,
        replications=replications,
        seed=seed,
        workers=workers,
        on_size=lambda size: notice(f"Simulating {size:,} people in the focal group"),
    )
    if out is not None:
        publish(
            out, dict(zip(_FILES, (csv_file(result.to_frame()), power_page(result)), strict=True))
        )
        notice(f"Open {out / 'report.html'}")
    if output_format is Format.table:
        show(power_text(result))
    elif output_format is Format.csv:
        notice(power_answer(result))
        show(csv_output(result.to_frame()))
    else:
        low, high = result.interval or (None, None)
        size = {"n_focal": result.n_focal, "n_focal_low": low, "n_focal_high": high}
        show(to_json(size | {"curve": result.curve}))
