"""pygmh's results beside those of R's packages, with the known differences."""

import math
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError, require_choice
from pygmh._base.labels import find_levels
from pygmh.api import detect_dif
from pygmh.dif.result import DifResult
from pygmh.dif.statistics import DELTA_PER_LOGIT
from pygmh.r.convert import from_r, to_r
from pygmh.r.session import call, robjects
from pygmh.tables.build.any_form import TableLike, as_table
from pygmh.tables.kernels.effects import first_cell_deviations
from pygmh.tables.kernels.quadratic import chi_square_pvalue
from pygmh.tables.kernels.stack import TableStack
from pygmh.tables.quantities import Quantities, is_same


def known_cause(peer: str, ours: Quantities, name: str, theirs: float) -> str:
    """The cause, or the empty string if the difference is not a known one."""
    call, field = name.split(": ")
    if call.startswith("gmh"):
        return _in_generalized_test(peer, ours, call, field, theirs)
    uncorrected = ours["mh correction=false: statistic"]
    if math.isnan(uncorrected):
        return "no stratum carries information, so pygmh leaves the result undefined"
    is_clamped = "correction=true" in call and ours["mh correction=true: statistic"] == 0
    if is_clamped and is_same(name, ours[name.replace("=true", "=false")], theirs):
        return "R skips the continuity correction when the deviation is below 0.5"
    return ""


def _in_generalized_test(peer: str, ours: Quantities, call: str, field: str, theirs: float) -> str:
    statistic, df = ours[f"{call}: statistic"], ours[f"{call}: df"]
    if math.isnan(df):
        return "pygmh withholds tests that score labels which have no order"
    if df == 0:
        return "no stratum carries information, so pygmh leaves the test undefined"
    rows, columns = (size - 1 for size in ours.table.shape[:2])
    nominal = {"general": rows * columns, "row_means": rows, "column_means": columns}
    full_df = nominal.get(call.split()[1].removeprefix("hypothesis="), 1)
    if df < full_df and peer == "mantelhaen.test":
        return "W is singular: mantelhaen.test stops, or inverts rounding error with the nominal df"
    predicted = {"df": full_df, "pvalue": float(chi_square_pvalue(statistic, full_df))}
    if df < full_df and peer == "vcdExtra" and is_same(field, predicted.get(field, -1), theirs):
        return "W is singular: vcdExtra keeps the nominal df, and pygmh uses the rank"
    return ""


def difr_statistic(stack: TableStack) -> float:
    """The corrected test of one table, in which the correction may pass zero."""
    deviation, variance = first_cell_deviations(stack)
    return float((abs(deviation[0]) - 0.5) ** 2 / variance[0])


def in_difr_terms(result: DifResult) -> pd.DataFrame:
    """The results with difR's `log_variance`, and with what difR should give for the test.

    That differs where pygmh's statistic is 0, because difR squares a negative corrected deviation.
    """
    table = result.table.assign(log_variance=(result.table["delta_se"] / DELTA_PER_LOGIT) ** 2)
    statistics = table["statistic"].to_numpy(copy=True)
    for row in np.flatnonzero(statistics == 0):
        counts = result.item_table(table["item"][row], table["focal"][row])
        statistics[row] = difr_statistic(TableStack.of(counts))
    return table.assign(difr_statistic=statistics, difr_pvalue=chi_square_pvalue(statistics, 1))


PEER_SCRIPTS = {"mantelhaen.test": "mantelhaen.R", "vcdExtra": "vcdextra.R", "coin": "coin.R"}


def compare_table(table: TableLike, peer: str = "mantelhaen.test") -> pd.DataFrame:
    """Everything that both pygmh and a peer compute for this table, side by side.

    Args:
        table: A table in any form that `gmh_test` takes, without a sampling design.
        peer: `"mantelhaen.test"`, `"vcdExtra"` or `"coin"`.

    Returns:
        A row for each `quantity`, with the values of `pygmh` and `r`, whether they agree
        (`agrees`), and a `note` with the cause of a known difference. `r` is NaN where R stops.

    Raises:
        RUnavailableError: If R, rpy2 or the peer's package is missing.

    Notes:
        The peer gets the table's own scores, and no stratum of fewer than two people. The exact
        estimate of `mantelhaen.test` is found to full precision, not to its usual four digits.

    Examples:
        >>> from pygmh import r
        >>> both = r.compare_table([[[10, 5], [4, 11]], [[8, 7], [6, 9]]])
        >>> both.loc[0, "quantity"], bool(both["agrees"].all())
        ('odds_ratio: estimate', True)
    """
    require_choice("peer", peer, PEER_SCRIPTS)
    checked = as_table(table)
    found = call(PEER_SCRIPTS[peer], "peer_values", to_r(checked))
    ours = Quantities(checked)
    names = list(found.names)
    frame = _side_by_side({"quantity": names}, [ours[name] for name in names], list(found))
    frame["note"] = [
        "" if agrees else known_cause(peer, ours, name, value)
        for name, value, agrees in zip(names, frame["r"], frame["agrees"], strict=True)
    ]
    return frame


def compare_dif(
    responses: Any, group: Any, *, reference: Any, focal: Any = None, purification: str = "none"
) -> pd.DataFrame:
    """`detect_dif` beside difR's `difMH`, for items scored 0 and 1 without blanks.

    Args:
        responses: A row for each person and a column for each item.
        group: Each person's group.
        reference: The group that the others are compared with.
        focal: The group or groups to compare. The default is every other one, each in turn.
        purification: `"none"`, or `"iterative"`, which is difR's `purify = TRUE`.

    Returns:
        A row for each `item`, `focal` group and `quantity`: the statistic, the p-value, the odds
        ratio and the variance of its logarithm. The other columns are those of `compare_table`.

    Raises:
        RUnavailableError: If R, rpy2 or difR is missing.
        InputError: If an item has a blank, or a score other than 0 and 1.

    Notes:
        difR is on CRAN. `PYGMH_DIFR` may name the folder of its source package instead.

    Examples:
        >>> from pygmh import r
        >>> from pygmh.simulation import Item, simulate_test
        >>> items = [Item(model="rasch", b=b) for b in (-1, -0.5, 0, 0.5, 1)]
        >>> scores, group = simulate_test(items, 200, 200, seed=1)
        >>> try:
        ...     both = r.compare_dif(scores, group, reference="reference")
        ...     assert both.query("quantity == 'odds_ratio'")["agrees"].all()
        ... except r.RUnavailableError:
        ...     pass  # difR is not installed.
    """
    require_choice("purification", purification, ("none", "iterative"))
    robjects()
    result = detect_dif(
        responses, group, reference=reference, focal=focal, purification=purification
    )
    scores = pd.DataFrame(responses).apply(pd.to_numeric, errors="coerce")
    if not scores.isin([0, 1]).all(axis=None):
        raise InputError("difMH can be compared only on items scored 0 and 1, without blanks.")
    is_labelled = isinstance(group, pd.Series) and isinstance(responses, pd.DataFrame)
    levels = find_levels(group.reindex(scores.index) if is_labelled else pd.Series(group), "group")
    theirs = []
    for comparison in result.comparisons:
        pair = [levels.labels.index(label) for label in (result.reference, comparison.focal)]
        chosen = np.isin(levels.codes, pair)
        is_focal = robjects().IntVector((levels.codes[chosen] == pair[1]).astype(int).tolist())
        data = to_r(scores[chosen].astype(float).reset_index(drop=True))
        theirs.append(from_r(call("difr.R", "difr_values", data, is_focal, purification != "none")))
    ours = in_difr_terms(result)
    columns = ["statistic", "pvalue", "odds_ratio", "log_variance"]
    labels = ours.loc[ours.index.repeat(len(columns)), ["item", "focal"]].to_dict("list")
    frame = _side_by_side(
        labels | {"quantity": columns * len(ours)},
        ours[columns].to_numpy().ravel(),
        pd.concat(theirs)[columns].to_numpy().ravel(),  # type: ignore[arg-type]
    )
    predicted = ours[["difr_statistic", "difr_pvalue", *columns[2:]]].to_numpy().ravel()
    is_explained = ~frame["agrees"] & np.isclose(predicted, frame["r"], rtol=1e-9, atol=1e-12)
    frame["note"] = np.where(is_explained, "difR squares a negative corrected deviation", "")
    return frame


def _side_by_side(labels: dict[Any, Any], ours: Any, theirs: Any) -> pd.DataFrame:
    agrees = list(map(is_same, labels["quantity"], ours, theirs))
    return pd.DataFrame(labels | {"pygmh": ours, "r": theirs, "agrees": agrees})
