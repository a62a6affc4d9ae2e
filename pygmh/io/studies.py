"""Study designs, checkpoints and files of item parameters."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import BLANK_SPELLINGS, answer_form, spelling
from pygmh.io.files import read_stored, read_toml
from pygmh.io.read import read_columns
from pygmh.io.write import UNFINISHED
from pygmh.simulation.design import Design
from pygmh.simulation.formats import CHECKPOINT_FORMAT, VERSION
from pygmh.simulation.items import Item
from pygmh.simulation.runner import Progress

CHECKPOINT = "checkpoint.json"
_PAPERS = Path(__file__).parents[1] / "simulation" / "designs"


def design_path(study: str | Path) -> Path:
    papers = {path.stem: path for path in sorted(_PAPERS.glob("*.toml"))}
    path = papers.get(str(study), Path(study))
    if not path.suffix and not path.exists():
        raise InputError(f"There is no study {str(study)!r}. {suggestion(study, papers)}")
    return path


def read_design(study: str | Path, **changes: Any) -> Design:
    """Read and check the design of a simulation study.

    Args:
        study: A design file, or a paper's design: `"fidalgo-quintanilla"` or `"khalid"`.
        **changes: Top-level keys that replace the file's, such as `seed=1`. A table such as
            `conditions` is replaced whole.

    Returns:
        The design, for `run_study`.

    Raises:
        InputError: A key is unknown or wrong, or in a design of version 2 would change nothing.

    Notes:
        Where the design names no purification and no `anchor`, version 2 means `median` and
        version 1 means `stepwise`. A file with no `version` line is of version 1.

    Examples:
        >>> import pygmh
        >>> design = pygmh.read_design("khalid", replications=100)
        >>> len(design.cells), design.replications
        (36, 100)
        >>> design.factors
        ['items', 'shift', 'group_size', 'dif_share', 'purification', 'measure']
    """
    path = design_path(study)
    content = read_toml(path)
    version = content.setdefault("version", 1)
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer pygmh. This one reads up to "
            f"version {VERSION}. Upgrade pygmh."
        )
    return Design.checked(content | changes, path.name)


def published_rates(design: Design, folder: Path) -> list[float]:
    """The published rate for each row of the design's results, or NaN."""
    rows = design.row_levels
    if design.published is None:
        return [np.nan] * len(rows)
    table = read_columns(folder / design.published, [*design.factors, "published"])
    rates = {tuple(map(answer_form, row[:-1])): answer_form(row[-1]) for row in table.to_numpy()}
    found = [rates.get(tuple(answer_form(row[name]) for name in design.factors)) for row in rows]
    if design.version > 1 and not any(isinstance(rate, float) for rate in found):
        raise InputError(
            f"No rate in {design.published} fits a cell of the design. Spell its levels as the "
            "design does, or remove the key published."
        )
    return [rate if isinstance(rate, float) else np.nan for rate in found]


def read_checkpoint(folder: Path, design: Design) -> Progress:
    path = folder / CHECKPOINT
    if not path.exists():
        return Progress.at_start(design)
    progress = Progress.from_stored(read_stored(path, CHECKPOINT_FORMAT, VERSION), str(path))
    progress.require_same(design)
    return progress


def save_checkpoint(folder: Path, progress: Progress) -> bool:
    """Whether it was saved. Windows cannot replace a file that another program has open."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / (CHECKPOINT + UNFINISHED)
    is_there = (folder / CHECKPOINT).exists()
    try:
        draft.write_text(progress.model_dump_json(), encoding="utf-8")
        draft.replace(folder / CHECKPOINT)
    except PermissionError:
        if not (is_there and draft.exists()):  # It is the folder that cannot be written.
            raise
        with suppress(PermissionError):
            draft.unlink()
        return False
    return True


def read_items(path: Path) -> tuple[list[str], list[Item]]:
    """Names and parameters, from the columns item, model, a, b (or b1, b2, ...), c and scale."""

    def parameters(names: list[str]) -> list[str]:
        known = [name for name in names if re.fullmatch(r"item|model|a|b\d*|c|scale", name.lower())]
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"{path} has the column {unknown[0]!r}. Item parameters go in the columns item, "
                "model, a, b (or b1, b2, ...), c and scale."
            )
        if len(set(map(str.lower, known))) < len(known):
            raise InputError(f"{path} has one column in two spellings: {known}. Keep one.")
        return known

    table = read_columns(path, [], parameters, likely=["b", "b1"]).rename(columns=str.lower)
    steps = sorted(
        (name for name in table.columns if name[0] == "b"), key=lambda name: int(name[1:] or 0)
    )
    names, items = [], []
    for number, row in enumerate(table.to_dict("records"), start=1):
        names.append(spelling(name) if pd.notna(name := row.pop("item", number)) else str(number))
        forms = {str(name): answer_form(value) for name, value in row.items() if pd.notna(value)}
        given: dict[str, Any] = {n: f for n, f in forms.items() if f not in BLANK_SPELLINGS}
        given["b"] = [given.pop(step) for step in steps if step in given]
        if len(given["b"]) <= 1:
            given.setdefault("model", "3pl")  # With c = 0 and a = 1 it is the simpler models.
        if "a" in table and "a" not in given and given.get("model") in ("2pl", "3pl", "graded"):
            raise InputError(f"Item {number} of {path} has no a. Fill it in.")
        items.append(Item.checked(given, f"Item {number} of {path}"))
    return names, items
