"""Lists as users type them: `Q1,Q5:Q9,Math*`."""

import csv
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from pygmh._base.errors import InputError, suggestion
from pygmh._base.labels import spelling


def split_list(text: str) -> list[str]:
    """The entries between commas. An entry that holds a comma goes in double quotes."""
    try:
        entries = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    except csv.Error as error:
        raise InputError(
            f"The list cannot be read ({error}). Put commas between entries."
        ) from None
    return [entry.strip() for entry in entries if entry.strip()]


def split_labels(text: str) -> dict[str, str]:
    pairs = [entry.partition("=") for entry in split_list(text)]
    labels = {spelling(code): name for code, _, name in pairs}
    if len(labels) < len(pairs) or not all(code and name for code, _, name in pairs):
        raise InputError(f'The labels {text!r} must name each code once, as in "0=boys,1=girls".')
    return labels


def select_items(spec: Sequence[str], names: Sequence[str], role: str = "items") -> list[str]:
    """The names that a mix of names, `first:last` ranges and globs picks, each once."""
    position = {name: index for index, name in enumerate(names)}
    picked = []
    for entry in spec:
        parts = [entry] if spelling(entry) in position else split_list(entry)
        picked += [
            name for part in parts for name in _select(spelling(part), names, position, role)
        ]
    if not picked:
        raise InputError(f'The list of {role} is empty. Write it as in "Q1,Q5:Q9,Math*".')
    return list(dict.fromkeys(picked))


def beyond_items(spec: Sequence[str], items: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that a list adds to the items. An entry that matches an item adds none."""
    picked = []
    for entry in (part for x in spec for part in ([x] if x in names else split_list(x))):
        picked += [] if _picks(entry, items) else _picks(entry, names)
    return [name for name in dict.fromkeys(picked) if name not in items]


def _picks(entry: str, names: Sequence[str]) -> list[str]:
    try:
        return select_items([entry], names)
    except InputError:
        return []


def find_name(wanted: str, names: Collection[str]) -> str | None:
    """The name itself, or else the only one that differs from it in nothing but case."""
    if wanted in names:
        return wanted
    alike = {name for name in names if name.casefold() == wanted.casefold()}
    return alike.pop() if len(alike) == 1 else None


def _select(part: str, names: Sequence[str], position: dict[str, int], role: str) -> list[str]:
    if name := find_name(part, position):
        return [name]
    # A name may itself hold a colon, so every colon is tried as the range's.
    for colon in (index for index, character in enumerate(part) if character == ":"):
        first, last = (find_name(x.strip(), position) for x in (part[:colon], part[colon + 1 :]))
        if first and last:
            if position[first] > position[last]:
                raise InputError(f'The range {part!r} runs backwards. Write "{last}:{first}".')
            return list(names[position[first] : position[last] + 1])
    if matches := [name for name in position if fnmatchcase(name, part)]:
        return matches
    matches = [name for name in position if fnmatchcase(name.casefold(), part.casefold())]
    if matches and len(set(map(str.casefold, matches))) == len(matches):
        return matches
    ends = (end.strip() for end in part.split(":"))
    unknown = next((end for end in ends if not find_name(end, position)), part)
    raise InputError(
        f"Nothing is named {unknown!r}, which the list of {role} asks for. "
        f"{suggestion(unknown, position)}"
    )
