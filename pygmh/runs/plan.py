"""A plan: every form crossed with every comparison. One file is a plan of one form."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import Field, StrictBool, model_validator

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh._base.labels import as_pandas
from pygmh._base.schema import Schema, option
from pygmh.audit.manifest import InputFile, Role
from pygmh.dif.input.scoring import EVERY_ITEM, Scoring, Spellings, one_or_many
from pygmh.dif.settings import Settings
from pygmh.io.files import read_toml
from pygmh.io.item_spec import select_items, split_list
from pygmh.io.keys import read_recode
from pygmh.io.request import Name
from pygmh.runs.forms import Groups, Source
from pygmh.survey.columns import DesignColumns

UnknownItem = tuple[str, str]
"""A setting, and an entry of it that names no item."""

_ONLY_ITEMS = "A column counts here only if `items` or a scale lists it."


def settings_on_form(
    settings: Settings, items: Sequence[str], shared: Collection[str]
) -> tuple[Settings, set[UnknownItem]]:
    """The settings with ranges and globs expanded to a form's items, and entries that match none.

    Only the `shared` settings, which other forms use too, may name items that this form lacks.
    """
    unknown: set[UnknownItem] = set()

    def select(spec: Sequence[str], name: str) -> list[str]:
        picked = []
        for entry in (part for x in spec for part in ([x] if x in items else split_list(x))):
            try:
                picked += select_items([entry], items, f"items in {name}")
            except InputError as error:
                # A range with one end on this form is a mistake, whatever other forms hold.
                if name not in shared or any(end.strip() in items for end in entry.split(":")):
                    raise InputError(f"{error} {_ONLY_ITEMS}") from None
                unknown.add((name, entry))
        if not picked and name not in shared:
            return select_items(spec, items, f"items in {name}")
        return list(dict.fromkeys(picked))

    settings = _with_anchors(settings.with_items_selected(select), "form")
    if settings.recode is not None and "recode" in shared:
        elsewhere = settings.recode.keys() - {*items, EVERY_ITEM}
        # An unknown name can be a misspelling only if some item is left without a mapping.
        if not settings.recode.keys() >= set(items):
            unknown |= {("recode", name) for name in elsewhere}
        settings = _without_recodes(settings, elsewhere)
    return settings, unknown


def settings_on_scale(settings: Settings, others: Collection[str]) -> Settings:
    """A form's settings without the items that only its other scales have."""
    own = settings.with_items_selected(lambda items, _: [x for x in items if x not in others])
    return _without_recodes(_with_anchors(own, "scale"), others)


def read_named_recode(settings: Any, folder: Path, encoding: str | None) -> list[InputFile]:
    """If unchecked settings name a file in `recode`, put its mapping there, and return the file."""
    name = settings.get("recode") if isinstance(settings, dict) else None
    # Unlike Path.is_file, this allows a text too long to be a file's name.
    if not isinstance(name, str) or ("=" in name and not os.path.isfile(folder / name)):  # noqa: PTH113
        return []
    if "." not in name and not (folder / name).is_file():
        return []  # It is a mistyped mapping, which the settings will explain.
    settings["recode"] = read_recode(folder / name, encoding)
    return [InputFile.of("recode", folder / name)]


def _with_anchors(settings: Settings, kind: str) -> Settings:
    if settings.anchor == ():
        raise InputError(f"anchor lists none of this {kind}'s items. List anchors for each {kind}.")
    return settings


def _without_recodes(settings: Settings, items: Collection[str]) -> Settings:
    if settings.recode is None:
        return settings
    kept = {item: scores for item, scores in settings.recode.items() if item not in items}
    return settings.model_copy(update={"recode": kept or None})


FOR_EVERY_FORM = (*DesignColumns.model_fields, "scoring", "where", "id")


# The next functions take unchecked tables, and leave any other value for a schema to refuse.
def _moved_out_of_settings(given: Any, keys: Iterable[str]) -> Any:
    """The table with these keys moved up from its settings."""
    if not (isinstance(given, dict) and isinstance(given.get("settings"), dict)):
        return given
    moved, settings = _split(given["settings"], keys)
    return _joined(given, moved) | {"settings": settings}


def _moved_into_settings(given: Any) -> Any:
    """The table with any setting that stands directly in it moved into its settings."""
    if not (isinstance(given, dict) and isinstance(given.get("settings", {}), dict)):
        return given
    moved, rest = _split(given, Settings.model_fields)
    return rest | {"settings": _joined(given.get("settings", {}), moved)} if moved else given


def _with_shared_keys(plan: Any) -> Any:
    """The plan with its `FOR_EVERY_FORM` keys in each form. A form's own come first, except that
    its conditions add to the plan's."""
    if not (isinstance(plan, dict) and isinstance(plan.get("forms"), list)):
        return plan
    shared, rest = _split(plan, FOR_EVERY_FORM)

    def completed(form: Any) -> Any:
        if not isinstance(form := _moved_out_of_settings(form, shared), dict):
            return form
        where = [x for part in (shared, form) for x in one_or_many(part.get("where", ()))]
        return shared | form | {"where": where}

    return rest | {"forms": list(map(completed, plan["forms"]))}


def _split(table: dict[str, Any], keys: Iterable[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    rest = dict(table)
    return {key: rest.pop(key) for key in keys if key in table}, rest


def _joined(table: dict[str, Any], moved: dict[str, Any]) -> dict[str, Any]:
    if twice := table.keys() & moved.keys():
        raise ValueError(f"{min(twice)} is given twice, in the settings and outside. Keep one.")
    return table | moved


NEWEST_VERSION = 2


class FollowupOptions(Schema):
    """What a run adds to its results. Each field is an option of `dif` and a key of a plan."""

    previous: str | None = option(
        None,
        "The folder of an earlier run, or of its review. Its class, delta and decision go beside "
        "each item.",
        "DIR",
        min_length=1,
    )
    item_info: str | None = option(
        None,
        "The column item, and facts such as strand to carry into the results and count flags by.",
        "FILE",
        min_length=1,
    )
    bundles: Name | None = option(
        None, "A column of the item information. Items that share a value are tested as one.", "COL"
    )
    distractors: StrictBool = option(
        False, "Show who chose each option, among matched people. This shows the key.", ""
    )

    @model_validator(mode="after")
    def _has_what_it_needs(self) -> Self:
        if self.bundles is not None and self.item_info is None:
            raise ValueError(
                "bundles names a column of the item information. Give that file in `item_info`, "
                f"with the columns item and {self.bundles}."
            )
        return self


class PlannedForm(Source):
    """A file of responses, its name, and its scales if it holds several."""

    name: Name | None = None
    scales: dict[Name, Spellings] = Field(default_factory=dict)
    """The items of each scale, which is matched on its own total."""
    settings: Settings = Settings()
    """What this form does differently from the plan's settings."""

    @model_validator(mode="before")
    @classmethod
    def _with_keys_in_place(cls, given: Any) -> Any:
        return _moved_into_settings(_moved_out_of_settings(given, FOR_EVERY_FORM))

    @model_validator(mode="before")
    @classmethod
    def _items_of_the_scales(cls, given: Any) -> Any:
        scales = given.get("scales") if isinstance(given, dict) else None
        if not (scales and isinstance(scales, dict)):
            return given
        if "items" in given:
            raise ValueError("The scales name the items. Leave out `items`.")
        return given | {"items": [entry for spec in scales.values() for entry in one_or_many(spec)]}

    @property
    def label(self) -> str:
        return self.name or self.sheet or Path(self.file).stem.strip("<>")

    @property
    def source(self) -> Source:
        """How the file is read, with the items of all its scales."""
        stated = self.model_fields_set & Source.model_fields.keys()
        return Source(**{name: getattr(self, name) for name in stated})


class PlannedComparison(Groups):
    """The groups to compare on every form."""

    settings: Settings = Settings()
    """What this comparison does differently from the plan's settings, such as a minimum size."""

    @model_validator(mode="before")
    @classmethod
    def _with_keys_in_place(cls, given: Any) -> Any:
        return _moved_into_settings(given)

    @model_validator(mode="after")
    def _has_no_scoring_settings(self) -> Self:
        if scoring := self.settings.model_fields_set & Scoring.model_fields.keys():
            raise ValueError(
                f"{min(scoring)} says what a file's values mean, whoever is compared. Put it in "
                "the settings of the plan or of a form."
            )
        return self

    @property
    def groups(self) -> Groups:
        return Groups(**{name: getattr(self, name) for name in Groups.model_fields})


class Plan(FollowupOptions):
    """Version 2 only adds keys, and a plan of either version gets today's defaults."""

    version: Literal[1, 2] = 1
    title: str = "DIF review"
    pool: StrictBool = False
    """Whether each item also gets one result over all the forms that hold it."""
    settings: Settings = Settings()
    forms: list[PlannedForm] = Field(min_length=1)
    comparisons: list[PlannedComparison] = Field(min_length=1)
    is_one_file: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _with_keys_in_place(cls, given: Any) -> Any:
        """In TOML, a line added below [settings] belongs to it, though it reads as the plan's."""
        own = ("pool", *FollowupOptions.model_fields, *FOR_EVERY_FORM)
        return _with_shared_keys(_moved_out_of_settings(given, own))

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        analyses = sum(len(form.scales) or 1 for form in self.forms) * len(self.comparisons)
        limits.enforce(analyses, limits.ANALYSES_IN_A_PLAN, "Too many analyses", "Split the plan.")
        label, times = Counter(form.label for form in self.forms).most_common(1)[0]
        if times > 1:
            raise ValueError(f"{times} forms are called {label!r}. Give each its own name.")
        if len({repr(each.groups) for each in self.comparisons}) < len(self.comparisons):
            raise ValueError("A comparison is listed twice. Remove one.")
        return self

    def settings_of(self, form: PlannedForm | None, comparison: PlannedComparison) -> Settings:
        """The plan's settings, overridden by the form's and the comparison's."""
        of_comparison = _stated(comparison.settings)
        for name, value in (_stated(form.settings) if form else {}).items():
            if of_comparison.get(name, value) != value:
                raise InputError(
                    f"The form and the comparison by {comparison.group!r} set {name} differently. "
                    "Keep one."
                )
        return Settings.checked(self._settings_on(form)[0] | of_comparison)

    def notices_on(self, form: PlannedForm) -> list[str]:
        """What a version-1 plan says of this form that no longer applies."""
        return self._settings_on(form)[1]

    def _settings_on(self, form: PlannedForm | None) -> tuple[dict[str, Any], list[str]]:
        stated = _stated(self.settings) | (_stated(form.settings) if form else {})
        if self.version > 1 or form is None:
            return stated, []
        return _from_version_1(stated, has_match=form.match is not None)


def _from_version_1(stated: dict[str, Any], has_match: bool) -> tuple[dict[str, Any], list[str]]:
    """Version 1 accepted three settings that are refused today, and its plans must still run."""
    settings, changes = dict(stated), []
    if not has_match and settings.pop("match_levels", None):
        changes.append("match_levels has no effect without match")
    if (has_match or settings.get("anchor")) and settings.pop("preset", None):
        settings = {"missing": "separate"} | settings
        changes.append("beside anchor or match, the preset only sets missing to separate")
    if settings.get("min_group_size", limits.PRIVATE_GROUP) < limits.PRIVATE_GROUP:
        settings["min_group_size"] = limits.PRIVATE_GROUP
        changes.append(f"min_group_size counts as {limits.PRIVATE_GROUP}, to keep people private")
    return settings, [f"In a version-1 plan, {change}." for change in changes]


class OneFilePlan(Plan):
    """What the options of `pygmh dif` come to. Its form has no name, and must have every group."""

    is_one_file: ClassVar[bool] = True


@dataclass(frozen=True, eq=False)
class Inputs:
    """Where the file names in a plan lead."""

    folder: Path = Path()
    files: Sequence[InputFile] = ()
    """The plan's own file, and those that were read into its settings."""
    values: Mapping[str, Any] = field(default_factory=dict)
    """What a plan in Python gave in place of files, under names such as `<data>`."""
    are_hashed: bool = True
    """A run that will not be saved does without its data's hashes, which take time."""

    def find(self, name: str) -> Any:
        """A path, or the value that stands in for the file."""
        return self.values.get(name, self.folder / name)

    def describe(self, role: Role, name: str) -> InputFile:
        is_hashed = self.are_hashed or role != "data"
        if name in self.values:
            return InputFile.of_frame(role, name, self.values[name], is_hashed=is_hashed)
        return InputFile.of(role, self.folder / name, is_hashed=is_hashed)


def form_of_options(options: Mapping[str, Any]) -> tuple[PlannedForm, list[InputFile]]:
    """The form that a command's unchecked options describe, and the file of `recode`, if any."""
    form = PlannedForm.checked(_options_of(PlannedForm, options))
    settings = _options_of(Settings, options)
    files = read_named_recode(settings, Path(), form.encoding)
    return form.model_copy(update={"settings": Settings.checked(settings)}), files


def plan_of_options(options: Mapping[str, Any], *, are_hashed: bool) -> tuple[Plan, Inputs]:
    form, files = form_of_options(options)
    comparison = PlannedComparison.checked(_options_of(Groups, options))
    content = _options_of(FollowupOptions, options) | {
        "version": NEWEST_VERSION,
        "title": f"DIF review by {comparison.group}",
        "forms": [form],
        "comparisons": [comparison],
    }
    return OneFilePlan.checked(content), Inputs(files=files, are_hashed=are_hashed)


def _options_of(schema: type[Schema], options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in schema.model_fields if name in options}


def read_plan(path: Path) -> Plan:
    """The checked plan in a TOML file of any format version up to today's."""
    return plan_of_file(path)[0]


def plan_of_file(path: Path) -> tuple[Plan, Inputs]:
    content = read_toml(path)
    # A newer plan may have keys that are unknown here, and they are no misspellings.
    if isinstance(version := content.get("version"), int) and version > NEWEST_VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer pygmh. This one reads up to "
            f"version {NEWEST_VERSION}. Upgrade pygmh."
        )
    files = [InputFile.of("plan", path), *_read_recodes(content, path.parent)]
    return Plan.checked(content, str(path)), Inputs(path.parent, files)


_MADE_UP_NAMES = {
    "file": "data",
    "key": "key",
    "scoring": "scoring",
    "item_info": "item_info",
    "previous": "previous",
}
"""The keys that name a file, and what a value that is given in its place is called."""


def plan_of_values(given: Mapping[str, Any], *, are_hashed: bool) -> tuple[Plan, Inputs]:
    """A plan in Python, which may have a data frame or the like wherever TOML has a path."""
    values: dict[str, Any] = {}

    def with_names(table: Any) -> Any:
        """A copy of one of the plan's tables, with a file name in place of each such value."""
        if not isinstance(table, Mapping):
            return table
        return {key: entry(key, value) for key, value in table.items()}

    def entry(key: str, value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if key in ("forms", "comparisons") and isinstance(value, list | tuple):
            return list(map(with_names, value))
        if key == "settings":
            return with_names(value)
        if key not in _MADE_UP_NAMES or isinstance(value, str | None):
            return value
        if key == "key" and isinstance(value, list | tuple):  # The answers in order, as in TOML.
            return value
        value, stem = as_pandas(value), _MADE_UP_NAMES[key]
        if key in ("file", "item_info") and not isinstance(value, pd.DataFrame):
            raise InputError(f"{key} must be a data frame or a path, not a {type(value).__name__}.")
        earlier = [name for name in values if name.startswith(f"<{stem}")]
        # Equal frames are one file, so that pooling can refuse to count their people twice.
        if key == "file" and (same := [name for name in earlier if value.equals(values[name])]):
            return same[0]
        name = f"<{stem}{len(earlier) + 1 if earlier else ''}>"
        values[name] = value
        return name

    content = {"version": NEWEST_VERSION} | with_names(given)
    files = _read_recodes(content, Path())
    return Plan.checked(content), Inputs(Path(), files, values, are_hashed)


def _read_recodes(plan: dict[str, Any], folder: Path) -> list[InputFile]:
    forms, files = plan.get("forms"), []
    for part in (plan, *(forms if isinstance(forms, list) else ())):
        if isinstance(part, dict):
            encoding = str(part["encoding"]) if "encoding" in part else None
            for settings in (part, part.get("settings")):
                files += read_named_recode(settings, folder, encoding)
    return list(dict.fromkeys(files))


def _stated(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(exclude_unset=True)
