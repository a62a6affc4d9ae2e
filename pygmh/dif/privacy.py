"""What is withheld so that no result gives a few people's answers away."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Flags
from pygmh.dif.columns import Column
from pygmh.dif.statistics import Columns

_MEAN_WITHHELD = "a mean is withheld for privacy"


def without_means(table: pd.DataFrame, reference: Flags, focal: Flags) -> pd.DataFrame:
    """Results without these rows' means, and without what would give the means back.

    The SMD over the effect size is the SD, which for two scores gives both groups' sum.
    """
    return table.assign(
        mean_reference=table["mean_reference"].mask(reference),
        mean_focal=table["mean_focal"].mask(focal),
        effect_size=table["effect_size"].mask((reference | focal) & (table["categories"] == 2)),
        note=table["note"].mask((reference | focal) & (table["note"] == ""), _MEAN_WITHHELD),
    )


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
