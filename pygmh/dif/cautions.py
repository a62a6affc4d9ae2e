"""Whatever should lower a reader's trust in a whole comparison. Every output carries it."""

from collections.abc import Mapping

from pygmh._base import text
from pygmh.dif.result import Comparison
from pygmh.dif.settings import Settings
from pygmh.dif.statistics import Columns
from pygmh.dif.weighted.comparison import Weighted

_FEW_ANCHORS = 5
_FEW_MATCHED_SHARE = 0.75
_MANY_BLANKS_SHARE = 0.2


def cautions(
    comparison: Comparison, columns: Columns, settings: Settings, zeroed: Mapping[str, float]
) -> tuple[str, ...]:
    """`zeroed` has each field-test item's share of blanks that were counted as wrong."""
    if shortfall := _shortfall(*comparison.group_sizes, settings):
        return (f"This comparison is too small to classify items: {shortfall}.",)
    found = _of_the_design(comparison.weighted) if comparison.weighted else []
    if comparison.outcome != "converged":
        found.append(
            "Purification did not converge, so the score on which people were matched may still "
            "hold items with DIF. That can hide DIF in some items and make others seem to have it."
        )
    anchors, at_first = (int(comparison.passes[k].anchors.sum()) for k in (-1, 0))
    is_external = comparison.level_names is not None
    if not is_external and anchors < max(_FEW_ANCHORS, at_first // 2):
        found.append(
            f"The matching rests on few anchors ({anchors} of {len(comparison.anchors)} items), "
            "so matched people may still differ in ability."
        )
    matched, answered = columns["n_matched"].sum(), comparison.totals.counts.sum()
    if matched < _FEW_MATCHED_SHARE * answered:
        found.append(
            f"Only {matched / answered:.0%} of the responses come from people who could be "
            "matched with someone in the other group."
        )
    if diluted := [item for item, share in zeroed.items() if share > _MANY_BLANKS_SHARE]:
        found.append(
            f"Over {_MANY_BLANKS_SHARE:.0%} of the people have a blank on {text.listing(diluted)} "
            f"of the field test, and missing={settings.missing!r} counted it as wrong. If they "
            "were not given the item, that understates its DIF: "
            f"leave out missing (--missing {settings.missing})."
        )
    return tuple(found)


def _of_the_design(weighted: Weighted) -> list[str]:
    return list(weighted.screening.design.cautions) + [
        f"The {name} group lies in one sampling unit, so the design cannot estimate its variance. "
        "These tests can neither flag an item nor clear it."
        for group, name in enumerate(("reference", "focal"))
        if weighted.is_in_one_unit(group)
    ]


def _shortfall(reference: int, focal: int, settings: Settings) -> str:
    if settings.min_focal_size is None and min(reference, focal) < settings.min_group_size:
        return f"each group needs {settings.min_group_size:,} people"
    if focal < settings.least_focal:
        return f"the focal group needs {settings.least_focal:,} people"
    if reference < settings.min_group_size:
        return f"the reference group needs {settings.min_group_size:,} people"
    if reference + focal < settings.min_total_size:
        return f"the two groups need {settings.min_total_size:,} people together"
    return ""
