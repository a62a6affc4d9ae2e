"""One form of a run: checked for every comparison, and then analysed."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from pygmh._base import text
from pygmh._base.errors import FindingsError, NothingToTestError
from pygmh.audit.inputs import InputFile
from pygmh.audit.record import Skipped
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.input.doubts.findings import Finding, refusal
from pygmh.dif.settings import Settings
from pygmh.runs.analysis import RunAnalysis
from pygmh.runs.doubts import OnScale, on_whole_form
from pygmh.runs.forms import Groups
from pygmh.runs.item_lists import Stray, on_form
from pygmh.runs.plan import Followup, Plan, PlannedForm
from pygmh.runs.tasks import Scale, Task, items_of, naming, read_scales, task_of
from pygmh.runs.withholding import coverage, without_unsafe_sums


@dataclass(eq=False)
class CheckedForm:
    """A form that is ready for its analyses, and later holds them."""

    files: list[InputFile]
    notices: list[str]
    table: Hashable
    """Equal for forms that read the same file, and the same sheet or member of it."""
    people: "pd.Index[int]"
    """Who of that file they are, as `Form.identities` numbers them."""
    tasks: list[tuple[int, Task]] = field(default_factory=list)
    """Each with the position of its comparison."""
    analyses: list[tuple[int, RunAnalysis]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    labels: list[set[str]] = field(default_factory=list)
    """For each comparison, the groups that the form has."""
    absent: list[set[str]] = field(default_factory=list)
    """And those that the comparison names in vain."""
    strays: set[Stray] = field(default_factory=set)
    """What the plan's lists of items name, and this form lacks."""
    findings: list[Finding] = field(default_factory=list)
    """The doubts about its values, for which the run must stop."""
    _scales: dict[str | None, OnScale] = field(default_factory=dict)

    @classmethod
    def of(cls, scales: list[Scale]) -> "CheckedForm":
        notices = dict.fromkeys(notice for scale in scales for notice in scale.form.notices)
        files, form = scales[0].files, scales[0].form
        table = files[0].sha256, form.source.sheet, form.source.member
        return cls(files, list(notices), table, form.identities)

    def add(
        self,
        comparison: int,
        scale: Scale,
        form: str | None,
        groups: Groups,
        settings: Settings,
        followup: Followup,
    ) -> None:
        with naming("Scale", scale.name):
            try:
                task = task_of(scale, form, groups, settings, followup)
            except NothingToTestError as error:
                self.skip(form, scale.name, groups, error)
            except FindingsError as error:
                self._scales[scale.name] = error.table, error.findings
            else:
                self.tasks.append((comparison, task))
                self._scales.setdefault(scale.name, (task.sample.scored.table, ()))
        self.findings = list(on_whole_form(form, self._scales, settings.reverse or ()))

    def skip(self, form: str | None, scale: str | None, groups: Groups, reason: object) -> None:
        self.skipped.append(
            Skipped(
                form=form,
                scale=scale,
                group=groups.group,
                reference=groups.reference,
                focal=", ".join(groups.focal or ()) or None,
                reason=str(reason),
            )
        )


def refuse_doubts(forms: Iterable[CheckedForm]) -> None:
    if findings := [finding for form in forms for finding in form.findings]:
        raise refusal(findings)


def sharing_people(forms: Sequence[CheckedForm]) -> Iterator[list[int]]:
    """The forms' positions, in the smallest sets such that nobody is in two sets."""
    by_table = defaultdict(list)
    for position, form in enumerate(forms):
        by_table[form.table].append(position)
    for positions in by_table.values():
        if len(positions) == 1:
            yield positions
            continue
        person = pd.factorize(np.concatenate([forms[x].people for x in positions]))[0]
        holder = np.repeat(np.arange(len(positions)), [len(forms[x].people) for x in positions])
        holds = scipy.sparse.csr_array((np.ones(len(person), bool), (holder, person)))
        sets, set_of = scipy.sparse.csgraph.connected_components(holds @ holds.T)
        yield from (np.compress(set_of == number, positions).tolist() for number in range(sets))


def analyse_forms(
    forms: Sequence[CheckedForm], facts: ItemFacts | None, bundled_by: str | None
) -> None:
    """Turn the tasks of forms that share people into analyses, or reasons for none."""
    places, analyses, coverages = [], [], []
    for form in forms:
        while form.tasks:
            comparison, task = form.tasks.pop(0)
            with naming("Form", task.form), naming("Scale", task.scale):
                try:
                    analyses.append(task.analysed(facts, bundled_by))
                except NothingToTestError as error:
                    form.skip(task.form, task.scale, task.groups, error)
                    continue
            places.append((form, comparison))
            coverages.append(coverage(task.sample, task.identities, analyses[-1]))
    protected = without_unsafe_sums(analyses, coverages)
    for (form, comparison), analysis in zip(places, protected, strict=True):
        form.analyses.append((comparison, analysis))


def check_form(plan: Plan, planned: PlannedForm, folder: Path) -> CheckedForm:
    """Read one form of a plan, and check each comparison on each of its scales."""
    with naming("Form", planned.label):
        settings = [plan.settings_of(planned, wanted) for wanted in plan.comparisons]
        common = settings[0]
        if len({each.field_test for each in settings}) > 1:
            # An item that one comparison's field_test brought in would be an anchor in the others.
            common = common.model_copy(update={"field_test": None})
        scales = read_scales(planned, [x.group for x in plan.comparisons], common, folder)
        checked, form, present = CheckedForm.of(scales), scales[0].form, {}
        checked.notices += plan.notices_on(planned)
        for position, wanted in enumerate(plan.comparisons):
            shared = Settings.model_fields.keys() - planned.settings.model_fields_set
            settings[position], strays = on_form(settings[position], items_of(scales), shared)
            checked.strays |= strays
            groups = form.resolved(wanted.groups)
            checked.labels.append(labels := form.group_labels(groups))
            checked.absent.append({groups.reference, *(groups.focal or ())} - labels)
            present[position], reason = _present(labels, groups)
            if reason:
                if made := present[position]:
                    unmade = tuple(x for x in groups.focal or () if x not in (made.focal or ()))
                    groups = groups.model_copy(update={"focal": unmade})
                checked.skip(planned.label, None, groups, reason)
        for scale in scales:
            for position, found in present.items():
                if found is not None:
                    checked.add(position, scale, planned.label, found, settings[position], plan)
        return checked


def _present(labels: set[str], wanted: Groups) -> tuple[Groups | None, str]:
    """The part of a comparison that a form's group labels allow, and a sentence on the rest."""
    absent = [name for name in (wanted.reference, *(wanted.focal or ())) if name not in labels]
    focal = tuple(name for name in wanted.focal or labels - {wanted.reference} if name in labels)
    if not absent and focal:
        return wanted, ""
    who = f"in the group {text.listing(absent, 'or')}" if absent else "outside the reference group"
    reason = f"Too small to compare: the form has nobody {who}."
    if wanted.reference in absent or not focal:
        return None, reason
    return wanted.model_copy(update={"focal": focal}), reason
