"""A file of responses, as the command line, a plan and a run record describe it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from pygmh._base.errors import InputError, notices_in_errors, suggestion
from pygmh._base.labels import find_levels, spelling
from pygmh._base.schema import Schema, option
from pygmh._base.text import listing
from pygmh.dif.input.long import LongResponses, long_responses
from pygmh.dif.input.rules import NoScore, ScoringRules
from pygmh.dif.input.scoring import EVERY_ITEM, Spellings, one_or_many
from pygmh.dif.settings import Settings
from pygmh.io.fixed_width import split_answers
from pygmh.io.item_spec import beyond_items, find_name, select_items, split_list
from pygmh.io.keys import read_key
from pygmh.io.read import READERS, Readers, read_data
from pygmh.io.request import Data, Name, Reading, Request, ValueLabels, joined
from pygmh.io.selection import (
    NO_ID,
    USUAL_IDS,
    as_labels,
    as_numbers_if_possible,
    column_for,
    conditions_on_file,
    recoded,
    refuse_answers_without_groups,
    refuse_repeated_people,
    with_rows_selected,
)
from pygmh.io.table_file import design_column_names, read_design
from pygmh.survey.columns import DesignColumns
from pygmh.survey.design import SamplingDesign
from pygmh.tables.build.variables import Condition

_TRUTH_VALUES = {"True", "False", "true", "false"}


class Source(DesignColumns, Reading):
    file: str
    items: Spellings = ()
    scoring: str | None = option(
        None,
        "What each value means: a file with the columns item, value and score.",
        "FILE",
        min_length=1,
    )
    key: Annotated[str, BeforeValidator(joined)] | None = option(
        None, "The right answers: a file, or one for each item, as in BDAC.", "KEY", min_length=1
    )
    match: Name | None = option(None, "An external matching score.", "COL")
    by: Name | None = option(None, "Match only within a form or language.", "COL")
    long: tuple[Name, Name, Name] | None = option(
        None, "The columns of a file with one row a response.", "PERSON,ITEM,SCORE"
    )
    split: Name | None = option(
        None, "Split answer strings in column Q into the items Q1, Q2, ...", "COL"
    )
    answer_width: int | None = option(
        None, "The characters of one answer in an answer string, if more than 1.", "N", ge=1
    )
    where: Spellings = option(
        (), 'Keep only these rows: wave=1, "grade=4|5", "status!=void", "age>=18".', "CONDITION"
    )
    id: Name | None = option(
        None,
        f"The person, who must not be repeated, or {NO_ID}. The default is a column called "
        f"{' or '.join(USUAL_IDS)}.",
        "COL",
    )

    @model_validator(mode="after")
    def _has_one_layout(self) -> Self:
        if not (self.items or self.scoring):
            raise ValueError(
                "Name the items, as in `items='Q1:Q40'`, or those of each scale. A file in "
                "`scoring` can name them too."
            )
        if self.long and self.split:
            raise ValueError(
                "Data are either long or in answer strings. Give long or split, not both."
            )
        if self.answer_width and not self.split:
            raise ValueError("answer_width is for answer strings. Name their column with split.")
        return self


class Groups(Schema):
    group: Name
    reference: Name
    focal: Spellings | None = None
    labels: dict[Name, Name] = Field(default_factory=dict)
    """Names for the file's group codes. Codes that get one name form one group."""

    @model_validator(mode="before")
    @classmethod
    def _with_groups_by_label(cls, given: Any) -> Any:
        """The reference and focal groups may be given by code or by name."""
        if not (isinstance(given, dict) and isinstance(given.get("labels"), dict)):
            return given
        names = {spelling(code): spelling(name) for code, name in given["labels"].items()}
        for name in names.values():
            if not name or names.get(name, name) != name:
                raise ValueError(f"The label {name!r} is empty or is also a code. Choose another.")
        renamed = dict(given)
        if "reference" in given:
            renamed["reference"] = names.get(spelling(given["reference"]), given["reference"])
        if given.get("focal") is not None:
            renamed["focal"] = [names.get(spelling(x), x) for x in one_or_many(given["focal"])]
        return renamed


@dataclass(frozen=True, eq=False)
class Form:
    """A file of responses, read. `people` has its other columns, as the file wrote them."""

    source: Source
    """With the sheet, member and id that were read, and any items that `items` left out."""
    responses: pd.DataFrame | LongResponses
    people: pd.DataFrame
    decimal: str
    rows: "pd.Index[int]"
    """Each row's place in the file, by which two forms that read one file find shared rows."""
    notices: tuple[str, ...] = ()
    value_labels: ValueLabels = field(default_factory=dict)
    design: SamplingDesign | None = None
    set_aside: Mapping[str, int] = field(default_factory=dict)
    """How many of the file's rows were not read as people or responses, by reason."""
    is_keyed: bool = False
    """Whether the file says that its answers are options, which a key must score."""
    scoring: ScoringRules | None = None
    declared_missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column, the codes that were read as blanks because the file says so."""
    names: Sequence[str] = ()
    """Every column or item of the file, in order, which is what a range of items refers to."""

    def on_scale(self, items: Sequence[str]) -> Self:
        """The same people, with only the items of one scale."""
        return replace(self, responses=self.responses[select_items(items, self.names)])

    @cached_property
    def identities(self) -> "pd.Index[int]":
        """A number for each person, by which the forms that read one file are aligned."""
        if isinstance(self.responses, LongResponses):
            names = np.array([spelling(x) for x in self.responses.index], object)
            numbers: pd.Index[int] = pd.Index(pd.util.hash_array(names).view(np.int64), dtype=int)
            return numbers
        return self.rows

    @property
    def items(self) -> list[str]:
        return [spelling(item) for item in self.responses.columns]

    def key(self, folder: Path) -> pd.DataFrame | None:
        if self.source.key is None:
            if self.is_keyed and self.scoring is None:
                raise InputError(
                    f"{self.source.file} has a Winsteps key (KEY1=), so its answers are options "
                    "and not scores. Give the right answers with `key`, in the items' order."
                )
            return None
        return read_key(self.source.key, folder, self.items, self.source.encoding)

    def group(self, groups: Groups) -> "pd.Series[Any]":
        column = self.people[groups.group]
        if groups.labels:
            column = recoded(column, lambda code: groups.labels.get(spelling(code), code))
        return as_labels(column, [groups.reference, *(groups.focal or ())])

    def group_labels(self, groups: Groups) -> set[str]:
        levels = find_levels(self.group(groups), repr(groups.group))
        return {spelling(label) for label in levels.labels}

    def resolved(self, groups: Groups) -> Groups:
        """The groups under the file's value labels, unless the user has given them others.

        The focal entry `A,B` names two groups, unless one group is called just that.
        """
        groups = self._with_own_truth_values(groups)
        own = self.value_labels.get(groups.group, {})
        codes = {label: code for code, label in own.items()}
        given = dict(groups) | {
            "labels": dict(own) | {codes.get(x, x): name for x, name in groups.labels.items()},
            "reference": codes.get(groups.reference, groups.reference),
        }
        if groups.focal is not None:
            known = self.group_labels(groups) | set(codes)
            lists = ([entry] if entry in known else split_list(entry) for entry in groups.focal)
            given["focal"] = [codes.get(name, name) for names in lists for name in names]
        return Groups.checked(given)

    def _with_own_truth_values(self, groups: Groups) -> Groups:
        """A plan's `false` is the file's FALSE, False or false."""
        if not _TRUTH_VALUES & {groups.reference, *(groups.focal or ())}:
            return groups
        codes = self.group_labels(groups.model_copy(update={"labels": {}}))

        def as_written(name: str) -> str:
            is_code = name in _TRUTH_VALUES and name not in groups.labels.values()
            return (find_name(name, codes) or name) if is_code else name

        focal = groups.focal and tuple(map(as_written, groups.focal))
        return groups.model_copy(update={"reference": as_written(groups.reference), "focal": focal})

    @property
    def match(self) -> "pd.Series[Any] | None":
        if self.source.match is None:
            return None
        return as_numbers_if_possible(as_labels(self.people[self.source.match]), self.decimal)

    @property
    def by(self) -> "pd.Series[Any] | None":
        return None if self.source.by is None else as_labels(self.people[self.source.by])


class _Selectors(NamedTuple):
    """The columns that `where` and `id` need."""

    ids: Sequence[str] = ()
    alone: Sequence[str] = ()
    """Those that are read for nothing else."""
    ids_alone: Sequence[str] = ()
    """Those that are only searched for repeats."""

    @classmethod
    def of(
        cls, source: Source, where: Sequence[Condition], names: list[str], in_use: set[str]
    ) -> Self:
        if source.id is None:
            # A column that the user has given another role is no id. Long data name their people.
            usual = (x for x in names if x.casefold() in USUAL_IDS and x not in in_use)
            ids = [] if source.long else list(usual)
        else:
            ids = [] if source.id == NO_ID else [column_for("id", source.id, names)]
        conditioned = [column_for("where", str(x.column), names) for x in where]
        if source.split:  # Any column may yet turn out to be an item.
            return cls(ids)
        alone = [x for x in dict.fromkeys([*conditioned, *ids]) if x not in in_use]
        return cls(ids, alone, [] if source.long else [x for x in alone if x not in conditioned])


def read_form(
    file: Path | pd.DataFrame,
    source: Source,
    groups: Sequence[str],
    settings: Settings,
    scoring: ScoringRules | None = None,
    *,
    also_kept: Mapping[str, Sequence[str]] | None = None,
    readers: Readers = READERS,
) -> Form:
    """Read the items and the columns about people. The verifier gives a release's `readers`.

    A code that the file declares missing becomes a blank, unless the settings or the scoring give
    it another meaning, or it is in `also_kept`.
    """
    design = [source.weight, source.zone, source.half, source.psu, source.design_strata]
    named = [name for name in (*groups, source.match, source.by, *design) if name]
    response_columns = [*(source.long or ()), *filter(None, [source.split])]

    def about_people(names: list[str]) -> list[str]:
        return list(dict.fromkeys([*named, *design_column_names(source, names)]))

    def items_among(names: list[str], people: list[str]) -> list[str]:
        in_file[:] = names
        items = (
            select_items(source.items, names) if source.items else _items_with_rules(scoring, names)
        )
        if clash := next((name for name in people if name in items), None):
            raise InputError(
                f"The column {clash!r} describes people, but the items include it. "
                "List the items without it."
            )
        others = [name for name in names if name not in people]
        return items + beyond_items(settings.field_test or (), items, others)

    where = conditions_on_file(source.where)
    selectors, in_file = _Selectors(), list[str]()

    def further_columns(names: list[str]) -> list[str]:
        nonlocal selectors
        people = about_people(names)
        items = [] if source.long or source.split else items_among(names, people)
        selectors = _Selectors.of(source, where, names, {*people, *response_columns, *items})
        if source.split:
            return names  # An answer string may stand beside items that have their own columns.
        return [*items, *people, *selectors.alone]

    recoded_values = (value for scores in (settings.recode or {}).values() for value in scores)
    codes = (*settings.omitted, *settings.not_reached, *dict.fromkeys(recoded_values))

    def kept_codes(name: str) -> Collection[str]:
        if name in named or name in selectors.alone:
            return ()
        tables = map(scoring.table, scoring.by_item if source.long else [name]) if scoring else ()
        ruled = (value for x in tables for value in x if value and x[value] != NoScore.BLANK)
        return [*codes, *ruled, *(also_kept or {}).get(name, ())]

    required = [*named, *response_columns]
    if isinstance(file, pd.DataFrame):
        data = _chosen_columns(file, Request(source.file, source, required, further_columns))
    else:
        data = read_data(
            file,
            source,
            required,
            further_columns,
            likely=[str(x.column) for x in where],
            is_id=lambda name: name in selectors.ids_alone,
            kept_codes=kept_codes,
            readers=readers,
        )
    with notices_in_errors(data.notices):
        data = with_rows_selected(data, where)
    columns = data.columns
    on_rows = ["Rows are counted here among those that where keeps."] if where else []
    rows = columns.index if data.lines is None else data.lines
    people_names = about_people(list(columns.columns))
    responses: pd.DataFrame | LongResponses
    if source.long:
        person, item, score = source.long
        columns[person] = as_labels(columns[person])
        columns[item] = recoded(columns[item], spelling)
        with notices_in_errors(on_rows):
            long = long_responses(columns, person, item, score)
        people = pd.DataFrame({name: long.per_person(name) for name in people_names})
        responses = long[items_among([str(name) for name in long.columns], people_names)]
        for name in selectors.ids:
            refuse_repeated_people(long.per_person(name), has_rows=False)
    else:
        id_columns = [columns[name] for name in selectors.ids]
        if source.split:
            columns = split_answers(columns, source.split, source.answer_width or data.answer_width)
            people = columns[people_names]
            responses = columns[items_among(list(columns.columns), people_names)]
        else:
            # Taking the few columns out leaves the many in place. Selecting them could copy them.
            people = pd.DataFrame({name: columns.pop(name) for name in people_names})
            for name in selectors.alone:
                del columns[name]
            responses = columns
        with notices_in_errors(data.notices):
            for name in groups:
                refuse_answers_without_groups(responses, people[name])
            for column in id_columns:
                refuse_repeated_people(column)
        responses.index = pd.RangeIndex(len(responses))
        people = people.reset_index(drop=True).reindex(responses.index)
    as_read: dict[str, Any] = {"sheet": data.reading.sheet, "member": data.reading.member}
    as_read["id"] = next(iter(selectors.ids), NO_ID)
    read_items, notices = tuple(spelling(item) for item in responses.columns), data.notices
    if settings.field_test or not source.items:
        as_read["items"] = read_items
    if scoring is not None:
        present = set(map(scoring.name_of, in_file))
        if absent := [repr(item) for item in scoring.items if item not in present]:
            notices += (f"The scoring file also names {listing(absent)}, which the data lack.",)
    with notices_in_errors(on_rows):
        sampling_design = read_design(source, people, data.decimal)
    return Form(
        source.model_copy(update=as_read),
        responses,
        people,
        data.decimal,
        rows,
        notices,
        data.value_labels,
        sampling_design,
        data.set_aside,
        data.is_keyed,
        scoring,
        data.declared_missing,
        in_file,
    )


def _chosen_columns(frame: pd.DataFrame, request: Request) -> Data:
    """A data frame, as a reader would return it. Every row counts, and the index is not used."""
    request.refuse_other_options("a data frame")
    if not len(frame):
        raise InputError(f"The data frame {request.file} has no rows.")
    positions = request.positions(list(frame.columns))
    columns = {name: frame.iloc[:, at].reset_index(drop=True) for name, at in positions.items()}
    return Data(pd.DataFrame(columns, copy=False), request.reading)


def _items_with_rules(scoring: ScoringRules | None, names: list[str]) -> list[str]:
    """The columns that a scoring file names, in the data's order."""
    assert scoring is not None
    shared = scoring.by_item.get(EVERY_ITEM, {}).values()
    if not scoring.items or any(isinstance(meaning, float) for meaning in shared):
        raise InputError(
            f"The scoring file has rules for every item ({EVERY_ITEM}), so it does not say which "
            "columns are items. Name them, as in `items='Q1:Q40'`."
        )
    if not (items := [name for name in names if scoring.name_of(name) in scoring.by_item]):
        first = scoring.items[0]
        raise InputError(
            f"The data have none of the scoring file's items, such as {first!r}. "
            f"{suggestion(first, names)}"
        )
    return items
