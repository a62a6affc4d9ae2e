"""Why a table cannot support a test or an estimate, in its own labels."""

import math

from pygmh.tables.design_based import NO_VARIANCE, UNDEFINED_IN_A_REPLICATE
from pygmh.tables.kernels.batched import COLUMN, ROW
from pygmh.tables.labelled import LabelledTable
from pygmh.tables.results import NO_INFORMATION

NO_WIDTH = "its variance is estimated as 0, so the interval would have no width"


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
        return UNDEFINED_IN_A_REPLICATE
    if standard_error == 0:
        return NO_WIDTH if table.sampling is None else NO_VARIANCE
    return ""
