"""One form of a plan: read once, scored once on each scale, and checked for every comparison."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import text
from pygmh._base.errors import (
    FindingsError,
    InputError,
    NothingToTestError,
    notices_in_errors,
    suggestion,
)
from pygmh._base.labels import MISSING_WORDS, answer_form, spelling
from pygmh.audit.manifest import InputFile
from pygmh.audit.record import Skipped
from pygmh.dif.input.doubts.findings import SCORING, Finding, Kind, Remedy, spellings
from pygmh.dif.input.rules import ScoringRules, ValueTable
from pygmh.dif.input.sample import Sample, check_sample
from pygmh.dif.settings import Settings
from pygmh.io.keys import key_file, read_scoring
from pygmh.runs.forms import Form, Groups, Source, read_form
from pygmh.runs.plan import (
    Inputs,
    Plan,
    PlannedForm,
    UnknownItem,
    settings_on_form,
    settings_on_scale,
)

ScaleFindings = tuple[ValueTable, Sequence[Finding]]
"""A scale's values, and the doubts about them."""


@dataclass(frozen=True, eq=False)
class CheckedForm:
    """A form that is ready to be analysed. It no longer holds the file's columns."""

    name: str | None
    """None for the one file of `pygmh dif`."""
    source: Source
    files: list[InputFile]
    """The data come first."""
    notices: list[str]
    set_aside: Mapping[str, int]
    rows: "pd.Index[int]"
    identities: "pd.Index[int]"
    """These three are the `Form`'s."""
    labels: list[set[str]]
    """For each of the plan's comparisons, the groups that occur in its column."""
    requested: list[Groups]
    """For each, the groups that the plan asks for, as this file names them."""
    compared: dict[int, Groups]
    """By a comparison's position, the part of it that this form has people for."""
    samples: dict[tuple[str | None, int], Sample | None]
    """By scale and comparison. A sample is None if it was dropped to save memory."""
    skipped: list[Skipped]
    findings: list[Finding]
    """The doubts about the form's values, for which the run must stop."""
    unknown_items: set[UnknownItem]
    """The entries of the plan's lists of items that match nothing on this form."""


def check_form(plan: Plan, planned: PlannedForm, inputs: Inputs) -> CheckedForm:
    """Read one form, and check each comparison on each of its scales."""
    name = None if plan.is_one_file else planned.label
    with errors_about("Form", name):
        settings = [plan.settings_of(planned, wanted) for wanted in plan.comparisons]
        for_reading = settings[0]
        if len({each.field_test for each in settings}) > 1:
            # An item that one comparison's field_test brought in would be an anchor in the others.
            for_reading = for_reading.model_copy(update={"field_test": None})
        files = input_files(planned, inputs)
        form = read_planned(planned, [x.group for x in plan.comparisons], for_reading, inputs)
        with notices_in_errors(form.notices):
            return _check_comparisons(plan, planned, inputs, name, form, files, settings)


def _check_comparisons(
    plan: Plan,
    planned: PlannedForm,
    inputs: Inputs,
    name: str | None,
    form: Form,
    files: list[InputFile],
    settings: list[Settings],
) -> CheckedForm:
    _refuse_tests_without_design(plan, form)
    shared = Settings.model_fields.keys() - planned.settings.model_fields_set
    expanded = [settings_on_form(each, form.items, shared) for each in settings]
    settings = [each for each, _ in expanded]
    requested = [form.resolved(wanted.groups) for wanted in plan.comparisons]
    labels = [form.group_labels(groups) for groups in requested]
    if plan.is_one_file:
        _refuse_unused_labels(form, plan.comparisons[0])
        compared, skipped = dict(enumerate(requested)), list[Skipped]()
    else:
        compared, skipped = _comparisons_with_people(name, requested, labels)

    samples: dict[tuple[str | None, int], Sample | None] = {}
    findings: dict[str | None, ScaleFindings] = {}
    for scale, part, key in scales_of(form, planned, inputs):
        match, by, already_scored = part.match, part.by, dict[str, Any]()
        for position, groups in compared.items():
            with errors_about("Scale", scale):
                try:
                    samples[scale, position] = sample = check_sample(
                        part.responses,
                        part.group(groups),
                        groups.reference,
                        groups.focal,
                        key,
                        match,
                        by,
                        settings_on_scale(settings[position], {*form.items} - {*part.items}),
                        part.design,
                        part.scoring,
                        with_options=plan.distractors,
                        already_scored=already_scored,
                    )
                except NothingToTestError as error:
                    skipped.append(skip(name, scale, groups, error))
                except FindingsError as error:
                    findings[scale] = error.table, error.findings
                else:
                    findings.setdefault(scale, (sample.scored.table, ()))
    return CheckedForm(
        name=name,
        source=form.source,
        files=files,
        notices=[*dict.fromkeys(form.notices), *plan.notices_on(planned)],
        set_aside=form.set_aside,
        rows=form.rows,
        identities=form.identities,
        labels=labels,
        requested=requested,
        compared=compared,
        samples=samples,
        skipped=skipped,
        findings=list(_findings_of_form(name, findings, settings[0].reverse or ())),
        unknown_items={entry for _, unknown in expanded for entry in unknown},
    )


def input_files(planned: PlannedForm, inputs: Inputs) -> list[InputFile]:
    """The form's data, and then any files of its key or scoring rules."""
    files = [inputs.describe("data", planned.file)]
    is_key_file = planned.key and key_file(planned.key, inputs.folder)
    for name in (planned.key if is_key_file else None, planned.scoring):
        if name and name not in inputs.values:
            files.append(inputs.describe("key", name))
    return files


def read_planned(
    planned: PlannedForm,
    groups: Sequence[str],
    settings: Settings,
    inputs: Inputs,
    also_kept: Mapping[str, Sequence[str]] | None = None,
) -> Form:
    """The whole form, with the items of all its scales."""
    scoring = None
    if planned.scoring and planned.scoring in inputs.values:
        scoring = ScoringRules.of(inputs.values[planned.scoring])
    elif planned.scoring:
        scoring = read_scoring(inputs.folder / planned.scoring, planned.encoding)
    if planned.scales:  # Only a scale's own list can say which scale a field-test item is on.
        settings = settings.model_copy(update={"field_test": None})
    file = inputs.find(planned.file)
    return read_form(file, planned.source, groups, settings, scoring, also_kept=also_kept)


def scales_of(
    form: Form, planned: PlannedForm, inputs: Inputs
) -> Iterator[tuple[str | None, Form, Any]]:
    """Each scale's name, its part of the form and its key. A form without scales has one, None."""
    for name in planned.scales or [None]:
        with errors_about("Scale", name):
            part = form if name is None else form.on_scale(planned.scales[name])
            given = inputs.values.get(planned.key or "")
            key = part.key(inputs.folder) if given is None else given
        yield name, part, key


@contextmanager
def errors_about(kind: str, name: str | None) -> Iterator[None]:
    """Start the message of any `InputError` with the form or scale that it is about."""
    try:
        yield
    except InputError as error:
        if name is not None:
            error.args = (f"{kind} {name!r}: {error}",)
        raise


def skip(form: str | None, scale: str | None, groups: Groups, reason: object) -> Skipped:
    return Skipped(
        form=form,
        scale=scale,
        group=groups.group,
        reference=groups.reference,
        focal=", ".join(groups.focal or ()) or None,
        reason=str(reason),
    )


def _comparisons_with_people(
    form: str | None, requested: Sequence[Groups], labels: Sequence[set[str]]
) -> tuple[dict[int, Groups], list[Skipped]]:
    """Split each comparison into the part whose groups are on the form, and the rest."""
    compared, skipped = {}, []
    for position, (groups, present) in enumerate(zip(requested, labels, strict=True)):
        absent = [x for x in (groups.reference, *(groups.focal or ())) if x not in present]
        focal = tuple(x for x in groups.focal or present - {groups.reference} if x in present)
        if focal and not absent:
            compared[position] = groups
            continue
        if focal and groups.reference in present:
            compared[position] = groups.model_copy(update={"focal": focal})
            groups = groups.model_copy(update={"focal": tuple(absent)})
        who = (
            f"in the group {text.listing(absent, 'or')}"
            if absent
            else "outside the reference group"
        )
        skipped.append(
            skip(form, None, groups, f"Too small to compare: the form has nobody {who}.")
        )
    return compared, skipped


def _refuse_tests_without_design(plan: Plan, form: Form) -> None:
    for name in ("pool", "bundles", "distractors"):
        if form.design is not None and getattr(plan, name):
            raise InputError(
                f"{name} has no design-based test, and one that ignored the sampling design would "
                f"mislead. Leave out {name}."
            )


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


def _findings_of_form(
    form: str | None, scales: Mapping[str | None, ScaleFindings], reverse: Sequence[str]
) -> Iterator[Finding]:
    """Each scale's findings, which say where they are and have remedies for the whole form.

    A setting holds for all of a form's scales. So `reverse` must list the items of them all, and a
    code cannot be declared missing if another scale uses it as a score.
    """
    for table, findings in scales.values():
        for remedy in (x for each in findings for x in each.remedies if x.setting == "reverse"):
            others = set(reverse) - set(map(spelling, table.items))
            reverse = spellings(filter(others.__contains__, reverse), remedy.values)
    for scale, (own, findings) in scales.items():
        names = {"Form": form, "Scale": scale}
        place = "".join(f"{kind} {name!r}: " for kind, name in names.items() if name is not None)
        for finding in findings:
            remedies: Sequence[Remedy] = [
                x._replace(values=tuple(reverse)) if x.setting == "reverse" else x
                for x in finding.remedies
            ]
            if finding.kind is Kind.CODE and _is_a_score_elsewhere(finding, own, scales):
                remedies = [SCORING]
            yield replace(finding, evidence=place + finding.evidence, remedies=tuple(remedies))


def _is_a_score_elsewhere(
    finding: Finding, own: ValueTable, scales: Mapping[str | None, ScaleFindings]
) -> bool:
    assert finding.cells is not None
    codes = {answer_form(own.value(*cell)) for cell in np.argwhere(finding.cells)}
    for table, findings in scales.values():
        in_doubt = [x.cells for x in findings if x.kind is Kind.CODE and x.cells is not None]
        scores = np.argwhere(table.is_scored & ~np.any(in_doubt, axis=0))
        if table is not own and any(answer_form(table.value(*cell)) in codes for cell in scores):
            return True
    return False
