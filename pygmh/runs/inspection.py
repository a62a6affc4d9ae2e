"""What `pygmh inspect` does: each scale's values and doubts, and the draft of a scoring file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pygmh._base import text
from pygmh._base.errors import InputError, notices_in_errors
from pygmh.dif.input.rules import IN_DOUBT
from pygmh.dif.inspection import Inspection, inspect
from pygmh.io.files import STANDARD_INPUT
from pygmh.io.write import csv_file, publish, to_workbook, who_can_read
from pygmh.runs.checked import errors_about, read_planned, scales_of
from pygmh.runs.forms import Form
from pygmh.runs.plan import Inputs, form_of_options, settings_on_form, settings_on_scale

_SUFFIXES = (".csv", ".xlsx")


def inspect_file(options: Mapping[str, Any]) -> tuple[dict[str | None, Inspection], list[str]]:
    """Each scale's inspection, and notices on how the file was read."""
    (planned, _), inputs = form_of_options(options), Inputs()
    groups = options.get("group", [])
    form = read_planned(planned, groups, planned.settings, inputs)
    # Codes that the file declares missing are shown too, since one may stand for an omission.
    blanks = {item: codes for item, codes in form.declared_missing.items() if item in form.items}
    if blanks and Path(planned.file) != STANDARD_INPUT:
        form = read_planned(planned, groups, planned.settings, inputs, also_kept=blanks)
    by_scale = {}
    with notices_in_errors(form.notices):
        settings, _ = settings_on_form(planned.settings, form.items, shared=())
        for name, part, key in scales_of(form, planned, inputs):
            with errors_about("Scale", name):
                own = settings_on_scale(settings, {*form.items} - {*part.items})
                found = inspect(part.responses, key, part.scoring, part.match, own, blanks)
            by_scale[name] = _with_value_labels(found, part)
    return by_scale, list(dict.fromkeys(form.notices))


def _with_value_labels(found: Inspection, form: Form) -> Inspection:
    cells = zip(found.values["item"], found.values["value"], strict=True)
    labels = [form.value_labels.get(item, {}).get(value, "") for item, value in cells]
    return replace(found, values=found.values.assign(label=labels)) if any(labels) else found


def draft_of(by_scale: Mapping[str | None, Inspection]) -> pd.DataFrame:
    drafts = (
        x.values if name is None else x.values.assign(scale=name) for name, x in by_scale.items()
    )
    return pd.concat(drafts, ignore_index=True)


def check_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"The draft is a file. Give it a name that ends in {text.listing(_SUFFIXES, 'or')}."
        )
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and pygmh never overwrites a file. Choose a new name.")


def save_draft(draft: pd.DataFrame, path: Path) -> str:
    """Returns what to do next."""
    is_workbook = path.suffix.lower() == ".xlsx"
    content = to_workbook({"Scoring": draft}) if is_workbook else csv_file(draft)
    publish(path.parent, {path.name: content}, private=[path.name])
    in_doubt = int(draft["score"].eq(IN_DOUBT).sum())
    to_do = (
        f"Decide the {text.counted(in_doubt, 'score')} marked {IN_DOUBT}"
        if in_doubt
        else "Check its scores"
    )
    return (
        f"{who_can_read([str(path)])}, which may show the key and small counts. {to_do}, and give "
        "it to pygmh dif in `scoring`, in place of any key, recode, reverse or lists of codes."
    )
