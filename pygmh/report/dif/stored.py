"""A run's stored files, read back for its report.

The report is a function of these files alone, so `verify` can render it again. What it shows
beyond the record, the results and the stored tables is kept in `report.json`. Only the release
that wrote that file reads it, so its layout may change freely.
"""

import io
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Floats, Integers
from pygmh._base.labels import answer_form, spelling
from pygmh._base.schema import Schema
from pygmh._base.text import printable
from pygmh.audit import manifest
from pygmh.audit.design import WEIGHTS
from pygmh.audit.followup import StoredFollowup, StoredPool
from pygmh.audit.record import Record, RecordedAnalysis, RecordedComparison, RecordedSettings
from pygmh.audit.stored_tables import TOTALS
from pygmh.dif.columns import COLUMNS
from pygmh.dif.input.keys import ALREADY_SCORED
from pygmh.dif.result import MatchedCounts
from pygmh.dif.sentences import Outline, Row, Verdicts
from pygmh.dif.settings import Settings
from pygmh.dif.summary import outline_of
from pygmh.io.write import without_apostrophe
from pygmh.report.dif import profiles

if TYPE_CHECKING:
    from pygmh.dif.result import Comparison, DifResult

FILES = [
    *manifest.SHEETS,
    manifest.FOLLOWUP,
    manifest.TABLES,
    manifest.PACKED_TABLES,
    WEIGHTS,
    manifest.REPORT_DETAILS,
]
"""All that the report is rendered from, beside the record."""

_TEXT_COLUMNS = {
    *(name for name, column in COLUMNS.items() if column.kind in ("label", "words")),
    *"form scale fact value bundle option previous_class previous_decision flag_history".split(),
}
_PLACE = ["analysis", "comparison", "pass"]
_ROWS_AT_A_TIME = 200_000


class ComparisonDetails(Schema):
    score_counts: tuple[list[int], list[int]]
    """Each group's people at each final matching score."""
    score_weights: tuple[list[float], list[float]] | None
    level_names: list[float] | None
    """What each level of an external score is called."""
    standard_deviations: list[float | None]
    has_blank_patterns: bool
    prorated: int
    design_effect: float | None
    cautions: tuple[str, ...]


class AnalysisDetails(Schema):
    match: str | None
    by: str | None
    design: str | None
    """The sampling design, in a phrase."""
    is_keyed: list[bool]
    comparisons: list[ComparisonDetails]


class Details(Schema):
    """The content of `report.json`."""

    analyses: list[AnalysisDetails]


def details_file(results: Sequence["DifResult"]) -> bytes:
    """It holds small counts, so it is not for sharing."""
    analyses = [
        AnalysisDetails(
            match=result.names.get("match"),
            by=result.names.get("by"),
            design=result.design.description if result.design else None,
            is_keyed=[
                answer_form((result.key or {}).get(spelling(item), ALREADY_SCORED))
                != ALREADY_SCORED
                for item in result.items
            ],
            comparisons=[_details_of(result, each) for each in result.comparisons],
        )
        for result in results
    ]
    return f"{Details(analyses=analyses).model_dump_json()}\n".encode()


def _details_of(result: "DifResult", comparison: "Comparison") -> ComparisonDetails:
    weighted, levels = comparison.weighted, comparison.level_names
    deviations = profiles.standard_deviations(result, comparison).tolist()
    return ComparisonDetails.checked(
        {
            "score_counts": comparison.score_counts.tolist(),
            "score_weights": weighted.score_weights.tolist() if weighted else None,
            "level_names": None if levels is None else levels.tolist(),
            "standard_deviations": [None if math.isnan(x) else x for x in deviations],
            "has_blank_patterns": comparison.has_blank_patterns,
            "prorated": comparison.prorated,
            "design_effect": outline_of(result, comparison).design_effect,
            "cautions": comparison.cautions,
        }
    )


@dataclass(frozen=True, eq=False)
class StoredComparison:
    """One comparison on one form."""

    number: int
    """That of its analysis, from 1."""
    analysis: RecordedAnalysis
    recorded: RecordedComparison
    shared: AnalysisDetails
    details: ComparisonDetails
    verdicts: Verdicts
    counts: MatchedCounts
    df: int | None
    """Under a sampling design, that of the units that hold the two groups."""

    @property
    def label(self) -> str:
        """The form and the scale, as far as there are any."""
        return ", ".join(filter(None, [self.analysis.form, self.analysis.scale]))

    @property
    def outline(self) -> Outline:
        row, items = self.verdicts.rows[0], len(self.analysis.items)
        assert self.recorded.group_sizes is not None
        return Outline(
            group=row["group"],
            reference=row["reference"],
            focal=row["focal"],
            group_sizes=self.recorded.group_sizes,
            settings=self.verdicts.settings,
            match=self.shared.match,
            by=self.shared.by,
            items=items,
            anchors=[items - len(others) for others in self.recorded.non_anchors],
            outcome=self.recorded.outcome,
            has_blank_patterns=self.details.has_blank_patterns,
            prorated=self.details.prorated,
            design_effect=self.details.design_effect,
        )


@dataclass(frozen=True, eq=False)
class StoredPooled:
    """One comparison over all its forms."""

    verdicts: Verdicts
    counts: MatchedCounts
    forms: list[StoredComparison]


class StoredRun:
    """A run as its report sees it. `files` has the content of those of `FILES` that exist."""

    def __init__(self, record: Record, files: Mapping[str, bytes]) -> None:
        self.record = record
        self.followup = StoredFollowup.model_validate_json(files[manifest.FOLLOWUP])
        self.facts = self.followup.facts.names if self.followup.facts else []
        self.tables = {name: _read_rows(files.get(name), self.facts) for name in manifest.SHEETS}
        self.comparisons = list(self._read_comparisons(files))
        pooled_rows = iter(self.tables[manifest.POOLED])
        self.pooled = [
            pooled for pool in self.followup.pools for pooled in self._read_pool(pool, pooled_rows)
        ]

    def _read_comparisons(self, files: Mapping[str, bytes]) -> Iterator[StoredComparison]:
        details = Details.model_validate_json(files[manifest.REPORT_DETAILS]).analyses
        rows, cells = iter(self.tables[manifest.RESULTS]), _read_cells(self.record, files)
        weights = _read_weights(self.record, files[WEIGHTS]) if WEIGHTS in files else {}
        for number, (analysis, shared) in enumerate(
            zip(self.record.analyses, details, strict=True), start=1
        ):
            settings = _as_settings(analysis.settings)
            for position, (recorded, own) in enumerate(
                zip(analysis.comparisons, shared.comparisons, strict=True), start=1
            ):
                final = number, position, len(recorded.non_anchors)
                totals = cells.pop((number, position, TOTALS))
                counts = _matched_counts(analysis, own, cells.pop(final), totals)
                df = None
                if analysis.design is not None:
                    df = analysis.design_dfs.get(position, analysis.design.df)
                    counts = _with_weights(counts, weights.pop(final, None))
                verdicts = Verdicts(list(islice(rows, len(analysis.items))), settings)
                yield StoredComparison(
                    number, analysis, recorded, shared, own, verdicts, counts, df
                )

    def _read_pool(self, pool: StoredPool, rows: Iterator[Row]) -> Iterator[StoredPooled]:
        by_focal = defaultdict(list)
        for each in self.comparisons:
            if each.number in pool.analyses:
                by_focal[each.recorded.focal].append(each)
        for forms in by_focal.values():
            items = {item for form in forms for item in form.analysis.items}
            verdicts = Verdicts(list(islice(rows, len(items))), _as_settings(pool.settings))
            yield StoredPooled(verdicts, _pooled_counts(verdicts.rows, forms), forms)


def _as_settings(recorded: RecordedSettings) -> Settings:
    return Settings.checked(recorded.model_dump(mode="json", include=set(Settings.model_fields)))


def _read_rows(content: bytes | None, facts: Sequence[str]) -> list[Row]:
    if content is None:
        return []
    cells = pd.read_csv(
        io.BytesIO(content), header=None, dtype=object, na_filter=False, encoding="utf-8-sig"
    )
    # A heading has its control characters spelt out, as every cell has.
    fact_names = {printable(name): name for name in facts}
    columns = {}
    for _, column in cells.items():
        heading, *values = column.tolist()
        name = without_apostrophe(heading)
        is_text = name in _TEXT_COLUMNS or name in fact_names
        columns[fact_names.get(name, name)] = _as_text(values) if is_text else _parse(values)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _as_text(cells: list[str]) -> list[str]:
    return [without_apostrophe(cell) if cell.startswith("'") else cell for cell in cells]


def _parse(cells: list[str]) -> list[Any]:
    """A column of truth values, whole numbers or other numbers, or else of text."""
    if {*cells} <= {"True", "False"}:
        return [cell == "True" for cell in cells]
    try:
        return list(map(int, cells))
    except ValueError:
        try:
            return [float(cell or "nan") for cell in cells]
        except ValueError:
            return _as_text(cells)


def _is_final(record: Record, frame: pd.DataFrame) -> "pd.Series[bool]":
    """Which rows of a stored table belong to the last pass of a comparison of two groups."""
    most = max(len(analysis.comparisons) for analysis in record.analyses)
    last_pass = np.full((len(record.analyses) + 1, most + 1), -1)
    for number, analysis in enumerate(record.analyses, start=1):
        for position, comparison in enumerate(analysis.comparisons, start=1):
            last_pass[number, position] = len(comparison.non_anchors)
    return frame["pass"] == last_pass[frame["analysis"], frame["comparison"]]


def _read_cells(record: Record, files: Mapping[str, bytes]) -> dict[Any, pd.DataFrame]:
    """The rows of the totals and of the last passes, by analysis, comparison and pass."""
    is_packed = manifest.PACKED_TABLES in files
    content = io.BytesIO(files[manifest.PACKED_TABLES if is_packed else manifest.TABLES])
    parts = defaultdict(list)
    with pd.read_csv(
        content,
        compression="gzip" if is_packed else None,
        dtype=np.int32,
        chunksize=_ROWS_AT_A_TIME,
    ) as chunks:
        for frame in chunks:
            kept = frame[_is_final(record, frame) | (frame["pass"] == TOTALS)]
            for place, rows in kept.groupby(_PLACE):
                parts[place].append(rows.drop(columns=_PLACE))
    return {place: pd.concat(frames) for place, frames in parts.items()}


def _matched_counts(
    analysis: RecordedAnalysis,
    details: ComparisonDetails,
    final: pd.DataFrame,
    totals: pd.DataFrame,
) -> MatchedCounts:
    def as_cube(rows: pd.DataFrame) -> Integers:
        """Each stratum has a row for the reference group and then one for the focal group."""
        counts = rows.loc[:, "n0":].to_numpy()
        return np.asarray(counts.reshape(-1, 2, counts.shape[1]).transpose(1, 2, 0))

    final = final[final["block"] > 0]  # Block 0 stands in for an item that has no stratum.
    people, strata = as_cube(final), final[::2]
    levels = strata["matching_score"].to_numpy()
    names = details.level_names
    return MatchedCounts(
        people.astype(np.min_scalar_type(people.max(initial=0))),
        None,
        np.bincount(strata["item"] - 1, minlength=len(analysis.items)),
        levels.astype(np.float64) if names is None else np.array(names)[levels],
        analysis.lowest + analysis.step * np.arange(people.shape[1], dtype=np.float64),
        as_cube(totals).sum(axis=0) > 0,
    )


def _read_weights(record: Record, content: bytes) -> dict[Any, "pd.Series[float]"]:
    """The last passes' sums of weights, over all the sampling units."""
    from pyarrow import parquet

    cell = ["item", "stratum", "row", "column"]
    parts = defaultdict(list)
    batches = parquet.ParquetFile(io.BytesIO(content)).iter_batches(
        _ROWS_AT_A_TIME, columns=[*_PLACE, *cell, "weight"]
    )
    for batch in batches:
        frame = batch.to_pandas()
        for place, rows in frame[_is_final(record, frame)].groupby(_PLACE):
            parts[place].append(rows.groupby(cell)["weight"].sum())
    return {place: pd.concat(sums) for place, sums in parts.items()}


def _with_weights(counts: MatchedCounts, sums: "pd.Series[float] | None") -> MatchedCounts:
    weights = np.zeros(counts.people.shape)
    if sums is not None:
        item, stratum, group, code = sums.index.to_frame().to_numpy().T
        first_stratum = np.cumsum(counts.sizes) - counts.sizes
        np.add.at(weights, (group, code, first_stratum[item - 1] + stratum), sums.to_numpy())
    return replace(counts, weights=weights)


def _pooled_counts(rows: list[Row], forms: list[StoredComparison]) -> MatchedCounts:
    """The forms' strata end to end, without the forms that pooling leaves out for privacy."""
    position_of = {row["item"]: position for position, row in enumerate(rows)}
    scores: Floats = np.unique(np.concatenate([form.counts.scores for form in forms]))
    observed = np.zeros((len(scores), len(rows)), bool)
    people, items, matching_scores = [], [], []
    for form in forms:
        counts, codes = form.counts, np.searchsorted(scores, form.counts.scores)
        positions = np.array([position_of[printable(item)] for item in form.analysis.items])
        is_pooled = profiles.matched_people(counts).min(axis=0) >= limits.PRIVATE_GROUP
        observed[np.ix_(codes, positions)] |= counts.observed & is_pooled
        strata = np.repeat(is_pooled, counts.sizes)
        people.append(np.zeros((2, len(scores), strata.sum()), counts.people.dtype))
        people[-1][:, codes] = counts.people[:, :, strata]
        items.append(np.repeat(positions, counts.sizes)[strata])
        matching_scores.append(counts.matching_scores[strata])
    item = np.concatenate(items)
    order = np.argsort(item, kind="stable")
    return MatchedCounts(
        np.dstack(people)[:, :, order],
        None,
        np.bincount(item, minlength=len(rows)),
        np.concatenate(matching_scores)[order],
        scores,
        observed,
    )
