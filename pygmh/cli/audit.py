"""`pygmh verify` and `pygmh validate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from pygmh.cli.console import CHECK_FAILED, notice, show


def verify(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that --out or `run` wrote.")],
    data: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="An input of the run: responses, a key, a scoring file or the plan. The tables "
            "are then counted again from the responses. May be repeated.",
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
