"""An output folder that never overwrites, and never looks finished before it is."""

import os
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from pygmh._base.errors import InputError
from pygmh._base.text import listing

UNFINISHED = ".unfinished"


def refuse_overwriting(folder: Path, names: Iterable[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    for name in names:
        if _exists(folder / name):
            raise InputError(
                f"{folder} already holds {name}, and pygmh never overwrites results. "
                "Choose a new folder."
            )
        if _exists(folder / (name + UNFINISHED)):
            raise InputError(
                f"{folder} holds {name}{UNFINISHED}, from a run that is still writing or was "
                f"killed. Choose a new folder, or delete the {UNFINISHED} files."
            )


def publish(folder: Path, files: Mapping[str, bytes | str], private: Collection[str] = ()) -> None:
    """Write all the files or none. They take their names in order, once all are complete.

    The `private` files are readable by their owner alone, from the moment that they exist. On
    Windows they take the folder's permissions.
    """
    refuse_overwriting(folder, files)
    with ExitStack() as undo:
        if not folder.exists():
            folder.mkdir(parents=True)
            undo.callback(folder.rmdir)
        for name, content in files.items():
            draft = folder / (name + UNFINISHED)
            with open(draft, "xb", opener=_for_owner if name in private else None) as file:
                undo.callback(draft.unlink, missing_ok=True)
                file.write(content.encode() if isinstance(content, str) else content)
        for name in files:
            if _exists(folder / name):
                raise InputError(f"Another run has just written to {folder}. Choose a new folder.")
            undo.callback((folder / name).unlink, missing_ok=True)
            (folder / (name + UNFINISHED)).rename(folder / name)
        undo.pop_all()


def who_can_read(private: Sequence[str]) -> str:
    """The start of a sentence on the private files. Windows has no use for their mode."""
    readers = "Only you" if sys.platform != "win32" else "Anyone with access to the folder"
    return f"{readers} can read {listing(private, most=len(private))}"


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _exists(path: Path) -> bool:
    return path.exists() or path.is_symlink()
