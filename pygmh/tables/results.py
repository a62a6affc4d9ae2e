"""What tests return: results that print in words, their tidy rows, and why one is undefined."""

import math
import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pygmh._base import text
from pygmh._base.arrays import Flags
from pygmh._base.labels import spelling
from pygmh.tables.kernels.batched import COLUMN, ROW
from pygmh.tables.labelled import LabelledTable, frame_as_html

TIDY_COLUMNS = """
    measure label statistic df pvalue pvalue_se estimate low high confidence_level direction note
    standard_error events n n_used by treatment control nominal_pvalue z
""".split()
TEXT_COLUMNS = ("measure", "label", "direction", "note", "by", "treatment", "control")
COUNT_COLUMNS = ("events", "n", "n_used")

NO_INFORMATION = "no stratum has people in two rows and two columns that the test tells apart"
NO_VARIANCE = "the replicates do not vary, so the design gives no variance"
NO_WIDTH = "its variance is estimated as 0, so the interval would have no width"


class TidyResult(ABC):
    table: LabelledTable

    @abstractmethod
    def tidy_row(self, confidence_level: float = 0.95) -> dict[str, Any]:
        """The entries of `TIDY_COLUMNS` that apply to this result."""

    def to_frame(self, confidence_level: float = 0.95) -> pd.DataFrame:
        """The result as one row with fixed column names."""
        return tidy_frame([self.tidy_row(confidence_level)])

    def _repr_html_(self) -> str:
        entries = self.to_frame().set_index("label").rename_axis(None)
        entries = entries.drop(columns=["measure", "n_used"]).replace("", None).dropna(axis=1)
        return f"{frame_as_html(entries)}<p>{self._shape}</p>"

    @property
    def _shape(self) -> str:
        """Shown with every result, since an array's axes are easily given in the wrong order."""
        rows, columns, strata = self.table.shape
        return f"({rows} × {columns} in {text.counted(strata, 'stratum', 'strata')})"

    def _shown_row(self) -> dict[str, Any]:
        return self.tidy_row()

    def __repr__(self) -> str:
        row = self._shown_row()
        figures = []
        if not math.isnan(row.get("statistic", math.nan)):
            degrees = f", df {row['df']}" if row.get("df") else ""
            pvalue = text.pvalue(row["pvalue"]) or "withheld"
            z = f", z {row['z']:.6g}" if "z" in row else ""
            figures.append(f"statistic {row['statistic']:.6g}{degrees}{z}, p {pvalue}")
            if math.isnan(row["pvalue"]) and "nominal_pvalue" in row:
                figures.append(f"nominal p {text.pvalue(row['nominal_pvalue'])}")
        if "pvalue_se" in row and figures:
            figures.append(f"standard error of p {row['pvalue_se']:.2g}")
        if not math.isnan(row.get("estimate", math.nan)):
            figures.append(f"estimate {row['estimate']:.6g}")
        if not math.isnan(row.get("low", math.nan)):
            figures.append(f"95% interval {row['low']:.6g} to {row['high']:.6g}")
        lines = [f"{row['label']}: {', '.join(figures) or 'undefined'}"]
        lines += [f"  ({row[remark]})" for remark in ("direction", "note") if row.get(remark)]
        lines.append(f"  {self._shape}")
        return "\n".join(textwrap.fill(line, text.WIDTH, subsequent_indent="  ") for line in lines)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChiSquareResult(TidyResult):
    """A test's outcome. An undefined test has NaN, no degrees of freedom and a `reason`."""

    table: LabelledTable
    measure: str
    label: str
    statistic: float
    df: int
    pvalue: float
    reason: str = ""
    z: float = math.nan
    """The signed root of the statistic, for a test of a single contrast."""
    alternative: str = "two-sided"
    direction: str = ""
    """What the sign of `z` refers to."""

    def tidy_row(self, confidence_level: float = 0.95) -> dict[str, Any]:
        names = ("measure", "label", "statistic", "df", "pvalue")
        sizes = size_entries(self.table, self.table.informative_strata)
        row = {name: getattr(self, name) for name in names} | sizes | {"note": self.reason}
        return row if math.isnan(self.z) else row | {"z": self.z, "direction": self.direction}

    def _shown_row(self) -> dict[str, Any]:
        """A two-sided p-value does not depend on the direction, so it is printed without one."""
        hidden = ("z", "direction") if self.alternative == "two-sided" else ()
        return {name: value for name, value in self.tidy_row().items() if name not in hidden}


def undefined_test(measure: str, label: str, reason: str, table: LabelledTable) -> ChiSquareResult:
    return ChiSquareResult(
        table=table,
        measure=measure,
        label=label,
        statistic=math.nan,
        df=0,
        pvalue=math.nan,
        reason=reason,
    )


def size_entries(table: LabelledTable, strata: Flags) -> dict[str, Any]:
    """Whom a tidy row is about: the table's people, those in these strata, and its two arms."""
    sizes = {"n": table.n, "n_used": table.people_in(strata)}
    if table.shape[ROW] != 2:
        return sizes
    treatment, control = map(spelling, table.rows.levels)
    return sizes | {"treatment": treatment, "control": control}


def tidy_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    blank = dict.fromkeys(TEXT_COLUMNS, "")
    frame = pd.DataFrame([blank | row for row in rows], columns=TIDY_COLUMNS)
    whole = [name for name in COUNT_COLUMNS if not (frame[name] % 1 > 0).any()]
    return frame.astype(dict.fromkeys(["df", *whole], "Int64"))


def why_no_information(table: LabelledTable) -> str:
    """The first of these causes that holds, or nothing if some stratum carries information."""
    if table.informative_strata.any():
        return ""
    rows, columns = (table.people_by(side).nonzero()[0] for side in (ROW, COLUMN))
    if not len(rows):
        return "the table holds nobody"
    if len(rows) == 1:
        return f"everyone has {table.rows.describe(int(rows[0]))}, so there is nobody to compare"
    if len(columns) == 1:
        if table.shape[COLUMN] == 2 and columns[0] == 1 and not table.needs_event:
            return f"no events: nobody has {table.columns.describe(0)}"
        return f"everyone has {table.columns.describe(int(columns[0]))}"
    if not table.compared_strata.any():
        return f"no stratum has people at two levels of {table.rows.name}"
    return f"{table.columns.name} does not vary in any stratum in which {table.rows.name} does"


def why_undefined(table: LabelledTable, rank: int) -> str:
    """Why a generalized statistic is undefined, given the rank of its W."""
    if rank:
        return "the contrasts are so nearly dependent that rounding would decide the statistic"
    return why_no_information(table) or NO_INFORMATION


def why_missing(table: LabelledTable, estimate: float, standard_error: float) -> str:
    """Why an estimate or its Wald interval is missing, or nothing if both are there."""
    if math.isnan(estimate):
        return why_no_information(table)
    if math.isnan(standard_error):
        if estimate in (0, math.inf):
            return "a ratio of 0 or infinity has no Wald interval"
        return "a replicate's estimate is undefined, so there is no standard error"
    if standard_error == 0:
        return NO_WIDTH if table.sampling is None else NO_VARIANCE
    return ""
