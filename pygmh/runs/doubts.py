"""One stop for the doubts about all the scales and forms of a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pygmh._base.answers import answer_form
from pygmh._base.labels import spelling
from pygmh.dif.input.doubts.findings import SCORING, Finding, Kind, Remedy, spellings
from pygmh.dif.input.values import ValueTable

OnScale = tuple[ValueTable, Sequence[Finding]]


def on_whole_form(
    form: str | None, scales: Mapping[str | None, OnScale], reverse: Sequence[str]
) -> Iterator[Finding]:
    """Each scale's findings, with their place. A setting holds for all the scales of a form."""
    for table, findings in scales.values():
        for remedy in (x for each in findings for x in each.remedies if x.setting == "reverse"):
            others = set(reverse) - set(map(spelling, table.items))
            reverse = spellings(filter(others.__contains__, reverse), remedy.values)
    for scale, (own, findings) in scales.items():
        names = {"Form": form, "Scale": scale}
        place = "".join(f"{kind} {name!r}: " for kind, name in names.items() if name is not None)
        for finding in findings:
            remedies: Sequence[Remedy] = [
                x._replace(values=tuple(reverse)) if x.setting == "reverse" else x
                for x in finding.remedies
            ]
            if finding.kind is Kind.CODE and _is_a_score_elsewhere(finding, own, scales):
                remedies = [SCORING]
            yield replace(finding, evidence=place + finding.evidence, remedies=tuple(remedies))


def _is_a_score_elsewhere(
    finding: Finding, own: ValueTable, scales: Mapping[str | None, OnScale]
) -> bool:
    assert finding.cells is not None
    codes = {answer_form(own.value(*cell)) for cell in np.argwhere(finding.cells)}
    for table, findings in scales.values():
        in_doubt = [x.cells for x in findings if x.kind is Kind.CODE and x.cells is not None]
        scores = np.argwhere(table.is_scored & ~np.any(in_doubt, axis=0))
        if table is not own and any(answer_form(table.value(*cell)) in codes for cell in scores):
            return True
    return False
