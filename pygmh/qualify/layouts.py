"""The same responses in every layout and file format that pygmh reads."""

from collections.abc import Callable, Iterator
from pathlib import Path
from shutil import copy
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.bundled import DEMO, bundled
from pygmh.api import detect_dif
from pygmh.dif.input.long import long_responses
from pygmh.io.write import to_workbook
from pygmh.qualify.check import Checks, numeric
from pygmh.qualify.harness import (
    BINARY,
    BY_GROUP,
    analysed,
    command_table,
    demo,
    odds_ratio,
    same_results,
)

_BOOKLETS = 13
"""With 8 items each, so few cells are filled that the responses are held as a list."""
_PEOPLE_IN_A_FILE = 200


def _layouts(data: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Any]]:
    """Each layout's name, its scores as a plain frame, and what `detect_dif` is given."""
    import pyarrow

    def long(scores: pd.DataFrame) -> Any:
        rows = scores.melt(ignore_index=False).dropna().reset_index()
        return long_responses(rows.sort_values("index"), "index", "variable", "value")

    dense = data[BINARY]
    yield "a data frame", dense, dense
    yield "an array of bytes", dense, np.ascontiguousarray(dense, np.int8)
    yield "an Arrow table", dense, pyarrow.table(dense)
    yield "long data", dense, long(dense)
    many = dense.iloc[np.arange(40 * len(dense)) % len(dense)].reset_index(drop=True)
    yield f"{len(many):,} people", many, many
    booklets = [dense[n::_BOOKLETS].add_prefix(f"B{n}") for n in range(_BOOKLETS)]
    pool = pd.concat(booklets).sort_index()
    yield "a sparse pool in a data frame", pool, pool
    yield "a sparse pool in long data", pool, long(pool)


def layout_checks() -> Checks:
    """Each item is matched by hand on the final anchors plus itself, among those who had it."""
    data = demo()
    for case, frame, given in _layouts(data):
        group = np.resize(data["group"].to_numpy(object), len(frame))
        table = detect_dif(given, group, reference="North", purification="two-stage").table
        scores, anchors = frame.to_numpy(float), table["anchor"].to_numpy()
        on_anchors = np.nansum(scores[:, anchors], axis=1)
        for item in {0, *np.flatnonzero(~anchors)[-3:], len(anchors) - 2}:
            own = 0 if anchors[item] else np.nan_to_num(scores[:, item])
            expected = odds_ratio(scores[:, item], group == "South", on_anchors + own)
            name = f"{frame.columns[item]}: odds_ratio"
            yield numeric(case, name, expected, table["odds_ratio"][item])


def _files(data: pd.DataFrame) -> dict[str, Callable[[str], object]]:
    """How to write each file. Its name is followed by the options that it needs."""
    import pyreadstat

    def text(content: str, encoding: str = "utf-8") -> Callable[[str], object]:
        return lambda name: Path(name).write_text(content, encoding, newline="")

    def plain(frame: pd.DataFrame, **options: Any) -> Callable[[str], object]:
        return lambda name: frame.to_csv(name, index=False, **options)

    def by_others(name: str) -> object:
        return copy(bundled("validation") / "reference" / name, name)

    items, csv = data.filter(like="Q"), data.to_csv(index=False, lineterminator="\n")
    strings = items.astype(str).agg("".join, axis=1)
    labelled = data.fillna("")
    coded = data.assign(group=data["group"].map({"North": 2, "South": 1}))
    labels = {"group": {2: "North", 1: "South"}}
    header, body = csv.split("\n", 1)
    wordings = ",".join(f"Wording of {name}" for name in data)
    means = ",".join(["Average", "", *items.mean().astype(str)])
    return {
        "decimal-commas.csv": plain(data.astype(dict.fromkeys(items, float)), sep=";", decimal=","),
        "tabs-in-utf-16.txt": plain(data, sep="\t", encoding="utf-16"),
        "title-and-NA.csv": text("Résumé\n\n" + data.to_csv(na_rep="NA"), "cp1252"),
        "shift-jis.csv --encoding cp932 --labels 北=North,南=South": text(
            csv.replace("North", "北").replace("South", "南"), "cp932"
        ),
        "wordings-and-means.csv": text(f"{header}\n{wordings}\n{body}{means}\n"),
        "long.csv --long id,variable,value": plain(data.melt(["id", "group"])),
        "waves.csv --where wave=1": plain(
            pd.concat([data.assign(wave=2, Q1=99), data.assign(wave=1)])
        ),
        f"mplus.dat --names {header}": plain(data, sep=" ", header=False, na_rep="."),
        "strings.csv --split Q": plain(data[["group"]].assign(Q=strings)),
        "fixed-width.dat --fields group:1-5,Q:7-26 --split Q": text(
            "".join(labelled["group"].str.ljust(6) + strings + "\n")
        ),
        "packed.csv.gz": plain(data),
        "packed.csv.zip": plain(data),
        "excel.xlsx": lambda name: Path(name).write_bytes(to_workbook({"Data": data})),
        "arrow.parquet": data.to_parquet,
        "parquet-folder": lambda name: data.to_parquet(name, partition_cols=["Q1"]),
        "value-labels.sav": lambda x: pyreadstat.write_sav(coded, x, variable_value_labels=labels),
        "portable.por": lambda name: pyreadstat.write_por(labelled.rename(columns=str.upper), name),
        "stata.dta": lambda name: pyreadstat.write_dta(labelled, name),
        "transport.xpt": lambda name: pyreadstat.write_xport(labelled, name),
        "demo_first_200.sas7bdat": by_others,
        "demo_first_200.rds": by_others,
        "demo_first_200.RData": by_others,
    }


def file_checks() -> Checks:
    data = pd.read_csv(DEMO, nrows=_PEOPLE_IN_A_FILE)
    expected = analysed(data).table
    options = f"--items {','.join(expected['item'])} {BY_GROUP}"
    for arguments, write in _files(data).items():
        name = arguments.split()[0]
        write(name)
        yield from same_results(name, expected, command_table(f"dif {arguments} {options}"))
    piped = command_table(f"dif - {options}", data.to_csv(index=False).encode())
    yield from same_results("standard input", expected, piped)
