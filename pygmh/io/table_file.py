"""The columns of a stratified table and of a sampling design, from a file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pygmh._base.labels import answer_form, distinct_values, spelling
from pygmh._base.schema import metavar, option
from pygmh.io.item_spec import select_items, split_list
from pygmh.io.non_people import row_kinds
from pygmh.io.read import READERS, Readers, read_data
from pygmh.io.request import Name, Reading
from pygmh.io.selection import (
    as_labels,
    as_numbers_if_possible,
    as_variable,
    conditions_on_file,
    label_of,
    recoded,
)
from pygmh.survey.columns import DesignColumns, TableDesignColumns
from pygmh.survey.design import SamplingDesign
from pygmh.tables.build.direction import starts_with_absence
from pygmh.tables.build.rows import Choices, count_tables
from pygmh.tables.build.variables import Condition
from pygmh.tables.labelled import Axis, LabelledTable

_LABELS = ("zone", "psu", "design_strata")
_NUMBERS = ("weight", "half")


def design_column_names(
    columns: DesignColumns | TableDesignColumns, names: Sequence[str]
) -> list[str]:
    """The columns that the design needs, of a file that has these names."""
    keywords = _keywords(columns, names)
    single = [keywords[role] for role in (*_NUMBERS, *_LABELS) if role in keywords]
    return list(dict.fromkeys([*single, *keywords.get("replicates", ())]))


def read_design(
    columns: DesignColumns | TableDesignColumns, data: pd.DataFrame, decimal: str
) -> SamplingDesign | None:
    """The design, if one was asked for. `data` has its columns as the file wrote them."""
    keywords = _keywords(columns, [str(name) for name in data.columns])
    if not keywords:
        return None
    labels = [keywords[role] for role in _LABELS if role in keywords]
    read = {
        name: as_labels(data[name])
        if name in labels
        else as_numbers_if_possible(as_labels(data[name]), decimal)
        for name in design_column_names(columns, list(data.columns))
    }
    return SamplingDesign(pd.DataFrame(read, copy=False), **keywords)


def _keywords(columns: DesignColumns | TableDesignColumns, names: Sequence[str]) -> dict[str, Any]:
    keywords = columns.design_keywords()
    if "replicates" in keywords:
        keywords["replicates"] = select_items(keywords["replicates"], names, "replicates")
    return keywords


def _as_text(name: str, default: Any = None) -> Any:
    """A keyword of `stratified_table`, with its help, as a command and a record hold it."""
    field = Choices.model_fields[name]
    return option(default, str(field.description), metavar(field))


class TableVariables(Reading):
    rows: Name
    columns: Name
    strata: tuple[str, ...] = option((), "What to hold constant.", "COL,COL")
    weight: Name | None = _as_text("weight")
    fractional_counts: bool = _as_text("fractional_counts", False)
    treatment: str | None = _as_text("treatment")
    control: str | None = _as_text("control")
    event: tuple[str, ...] = _as_text("event", ())
    blank_is_no: bool = _as_text("blank_is_no", False)
    row_order: str | None = _as_text("row_order")
    column_order: str | None = _as_text("column_order")
    where: tuple[str, ...] = _as_text("where", ())
    by: tuple[str, ...] = option((), "Analyse each visit or endpoint apart.", "COL,COL")
    id: Name | None = _as_text("id")


class TableSource(TableDesignColumns, TableVariables):
    """How a file becomes tables. Records store it, so a default must never change."""


@dataclass(frozen=True, eq=False)
class TableFile:
    """A file's columns as labels and numbers, and the options in the same terms."""

    source: TableSource
    """With the sheet that was read."""
    data: pd.DataFrame
    strata: list[str]
    by: list[str]
    choices: Choices
    value_labels: Mapping[str, Mapping[str, str]]
    notices: tuple[str, ...]
    set_aside: Mapping[str, int]
    design_columns: pd.DataFrame
    """As the file wrote them."""

    def tables(self) -> dict[str, LabelledTable]:
        row, column = self.source.rows, self.source.columns
        found = count_tables(self.data, row, column, self.strata, self.by, self.choices)
        lacks_event = self.choices.event is None
        lacks_arm = self.choices.treatment is None and self.choices.control is None
        return {
            part: replace(
                table,
                rows=self._scored_by_codes(table.rows, self.choices.row_order),
                columns=self._scored_by_codes(table.columns, self.choices.column_order),
                needs_event=lacks_event and self.starts_with_absence(table.columns),
                needs_treatment=lacks_arm and self.starts_with_absence(table.rows),
                set_aside=self.set_aside,
            )
            for part, table in found.items()
        }

    def named(self, column: str, value: object) -> Any:
        return label_of(value, self.value_labels.get(column, {}))

    def _codes(self, axis: Axis) -> list[Any]:
        labels = self.value_labels.get(axis.name, {})
        code_of = {spelling(label): code for code, label in labels.items()}
        return [code_of.get(spelling(level), level) for level in axis.levels]

    def starts_with_absence(
        self, axis: Axis, rule: Callable[[Sequence[Any]], bool] = starts_with_absence
    ) -> bool:
        """Under labels such as Alive and Dead, it is still only the code 0 that sorts first."""
        if rule(axis.levels[::-1]):
            return False
        return rule(axis.levels) or rule(self._codes(axis))

    def _scored_by_codes(self, axis: Axis, order: object) -> Axis:
        labels = self.value_labels.get(axis.name)
        if not labels or order is not None or len(axis.levels) <= 2:
            return axis
        codes = self._codes(axis)
        scores = [float(answer_form(code)) for code in codes if _is_number(code)]
        return replace(axis, scores=tuple(scores) if len(scores) == len(codes) else None)


def read_table_file(path: Path, source: TableSource, readers: Readers = READERS) -> TableFile:
    row, column = source.rows, source.columns
    strata, by = ([spelling(x) for x in _entries(names)] for names in (source.strata, source.by))
    where = conditions_on_file(source.where)
    others = [source.weight, source.id, *(str(condition.column) for condition in where)]
    names = list(dict.fromkeys([row, column, *strata, *by, *filter(None, others)]))
    read = read_data(
        path,
        source,
        names,
        lambda found: design_column_names(source, found),
        counts=source.weight,
        row_kinds=partial(row_kinds, where=where, by=by, is_headless=bool(source.names)),
        readers=readers,
    )
    design = read_design(source, read.columns, read.decimal)

    # A column that is compared with a number keeps its codes.
    numbers = {str(x.column) for x in where if x.is_comparison} | {source.weight, source.id}
    labels = {name: x for name, x in read.value_labels.items() if name not in numbers}
    choices = _choices(source, read.columns[column], where, labels, design)
    named: dict[Any, list[Any]] = {name: [] for name in names}
    named[row] += [choices.treatment, choices.control, *(choices.row_order or ())]
    named[column] += [*(choices.event or ()), *(choices.column_order or ())]
    for condition in where:
        named[condition.column] += condition.values

    data = {}
    for name in names:
        values = as_variable(read.columns[name], labels.get(name), named[name])
        if name not in labels and name in {row, column, *numbers} - {source.id}:
            values = as_numbers_if_possible(values, read.decimal, are_counts=name == source.weight)
            # A row that is excluded, such as a total, must not turn doses into words.
            has_condition = readers.parses_selected_rows and any(x.column == name for x in where)
            if (name == column and (where or by)) or (name == row and has_condition):
                values = _with_numbers(values, read.decimal)
        data[name] = values
    source = source.model_copy(update={x: getattr(read.reading, x) for x in Reading.model_fields})
    written = read.columns[design_column_names(source, list(read.columns.columns))]
    return TableFile(
        source,
        pd.DataFrame(data),
        strata,
        by,
        choices,
        labels,
        read.notices,
        read.set_aside,
        written,
    )


def _choices(
    source: TableSource,
    responses: "pd.Series[Any]",
    where: Sequence[Condition],
    labels: Mapping[str, Mapping[str, str]],
    design: SamplingDesign | None,
) -> Choices:
    def named(column: object, values: Sequence[Any]) -> list[Any]:
        return [label_of(value, labels.get(str(column), {})) for value in values]

    def order(column: str, levels: str | None) -> list[Any] | None:
        return None if levels is None else named(column, split_list(levels))

    events = None
    if source.event:
        # A level may itself hold a comma.
        whole = [*distinct_values(responses)[1], *labels.get(source.columns, {}).values()]
        events = named(source.columns, _entries(source.event, set(map(spelling, whole))))
    treatment, control = named(source.rows, [source.treatment, source.control])
    as_given = source.model_dump(include={"weight", "fractional_counts", "blank_is_no", "id"})
    return Choices.checked(
        as_given
        | {
            "treatment": treatment,
            "control": control,
            "event": events,
            "row_order": order(source.rows, source.row_order),
            "column_order": order(source.columns, source.column_order),
            "where": [x._replace(values=named(x.column, x.values)) for x in where],
            "design": design,
        }
    )


def _entries(lists: Sequence[str], whole: set[str] | None = None) -> list[str]:
    return [x for each in lists for x in ([each] if whole and each in whole else split_list(each))]


def _is_number(label: object) -> bool:
    return not spelling(label).isalpha() and isinstance(answer_form(label), int | float)


def _with_numbers(responses: "pd.Series[Any]", decimal: str) -> "pd.Series[Any]":
    """In a long file one column may hold the numbers of one endpoint and the words of another."""
    if pd.api.types.is_numeric_dtype(responses.dtype):
        return responses
    texts = [x for x in distinct_values(responses)[1] if isinstance(x, str) and _is_number(x)]
    numbers = as_numbers_if_possible(pd.Series(texts, name=responses.name, dtype=object), decimal)
    number_of = dict(zip(texts, numbers, strict=True))
    return recoded(responses, lambda label: number_of.get(label, label))
