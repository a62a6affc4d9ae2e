"""The folder that a DIF run leaves: results, report, stored tables, R script and record."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base import limits
from pygmh._base.arrays import Integers
from pygmh._base.bundled import bundled
from pygmh._base.labels import spelling
from pygmh.audit import manifest
from pygmh.audit.design import RecordedDesign, design_files
from pygmh.audit.followup import FOLLOWUP_FORMAT, StoredFollowup
from pygmh.audit.manifest import DIF_FOLDER, FOLLOWUP, VERSION, InputFile, software
from pygmh.audit.record import (
    FORMAT,
    KeyDigest,
    LeftOut,
    Record,
    RecordedAnalysis,
    RecordedComparison,
    RecordedGroups,
    RecordedSettings,
    RecordedSource,
    new_salt,
)
from pygmh.audit.stored_tables import (
    comparison_rules,
    stores_every_pass,
    tables_file,
    weighted_parts,
)
from pygmh.dif.followup.follow import FollowUpCounts
from pygmh.dif.followup.history import EarlierRow
from pygmh.dif.result import Comparison, DifResult
from pygmh.dif.statistics import STATISTICS
from pygmh.io.selection import NO_ID
from pygmh.io.write import csv_file, publish, to_workbook
from pygmh.runs.forms import Groups, Source
from pygmh.runs.run import Run, RunAnalysis


def followup_json(run: Run) -> bytes:
    """It holds small counts, and with distractors the key, so it is not for sharing."""
    facts, previous = run.item_facts, run.previous
    content = {
        "format": FOLLOWUP_FORMAT,
        "version": VERSION,
        "notices": run.notices,
        "facts": facts
        and {"names": facts.names, "rows": [(*place, x) for place, x in facts.values.items()]},
        "bundled_by": run.bundled_by,
        "previous": previous
        and {
            "title": previous.title,
            "created": previous.created,
            "rows": list(map(_earlier, previous.rows)),
            "absent_flags": list(map(_earlier, previous.absent_flags)),
            "decisions": previous.decisions,
        },
        "pools": [
            {
                "analyses": [position + 1 for position in pool.analyses],
                "settings": pool.settings.model_dump(mode="json"),
            }
            for pool in run.pools
        ],
        "counts": [[_counts(each) for each in analysis.followups] for analysis in run.analyses],
    }
    written = f"{StoredFollowup.checked(content).model_dump_json()}\n".encode()
    remedy = "Ask for distractors or bundles on fewer forms at a time."
    limits.enforce(len(written), limits.RECORD_BYTES, f"{FOLLOWUP} has too many bytes", remedy)
    return written


def _earlier(row: EarlierRow) -> dict[str, Any]:
    return row._asdict() | {"delta": repr(row.delta)}


def _counts(followed: FollowUpCounts) -> dict[str, Any]:
    return {
        "with_flagged": [tuple(each) for each in followed.gap.with_flagged] or None,
        "without_flagged": [tuple(each) for each in followed.gap.without_flagged] or None,
        "bundles": [
            {"name": each.name, "table": _by_stratum(each.table), "totals": each.totals.tolist()}
            for each in followed.bundles
        ],
        "options": [
            {
                "item": each.item + 1,
                "options": each.options,
                "is_key": each.is_key.tolist(),
                "table": _by_stratum(each.counts),
                "is_withheld": each.is_withheld,
            }
            for each in followed.options
        ],
    }


def _by_stratum(table: Integers) -> Any:
    return table.transpose(2, 0, 1).tolist()


def record_of(run: Run, source_is_assumed: bool) -> Record:
    salt = new_salt()
    key_files = {file.name for file in run.inputs if file.role == "key"}
    analyses = [_recorded(each, salt, key_files, source_is_assumed) for each in run.analyses]
    return Record.checked(
        {
            "format": FORMAT,
            "version": VERSION,
            "created": run.created,
            "title": run.title,
            "software": software(),
            "inputs": run.inputs,
            "outputs": {},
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
        # A key that is no file's name is the answers themselves, which must not be recorded.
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
        design_dfs=result.design_dfs,
        people=result.people,
        left_out=[
            LeftOut(reason=reason, people=people, focal=None if focal is None else spelling(focal))
            for reason, people, focal in result.left_out.itertuples(index=False)
        ],
        set_aside=dict(result.set_aside),
        items=items,
        statistics=tuple(STATISTICS),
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
            "group_sizes": comparison.group_sizes,
            "focal_weight": comparison.focal_weight,
            "non_anchors": [(np.flatnonzero(~x.anchors) + 1).tolist() for x in comparison.passes],
            "stores_every_pass": stores_every_pass(comparison),
            "withheld_means": [[x + 1 for x in items] for items in comparison.withheld_means],
        }
    )


def write_run(
    result: DifResult,
    out: str | os.PathLike[str],
    *,
    data: str | os.PathLike[str] | pd.DataFrame | None = None,
    title: str | None = None,
) -> None:
    """Write a result's tables, report and run record to a folder, as `--out` does.

    Args:
        result: From `detect_dif`.
        out: The folder. An earlier run in it is never overwritten.
        data: The file that holds the items and groups, whose SHA-256 the record then keeps.
            For a DataFrame it keeps that of `data.to_csv(index=False)`, whatever its line ends.
            `verify` can rebuild the tables from it if it has the same rows and column names.
        title: The report's heading.

    Raises:
        InputError: If the folder already holds a run, or `data` names no file.

    Notes:
        The CSV files of results, the workbook and the report are for sharing. The stored counts
        can be as small as 1, so they and the record are readable by their owner alone. On Windows
        they take the folder's permissions.

    Examples:
        >>> import os, tempfile
        >>> import pygmh
        >>> from pygmh.simulation import Item, simulate_test
        >>> items = [Item(model="rasch", b=b / 4) for b in range(-4, 4)]
        >>> scores, group = simulate_test(items, 300, 300, seed=1)
        >>> result = pygmh.detect_dif(scores, group, reference="reference")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pygmh.write_run(result, folder, title="Spring sitting")
        ...     "report.html" in os.listdir(folder)
        True
    """
    file, source = None, None
    if isinstance(data, pd.DataFrame):
        file = InputFile.of_frame("data", "<data>", data)
    elif data is not None:
        file = InputFile.of("data", Path(data))
    if file is not None:
        variables = {role: result.names.get(role) for role in ("match", "by")}
        design = result.design.keywords if result.design else {}
        given = {"file": file.name, "items": result.items, "id": NO_ID}
        source = Source.checked(given | variables | design)
    focal = tuple(spelling(comparison.focal) for comparison in result.comparisons)
    groups = Groups(group=result.names["group"], reference=spelling(result.reference), focal=focal)
    analysis = RunAnalysis(result, groups, source, file)
    run = Run(title or f"DIF review by {groups.group}", [analysis], [file] if file else [])
    _write(run, Path(out), source_is_assumed=True)


def save(run: Run, folder: Path) -> str:
    """Write the whole folder or none of it, and return advice on who may see which files.

    If that fails, the results are kept elsewhere.
    """
    try:
        advice = _write(run, folder, source_is_assumed=False)
    except Exception as failure:
        if rescued := _rescue(run, folder):
            failure.add_note(f"The analysis itself succeeded, and its results are in {rescued}.")
        raise
    if len(run.distractors):
        advice += f" The workbook, the report and {manifest.DISTRACTORS} show the key."
    return advice


def _write(run: Run, folder: Path, source_is_assumed: bool) -> str:
    from pygmh.report.dif.page import dif_report  # A run that is not saved needs no Jinja.
    from pygmh.report.dif.stored import details_file

    DIF_FOLDER.refuse_overwriting(folder)
    record = record_of(run, source_is_assumed)
    counts_name, counts = tables_file([each.result for each in run.analyses])
    files = {
        **{name: csv_file(table) for name, table in run.tables().items()},
        manifest.WORKBOOK: to_workbook(run.sheets()),
        counts_name: counts,
        **design_files([weighted_parts(each.result) for each in run.analyses]),
        manifest.FOLLOWUP: followup_json(run),
        manifest.REPORT_DETAILS: details_file([each.result for each in run.analyses]),
        manifest.COMPARISONS: csv_file(pd.DataFrame(comparison_rules(record.analyses))),
        manifest.SCRIPT: (bundled("r_scripts") / manifest.SCRIPT).read_bytes(),
    }
    files[manifest.REPORT] = dif_report(record, files)
    return DIF_FOLDER.write(folder, files, record)


def _rescue(run: Run, folder: Path) -> Path | None:
    """The results alone, in a new file beside the folder or else among the temporary files."""
    content = csv_file(run.results)
    name = f"pygmh-results-{secrets.token_hex(4)}.csv"
    for place in (folder.absolute().parent, Path(tempfile.gettempdir())):
        with suppress(OSError):
            publish(place, {name: content}, private=[name])
            return place / name
    return None
