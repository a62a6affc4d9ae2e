"""From a run in memory to its record."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pygmh._base.labels import spelling
from pygmh.audit.design import RecordedDesign
from pygmh.audit.inputs import VERSION, software
from pygmh.audit.key_digest import KeyDigest, new_salt
from pygmh.audit.options import RecordedGroups, RecordedSettings, RecordedSource
from pygmh.audit.record import FORMAT, LeftOut, Record, RecordedAnalysis, RecordedComparison
from pygmh.audit.stored_tables import stores_every_pass
from pygmh.dif.result import Comparison
from pygmh.runs.analysis import RunAnalysis
from pygmh.runs.run import Run


def recorded_analyses(run: Run, source_is_assumed: bool) -> list[RecordedAnalysis]:
    salt = new_salt()
    key_files = {file.name for file in run.inputs if file.role == "key"}
    return [_recorded(each, salt, key_files, source_is_assumed) for each in run.analyses]


def record_of(run: Run, analyses: list[RecordedAnalysis], outputs: Mapping[str, bytes]) -> Record:
    return Record.checked(
        {
            "format": FORMAT,
            "version": VERSION,
            "created": run.created,
            "title": run.title,
            "software": software(),
            "inputs": run.inputs,
            "outputs": {name: hashlib.sha256(file).hexdigest() for name, file in outputs.items()},
            "analyses": analyses,
            "skipped": run.skipped,
        }
    )


def _recorded(
    analysis: RunAnalysis, salt: str, key_files: set[str], source_is_assumed: bool
) -> RecordedAnalysis:
    result, source = analysis.result, None
    if analysis.source is not None:
        given = analysis.source.model_dump(mode="json")
        # What names no file is the key itself.
        name = Path(given["key"] or "").name
        names = {"file": Path(given["file"]).name, "key": name if name in key_files else None}
        names["scoring"] = given["scoring"] and Path(given["scoring"]).name
        source = RecordedSource.checked(given | names)
    items = [spelling(item) for item in result.items]
    key = result.key if result.scoring is None else result.scoring.as_text(items)
    return RecordedAnalysis(
        form=analysis.form,
        scale=analysis.scale,
        data=analysis.data,
        source=source,
        source_is_assumed=source_is_assumed,
        groups=RecordedGroups.checked(analysis.groups.model_dump(mode="json")),
        matches_externally="match" in result.names,
        key_digest=None if key is None else KeyDigest.of(key, items, salt),
        has_scoring=result.scoring is not None,
        declared=(np.flatnonzero(result.declared) + 1).tolist(),
        settings=RecordedSettings.checked(result.settings.model_dump(mode="json")),
        design=RecordedDesign.of(result.design),
        people=result.people,
        left_out=[
            LeftOut(reason=reason, people=people, focal=None if focal is None else spelling(focal))
            for reason, people, focal in result.left_out.itertuples(index=False)
        ],
        set_aside=dict(result.set_aside),
        items=items,
        lowest=result.lowest,
        step=result.step,
        withheld=[position + 1 for position in sorted(result.withheld)],
        comparisons=[_comparison(each) for each in result.comparisons],
    )


def _comparison(comparison: Comparison) -> RecordedComparison:
    return RecordedComparison.checked(
        {
            "focal": spelling(comparison.focal),
            "outcome": comparison.outcome,
            "non_anchors": [(np.flatnonzero(~x.anchors) + 1).tolist() for x in comparison.passes],
            "stores_every_pass": stores_every_pass(comparison),
            "withheld_means": [[x + 1 for x in items] for items in comparison.withheld_means],
        }
    )
