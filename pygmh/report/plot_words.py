"""The labels that the report's plots and the Matplotlib ones share."""

from pygmh._base.text import printable
from pygmh.dif.result import Comparison, DifResult
from pygmh.report import findings

VERDICTS = {
    "A": "negligible (A)",
    "?": "inconclusive (A?)",
    "B": "moderate (B)",
    "C": "large (C)",
    "": "no class",
}
TOO_FEW = "Too few matched people to plot"
ON_OWN_FORM = "Matching score, on each person's own form"
_LONGEST_LABEL = 40
_LONGEST_LEGEND = 48


def short(name: object, longest: int = _LONGEST_LABEL) -> str:
    """A long name loses its middle, since names often differ only at their ends."""
    label, half = printable(name), longest // 2
    return label if len(label) <= longest else f"{label[:half]}…{label[1 - half :]}"


def legend(result: DifResult, comparison: Comparison) -> list[str]:
    """The reference group's name, and then the focal group's."""
    return group_names(result.names["group"], result.reference, comparison.focal)


def group_names(variable: str, *labels: object) -> list[str]:
    return [short(findings.named(variable, label), _LONGEST_LEGEND) for label in labels]


def matching_score(result: DifResult) -> str:
    if "match" in result.names:
        return f"Matching score (levels of {short(result.names['match'], 30)})"
    if (result.lowest, result.step) != (0, 1):
        return "Matching score (steps above the lowest possible)"
    return "Matching score"
