"""`pygmh review`, `pygmh verify` and `pygmh validate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

from pygmh.cli.console import CHECK_FAILED, as_options, notice, show


def review(
    context: Context,
    run: Annotated[Path, Argument(metavar="RUN", help="The folder of a DIF run.")],
    out: Annotated[
        Path,
        Option(
            metavar="FILE|DIR",
            help="The sheet to write, as .xlsx or .csv. With --decisions, a new folder.",
        ),
    ],
    decisions: Annotated[
        Path | None, Option(metavar="FILE", help="The sheet, filled in, to file with its minutes.")
    ] = None,
) -> None:
    """Write a committee's sheet of items to review, or file its decisions."""
    from pygmh._base.text import counted
    from pygmh.audit.review import MINUTES
    from pygmh.runs.review import file_decisions, review_sheet

    if decisions is not None:
        filed = file_decisions(run, decisions, out, on_notice=notice)
        notice(f"Filed {counted(len(filed), 'decision')}. Print and sign {out / MINUTES}")
        return
    rows = len(review_sheet(run, out))
    to_do = "Fill in decision, reason, reviewer and date" if rows else "Leave it empty"
    notice(f"Wrote {out}, with {counted(rows, 'row')} to review. {to_do}, and then run:")
    notice(f'  pygmh review "{run}" --decisions "{out}" --out DIR')


def verify(
    context: Context,
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of a run or a review.")],
    data: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE|DIR",
            help="An input of the run: responses, a key, a scoring file, the plan, or the folder "
            "of the previous run or review. The tables are then counted again from the responses. "
            "For a review, the folder of the run that was reviewed, or the sheet. May be repeated.",
        ),
    ] = None,
    key: Annotated[
        list[str] | None,
        Option(metavar="ANSWERS", help="The key, as a string or a file. May be repeated."),
    ] = None,
    r: Annotated[bool, Option("--r", help="Also recompute the results in base R.")] = False,
) -> None:
    """Check a run's hashes, and recompute its results independently."""
    from pygmh.verify.verification import verify_run

    verification = verify_run(folder, data=data or (), keys=key or (), r=r)
    verification.not_checked = [as_options(what, context) for what in verification.not_checked]
    show(verification)
    if not verification.ok:
        raise Exit(CHECK_FAILED)


def validate(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write validation.html and validation.json.")
    ] = None,
    r: Annotated[
        bool, Option("--r/--no-r", help="Add the live checks in R, if Rscript is found.")
    ] = True,
) -> None:
    """Qualify this installation against published values and peers."""
    from pygmh.io.write import publish, refuse_overwriting
    from pygmh.qualify.qualification import REPORT_FILES, qualify

    if out is not None:
        refuse_overwriting(out, REPORT_FILES)
    qualification = qualify(use_r=r, on_step=notice)
    if out is not None:
        publish(out, qualification.files())
        notice(f"Open {out / REPORT_FILES[0]}")
    show(qualification)
    if not qualification.passed:
        raise Exit(CHECK_FAILED)
