"""The draft of a scoring file that `pygmh inspect` writes."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pygmh._base import text
from pygmh._base.errors import InputError
from pygmh.dif.input.rules import IN_DOUBT
from pygmh.dif.inspection import Inspection
from pygmh.io.write import csv_file, publish, to_workbook, who_can_read

_SUFFIXES = (".csv", ".xlsx")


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
        "it to pygmh dif in --scoring, in place of any key, recode, reverse or lists of codes."
    )
