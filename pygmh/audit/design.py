"""What a record keeps of a sampling design: its description, and each unit's part of each cell.

Whole replicates of every table would be as many times larger as there are replicates.
`docs/surveys.md` describes the two files.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from pygmh._base.arrays import Integers
from pygmh._base.schema import Schema
from pygmh.survey.design import SamplingDesign
from pygmh.survey.replication import PeopleInCells, ReplicateWeights

UNITS = "units.parquet"
WEIGHTS = "weights.parquet"
PLACE = ["analysis", "comparison", "pass", "item"]
CELL = ["stratum", "row", "column", "unit"]
NO_UNIT = -1


class RecordedDesign(Schema):
    """The columns are named as the data named them."""

    weight: str | None = None
    replicates: tuple[str, ...] | None = None
    replicate_method: Literal["fay", "brr", "jk1", "jk2", "jk2-full"] | None = None
    fay: float | None = Field(None, ge=0, lt=1)
    zone: str | None = None
    half: str | None = None
    psu: str | None = None
    design_strata: str | None = None
    df: int = Field(ge=1)

    @classmethod
    def of(cls, design: SamplingDesign | None) -> "RecordedDesign | None":
        return None if design is None else cls.checked(design.keywords | {"df": design.df})


class Part(NamedTuple):
    """Some tables of one pass. A stratified table that is no item's is item 1 of pass 1."""

    comparison: int
    step: int
    items: Integers
    """The number of each table, from 1."""
    design: SamplingDesign
    placed: PeopleInCells
    by_unit: bool = True


def design_files(analyses: Sequence[Iterable[Part]]) -> dict[str, bytes]:
    """Both files, from each analysis's parts. There are none if no analysis has a design."""
    import pyarrow as pa
    from pyarrow import parquet

    units: list[pd.DataFrame] = []
    whole_numbers = [(name, pa.int32()) for name in (*PLACE, *CELL, "people")]
    schema = pa.schema([*whole_numbers, ("weight", pa.float64())])
    weights = io.BytesIO()
    with parquet.ParquetWriter(weights, schema, compression="zstd") as writer:
        for number, parts in enumerate(analyses, start=1):
            for rows in _rows_of_analysis(number, parts, units):
                writer.write_table(pa.Table.from_pandas(rows, schema, preserve_index=False))
    if not units:
        return {}
    listed = pd.concat(units, ignore_index=True).to_parquet(index=False, compression="zstd")
    return {UNITS: listed, WEIGHTS: weights.getvalue()}


def _rows_of_analysis(
    number: int, parts: Iterable[Part], units: list[pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    """Its units are appended to `units`."""
    unit = None
    for part in parts:
        if unit is None:
            listed, unit = _units(part.design.whole)
            units.append(pd.DataFrame({"analysis": number} | listed))
        yield _rows(part, unit).assign(analysis=number)


def _units(design: SamplingDesign) -> tuple[dict[str, Any], Integers]:
    """The columns of the units' rows, and each person's unit."""
    replication = design.replication
    if isinstance(replication, ReplicateWeights):
        # People whose weights are all alike, as in one school, can be treated as one unit.
        both = np.column_stack([replication.weights, replication.replicates])
        distinct, unit = np.unique(both, axis=0, return_inverse=True)
        strata, weights = np.zeros(len(distinct), np.intp), list(distinct)
    elif design.keywords.keys() == {"weight"}:
        # Each person is a unit of the one design stratum, and so needs no number.
        unit = np.full(len(design.weights), NO_UNIT)
        strata, weights = np.empty(0, np.intp), []
    else:
        unit, strata = (x.astype(np.intp) for x in (replication.unit, replication.design_stratum))
        weights = [np.empty(0)] * len(strata)
    listed = {"design_stratum": strata, "weights": pd.Series(weights, dtype=object)}
    return listed, unit.reshape(-1)


def _rows(part: Part, unit: Integers) -> pd.DataFrame:
    placed = part.placed
    table = placed.table_of_stratum[placed.stratum]
    people = pd.DataFrame(
        {
            "item": part.items[table],
            "stratum": placed.stratum - (np.cumsum(placed.sizes) - placed.sizes)[table],
            "row": placed.cell // placed.shape[1],
            "column": placed.cell % placed.shape[1],
            "unit": unit[part.design.rows[placed.person]] if part.by_unit else NO_UNIT,
            "weight": part.design.weights[placed.person],
        }
    )
    keys: list[Any] = ["item", *CELL]
    if part.by_unit and part.design.keywords.keys() == {"weight"}:
        keys.append(people["weight"].rename("own"))  # Only people who weigh alike share a row.
    rows = people.groupby(keys)["weight"].agg(people="size", weight="sum").reset_index()
    return rows.assign(**{"comparison": part.comparison, "pass": part.step})
