"""The columns of the results, and which of them are withheld for small groups."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Flags
from pygmh.dif.statistics import STATISTICS, Columns, further_columns
from pygmh.dif.statistics.base import EXACT as EXACT
from pygmh.dif.statistics.base import NUMBER as NUMBER
from pygmh.dif.statistics.base import PVALUE as PVALUE
from pygmh.dif.statistics.base import Column as Column
from pygmh.dif.statistics.base import FinalTables, Weights
from pygmh.dif.statistics.base import Tolerance as Tolerance


def by_name(*columns: Column) -> dict[str, Column]:
    return {column.name: column for column in columns}


COLUMNS = by_name(
    Column("item", "label", "the item"),
    Column("group", "label", "the grouping variable"),
    Column("reference", "label", "the group that the others are compared with"),
    Column("focal", "label", "the group that is compared with it"),
    Column("categories", "count", "how many different scores the two groups gave"),
    Column("n_reference", "count", "the people of the reference group who answered the item"),
    Column("n_focal", "count", "the same for the focal group"),
    Column("n_matched", "count", "those in a stratum that holds both groups"),
    Column(
        "statistic",
        "number",
        "the corrected Mantel-Haenszel χ², or Mantel's for an item with more than two scores",
    ),
    Column("df", "df", "its degrees of freedom: 1, or 0 if there is no test"),
    Column("pvalue", "pvalue", "its p-value"),
    Column("p_adjusted", "pvalue", "Benjamini-Hochberg, within the comparison; it moves no class"),
    *STATISTICS["association"].columns,
    Column(
        "odds_ratio",
        "number",
        "Mantel and Haenszel's, or Liu and Agresti's; above 1, the reference group scores higher",
    ),
    Column(
        "delta", "number", "MH D-DIF, −2.35 ln(odds ratio); below 0, the focal group scores lower"
    ),
    Column("delta_se", "number", "its standard error"),
    Column(
        "smd",
        "number",
        "the matched focal mean less the reference mean; STD P-DIF for a 0/1 item",
        decimals=3,
    ),
    Column("smd_se", "number", "its standard error", decimals=3),
    Column(
        "effect_size",
        "number",
        "`smd` in standard deviations of the item",
        decimals=3,
        is_over_sd=True,
    ),
    Column("dif_class", "label", "the class, or empty if the item has none"),
    Column("anchor", "flag", "whether the item is in the final matching score"),
    Column("note", "words", "why a class or a number is missing"),
    Column("delta_unpurified", "number", "`delta` in the first pass, before purification"),
    Column("class_unpurified", "label", "`dif_class` in the first pass"),
    Column(
        "inconclusive",
        "flag",
        "whether the class is A although the interval reaches the size of class C",
    ),
    Column("mean_reference", "number", "the reference group's mean score, matched or not"),
    Column("mean_focal", "number", "the same for the focal group"),
    Column("caution", "words", "whatever weakens the whole comparison"),
    *(column for statistic in STATISTICS.values() for column in statistic.columns),
)

OMNIBUS_COLUMNS = by_name(
    COLUMNS["item"],
    COLUMNS["group"],
    Column("n_matched", "count", "the people in a stratum that holds two groups or more"),
    Column("q_general", "number", "general association between the groups and the item's scores"),
    COLUMNS["df_general"],
    COLUMNS["p_general"],
    Column("q_row_means", "number", "the test that the groups' matched mean scores differ"),
    Column("df_row_means", "df", "its degrees of freedom"),
    Column("p_row_means", "pvalue", "its p-value"),
    Column("note", "words", "why a number is missing"),
)


_MEAN_WITHHELD = "a mean is withheld for privacy"


def without_means(
    table: pd.DataFrame, reference: Flags, focal: Flags, measure: str
) -> pd.DataFrame:
    """Results without these rows' means, and without what would give the means back.

    The SMD over the effect size is the SD, which for two scores gives both groups' sum.
    """
    is_withheld = reference | focal
    gives_sd = is_withheld & (table["categories"] == 2)
    return table.assign(
        mean_reference=table["mean_reference"].mask(reference),
        mean_focal=table["mean_focal"].mask(focal),
        note=table["note"].mask(is_withheld & (table["note"] == ""), _MEAN_WITHHELD),
        **{name: table[name].mask(gives_sd) for name in in_standard_deviations(measure)},
    )


def in_standard_deviations(measure: str) -> list[str]:
    """The columns from which an item's SD would follow, under a class rule on this measure."""
    declared = [name for name, column in COLUMNS.items() if column.is_over_sd]
    return declared + ["chance_flag"] * (measure == "effect_size")


def private(statistics: Columns, declared: Mapping[str, Column]) -> Columns:
    """No statistic may rest on so few people of a group that it gives their answers away."""
    too_few = statistics["fewest_matched"] < limits.PRIVATE_GROUP
    if not too_few.any():
        return statistics
    nothing = {"number": np.nan, "pvalue": np.nan, "df": 0}
    return statistics | {
        name: np.where(too_few, nothing[column.kind], statistics[name])
        for name, column in declared.items()
        if name in statistics and column.kind in nothing
    }


def with_further_statistics(final: FinalTables, weights: Weights | None = None) -> Columns:
    """The results so far, with the columns of every `ItemStatistic`."""
    further, note = further_columns(final, weights)
    notes = final.results["note"]
    columns = final.results | further | {"note": np.where(notes == "", note, notes).astype(object)}
    return private(columns, COLUMNS)
