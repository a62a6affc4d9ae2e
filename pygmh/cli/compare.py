"""`pygmh compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from pygmh._base.errors import InputError
from pygmh.cli.console import (
    CHECK_FAILED,
    Format,
    FormatOption,
    as_options,
    csv_output,
    notice,
    show,
)


def compare(
    context: Context,
    run: Annotated[Path, Argument(help="A folder that `table`, `dif` or `run` wrote.")],
    theirs: Annotated[list[Path], Argument(help="The other program's results: one or more files.")],
    map: Annotated[
        list[str] | None,
        Option(
            metavar="THEIRS=OURS",
            help="pygmh's names for their columns and labels: \"Chisq=statistic,OR=odds_ratio."
            'estimate". May be repeated.',
        ),
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="Keep some of their rows.")
    ] = None,
    ours: Annotated[
        list[str] | None,
        Option(metavar="COL=VALUE", help="Keep some of pygmh's: treatment=high, focal=South."),
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The worksheet, or the object in an R workspace.")
    ] = None,
    output_format: FormatOption = Format.table,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write a page to sign, and its record.")
    ] = None,
) -> None:
    """Set another program's results beside a run's, and explain each difference."""
    from pygmh.audit.manifest import REPORT
    from pygmh.compare.agreement import as_text, compare_results
    from pygmh.io.write import to_json

    def maker(command: str) -> Context:
        """Advice names the settings of the command that made the run."""
        program: Any = context.find_root().command
        return Context(program.get_command(context, command))

    try:
        agreement = compare_results(
            run, theirs, map=map, where=where, ours=ours, sheet=sheet, out=out
        )
    except InputError as error:
        # Only a table's run has rows that a setting adds.
        raise InputError(as_options(str(error), maker("table"))) from error
    if output_format is Format.table:
        made = maker("dif" if agreement.is_dif else "table")
        show(as_text(agreement, lambda line: as_options(as_options(line, made), context)))
    elif output_format is Format.csv:
        show(csv_output(agreement.table))
    else:
        show(to_json({"ok": agreement.ok, "counts": agreement.counts, "numbers": agreement.table}))
    if out is not None:
        notice(f"Wrote {out}. The page to sign is {out / REPORT}")
    if not agreement.ok:
        raise Exit(CHECK_FAILED)
