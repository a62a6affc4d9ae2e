"""The counts for a result's follow-up, taken while its responses are at hand."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pygmh._base.labels import spelling
from pygmh.dif.followup.bundles import Bundle, tabulate_bundle
from pygmh.dif.followup.distractors import OptionTable, option_tables
from pygmh.dif.followup.gaps import Gap, gap, net_points
from pygmh.dif.input.sample import Sample
from pygmh.dif.result import DifResult


class FollowUpCounts(NamedTuple):
    """One comparison's counts."""

    gap: Gap
    bundles: list[Bundle]
    options: list[OptionTable]


def follow_up(
    sample: Sample,
    result: DifResult,
    bundles: Mapping[str, list[int]],
) -> Iterator[FollowUpCounts]:
    """For each comparison of the sample's result.

    Args:
        sample: What was analysed. Bundles and options need one without a sampling design.
        result: Its result.
        bundles: The positions of each bundle's items.
    """
    design, field_test = sample.people.design, set(sample.settings.field_test or ())
    operational = np.array([spelling(item) not in field_test for item in sample.items])
    # An item that runs against the test would take from the gap what it should add.
    operational[list(sample.scored.withheld)] = False
    for focal, comparison in enumerate(result.comparisons, start=1):
        compared, rows = sample.comparison(focal), result.rows_of(comparison)
        between = gap(
            compared.screening,
            sample.people.group[compared.chosen] == focal,
            operational,
            rows["dif_class"].tolist(),
            None if design is None else design.weights[compared.chosen],
            by=sample.people.names.get("by"),
            is_bank=sample.settings.missing == "bank",
        )
        if sample.settings.purification != "none" and rows["dif_class"].any():
            between = replace(between, net_points=net_points(comparison, rows))
        yield FollowUpCounts(
            between,
            [tabulate_bundle(*bundle, compared, comparison.anchors) for bundle in bundles.items()],
            list(option_tables(sample.options, compared, comparison.passes[-1]))
            if sample.options
            else [],
        )
