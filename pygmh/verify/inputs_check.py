"""Whether the files and keys that are offered are those that a run was made from."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pygmh._base.errors import InputError
from pygmh.audit.inputs import InputFile
from pygmh.audit.record import Record
from pygmh.io.files import sha256
from pygmh.verify.data_check import data_problems, read_again
from pygmh.verify.files import find_inputs
from pygmh.verify.followup.against_data import check_copies
from pygmh.verify.followup.tables import Followup
from pygmh.verify.key_check import Key, check_keys, has_key, key_files
from pygmh.verify.replay import StoredComparison
from pygmh.verify.verdict import Verification


def check_inputs(
    verdict: Verification,
    record: Record,
    stored: list[list[StoredComparison]],
    paths: list[Path],
    other_keys: Sequence[Any],
    followup: Followup | None,
) -> None:
    for file in {analysis.data for analysis in record.analyses} - {None, *record.inputs}:
        verdict.check("the record", [f"it contradicts itself about the input {file and file.name}"])
    offered = key_files(record, paths)
    keys = check_keys(verdict, record, [*offered, *other_keys])
    hashed = [file for file in record.inputs if file.sha256 is not None]
    found = _unhashed_facts(verdict, record, sorted(paths, key=offered.__contains__))
    digests = {file.sha256 for file in hashed}
    # A file that holds a key is known by its content, unless the record has its hash too.
    by_content = {path for path in (*offered, *found.values()) if sha256(path) not in digests}
    if any(file.role == "key" for file in hashed):
        by_content -= set(offered)
    found |= find_inputs(verdict, hashed, [path for path in paths if path not in by_content])
    if followup is not None:
        check_copies(verdict, followup, record, found)
    for comparisons, key in zip(stored, keys, strict=True):
        is_rebuilt = _check_data(verdict, comparisons, found, key, followup)
        if not is_rebuilt and any(None in each.tables for each in comparisons):
            verdict.not_checked.append(
                "the purification decisions between the first and the last pass, whose tables "
                "were too many to store (add --data FILE)"
            )


def _unhashed_facts(
    verdict: Verification, record: Record, paths: list[Path]
) -> dict[InputFile, Path]:
    """Item information that holds the key has no hash, so the first path with its name is it."""
    found = {}
    for file in record.inputs:
        if file.sha256 is not None or file.role == "key":
            continue
        if file.role != "item_info":
            verdict.check("the record", [f"it has no hash for the input {file.name}"])
        elif path := next((path for path in paths if path.name == file.name), None):
            found[file] = path
        else:
            verdict.not_checked.append(f"the item info file {file.name} (add --data FILE)")
    return found


def _check_data(
    verdict: Verification,
    comparisons: list[StoredComparison],
    found: dict[InputFile, Path],
    key: Key | None,
    followup: Followup | None,
) -> bool:
    """Whether the tables could be counted again."""
    analysis = comparisons[0].analysis
    no_file = "the tables against the data: no file had just its rows and columns"
    if analysis.source is None or analysis.data is None:
        verdict.not_checked.append(no_file)
        return False
    if key is None and has_key(analysis):
        verdict.not_checked.append(
            "the scoring rules, and so the tables against the data (add --data SCORING_FILE)"
            if analysis.has_scoring
            else "the key, and so the tables against the data (add --data KEY_FILE, or --key "
            "ANSWERS)"
        )
        return False
    if (path := found.get(analysis.data)) is None:
        return False
    what = f"the tables by {analysis.groups.group}, rebuilt from {path.name}"
    try:
        form = read_again(path, analysis, key)
    except InputError as unlike:
        if analysis.source_is_assumed and sha256(path) == analysis.data.sha256:
            verdict.not_checked.append(no_file)
        else:
            verdict.check(what, [str(unlike)])
        return False
    verdict.check(what, data_problems(form, key, comparisons, followup))
    return True
