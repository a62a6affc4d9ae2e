"""The counts and sums of weights that a DIF run stores."""

import gzip
import io
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Flags, Integers
from pygmh._base.errors import InputError
from pygmh.audit.design import Part
from pygmh.audit.manifest import PACKED_TABLES, TABLES
from pygmh.audit.record import RecordedAnalysis
from pygmh.dif.result import DifResult
from pygmh.dif.tabulate.item_tables import ItemTables, ItemTotals
from pygmh.dif.tabulate.passes import Pass
from pygmh.dif.weighted import WeightedScreening, placed_responses, runs_of_items
from pygmh.survey.replication import PeopleInCells

if TYPE_CHECKING:
    from pygmh.dif.result import Comparison, DifResult


ALL_GROUPS = 0
"""The number of the comparison over all groups."""
TOTALS = 0
"""The number of the pass that holds everyone who answered, matched or not."""

_PLACE = ["analysis", "comparison", "pass", "item", "block", "matching_score", "group"]
_MOST_STRATA_UNPACKED = 100_000
_ROWS_AT_A_TIME = 100_000

_Part = tuple[tuple[int, int, int], Flags, ItemTables]
"""An analysis, comparison and pass; the items that it tabulated; and their tables."""


def stores_every_pass(comparison: "Comparison") -> bool:
    """Stepwise purification of a long test has hundreds of passes, each as large as the last."""
    return all(step.is_kept for step in comparison.passes)


def tables_file(results: Sequence["DifResult"]) -> tuple[str, bytes]:
    """The name and content of the file of counts, which is packed if it is large."""
    parts = list(_parts(results))
    # A score that only people outside the comparisons had must not show as an empty column.
    seen = (tables.counts.any(axis=(0, 2)) for (*_, step), _, tables in parts if step == TOTALS)
    scores = 1 + max(int(np.flatnonzero(is_seen).max(initial=1)) for is_seen in seen)
    if sum(tables.sizes.sum() for _, _, tables in parts) <= _MOST_STRATA_UNPACKED:
        return TABLES, b"".join(_lines(parts, scores))
    content = io.BytesIO()
    with gzip.GzipFile(fileobj=content, mode="wb", compresslevel=3, mtime=0) as packed:
        packed.writelines(_lines(parts, scores))
    return PACKED_TABLES, content.getvalue()


def comparison_rules(analyses: Sequence[RecordedAnalysis]) -> Iterator[dict[str, Any]]:
    """The rows of `comparisons.csv`."""
    for number, analysis in enumerate(analyses, start=1):
        settings = analysis.settings
        thresholds = (*settings.delta_thresholds, *settings.effect_size_thresholds)
        for position, comparison in enumerate(analysis.comparisons, start=1):
            rules: dict[str, float | str] = {
                "analysis": number,
                "comparison": position,
                "passes": len(comparison.non_anchors),
                "items": len(analysis.items),
                "alpha": settings.alpha,
                "min_group_size": settings.min_group_size,
                **dict(
                    zip(("delta_b", "delta_c", "effect_b", "effect_c"), thresholds, strict=True)
                ),
            }
            if analysis.version > 1:
                least_focal = settings.min_focal_size
                rules |= {
                    "min_focal_size": rules["min_group_size"]
                    if least_focal is None
                    else least_focal,
                    "min_total_size": settings.min_total_size,
                    "privacy_floor": limits.PRIVATE_GROUP,
                    "lowest": analysis.lowest,
                    "step": analysis.step,
                    "median": int(settings.purification == "median"),
                    "outside": " ".join(map(str, comparison.non_anchors[0])),
                    "withheld": " ".join(map(str, analysis.withheld)),
                    "weighted": int(analysis.design is not None),
                }
            if analysis.version > 2:
                rules["statistics"] = " ".join(analysis.statistics)
                for name in ("class_rule", "polytomous_class_rule"):
                    rule = getattr(settings, name) or ()
                    rules[name] = " ".join(f"{key}={x}" for key, x in rule if x is not None)
                rules["declared"] = " ".join(map(str, analysis.declared))
                for group, items in zip(
                    ("reference", "focal"), comparison.withheld_means, strict=True
                ):
                    rules[f"no_mean_{group}"] = " ".join(map(str, items))
            yield rules


def _parts(results: Sequence["DifResult"]) -> Iterator[_Part]:
    for number, result in enumerate(results, start=1):
        everything = np.ones(len(result.items), bool)
        for position, comparison in enumerate(result.comparisons, start=1):
            yield (number, position, TOTALS), everything, _as_tables(comparison.totals)
            stores_all = stores_every_pass(comparison)
            for step, done in enumerate(comparison.passes, start=1):
                if stores_all or step in (1, len(comparison.passes)):
                    yield (number, position, step), done.tabulated, done.tables
        if (omnibus := result.all_groups) is not None:
            yield (number, ALL_GROUPS, TOTALS), everything, _as_tables(omnibus.totals)
            yield (number, ALL_GROUPS, 1), everything, omnibus.tables


def _as_tables(totals: ItemTotals) -> ItemTables:
    zeros = np.zeros(totals.counts.shape[2], np.intp)
    return ItemTables(totals.counts, zeros + 1, zeros - 1, zeros)


def _lines(parts: Sequence[_Part], scores: int) -> Iterator[bytes]:
    from pyarrow import csv, table

    names = [*_PLACE, *(f"n{score}" for score in range(scores))]
    yield f"{','.join(names)}\n".encode()
    for part in parts:
        for rows in table(list(_columns(*part, scores)), names).to_batches(_ROWS_AT_A_TIME):
            lines = io.BytesIO()
            csv.write_csv(rows, lines, csv.WriteOptions(include_header=False))
            yield lines.getvalue()


def _columns(
    place: tuple[int, int, int], items: Flags, tables: ItemTables, scores: int
) -> Integers:
    """One row for each stratum and group. An item without strata gets rows of zeros in block 0."""
    counts = tables.counts[:, :scores]
    groups, width, strata = counts.shape
    numbers = np.flatnonzero(items) + 1
    item = np.append(np.repeat(numbers, tables.sizes), numbers[tables.sizes == 0])
    columns = np.zeros((len(_PLACE) + scores, len(item), groups), np.int32)
    columns[:3] = np.reshape(place, (3, 1, 1))
    columns[3] = item[:, np.newaxis]
    columns[4, :strata] = tables.block.astype(np.int32)[:, np.newaxis] + 1
    columns[5, :strata] = tables.score[:, np.newaxis]
    columns[6] = np.arange(groups)
    columns[7 : 7 + width, :strata] = counts.transpose(1, 2, 0)
    return columns.reshape(len(columns), -1)


class StoredTables:
    """The file of counts, read back."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._passes: dict[Any, list[Integers]] = defaultdict(list)
        self.labels: dict[tuple[int, int, int], dict[int, Integers]] = {}
        """For each pass that has been read, each item's `[stratum, (block, matching score)]`."""
        try:
            with pd.read_csv(path, dtype=np.int64, chunksize=_ROWS_AT_A_TIME) as chunks:
                self._read(chunks)
        except (ValueError, OverflowError, EOFError, zlib.error) as error:
            raise InputError(f"{self.name} cannot be read: {error}") from None

    def _read(self, chunks: Iterator[pd.DataFrame]) -> None:
        cells = 0
        for frame in chunks:
            if list(frame.columns[: len(_PLACE)]) != _PLACE or (frame.to_numpy() < 0).any():
                raise ValueError("it lacks its columns, or has a negative number.")
            cells += frame.size
            limits.enforce(cells, limits.STORED_COUNTS, "it has too many numbers", "")
            numbers = frame.drop(columns=_PLACE[:3]).to_numpy()
            numbers = numbers.astype(np.min_scalar_type(-1 - numbers.max(initial=0)))
            for place, rows in frame.groupby(_PLACE[:3]).indices.items():
                self._passes[place].append(numbers[rows])

    def of_pass(
        self, analysis: int, comparison: int, step: int, groups: int
    ) -> dict[int, Integers]:
        """A pass's counts, indexed `[stratum, group, score]`, by the item's position from 0."""
        parts = self._passes.pop((analysis, comparison, step), None)
        rows = np.concatenate(parts) if parts else np.empty((0, 4), int)
        in_order = np.tile(np.arange(groups), len(rows) // groups)
        if not parts or not np.array_equal(rows[:, 3], in_order):
            raise InputError(
                f"{self.name} lacks rows for analysis {analysis}, comparison {comparison}, "
                f"pass {step}."
            )
        strata = rows.reshape(len(rows) // groups, groups, -1)
        items = np.unique(strata[:, 0, 0])
        # An item without strata has a row of zeros.
        strata = strata[(step == TOTALS) | strata[:, :, 4:].any(axis=(1, 2))]
        places = strata[:, 0, :3].astype(np.int64)
        is_in_order = np.array_equal(np.lexsort(places.T[::-1]), np.arange(len(places)))
        if (strata[:, :, :3] != strata[:, :1, :3]).any() or not is_in_order:
            raise InputError(f"{self.name} does not have each item's strata in order.")
        ends = np.searchsorted(places[:, 0], items, side="right")[:-1]
        positions = (items.astype(np.intp) - 1).tolist()
        labels, counts = (np.split(x, ends) for x in (places[:, 1:], strata[:, :, 4:]))
        self.labels[analysis, comparison, step] = dict(zip(positions, labels, strict=True))
        return dict(zip(positions, counts, strict=True))

    @property
    def unread(self) -> list[tuple[int, int, int]]:
        """The analysis, comparison and pass of the rows that nothing has asked for."""
        return list(self._passes)


def weighted_parts(result: DifResult) -> Iterator[Part]:
    for position, comparison in enumerate(result.comparisons, start=1):
        if comparison.weighted is None:
            return
        screening, stores_all = comparison.weighted.screening, stores_every_pass(comparison)
        for items in runs_of_items(screening, comparison.weighted.last.tabulated):
            everyone = _everyone(screening, items)
            yield Part(position, TOTALS, items + 1, screening.design, everyone, by_unit=False)
        for number, step in enumerate(comparison.passes, start=1):
            if stores_all or number in (1, len(comparison.passes)):
                yield from _of_pass(position, number, screening, step)
    if weighted := result.all_groups and result.all_groups.weighted:
        yield from _of_pass(ALL_GROUPS, 1, weighted.screening, weighted.last)


def _of_pass(
    position: int, number: int, screening: WeightedScreening, step: Pass
) -> Iterator[Part]:
    for items in runs_of_items(screening, step.tabulated):
        placed = placed_responses(screening, step, items)
        yield Part(position, number, items + 1, screening.design, placed)


def _everyone(screening: WeightedScreening, items: Integers) -> PeopleInCells:
    """Everyone who answered, in one stratum for each item."""
    groups, scores, _ = screening.totals.counts.shape
    people, codes = zip(*(screening.responses.of_item(item) for item in items), strict=True)
    person = np.concatenate(people)
    cell = screening.group[person].astype(np.intp) * scores + np.concatenate(codes)
    stratum = np.repeat(np.arange(len(items)), [len(answered) for answered in people])
    return PeopleInCells(person, cell, stratum, (groups, scores), np.ones(len(items), np.intp))
