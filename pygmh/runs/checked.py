"""One form of a run: read, checked for every comparison, and then analysed."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy

from pygmh._base import text
from pygmh._base.errors import FindingsError, InputError, NothingToTestError
from pygmh._base.labels import answer_form, spelling
from pygmh.audit.manifest import InputFile
from pygmh.audit.record import Skipped
from pygmh.dif.analysis import analyse
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.follow import follow_up
from pygmh.dif.input.doubts.findings import SCORING, Finding, Kind, Remedy, refusal, spellings
from pygmh.dif.input.rules import ValueTable
from pygmh.dif.input.sample import Sample
from pygmh.dif.inspection import Inspection, inspect
from pygmh.dif.settings import Settings
from pygmh.io.files import STANDARD_INPUT
from pygmh.io.keys import key_file, read_scoring
from pygmh.runs.forms import Form, Groups, Source, read_form
from pygmh.runs.plan import Followup, Plan, PlannedForm, Stray, on_form, on_scale
from pygmh.runs.run import RunAnalysis
from pygmh.runs.withholding import coverage, without_unsafe_sums

OnScale = tuple[ValueTable, Sequence[Finding]]


def on_whole_form(
    form: str | None, scales: Mapping[str | None, OnScale], reverse: Sequence[str]
) -> Iterator[Finding]:
    """Each scale's findings, with their place. A setting holds for all the scales of a form."""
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
    finding: Finding, own: ValueTable, scales: Mapping[str | None, OnScale]
) -> bool:
    assert finding.cells is not None
    codes = {answer_form(own.value(*cell)) for cell in np.argwhere(finding.cells)}
    for table, findings in scales.values():
        in_doubt = [x.cells for x in findings if x.kind is Kind.CODE and x.cells is not None]
        scores = np.argwhere(table.is_scored & ~np.any(in_doubt, axis=0))
        if table is not own and any(answer_form(table.value(*cell)) in codes for cell in scores):
            return True
    return False


@dataclass(frozen=True, eq=False)
class Scale:
    """The items of a form that are matched on one total: all of them, unless it has scales."""

    name: str | None
    form: Form
    key: pd.DataFrame | None
    files: list[InputFile]
    """The data come first."""
    others: set[str]
    """The items that only the form's other scales have."""


@dataclass(frozen=True, eq=False)
class Task:
    """All that one analysis needs, checked. The file's columns are no longer among it."""

    sample: Sample
    groups: Groups
    source: Source
    data: InputFile
    form: str | None
    scale: str | None
    set_aside: Mapping[str, int]
    rows: "pd.Index[int]"
    identities: "pd.Index[int]"

    @property
    def responses(self) -> int:
        """How many it holds, as a measure of its memory."""
        return int(self.sample.scored.responses.codes.size)

    def analysed(self, facts: ItemFacts | None, bundled_by: str | None) -> RunAnalysis:
        result, bundles = replace(analyse(self.sample), set_aside=self.set_aside), {}
        if facts is not None and bundled_by is not None:
            bundles = facts.sets(bundled_by, self.form, [spelling(x) for x in result.items])
        followups = tuple(follow_up(self.sample, result, bundles))
        place = self.groups, self.source, self.data, self.form, self.scale
        return RunAnalysis(result, *place, followups, self.sample.scored.withheld, self.rows)


def read_scales(
    planned: PlannedForm,
    groups: Sequence[str],
    settings: Settings,
    folder: Path,
    *,
    is_hashed: bool = True,
) -> list[Scale]:
    """Each scale is read on its own, so that a range of items means what it does in the file."""
    files, forms = [InputFile.of("data", folder / planned.file, is_hashed=is_hashed)], {}
    if planned.key and (path := key_file(planned.key, folder)):
        files.append(InputFile.of("key", path))
    scoring = None
    if planned.scoring:
        files.append(InputFile.of("key", folder / planned.scoring))
        scoring = read_scoring(folder / planned.scoring, planned.encoding)
    if planned.scales:  # Only a scale's own list can say which scale a field-test item is on.
        settings = settings.model_copy(update={"field_test": None})
    for name, source in planned.sources.items():
        with naming("Scale", name):
            form = read_form(folder / source.file, source, groups, settings, scoring)
            forms[name] = form, form.key(folder)
    items = {item for form, _ in forms.values() for item in form.items}
    return [Scale(x, form, key, files, items - {*form.items}) for x, (form, key) in forms.items()]


def items_of(scales: Sequence[Scale]) -> list[str]:
    """The items of the whole form."""
    return list(dict.fromkeys(item for scale in scales for item in scale.form.items))


def task_of(
    scale: Scale, form_name: str | None, groups: Groups, settings: Settings, followup: Followup
) -> Task:
    """Check one comparison on one scale. The settings are those of `item_lists.on_form`."""
    form = scale.form
    for name in ("pool", "bundles", "distractors"):
        if form.design is not None and getattr(followup, name, None):
            raise InputError(
                f"{name} has no design-based test, and one that ignored the sampling design would "
                f"mislead. Leave out {name}."
            )
    settings = on_scale(settings, scale.others)
    sample = form.sample(groups, settings, scale.key, with_options=followup.distractors)
    place = form.source, scale.files[0], form_name, scale.name
    return Task(sample, groups, *place, form.set_aside, form.rows, form.identities)


def inspected(scale: Scale, settings: Settings) -> Inspection:
    """Codes that the file declares missing are shown too, since one may stand for an omission."""
    form, path = scale.form, Path(scale.form.source.file)
    blanks = {item: codes for item, codes in form.declared_missing.items() if item in form.items}
    if blanks and path != STANDARD_INPUT:
        form = read_form(path, form.source, [], settings, form.scoring, also_kept=blanks)
    with naming("Scale", scale.name):
        found = inspect(form.responses, scale.key, form.scoring, form.match, settings, blanks)
    cells = zip(found.values["item"], found.values["value"], strict=True)
    labels = [form.value_labels.get(item, {}).get(value, "") for item, value in cells]
    return replace(found, values=found.values.assign(label=labels)) if any(labels) else found


@contextmanager
def naming(kind: str, name: str | None) -> Iterator[None]:
    """An error says which form or scale it is about."""
    try:
        yield
    except InputError as error:
        if name is not None:
            error.args = (f"{kind} {name!r}: {error}",)
        raise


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
