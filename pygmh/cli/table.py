"""`pygmh table`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from pygmh._base.errors import InputError
from pygmh.cli.console import (
    Format,
    FormatOption,
    as_options,
    csv_output,
    given_options,
    notice,
    show,
    with_options_of,
)

if TYPE_CHECKING:
    from pygmh.report.explain import Explanation
    from pygmh.runs.table import TableRun

TableCommand = with_options_of(
    "pygmh.io.table_file:TableSource", "pygmh.tables.analysis:TableSettings"
)


def table(
    context: Context,
    file: Annotated[Path, Argument(help="One row for each person, or counted rows.")],
    rows: Annotated[str, Option(metavar="COL", help="The group or arm.")],
    columns: Annotated[str, Option(metavar="COL", help="The response.")],
    output_format: FormatOption = Format.table,
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write the results, a report and a record.")
    ] = None,
    title: Annotated[str | None, Option(help="The report's heading.")] = None,
    explain: Annotated[
        bool, Option("--explain", help="Show the calculation step by step, in the report too.")
    ] = False,
    hypothesis: Annotated[
        str | None,
        Option(help="The one to explain: general, row_means, column_means or correlation."),
    ] = None,
    max_strata: Annotated[
        int | None, Option(metavar="N", help="The most strata to explain. [default: 4]")
    ] = None,
    max_size: Annotated[
        int | None,
        Option(metavar="N", help="The most rows and columns to show of a matrix. [default: 16]"),
    ] = None,
    fractions: Annotated[
        bool, Option("--fractions", help="Explain a small table in exact fractions.")
    ] = False,
) -> None:
    """Test a stratified table, as SAS PROC FREQ does under CMH."""
    from pygmh.audit.table_record import FOLDER, STRATA
    from pygmh.io.table_file import TableSource
    from pygmh.runs.table import run_table, save_table_run
    from pygmh.tables.analysis import TableSettings
    from pygmh.tables.summary_text import as_text, sections

    given = given_options(context)
    settings = TableSettings.checked(
        {name: given.pop(name) for name in TableSettings.model_fields if name in given}
    )
    source = TableSource.checked(given | {"rows": rows, "columns": columns})
    if explain and output_format is not Format.table:
        raise InputError("--explain prints text, so it cannot be combined with CSV or JSON.")
    if explain and source.by:
        raise InputError("--explain shows one table. Choose it with --where in place of --by.")
    if hypothesis is not None and not explain:
        raise InputError(
            "--hypothesis chooses what --explain shows. Leave it out, since the summary has all "
            "four tests, or add --explain."
        )
    shown = {"max_strata": max_strata, "max_size": max_size, "fractions": fractions or None}
    shown = {name: value for name, value in shown.items() if value is not None}
    if shown and not explain:
        raise InputError(f"`{next(iter(shown))}` changes what --explain shows. Add --explain.")
    if title is not None and out is None:
        raise InputError("--title names the report, so it needs --out.")
    if out is not None:
        FOLDER.refuse_overwriting(out)
    run = run_table(file, source, settings)
    for sentence in run.file.notices:
        notice(as_options(sentence, context))
    worked = None
    if explain:
        worked = _explain(run, "general" if hypothesis is None else hypothesis, shown)
    respell = partial(as_options, context=context)
    if output_format is Format.table:
        all_strata = "the output of --format json" if out is None else str(out / STRATA)
        summary = as_text(sections(run.summary.analyses, all_strata), respell)
        show(summary if worked is None else f"{summary}\n\n{respell(str(worked))}")
    else:
        _show_rows(run, output_format)
        for part, counted in run.tables.items():
            for sentence in map(respell, counted.describe()):
                notice(f"{part}: {sentence}" if part else sentence)
    if out is not None:
        steps = "" if worked is None else worked.to_html(page=False)
        notice(save_table_run(run, out, title, steps))


def _explain(run: "TableRun", hypothesis: str, shown: dict[str, Any]) -> "Explanation":
    from pygmh.report.explain import explain

    scores = {side: run.keywords[side] for side in ("row_scores", "column_scores")}
    return explain(run.summary.table, hypothesis, **scores, **shown)


def _show_rows(run: "TableRun", output_format: Format) -> None:
    from pygmh.io.write import to_json

    results = run.summary.to_frame()
    aside = {f"rows set aside as {reason}": rows for reason, rows in run.file.set_aside.items()}
    left_out = {part: {**aside, **table.left_out} for part, table in run.tables.items()}
    content = {
        "results": results,
        "by_stratum": run.summary.by_stratum,
        "left_out": left_out.get("", left_out),
    }
    show(csv_output(results) if output_format is Format.csv else to_json(content))
