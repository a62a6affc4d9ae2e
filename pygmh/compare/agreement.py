"""`compare_results`, its outcome in words, and the folder that records it."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from typing import Any, Final, Literal

import pandas as pd
from pydantic import Field

from pygmh._base import text
from pygmh._base.errors import InputError, setting
from pygmh._base.labels import spelling
from pygmh._base.schema import Schema
from pygmh.audit.manifest import RECORD, REPORT, RESULTS, FileName, InputFile, RunFolder, software
from pygmh.compare.ours import COUNTS, Ours, read_ours
from pygmh.compare.pairing import (
    AGREES,
    DIFFERS,
    ONLY_OURS,
    ONLY_THEIRS,
    Pairing,
    Source,
    chosen_rows,
)
from pygmh.compare.theirs import TheirTable, read_theirs
from pygmh.io.files import read_stored, sha256
from pygmh.io.item_spec import split_list
from pygmh.io.write import csv_file
from pygmh.report.pages import render
from pygmh.tables.build.direction import as_list
from pygmh.tables.build.variables import Condition, Where, conditions

FORMAT: Final = "pygmh-comparison-record"
COMPARISON = "comparison.csv"
FOLDER = RunFolder(for_sharing=[COMPARISON, REPORT, RECORD])

_LINES_SHOWN = 60
_NO_CAUSE = "no cause was found; check that both had the same people and the same"

Conditions = list[tuple[str, Literal["=", "!=", "<", "<=", ">", ">="], list[str]]]


class RecordedRun(Schema):
    name: str
    title: str
    record_sha256: str
    """The run's record holds the hash of each of its other files."""
    results_sha256: str


class ComparisonRecord(Schema):
    """Every later release must open this. A new key needs a default that means its absence."""

    format: Literal["pygmh-comparison-record"]
    version: Literal[1]
    created: datetime
    software: dict[str, str]
    run: RecordedRun
    theirs: list[InputFile] = Field(min_length=1)
    map: dict[str, str]
    where: Conditions
    ours: Conditions
    sheet: str | None
    counts: dict[str, int]
    """The rows of `comparison.csv`, by status."""
    outputs: dict[FileName, str]


def read_comparison_record(folder: Path) -> ComparisonRecord:
    path = folder / RECORD
    return ComparisonRecord.checked(read_stored(path, FORMAT, 1), str(path))


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """What `compare_results` returns. It is true if every paired number agrees.

    Attributes:
        table: A row for each number of either side. Its `status` is `agrees`, `differs`,
            `only theirs` or `only pygmh`.
        sources: Each of their tables, with the layout in which it was read.

    Examples:
        >>> import pygmh
        >>> ours = pygmh.common_odds_ratio([[16, 11], [5, 20]])
        >>> pygmh.compare_results(ours, {"odds_ratio.estimate": "5.82"}).counts["agrees"]
        1
    """

    table: pd.DataFrame
    sources: Sequence[Source]
    is_dif: bool

    @property
    def counts(self) -> dict[str, int]:
        """How many numbers have each status."""
        return {x: len(self._rows(x)) for x in (AGREES, DIFFERS, ONLY_THEIRS, ONLY_OURS)}

    @property
    def ok(self) -> bool:
        """Whether every paired number agrees. It says nothing of the unpaired ones."""
        return not self.counts[DIFFERS]

    def __bool__(self) -> bool:
        return self.ok

    def to_frame(self) -> pd.DataFrame:
        """A copy of `table`."""
        return self.table.copy()

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def _rows(self, *statuses: str) -> pd.DataFrame:
        return self.table[self.table["status"].isin(statuses)]


def compare_results(
    run: Any,
    theirs: Any,
    *,
    map: Mapping[str, str] | str | Sequence[str] | None = None,
    where: Where = None,
    ours: Where = None,
    sheet: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Agreement:
    """Set another program's numbers beside pygmh's, and find the cause of each difference.

    Numbers are paired by their names alone. A rounded one agrees within half a unit of its last
    decimal, `<.0001` is a bound, and full precision agrees within 1e-9 of the value.

    Args:
        run: pygmh's side: a run's folder, the result of `summarize_table` or `detect_dif`, one
            test or estimate, or a data frame of such rows. A data frame has no counts, so few
            causes can be found.
        theirs: A file, a data frame or a dict, or a list of them. It may be one of PROC FREQ's ODS
            tables or its OUTPUT data set, an `htest` or its tidy row, vcdExtra's table, difR's
            results, or any table with pygmh's column names.
        map: pygmh's name for each of their columns and labels that has another, as in
            `{"Chisq": "statistic", "OR_LL": "odds_ratio.low", "Item1": "Q1"}`.
        where: Conditions that keep some of their rows, as in `stratified_table`.
        ours: The same for pygmh's rows, such as `"treatment=high"` or `"focal=South"`, where their
            table does not say which analysis it is.
        sheet: The worksheet, or the object in an R workspace.
        out: A new folder for a page to sign, and a record that `verify_run` proves again. Both
            sides must then be files.

    Returns:
        The outcome, which prints every pair and what could not be paired. A difference that has a
        cause is still a difference.

    Raises:
        InputError: If one of their tables has no number that can be paired, or gives one twice.

    Examples:
        >>> import pygmh
        >>> ours = pygmh.summarize_table([[[16, 11], [5, 20]], [[12, 16], [7, 19]]])
        >>> theirs = {"measure": ["general", "odds_ratio"], "pvalue": ["0.0040", ""],
        ...           "estimate": ["", "0.3018"]}
        >>> found = pygmh.compare_results(ours, theirs)
        >>> found.ok
        False
        >>> found.table.loc[:1, ["measure", "quantity", "status"]]
              measure  quantity   status
        0     general    pvalue   agrees
        1  odds_ratio  estimate  differs
        >>> found.table.loc[1, "cause"]
        'column = 2 as the event; or row = 2 against 1'
    """
    if out is not None:
        FOLDER.refuse_overwriting(Path(out))
    names, kept, chosen = _names(map), conditions(where), conditions(ours)
    side, tables = read_ours(run), read_theirs(theirs, sheet)
    if out is not None and not (side.folder and all(table.path for table in tables)):
        raise InputError(
            f"{setting('out')} records the hashes of both sides, so they must be files. Give the "
            "folder of a run, and save their results."
        )
    if chosen:
        side = side._replace(rows=list(chosen_rows(side, chosen)))
    pairing = Pairing(side, names, kept)
    agreement = Agreement(pairing.compare(tables), pairing.sources, side.is_dif)
    if out is not None:
        options = {"map": names, "where": _stored(kept), "ours": _stored(chosen), "sheet": sheet}
        _write(Path(out), agreement, side, tables, options)
    return agreement


def _names(given: Mapping[str, str] | str | Sequence[str] | None) -> dict[str, str]:
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [x.rpartition("=")[::2] for entries in as_list(given) for x in split_list(entries)]
    names = {spelling(theirs): spelling(ours) for theirs, ours in pairs}
    if len(names) < len(pairs) or not all([*names, *names.values()]):
        raise InputError(
            f"{setting('map')} must give each of their names once, with pygmh's after it, as in "
            "Chisq=statistic,Prob=pvalue."
        )
    return names


def _stored(where: Sequence[Condition]) -> list[tuple[str, str, list[str]]]:
    return [(str(name), relation, [*map(spelling, values)]) for name, relation, values in where]


def _write(
    folder: Path,
    agreement: Agreement,
    ours: Ours,
    tables: Sequence[TheirTable],
    options: Mapping[str, Any],
) -> None:
    assert ours.folder is not None
    assert ours.record is not None
    record = ComparisonRecord.checked(
        {
            "format": FORMAT,
            "version": 1,
            "created": datetime.now(UTC).replace(microsecond=0),
            "software": software(),
            "run": {
                "name": ours.folder.resolve().name,
                "title": ours.record.title,
                "record_sha256": sha256(ours.folder / RECORD),
                "results_sha256": ours.record.outputs[RESULTS],
            },
            "theirs": [InputFile.of("data", table.path) for table in tables if table.path],
            "counts": agreement.counts,
            "outputs": {},
            **options,
        }
    )
    paired = agreement._rows(AGREES, DIFFERS)
    page = render(
        "comparison.html",
        title=f"Comparison: {record.run.title}",
        record=record,
        ok=agreement.ok,
        verdict=_verdict(agreement),
        sources=list(_sources(agreement)),
        pairs=_pairs(paired),
        directions=list(dict.fromkeys(filter(None, paired["direction"]))),
        causes=[_plain(line) for line in _causes(agreement)],
        unpaired=[_plain(line) for line in _unpaired(agreement)],
        conditions={x: [str(Condition(*y)) for y in getattr(record, x)] for x in ("where", "ours")},
    )
    FOLDER.write(folder, {COMPARISON: csv_file(agreement.table), REPORT: page.encode()}, record)


def _plain(sentence: str) -> str:
    return sentence.replace("`", "")


def as_text(agreement: Agreement, respell: Callable[[str], str] = str) -> str:
    """`respell` may turn the settings into another language's."""
    paired = agreement._rows(AGREES, DIFFERS)
    shown = paired if len(paired) <= _LINES_SHOWN else agreement._rows(DIFFERS).head(_LINES_SHOWN)
    blocks = [text.wrapped(_sources(agreement))]
    if len(shown):
        blocks.append(text.columns(_pairs(shown)))
    if len(shown) < len(paired):
        blocks.append(f"{len(paired) - len(shown):,} pairs are not shown. The CSV has them all.")
    for heading, lines in (
        ("Why they differ", _causes(agreement)),
        ("Not paired", _unpaired(agreement)),
    ):
        if sentences := [f"- {respell(line)}" for line in lines]:
            if len(sentences) > _LINES_SHOWN:
                sentences[_LINES_SHOWN:] = [f"- and {len(sentences) - _LINES_SHOWN:,} more"]
            blocks.append(text.wrapped([f"{heading}:", *sentences]))
    return "\n\n".join([*blocks, text.wrapped([_verdict(agreement)])])


def _verdict(agreement: Agreement) -> str:
    agree, differ, theirs, _ = agreement.counts.values()
    paired = text.counted(agree + differ, "paired number")
    if differ:
        sentence = f"{differ:,} of {paired} DIFFER{'S' if differ == 1 else ''}."
    else:
        sentence = "The one paired number agrees." if agree == 1 else f"All {paired} agree."
    if theirs:
        sentence += f" {theirs:,} of theirs could not be paired, and went unchecked."
    return sentence


def _sources(agreement: Agreement) -> Iterator[str]:
    for name, layout, unread in agreement.sources:
        others = f" Not read: {text.listing(unread, most=20)}." if unread else ""
        yield f"{name} was read as {layout}.{others}"


def _name(row: Any) -> str:
    return " ".join(filter(None, (row.part and f"{row.part}:", row.measure, row.quantity)))


def _pairs(rows: pd.DataFrame) -> dict[str, list[str]]:
    def within(row: Any) -> str:
        if not math.isnan(row.tolerance):
            return "exactly" if row.quantity in COUNTS else f"{row.tolerance:.0e}"
        return "" if math.isnan(row.theirs) else "bound"

    lines = list(rows.itertuples())
    return {
        "Number": [_name(row) for row in lines],
        "pygmh": rows["pygmh_text"].replace("", "none").tolist(),
        "Theirs": rows["theirs_text"].tolist(),
        "Within": [within(row) for row in lines],
        "Result": rows["status"].replace(DIFFERS, DIFFERS.upper()).tolist(),
    }


def _grouped(rows: pd.DataFrame) -> str:
    """Such as `odds_ratio (low and high)`, or `delta (Q1 and Q2)`."""
    if not rows["measure"].any():
        return "; ".join(
            f"{name} ({text.listing(list(dict.fromkeys(group['part'])), most=4)})"
            for name, group in rows.groupby("quantity", sort=False)
        )
    groups = rows.groupby(["part", "measure"], sort=False)["quantity"]
    names = [
        f"{f'{part}: ' if part else ''}{measure} ({', '.join(group)})"
        for (part, measure), group in groups
    ]
    return text.listing(names)


def _causes(agreement: Agreement) -> Iterator[str]:
    differing = agreement._rows(DIFFERS)
    differing = differing.assign(note=differing["note"].where(differing["cause"] == "", ""))
    groups: Any = differing.groupby(["cause", "setting", "note"], sort=False)
    for (cause, settings, note), rows in groups:
        unknown = f"{_NO_CAUSE} {'matching and purification' if agreement.is_dif else 'strata'}"
        sentence = f"{_grouped(rows)}: {f'theirs has {cause}' if cause else note or unknown}."
        yield sentence + (f" To reproduce it: {settings}" if settings else "")


def _unpaired(agreement: Agreement) -> Iterator[str]:
    groups: Any = agreement._rows(ONLY_THEIRS).groupby(["file", "note"], sort=False)
    for (file, note), rows in groups:
        columns, lines = (list(dict.fromkeys(rows[name])) for name in ("column", "row"))
        place = f"row{'s' * (len(lines) > 1)} {text.listing(lines, most=4)}"
        yield f"Theirs, {text.listing(columns, most=20)} in {place} of {file}: {note}."
    ours = agreement._rows(ONLY_OURS)
    if len(ours):
        name = "quantity" if agreement.is_dif else "measure"
        whole = set(agreement._rows(AGREES, DIFFERS)[name])
        for words, is_begun in (("all of", False), ("the rest of", True)):
            rows = ours[ours[name].isin(whole) == is_begun]
            if names := list(dict.fromkeys(rows[name])):
                size = text.counted(len(rows), "number")
                yield f"pygmh's, {size}: {words} {text.listing(names, most=len(names))}."
