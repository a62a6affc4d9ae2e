"""From a form's file to its checked samples, and from each of them to an analysis."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pygmh._base.errors import InputError
from pygmh._base.labels import spelling
from pygmh.audit.inputs import InputFile
from pygmh.dif.analysis import analyse
from pygmh.dif.followup.facts import ItemFacts
from pygmh.dif.followup.follow import follow_up
from pygmh.dif.input.sample import Sample
from pygmh.dif.inspection import Inspection, inspect
from pygmh.dif.settings import Settings
from pygmh.io.files import STANDARD_INPUT
from pygmh.io.keys import key_file, read_scoring
from pygmh.runs.analysis import RunAnalysis
from pygmh.runs.forms import Form, Groups, Source, read_form
from pygmh.runs.item_lists import on_scale
from pygmh.runs.plan import Followup, PlannedForm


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
