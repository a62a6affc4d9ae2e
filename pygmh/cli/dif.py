"""`pygmh inspect`, `pygmh dif`, `pygmh demo` and `pygmh run`."""

import textwrap
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from pygmh._base.bundled import DEMO
from pygmh._base.errors import InputError
from pygmh._base.text import printable
from pygmh.cli.console import (
    Format,
    FormatOption,
    as_options,
    csv_output,
    given_options,
    notice,
    show,
    show_aside,
    with_options_of,
)

if TYPE_CHECKING:
    from pygmh.runs.run import Run

OutOption = Annotated[
    Path | None, Option(metavar="DIR", help="Also write the results, a report and a run record.")
]
FileArgument = Annotated[
    str, Argument(help="CSV or other text, Excel, Parquet, R, SPSS, Stata or SAS; - reads a pipe.")
]
ItemsOption = Annotated[
    list[str] | None, Option(metavar="SPEC", help='Names, ranges and globs: "Q1,Q5:Q9,M*".')
]
ScaleOption = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=SPEC",
        help="In place of --items, one for each scale. Each is matched on its own total.",
    ),
]
_SCHEMAS = (
    "pygmh.dif.settings:Settings",
    "pygmh.runs.plan:FollowupOptions",
    "pygmh.runs.forms:Source",
)
_HEADINGS = {
    heading: names.split()
    for heading, names in {
        "A first run": "file items group reference key out",
        "Groups and people": "focal labels where id",
        "Items": "scale field_test field_test_matching",
        "What the values mean": "scoring missing_codes omitted not_reached missing min_score "
        "max_score recode reverse as_is",
        "Matching": "purification purify_on anchor match match_levels match_codes by thick",
        "Classes and review": "preset review alpha delta_thresholds effect_size_thresholds "
        "class_rule polytomous_class_rule min_group_size min_focal_size min_total_size",
        "Follow-up and output": "previous item_info bundles distractors wording output_format",
        "The file's layout": "long split answer_width fields field_unit sheet member encoding "
        "delimiter header_row names drop_lines keep_lines",
        "A survey's sampling design": "weight replicates replicate_method fay zone half psu "
        "design_strata",
    }.items()
}
_ONLY_FOR_DIF = [
    *"purification purify_on match_levels by thick field_test_matching".split(),
    *_HEADINGS["Classes and review"],
    *_HEADINGS["Follow-up and output"],
    *_HEADINGS["A survey's sampling design"],
]
DifCommand = with_options_of(*_SCHEMAS, headings=_HEADINGS)
# After an error, users change the word dif to inspect, and leave the rest of the command as it is.
InspectCommand = with_options_of(*_SCHEMAS, hidden=_ONLY_FOR_DIF, headings=_HEADINGS)
Unused = Annotated[list[str] | None, Option(hidden=True)]


def inspect(
    context: typer.Context,
    file: FileArgument,
    *,
    items: ItemsOption = None,
    scale: ScaleOption = None,
    group: Unused = None,
    reference: Unused = None,
    focal: Unused = None,
    labels: Unused = None,
    output_format: FormatOption = Format.table,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write a draft scoring file, as .csv or .xlsx."),
    ] = None,
) -> None:
    """Show who has each value of each item, and what is in doubt."""
    from pygmh.io.write import to_json
    from pygmh.runs.inspection import check_path, draft_of, inspect_file, save_draft

    if out is not None:
        check_path(out)
    by_scale, notices = inspect_file(_given(context, scale))
    for sentence in notices:
        notice(as_options(sentence, context))
    draft = draft_of(by_scale)
    advice = "" if out is None else save_draft(draft, out)
    for name, inspection in by_scale.items():
        heading = "" if name is None else f"\nScale {printable(name)}: "
        if output_format is Format.table:
            show(as_options(f"{heading}{inspection}", context))
        else:
            show_aside(as_options(heading + inspection.summary(), context))
    if output_format is not Format.table:
        show(csv_output(draft) if output_format is Format.csv else to_json(draft))
    if advice:
        notice(as_options(advice, context))


def dif(
    context: typer.Context,
    file: FileArgument,
    *,
    items: ItemsOption = None,
    scale: ScaleOption = None,
    group: Annotated[str, Option(metavar="COL", help="The column of groups.")],
    reference: Annotated[
        str, Option(metavar="VALUE", help="The group to compare the others with.")
    ],
    focal: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="May be repeated. The default is every other group."),
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="CODE=NAME,...", help='Names for group codes: "0=boys,1=girls".')
    ] = None,
    output_format: FormatOption = Format.table,
    out: OutOption = None,
) -> None:
    """Find items that treat equally able people differently by group."""
    _analyse(context, _given(context, scale), output_format, out)


def demo(output_format: FormatOption = Format.table, out: OutOption = None) -> None:
    """Analyse a small simulated test whose DIF is known."""
    given = {"file": str(DEMO), "items": "Q*", "group": "group", "reference": "North"}
    _analyse(None, given, output_format, out)
    truth = (
        "These data are simulated. Q4, Q9 and Q18 were made harder for South, and Q13 easier. "
        "On a file of your own, run:"
    )
    lines = [
        *textwrap.wrap(truth, 100),
        '  pygmh dif FILE --items "Q*" --group group --reference North',
    ]
    for line in ["", *lines]:
        (show if output_format is Format.table else notice)(line)


def run(
    plan: Annotated[
        Path, Argument(metavar="PLAN.toml", help="The forms, comparisons and settings.")
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the results, report and record.")
    ],
) -> None:
    """Run every comparison of a plan on every form."""
    from pygmh.report.dif.terminal import run_summary
    from pygmh.runs.execute import analyse_plan

    _refuse_overwriting(out)
    finished = analyse_plan(plan, on_step=notice)
    for sentence in finished.notices:
        notice(sentence)
    _show_and_save(run_summary(finished), finished, out)


def _given(context: typer.Context, scales: list[str] | None) -> dict[str, Any]:
    typed = {name: value for name, value in context.params.items() if value not in (None, [], ())}
    return typed | given_options(context) | {"scales": _scales(scales or [])}


def _scales(entries: list[str]) -> dict[str, str]:
    scales: dict[str, str] = {}
    for entry in entries:
        name, _, items = (part.strip() for part in entry.partition("="))
        if not (name and items):
            raise InputError(f"--scale {entry!r} needs a name and items, as in Anxiety=N1:N5.")
        if name in scales:
            raise InputError(f"Two scales are called {name!r}. Give each its own name.")
        scales[name] = items
    return scales


def _analyse(
    context: typer.Context | None, given: dict[str, Any], output_format: Format, out: Path | None
) -> None:
    from pygmh.io.item_spec import split_labels
    from pygmh.io.write import to_json
    from pygmh.report.dif.terminal import run_summary
    from pygmh.runs.execute import analyse_file

    if "labels" in given:
        given = given | {"labels": split_labels(given["labels"])}

    _refuse_overwriting(out)
    finished = analyse_file(given, will_be_saved=out is not None)
    for sentence in finished.notices:
        notice(as_options(sentence, context))
    if output_format is Format.table:
        shown = as_options(run_summary(finished, tables=True), context)
    else:
        show_aside(as_options(run_summary(finished), context))
        shown = (
            csv_output(finished.results)
            if output_format is Format.csv
            else to_json(_json(finished))
        )
    _show_and_save(shown, finished, out)
    if given.get("distractors") and out is None and output_format is not Format.json:
        notice(
            "Who chose each option is not shown here. Add --out DIR for distractors.csv and the "
            "report, or use --format json."
        )


def _json(run: "Run") -> dict[str, Any]:
    """Labels keep their types here: a group coded 1 is a number."""
    labels = ["item", "reference", "focal"]
    as_given = run.stacked(lambda each: each.result.table[labels])
    settings = {each.scale: dict(each.result.settings) for each in run.analyses}
    return {
        "table": run.results.assign(**{name: as_given[name] for name in labels}),
        "omnibus": run.omnibus,
        "left_out": run.stacked(lambda each: each.left_out),
        "history": run.stacked(lambda each: each.result.history),
        "converged": all(each.result.converged for each in run.analyses),
        "settings": settings.get(None, settings),
        "cautions": run.cautions,
        "skipped": [dict(each) for each in run.skipped],
        "notices": run.notices,
        "summary": run.summary,
        "gaps": run.gaps,
        "flags_by_fact": run.fact_counts,
        "bundles": run.bundles,
        "distractors": run.distractors,
    }


def _refuse_overwriting(out: Path | None) -> None:
    from pygmh.audit.manifest import DIF_FOLDER

    if out is not None:
        DIF_FOLDER.refuse_overwriting(out)


def _show_and_save(shown: str, finished: "Run", out: Path | None) -> None:
    """A full disk must not lose what can be shown, nor a closed pipe what can be saved."""
    try:
        show(shown)
    finally:
        if out is not None:
            from pygmh.runs.folder import save

            with suppress(OSError):  # Standard error may be the same closed pipe.
                notice("Writing the report")
            notice(save(finished, out))
            notice(f"Open {out / 'report.html'}")
