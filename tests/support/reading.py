"""What the tests of the readers share: a small sitting, and a file read back as plain values."""

import functools
from pathlib import Path

import pandas as pd

from pygmh._base.bundled import DEMO
from pygmh._base.labels import BLANK_SPELLINGS, answer_form, spelling
from pygmh.dif.settings import Settings
from pygmh.runs.forms import Groups, Source, read_form
from pygmh.verify.inputs import READERS_BY_VERSION

OPTIONS = ["--items", "Q*", "--group", "group", "--reference", "North", "--format", "csv"]


def sitting(people=120):
    """With blanks, a label beyond ASCII and one that needs quotes."""
    data = pd.read_csv(DEMO, nrows=people)
    data = data.astype(dict.fromkeys(data.filter(like="Q"), "Int64"))
    data["group"] = data["group"].replace("South", "Süd, Côte")
    data.loc[5, "group"] = None
    data.loc[::4, "Q20"] = None
    return data


def text(data, **options):
    return data.to_csv(index=False, **{"lineterminator": "\n"} | options)


def decimals(data):
    return data.astype(dict.fromkeys(data.filter(like="Q"), float))


def edit_line(content, number, change):
    lines = content.split("\n")
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


def form_of(name, content=None, *, settings=None, version=3, **options):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    source = Source.checked({"file": str(name), "items": "Q*"} | options)
    readers = READERS_BY_VERSION[version]
    return read_form(Path(name), source, ["group"], Settings(**settings or {}), readers=readers)


def values(form):
    """The groups as text and the answers as numbers, with None for a blank."""

    @functools.lru_cache(typed=True)
    def answer(cell):
        return None if pd.isna(cell) or answer_form(cell) in BLANK_SPELLINGS else answer_form(cell)

    groups = form.group(form.resolved(Groups(group="group", reference="North")))
    answers = {name: list(map(answer, column)) for name, column in form.responses.items()}
    return {"group": [None if pd.isna(x) else spelling(x) or None for x in groups], **answers}


def read(name, content=None, **options):
    return values(form_of(name, content, **options))


def written(data):
    """What `read` must give for a file made from these data."""
    data = data[["group", *data.filter(like="Q")]].astype(object)
    return data.where(data.notna(), None).to_dict("list")
