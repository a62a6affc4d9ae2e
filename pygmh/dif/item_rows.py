"""The columns of one comparison's rows, from its passes."""

from dataclasses import replace

import numpy as np

from pygmh._base import limits
from pygmh._base.errors import InputError
from pygmh.dif import classes
from pygmh.dif.columns import COLUMNS
from pygmh.dif.input.sample import Sample
from pygmh.dif.privacy import private
from pygmh.dif.purification import Purified
from pygmh.dif.statistics import Columns, benjamini_hochberg
from pygmh.dif.tabulate.passes import Pass, Screening


def item_columns(sample: Sample, screening: Screening, purified: Purified, last: Pass) -> Columns:
    settings, scored, statistics = sample.settings, sample.scored, purified.statistics
    tests = statistics | {
        **screening.further_tests(last, statistics),
        "smd": scored.step * statistics["smd"],
        "smd_se": scored.step * statistics["smd_se"],
    }
    _refuse_a_minimum_below_the_floor(statistics, sample)
    shown, first = private(tests, COLUMNS), private(purified.unpurified, COLUMNS)
    group_sizes = screening.totals.counts.sum(axis=1)
    means = scored.lowest + scored.step * screening.means()
    means[group_sizes < limits.PRIVATE_GROUP] = np.nan
    dif_class = classes.class_names(shown, settings)
    is_purified = len(purified.passes) > 1
    first_class = classes.class_names(first, settings) if is_purified else dif_class.copy()
    columns = shown | {
        "n_reference": group_sizes[0],
        "n_focal": group_sizes[1],
        "p_adjusted": benjamini_hochberg(shown["pvalue"]),
        "dif_class": dif_class,
        "anchor": last.anchors,
        "note": classes.notes(statistics, group_sizes, settings),
        "delta_unpurified": first["delta"],
        "class_unpurified": first_class,
        "mean_reference": means[0],
        "mean_focal": means[1],
    }
    if (unmatched := classes.lacks_only_matches(statistics, group_sizes, settings)).any():
        # Thick matching is no remedy where booklets or forms keep the groups apart.
        thick = replace(screening, thick=classes.SUGGESTED_THICK).tabulate(last.anchors)
        unmatched &= classes.are_enough(thick.tables.people_by_group(), settings)
        columns["note"] = classes.suggesting_thick(columns["note"], unmatched)
    for item, reason in scored.withheld.items():
        columns["dif_class"][item] = columns["class_unpurified"][item] = ""
        columns["note"][item] = reason
    return columns | {
        "inconclusive": classes.is_inconclusive(columns, settings, sample.people.design)
    }


def _refuse_a_minimum_below_the_floor(statistics: Columns, sample: Sample) -> None:
    """A class that the user's minimum asks for must not be withheld in silence."""
    too_few = statistics["fewest_matched"] < limits.PRIVATE_GROUP
    if not too_few.any():
        return
    asked = too_few & (classes.severities(statistics, sample.settings) != classes.UNCLASSIFIED)
    if asked.any():
        raise InputError(
            f"Item {sample.items[asked.argmax()]!r} has fewer than {limits.PRIVATE_GROUP} matched "
            "people in a group, and a class would give their answers away. Set min_group_size "
            f"and min_focal_size to {limits.PRIVATE_GROUP} or more."
        )
