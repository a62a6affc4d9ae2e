"""The folder that a run leaves: results, report, stored tables, R script and record."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pygmh._base import text
from pygmh._base.bundled import bundled
from pygmh._base.labels import spelling
from pygmh.audit import names
from pygmh.audit.design import design_files
from pygmh.audit.design_parts import weighted_parts
from pygmh.audit.inputs import InputFile
from pygmh.audit.names import RUN_FILES as RUN_FILES
from pygmh.audit.stored_tables import comparison_rules, tables_file
from pygmh.dif.result import DifResult
from pygmh.io.publish import publish, refuse_overwriting, who_can_read
from pygmh.io.selection import NO_ID
from pygmh.io.write import csv_file, to_workbook
from pygmh.runs.analysis import RunAnalysis
from pygmh.runs.followup_file import followup_json
from pygmh.runs.forms import Groups, Source
from pygmh.runs.recording import record_of, recorded_analyses
from pygmh.runs.run import Run


@dataclass(frozen=True)
class Saved:
    """The files of a folder that was written, by who may see them."""

    for_sharing: list[str]
    private: list[str]

    def advice(self) -> str:
        shared = text.listing(self.for_sharing, most=len(self.for_sharing))
        if names.DISTRACTORS in self.for_sharing:
            shared += f" ({names.DISTRACTORS}, the workbook and the report show the key)"
        return (
            f"For sharing: {shared}. {who_can_read(self.private)}, which hold small counts or "
            "what is known of the key: give them to auditors alone."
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
            For a DataFrame it keeps that of `data.to_csv(index=False, lineterminator="\\n")`.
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
        content = data.to_csv(index=False, lineterminator="\n").encode()
        file = InputFile(role="data", name="data.csv", sha256=hashlib.sha256(content).hexdigest())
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
    refuse_overwriting(Path(out), RUN_FILES)
    publish(Path(out), _files(run, source_is_assumed=True), names.PRIVATE)


def save(run: Run, folder: Path) -> Saved:
    """Write the whole folder or none of it. If that fails, the results are kept elsewhere."""
    try:
        refuse_overwriting(folder, RUN_FILES)
        files = _files(run, source_is_assumed=False)
        publish(folder, files, names.PRIVATE)
    except Exception as failure:
        if rescued := _rescue(run, folder):
            failure.add_note(f"The analysis itself succeeded, and its results are in {rescued}.")
        raise
    return Saved(
        [name for name in files if name in names.FOR_SHARING],
        [name for name in files if name in names.PRIVATE],
    )


def _files(run: Run, source_is_assumed: bool) -> dict[str, bytes]:
    """The record comes last, so that a folder with a record is complete."""
    from pygmh.report.dif_report import dif_report  # Matplotlib is slow to import.

    analyses = recorded_analyses(run, source_is_assumed)
    counts_name, counts = tables_file([each.result for each in run.analyses])
    files = {
        **{name: csv_file(table) for name, table in run.tables().items()},
        names.WORKBOOK: to_workbook(run.sheets()),
        names.REPORT: dif_report(run).encode(),
        counts_name: counts,
        **design_files([weighted_parts(each.result) for each in run.analyses]),
        names.FOLLOWUP: followup_json(run),
        names.COMPARISONS: csv_file(pd.DataFrame(comparison_rules(analyses))),
        names.SCRIPT: (bundled("r_scripts") / names.SCRIPT).read_bytes(),
    }
    record = record_of(run, analyses, files).model_dump_json(indent=1)
    return files | {names.RECORD: f"{record}\n".encode()}


def _rescue(run: Run, folder: Path) -> Path | None:
    """The results alone, in a new file beside the folder or else among the temporary files."""
    content = csv_file(run.results)
    name = f"pygmh-results-{secrets.token_hex(4)}.csv"
    for place in (folder.absolute().parent, Path(tempfile.gettempdir())):
        with suppress(OSError):
            publish(place, {name: content}, private=[name])
            return place / name
    return None
