"""The columns on the previous run, chosen again from the stored copy of its results."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pygmh.audit.followup import EarlierResult, StoredPrevious, read_followup
from pygmh.verify.agreement import agrees, csv_rows
from pygmh.verify.second.statistics import Row

_OPPOSITE = {"+": "-", "-": "+"}


def previous_columns(row: Row, earlier: Sequence[EarlierResult], version: int) -> Row:
    """`earlier` has the earlier results of the row's item."""
    groups, form, scale = (
        {row["reference"], row["focal"]},
        row.get("form", ""),
        row.get("scale", ""),
    )
    found = [x for x in earlier if x.group == row["group"] and {x.reference, x.focal} == groups]
    had_several_forms = len({x.form for x in found if x.form}) > 1
    # Each preference narrows the choice, unless nothing would be left.
    found = [x for x in found if x.scale == scale] or found
    if any(x.dif_class.strip("ABC") and x.scale == scale for x in found):
        found = [x for x in found if not x.inconclusive]
    found = [x for x in found if x.dif_class] or found
    found = [x for x in found if x.form == form] or [x for x in found if not x.form] or found
    for letter in "CB":
        found = [x for x in found if x.dif_class.startswith(letter)] or found
    then, delta, was_inconclusive, is_alike = "", math.nan, False, True
    if found:
        chosen = max(found, key=lambda x: x.n_matched)
        then, delta, was_inconclusive = chosen.dif_class, float(chosen.delta), chosen.inconclusive
        part_then_whole_now = chosen.form and row.get("forms", 0) > 1
        whole_then_part_now = not chosen.form and form
        is_alike = not (had_several_forms and (part_then_whole_now or whole_then_part_now))
        if chosen.focal != row["focal"]:
            then, delta = "".join(_OPPOSITE.get(mark, mark) for mark in then), -delta
    history = _history(then.strip("ABC"), row["dif_class"])
    if history == "cleared" and (not is_alike or (version > 2 and row["inconclusive"])):
        history = "open"
    columns = {"previous_class": then, "previous_delta": delta, "flag_history": history}
    if version == 2:
        return columns | {"flag_history": history.replace("open", "")}
    return columns | {"previous_inconclusive": was_inconclusive}


def copy_problems(previous: StoredPrevious, paths: Iterable[Path], version: int) -> Iterator[str]:
    """Whether each stored result stands in one of the earlier run's files."""
    by_size: dict[str, list[Row]] = {}
    for row in (row for path in paths for row in _results_in(path, version)):
        by_size.setdefault(str(row.get("n_matched")), []).append(row)
    for result in (*previous.rows, *previous.absent_flags):
        expected = result._asdict() | {"delta": float(result.delta)}
        if not any(
            all(agrees(name, row.get(name, ""), value) for name, value in expected.items())
            for row in by_size.get(str(result.n_matched), [])
        ):
            yield f"the previous run has no such result for item {result.item} as this run used"


def _results_in(path: Path, version: int) -> Iterator[Row]:
    """What a run of this version takes from one file of the earlier run."""
    if path.suffix == ".json":
        before = read_followup(path.parent, path.name).previous
        yield from (flag._asdict() for flag in (before.absent_flags if before else ()))
        return
    for row in csv_rows(path):
        is_inconclusive = version > 2 and row.get("inconclusive") == "True"
        was_flagged = version > 2 and row.get("previous_class", "").strip("ABC")
        if was_flagged and (is_inconclusive or row["flag_history"] in ("open", "")):
            flag = {"dif_class": row["previous_class"], "delta": row["previous_delta"]}
            yield row | flag | {"inconclusive": False}
        else:
            yield row | {"inconclusive": is_inconclusive}


def _history(sign_then: str, now: str) -> str:
    """Only a flag has a sign."""
    sign_now = now.strip("ABC")
    if sign_now and sign_then:
        return "repeated" if sign_now == sign_then else "reversed"
    if sign_now:
        return "new"
    return ("cleared" if now else "open") if sign_then else ""
