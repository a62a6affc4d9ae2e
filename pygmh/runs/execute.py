"""Whole runs: one file, or every form and comparison of a plan."""

import os
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from pygmh._base.errors import InputError, NothingToTestError, noting, suggestion
from pygmh._base.labels import MISSING_WORDS, refuse_lookalikes
from pygmh._base.schema import Schema
from pygmh._base.workers import in_order
from pygmh.audit.manifest import DIF_FOLDER, InputFile
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.inspection import Inspection
from pygmh.dif.settings import Settings
from pygmh.runs.checked import (
    CheckedForm,
    analyse_forms,
    check_form,
    inspected,
    items_of,
    read_scales,
    refuse_doubts,
    sharing_people,
)
from pygmh.runs.extras import Extras, pools_of
from pygmh.runs.folder import save
from pygmh.runs.forms import Form, Groups
from pygmh.runs.plan import (
    Followup,
    Plan,
    PlannedForm,
    on_form,
    on_scale,
    read_named_recode,
    read_plan,
)
from pygmh.runs.run import Run

OnStep = Callable[[str], None]

# A plan's forms are all checked first. One with more than its share of this many responses is let
# go and read again in its turn, so that memory does not grow with the number of forms.
_RESPONSES_KEPT = 200_000_000
_FILE_BYTES_READ_AT_ONCE = 1_000_000_000


def analyse_file(given: Mapping[str, Any], *, will_be_saved: bool = True) -> Run:
    """What `pygmh dif` does: one file, by one grouping variable, on each of its scales.

    `given` has the options by name, unchecked. Only a run that will be saved needs the data's hash.
    """
    planned = PlannedForm.checked(_part(given, PlannedForm))
    groups = Groups.checked(_part(given, Groups))
    followup = Followup.checked(_part(given, Followup))
    settings, recodes = _settings_in(given, planned)
    extras = Extras.read(followup, Path(), [planned])
    scales = read_scales(planned, [groups.group], settings, Path(), is_hashed=will_be_saved)
    checked = CheckedForm.of(scales)
    with noting(checked.notices):
        _refuse_unused_labels(scales[0].form, groups)
        groups = scales[0].form.resolved(groups)
        settings, _ = on_form(settings, items_of(scales), shared=())
        while scales:  # The file's columns are as large as the scores, and are let go.
            checked.add(0, scales.pop(0), None, groups, settings, followup)
        refuse_doubts([checked])
    analyse_forms([checked], extras.facts, followup.bundles)
    analyses = [analysis for _, analysis in checked.analyses]
    if not analyses:
        raise NothingToTestError(checked.skipped[0].reason)
    title, files = f"DIF review by {groups.group}", checked.files + recodes
    return extras.added_to(Run(title, analyses, files, checked.skipped, checked.notices))


def inspect_file(given: Mapping[str, Any]) -> tuple[dict[str | None, Inspection], list[str]]:
    """What `pygmh inspect` does: each scale's inspection, and notices on how the file was read."""
    planned = PlannedForm.checked(_part(given, PlannedForm))
    settings, _ = _settings_in(given, planned)
    scales = read_scales(planned, given.get("group", []), settings, Path(), is_hashed=False)
    notices = CheckedForm.of(scales).notices
    with noting(notices):
        on_whole, _ = on_form(settings, items_of(scales), shared=())
        return {x.name: inspected(x, on_scale(on_whole, x.others)) for x in scales}, notices


def _settings_in(given: Mapping[str, Any], form: PlannedForm) -> tuple[Settings, list[InputFile]]:
    rules = _part(given, Settings)
    recodes = read_named_recode(rules, Path(), form.encoding)
    return Settings.checked(rules), recodes


def run_plan(
    plan: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    on_step: OnStep = lambda step: None,
) -> Run:
    """Check a whole plan, run every comparison on every form, and write one folder.

    Args:
        plan: A TOML file, as `docs/plans.md` describes. Paths in it are relative to its folder.
        out: The folder for the results, report and record. An earlier run is never overwritten.
        on_step: Is called with a line of progress at each step.

    Returns:
        The run, with its tables as DataFrames: `results`, `summary`, `pooled`, `gaps` and more.

    Raises:
        InputError: If the plan or a file is unusable, or no comparison can be made at all.

    Notes:
        A comparison in which nothing can be tested on some form is listed in the run's `skipped`,
        and stops nothing.

    Examples:
        >>> import pathlib, tempfile
        >>> import pygmh
        >>> from pygmh._base.bundled import DEMO
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     plan = pathlib.Path(folder, "plan.toml")
        ...     _ = plan.write_text(
        ...         f"forms = [{{ file = '{DEMO}', items = 'Q*' }}]\\n"
        ...         "comparisons = [{ group = 'group', reference = 'North' }]"
        ...     )
        ...     run = pygmh.run_plan(plan, plan.with_name("run"))
        >>> run.distinct_flagged, run.distinct_items
        (4, 20)
    """
    DIF_FOLDER.refuse_overwriting(Path(out))
    run = analyse_plan(Path(plan), on_step)
    on_step("Writing the report")
    save(run, Path(out))
    return run


def analyse_plan(path: Path, on_step: OnStep) -> Run:
    """A plan's run, not yet written."""
    plan, folder = read_plan(path), path.parent
    extras = Extras.read(plan, folder, plan.forms)
    workers = _most_workers(plan, folder)
    forms = _check_plan(plan, folder, workers, on_step)
    total = sum(len(groups) for _, groups in forms)
    calls = [
        (plan, folder, {position: forms[position][0] for position in positions}, extras.facts)
        for positions in sharing_people([checked for checked, _ in forms])
    ]
    analysed, steps = dict[int, CheckedForm](), count(1)
    for finished in in_order(_analysed, calls, workers):
        analysed |= finished
        for position in finished:
            for group in forms[position][1]:
                label = plan.forms[position].label
                on_step(f"Analysing {next(steps)} of {total}: {label}, by {group}")
    run = Run(plan.title, [], list(plan.files))
    by_comparison: list[list[int]] = [[] for _ in plan.comparisons]
    for position, planned in enumerate(plan.forms):
        done = analysed[position]
        for comparison, analysis in done.analyses:
            by_comparison[comparison].append(len(run.analyses))
            run.analyses.append(analysis)
        run.inputs.extend(file for file in done.files if file not in run.inputs)
        run.skipped.extend(done.skipped)
        run.notices.extend(f"Form {planned.label}: {notice}" for notice in done.notices)
    if not run.analyses:
        raise NothingToTestError(f"No comparison in {path} can be made. {run.skipped[0].reason}")
    if plan.pool:
        for wanted, positions in zip(plan.comparisons, by_comparison, strict=True):
            run.pools.extend(pools_of(run.analyses, positions, plan.settings_of(None, wanted)))
    return extras.added_to(run)


def _most_workers(plan: Plan, folder: Path) -> int:
    """Only this process has standard input, and nothing tells the size of a folder or a pipe."""
    paths = [folder / form.file for form in plan.forms]
    if not all(path.is_file() for path in paths):
        return 1
    return max(_FILE_BYTES_READ_AT_ONCE // (1 + max(path.stat().st_size for path in paths)), 1)


def _check_plan(
    plan: Plan, folder: Path, workers: int, on_step: OnStep
) -> list[tuple[CheckedForm, list[str]]]:
    """Each form, checked, and the grouping variable of each of its analyses."""
    found, forms = in_order(_checked, [(plan, x, folder) for x in plan.forms], workers), []
    for planned, form in zip(plan.forms, found, strict=True):
        forms.append(form)
        on_step(f"Checking {len(forms)} of {len(plan.forms)}: {planned.label}")
    with noting(notice for checked, _ in forms for notice in checked.notices):
        _refuse_misspellings(plan, [checked for checked, _ in forms])
        refuse_doubts(checked for checked, _ in forms)
    return forms


def _checked(plan: Plan, planned: PlannedForm, folder: Path) -> tuple[CheckedForm, list[str]]:
    checked = check_form(plan, planned, folder)
    groups = [task.groups.group for _, task in checked.tasks]
    responses = sum(task.responses for _, task in checked.tasks)
    if len(plan.forms) > 1 and responses * len(plan.forms) > _RESPONSES_KEPT:
        checked.tasks.clear()
    return checked, groups


def _analysed(
    plan: Plan, folder: Path, forms: dict[int, CheckedForm], facts: ItemFacts | None
) -> dict[int, CheckedForm]:
    """The forms, by their positions in the plan, share people."""
    forms = {
        position: checked if checked.tasks else check_form(plan, plan.forms[position], folder)
        for position, checked in forms.items()
    }
    refuse_doubts(forms.values())  # A file may have changed since it was checked.
    analyse_forms(list(forms.values()), facts, plan.bundles)
    return forms


def _refuse_misspellings(plan: Plan, forms: list[CheckedForm]) -> None:
    """An item or a group may be absent from one form, but not from all."""
    if unknown := set.intersection(*(form.strays for form in forms)):
        name, entry = min(unknown)
        raise InputError(f"Nothing on any form is named {entry!r}, which {name} asks for. Mend it.")
    for position, wanted in enumerate(plan.comparisons):
        occurring = sorted(set.union(*(form.labels[position] for form in forms)))
        refuse_lookalikes(occurring, f"{wanted.group!r} across the forms")
        if nowhere := set.intersection(*(form.absent[position] for form in forms)):
            raise InputError(
                f"The group {min(nowhere)!r} does not occur in {wanted.group!r} on any form. "
                f"{suggestion(min(nowhere), occurring)}"
            )


def _part(given: Mapping[str, Any], schema: type[Schema]) -> dict[str, Any]:
    return {name: given[name] for name in schema.model_fields if name in given}


def _refuse_unused_labels(form: Form, groups: Groups) -> None:
    if not groups.labels:
        return
    codes = form.group_labels(groups.model_copy(update={"labels": {}}))
    codes.update(form.value_labels.get(groups.group, {}).values())
    if unknown := groups.labels.keys() - codes - MISSING_WORDS:
        code = min(unknown)
        raise InputError(
            f"The labels name the code {code!r}, which nobody has. {suggestion(code, codes)}"
        )
