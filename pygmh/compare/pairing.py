"""Each of their numbers beside ours. One that could be either of two is paired with neither."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from pygmh._base import text
from pygmh._base.errors import InputError, setting, suggestion
from pygmh._base.labels import spelling
from pygmh.compare.causes import Change, explain
from pygmh.compare.layouts import IN_STRATUM, Layout, Quantity, Row, key, layout_of
from pygmh.compare.ours import CLASSES, COUNTS, DERIVED, OurRow, Ours
from pygmh.compare.theirs import ROW_NAMES, Printed, TheirTable, is_blank, with_precision
from pygmh.io.item_spec import find_name
from pygmh.tables.build.variables import Condition, selected_rows

AGREES, DIFFERS, ONLY_THEIRS, ONLY_OURS = "agrees", "differs", "only theirs", "only pygmh"
NUMBER_COLUMNS = ("pygmh", "theirs", "tolerance")
COLUMNS = """
    part measure quantity status pygmh theirs tolerance pygmh_text theirs_text cause setting note
    direction file row column
""".split()

# Where pygmh's side has no row of a measure, it may have the same test under another name, or with
# or without the continuity correction.
_STAND_INS = {
    "general": ("mh", "mh_corrected"),
    "mh": ("general", "mh_corrected"),
    "mh_corrected": ("mh", "general"),
}
# SAS prints the same tables for one stratum and for everyone.
_POOLED = {
    f"{IN_STRATUM}{x}": f"{x}_crude" for x in ("odds_ratio", "risk_ratio", "risk_difference")
} | {f"{IN_STRATUM}{x}": x for x in ("risk_row_1", "risk_row_2")}
_EXACT: set[str] = {*COUNTS, "confidence_level"}
_ADDED_BY = {"exact": setting("exact", True), "zelen": setting("zelen", True)} | {
    f"risk_difference_{method}": setting("intervals", method)
    for method in ("binomial", "newcombe", "klingenberg", "summary_score")
}
# The columns whose values say what a row is about, besides the labels of our own rows.
_NAMING = {"measure", "althypothesis", "method", "studytype", "name1", "row", ROW_NAMES}

Line = dict[str, Any]


class Source(NamedTuple):
    name: str
    layout: str
    unread: list[str]
    """The columns of words that were neither compared nor used for pairing."""


class _Cell(NamedTuple):
    position: int
    column: str
    """Its key."""
    text: str
    quantity: Quantity | None
    number: Printed | None


@dataclass
class Pairing:
    ours: Ours
    names: Mapping[str, str]
    """Ours for their columns and labels."""
    where: Sequence[Condition]
    lines: list[Line] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rows: dict[tuple[str, str], list[OurRow]] = defaultdict(list)
        found: dict[str, set[str]] = defaultdict(set)
        for row in self.ours.rows:
            self._rows[row.measure, row.labels.get("item", "")].append(row)
            for name, label in row.labels.items():
                found[name].add(label)
        self._shown = {name for name, labels in found.items() if len(labels) > 1}
        self._shown |= {"item", "stratum"}
        self._labels = {key(x) for row in self.ours.rows for x in (*row.labels, *row.variables)}
        self._strata = {"stratum"} | {
            key(name) for row in self.ours.rows if "stratum" in row.labels for name in row.variables
        }
        self._strata -= {
            key(name)
            for row in self.ours.rows
            if "stratum" not in row.labels
            for name in row.variables
        }
        self._advice: dict[str, str] = {}
        self._paired: set[tuple[OurRow, str]] = set()
        self._unused_names = dict(self.names)

    def compare(self, tables: Sequence[TheirTable]) -> pd.DataFrame:
        columns = list(dict.fromkeys(name for table in tables for name in table.names))
        for condition in self.where:
            if find_name(str(condition.column), columns) is None:
                raise InputError(
                    f"They have no column {condition.column!r}, which {setting('where')} names. "
                    f"{suggestion(condition.column, columns)}"
                )
        for table in tables:
            self._add(table)
        for name in self._unused_names:
            raise InputError(
                f"{setting('map')} names {name!r}, which is none of their columns or labels. Put "
                f"their name first, as in Chisq=statistic. {suggestion(name, columns)}"
            )
        for table in tables:
            self._require_a_pair(table)
        self.lines += [
            self._line(row, name, ONLY_OURS)
            for row in self.ours.rows
            for name, value in row.values.items()
            if name != DERIVED and _text(value) and (row, name) not in self._paired
        ]
        blank = dict.fromkeys(COLUMNS, "") | dict.fromkeys([*NUMBER_COLUMNS, "row"], math.nan)
        frame = pd.DataFrame([blank | line for line in self.lines], columns=COLUMNS)
        return frame.astype({"row": "Int64"})

    def _require_a_pair(self, table: TheirTable) -> None:
        lines = [line for line in self.lines if line["file"] == table.name]
        paired = [line for line in lines if line["status"] != ONLY_THEIRS]
        reasons = list(dict.fromkeys(x["note"] for x in lines if x["status"] == ONLY_THEIRS))
        # That a df or a count agrees proves nothing of the results that were left beside it.
        if any(
            x["status"] == DIFFERS or x["quantity"] not in _EXACT or not reasons for x in paired
        ):
            return
        counts = text.listing(list(dict.fromkeys(line["quantity"] for line in paired)))
        raise InputError(
            f"No number of {table.name}{f' but {counts}' if paired else ''} could be paired with "
            f"pygmh's: {'; '.join(reasons[:3]) or 'its rows hold no number'}. Its columns are "
            f"{text.listing(table.names, most=12)}. {self._advice[table.name]}"
        )

    def _how_to_map(self, layout: Layout, rows: Sequence[Row]) -> str:
        if layout.peer == "SAS" and rows and (names := list(layout.read(rows, 0))):
            return (
                f"It is read as {layout.name}, so {setting('map')} must give a column one of that "
                f"table's names: {text.listing(names, most=8)}."
            )
        example = "Test=measure,Chisq=statistic or OR=odds_ratio.estimate"
        return (
            f"Say what they are with {setting('map')}, as in "
            f"{'Q=item,D=delta' if self.ours.is_dif else example}."
        )

    def _add(self, table: TheirTable) -> None:
        names = self._renamed(table)
        original = {key(new): old for old, new in names.items()}
        layout = layout_of(list(names.values()), self.ours.fields, self.ours.is_dif)
        naming = _NAMING | self._labels | set(map(key, CLASSES))
        rows = [
            {
                column: self._name(cell) if column in naming else cell
                for column, cell in zip(original, cells, strict=True)
            }
            for cells in table.cells.itertuples(index=False)
        ]
        self._advice[table.name] = self._how_to_map(layout, rows)
        if "control" in layout.labels.split():  # SAS's column of that name is no arm.
            rows = [{x: cell for x, cell in row.items() if x != "control"} for row in rows]
        where = [
            condition._replace(column=found)
            for condition in self.where
            if (found := find_name(str(condition.column), table.names))
        ]
        chosen = selected_rows(table.cells, where)[0].nonzero()[0].tolist()
        labels = _NAMING | self._labels | {"table", *layout.labels.split()}
        labels |= {key(names[str(condition.column)]) for condition in where}
        cells = _cells(rows, chosen, layout, labels)
        read = {column for at in range(len(rows)) for column in layout.read(rows, at)} | labels
        read |= {"statistic"} if layout.peer == "SAS" else set()
        for old, new in names.items():
            if find_name(old, self.names) and key(new) not in read:
                known = [*self.ours.fields, "item" if self.ours.is_dif else "measure"]
                raise InputError(
                    f"{setting('map')} turns {old!r} into {new!r}, which is not read in "
                    f"{table.name}. "
                    + (
                        self._advice[table.name]
                        if layout.peer == "SAS"
                        else f"Name the measure too, as in odds_ratio.{new}, or map a column to "
                        "measure."
                        if new in self.ours.fields
                        else suggestion(new, known)
                    )
                )
        used = read | {cell.column for cell in cells}
        unread = [x for name, x in original.items() if name not in used and any(table.cells[x])]
        self.sources.append(Source(table.name, layout.name, unread))
        self._pair(table, rows, cells, original, layout.peer)

    def _name(self, theirs: str) -> str:
        if (found := find_name(spelling(theirs), self.names)) is None:
            return theirs
        self._unused_names.pop(found, None)
        return self.names[found]

    def _renamed(self, table: TheirTable) -> dict[str, str]:
        names = {name: self._name(name) for name in table.names}
        if self.ours.is_dif and "item" not in map(key, names.values()):
            items = [old for old, new in names.items() if new in ("names", ROW_NAMES)]
            names |= dict.fromkeys(sorted(items)[:1], "item")
        seen: dict[str, str] = {}
        for old, new in names.items():
            if seen.setdefault(key(new), old) != old:
                raise InputError(
                    f"In {table.name}, both {seen[key(new)]!r} and {old!r} would be read as "
                    f"{new!r}. Drop or rename one of them."
                )
        return names

    def _pair(
        self,
        table: TheirTable,
        rows: Sequence[Row],
        cells: Sequence[_Cell],
        original: Mapping[str, str],
        peer: str,
    ) -> None:
        places: dict[tuple[OurRow, str], _Cell] = {}
        together: dict[tuple[int, OurRow], dict[str, Printed]] = defaultdict(dict)
        paired = []
        for cell in cells:
            line = {"file": table.name, "row": cell.position + 1, "column": original[cell.column]}
            line |= {"theirs_text": cell.text, "theirs": getattr(cell.number, "value", math.nan)}
            measure, name = cell.quantity or ("", "")
            row = self._our_row(rows[cell.position], cell.quantity, peer)
            if isinstance(row, str):
                if not is_blank(cell.text):
                    unpaired = {"measure": measure, "quantity": name, "status": ONLY_THEIRS}
                    self.lines.append(line | unpaired | {"note": row})
            elif is_blank(cell.text):
                if _text(row.values[name]):
                    note = "they leave it blank, where pygmh has a value"
                    self.lines.append(self._line(row, name, ONLY_THEIRS) | line | {"note": note})
                    self._paired.add((row, name))
            else:
                if (first := places.setdefault((row, name), cell)) is not cell:
                    raise _repeated(table, first, cell, original)
                self.lines.append(line := self._line(row, name, DIFFERS) | line)
                self._paired.add((row, name))
                paired.append((line, row, name, cell))
                if cell.number:
                    together[cell.position, row][name] = cell.number
        for line, row, name, cell in paired:
            line |= _judged(row, name, cell, together[cell.position, row], peer)

    def _our_row(self, theirs: Row, quantity: Quantity | None, peer: str) -> OurRow | str:
        """The one row that it can be, or else why there is none."""
        if quantity is None:
            return "the column has no name that pygmh reads"
        item, measure = spelling(theirs.get("item", "")), quantity.measure
        if self.ours.is_dif and not item:
            return "no column names the item"
        measures = [measure, *_STAND_INS.get(measure, ())]
        if peer == "SAS" and measure in _POOLED and not self._names_a_stratum(theirs):
            measures.insert(0, _POOLED[measure])
        stand_ins = (self._rows.get((x, item if self.ours.is_dif else "")) for x in measures)
        if not (candidates := next(filter(None, stand_ins), None)):
            if self.ours.is_dif:
                return f"pygmh's side has no item {item}"
            advice = f", which {_ADDED_BY[measure]} adds" if measure in _ADDED_BY else ""
            kind = measure.replace(IN_STRATUM, "stratum's ", 1)
            return f"pygmh's side has no {kind}{advice}"

        def fits(row: OurRow, is_blank_any: bool) -> bool:
            return all(
                spelling(theirs[key(name)]) in (label, "" if is_blank_any else label)
                for name, label in (*row.labels.items(), *row.variables.items())
                if key(name) in theirs
            )

        rows = [x for x in candidates if fits(x, False)] or [x for x in candidates if fits(x, True)]
        if not rows:
            named = [
                x for x in (*candidates[0].labels, *candidates[0].variables) if key(x) in theirs
            ]
            labels = [f"{x} = {theirs[key(x)]}" for x in named if x != "item"]
            return f"pygmh's side has no row with {text.listing(labels)}"
        if len(rows) > 1:
            first = {**rows[0].labels, **rows[0].variables}
            names = [
                x for x in first if len({{**y.labels, **y.variables}.get(x) for y in rows}) > 1
            ]
            example = f"{names[-1]}={first[names[-1]]}" if names else None
            choice = setting("ours", example)
            return (
                f"it could be any of {len(rows)} of pygmh's rows, which differ in "
                f"{text.listing(names) or 'no label'}, so choose one as in {choice}"
            )
        if quantity.field not in rows[0].values:
            return f"pygmh's side has no {quantity.field}"
        return rows[0]

    def _names_a_stratum(self, theirs: Row) -> bool:
        """SAS heads a stratum's table `Table 2 of arm * response`."""
        is_numbered = re.match(r"table \d+ of ", theirs.get("table", "").casefold())
        return bool(is_numbered or self._strata & theirs.keys())

    def _line(self, row: OurRow, name: str, status: str) -> Line:
        value = row.values[name]
        labels = {x: y for x, y in row.labels.items() if x in self._shown and y}
        return {
            "part": ", ".join(y if x in ("by", "item") else f"{x} {y}" for x, y in labels.items()),
            "measure": row.measure,
            "quantity": name,
            "status": status,
            "pygmh": math.nan if isinstance(value, str) else value,
            "pygmh_text": _text(value),
            "direction": row.direction,
            "file": "",
        }


def _cells(
    rows: Sequence[Row], chosen: Sequence[int], layout: Layout, labels: Collection[str]
) -> list[_Cell]:
    """The cells that are or might be results, row by row."""
    cells = []
    for at in chosen:
        quantities = layout.read(rows, at)
        for column, written in rows[at].items():
            quantity = quantities.get(column)
            number = Printed.of(written, is_count=quantity is not None and quantity.field in COUNTS)
            if quantity or (number and column not in labels):
                cells.append(_Cell(at, column, written, quantity, number))
    columns: dict[str, dict[int, Printed]] = defaultdict(dict)
    for index, cell in enumerate(cells):
        if cell.number and cell.quantity and cell.quantity.field not in _EXACT:
            columns[cell.column][index] = cell.number
    has_full = any(x.is_full for numbers in columns.values() for x in numbers.values())
    # An estimate and its limits are printed alike, so each shows the zeros that another dropped.
    for column, numbers in [] if has_full else list(columns.items()):
        fields = {x.field for index in numbers if (x := cells[index].quantity)}
        if fields <= {"estimate", "low", "high"}:
            columns[" interval"] |= columns.pop(column)
    for numbers in columns.values():
        measures = [(cells[index].quantity or ("",))[0] for index in numbers]
        rounded = with_precision(list(numbers.values()), measures, has_full)
        for index, number in zip(numbers, rounded, strict=True):
            cells[index] = cells[index]._replace(number=number)
    return cells


def _judged(
    row: OurRow, name: str, cell: _Cell, together: Mapping[str, Printed], peer: str
) -> Line:
    ours = row.values[name]
    if name in CLASSES:
        # A class without a sign is the same result, printed more coarsely.
        if cell.text in (ours, ours.rstrip("+-")):
            return {"status": AGREES}
        unpurified = row.values.get("class_unpurified", "")
        if cell.text in (unpurified, unpurified.rstrip("+-")):
            return {"note": "theirs is the class that pygmh gives before purification"}
        is_turned = cell.text == ours.translate(str.maketrans("+-", "-+"))
        return {"cause": "the other sign" if is_turned else "", "note": "" if ours else row.note}
    if cell.number is None:
        return {"note": "theirs cannot be read as one number"}
    line: Line = {"tolerance": math.nan if cell.number.bound else cell.number.tolerance(name)}
    if cell.number.allows(name, ours):
        return line | {"status": AGREES}
    change = Change() if name in COUNTS - {"df"} else explain(row, together, name, peer)
    note = f"pygmh gives no number: {row.note or 'it does not apply'}" if math.isnan(ours) else ""
    if name == "p_adjusted" and not note:
        note = "it rests on every item's p-value, so compare those first"
    return line | change._asdict() | {"note": note}


def _repeated(
    table: TheirTable, first: _Cell, second: _Cell, original: Mapping[str, str]
) -> InputError:
    what = " ".join(filter(None, first.quantity or ()))
    if first.position == second.position:
        columns = text.listing([repr(original[x.column]) for x in (first, second)])
        return InputError(f"In {table.name}, both {columns} give the {what}. Drop one of them.")
    one, other = (table.cells.iloc[x.position] for x in (first, second))
    names = [x for x in table.names if one[x] != other[x] and x != original[first.column]]
    names.sort(key=lambda name: table.cells[name].nunique())
    keep = [x for x in names if "." not in one[x] + other[x]] or names
    example = setting("where", f"{keep[0]}={one[keep[0]]}") if keep else setting("where")
    return InputError(
        f"In {table.name}, rows {first.position + 1} and {second.position + 1} both give the "
        f"{what}. Keep the rows of this analysis, as in {example}."
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if math.isnan(value) else f"{value:.12g}"


def chosen_rows(ours: Ours, where: Sequence[Condition]) -> Iterator[OurRow]:
    labels = pd.DataFrame([{**row.labels, **row.variables} for row in ours.rows]).fillna("")
    for condition in where:
        if condition.column not in labels:
            raise InputError(
                f"{setting('ours')} names {condition.column!r}, which is no label of pygmh's rows. "
                f"{suggestion(condition.column, labels.columns)}"
            )
    is_chosen, _ = selected_rows(labels, where)
    return (row for row, keep in zip(ours.rows, is_chosen, strict=True) if keep)
