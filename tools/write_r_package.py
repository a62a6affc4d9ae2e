"""Rewrite the R package's version, functions and help pages from the Python declarations.

`r_package.toml`, beside this file, has what R adds to them.
"""

import ast
import inspect
import re
import textwrap
import tomllib
import unicodedata
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

import pygmh
from pygmh.r.values import r_code, respell

PACKAGE = Path(__file__).parents[1] / "r_scripts" / "pygmh"
SPECIFICATION = tomllib.loads(Path(__file__).with_name("r_package.toml").read_text("utf-8"))
GENERATED = "Written by tools/write_r_package.py, from the docstrings and tools/r_package.toml."
MODULES = {
    name: module
    for module in (pygmh.datasets, pygmh.simulation, pygmh)
    for name in module.__all__
    if callable(getattr(module, name)) and name != "InputError"
}
DEMO = """data <- read.csv(pygmh_demo_file())
results <- pygmh_detect_dif(data[3:12], data$group, reference = "North")"""
WORDS = {"NaN": "NA", "None": "NULL", "True": "TRUE", "False": "FALSE", "DataFrame": "data frame"}
WORDS |= {"mapping": "named list", "dict": "named list"}
# LaTeX, which makes R's PDF manual, knows few signs.
SIGNS = {"√": "sqrt ", "Σ": "sum", "²": "^2", "³": "^3", "⁻": "^-", "−": "-", "×": "x", "’": "'"}


def public(name):
    return getattr(MODULES[name], name)


def merged(entry):
    """An entry with the keys of the kinds that it is like."""
    whole = {"arguments": {}}
    for part in [*(merged(SPECIFICATION["kinds"][kind]) for kind in entry.get("like", ())), entry]:
        whole |= part | {"arguments": whole["arguments"] | part.get("arguments", {})}
    return whole


def sections(name):
    """A docstring's sections by their headings, with "" for its opening."""
    parts = re.split(r"(?m)^([A-Z]\w+):\n", inspect.getdoc(public(name)))
    return dict(zip(["", *parts[1::2]], map(textwrap.dedent, parts[::2]), strict=True))


def documented(name):
    found = sections(name)
    entries = found.get("Args", found.get("Attributes", ""))
    return dict(re.findall(r"(?m)^(\w+): (.*(?:\n .*)*)", entries))


def python_defaults(name):
    """Each argument's default in R, or "" if it has none, and those that come by position."""
    declared = public(name)
    if inspect.isclass(declared) and issubclass(declared, BaseModel):
        fields = declared.model_fields.items()
        return {key: "" if x.is_required() else default_code(x.default) for key, x in fields}, []
    named = inspect.signature(declared).parameters.values()
    named = [x for x in named if x.kind not in (x.VAR_KEYWORD, x.VAR_POSITIONAL)]
    defaults = {x.name: "" if x.default is x.empty else default_code(x.default) for x in named}
    return defaults, [x.name for x in named if x.kind != x.KEYWORD_ONLY]


def default_code(value):
    return r_code(value) if isinstance(value, str | int | float | tuple) else "NULL"


def arguments(name, entry):
    """The R function's arguments in their order, each with its default and its help."""
    defaults, by_position = python_defaults(name)
    helps = documented(name)
    if other := entry.get("keywords_of"):
        more = python_defaults(other)[0]
        more = more if inspect.isfunction(public(other)) else dict.fromkeys(more, "NULL")
        defaults |= {key: x for key, x in more.items() if key not in defaults}
        helps = documented(other) | helps
    dropped = defaults if entry.get("drop") == "all" else entry.get("drop", ())
    found = {key: (x, helps.get(key)) for key, x in defaults.items() if key not in dropped}
    for key, own in entry["arguments"].items():
        if isinstance(own, list):
            found[key] = tuple(own)
        elif key in found:
            found[key] = (found[key][0], own)
    for key, (default, words) in found.items():
        # A docstring may pass over an argument that it shares with another function.
        words = words or next(filter(None, (documented(x).get(key) for x in MODULES)), None)
        if not words:
            raise SystemExit(f"Describe {name}'s {key}, in its docstring or in r_package.toml.")
        found[key] = (default, words)
    first = entry.get("first") or ["results" if x == "result" else x for x in by_position]
    dots = {"...": ("", "Nothing more is taken. Any arguments after this must be named in full.")}
    return {key: found[key] for key in first if key in found} | dots | found


def signature(opening, found, closing):
    """Lines break between the arguments, and never within one."""
    parts = [f"{key} = {default}" if default else key for key, (default, _) in found.items()]
    joined = opening.replace(" ", "\0") + ", ".join(x.replace(" ", "\0") for x in parts) + closing
    wrapper = textwrap.TextWrapper(88, "", "    ", break_on_hyphens=False, break_long_words=False)
    return wrapper.fill(joined).replace("\0", " ")


def function(name, entry):
    module = "" if MODULES[name] is pygmh else f', "{MODULES[name].__name__}"'
    head = signature(f"pygmh_{name} <- function(", arguments(name, entry), ")\0{")
    return f'{head}\n  run("{name}", {entry.get("handler", "plainly")}{module})\n}}\n'


def escaped(text):
    return re.sub(r"([\\%{}])", r"\\\1", text)


def code(text):
    name = text.removeprefix("pygmh_")
    if name in MODULES:
        return rf"\code{{\link{{pygmh_{name}}}}}"
    with suppress(ValueError, SyntaxError):
        text = r_code(ast.literal_eval(text))
    # Rd reads quotes within \code as R does, so one that is not closed would swallow the page.
    macro = "verb" if text.count('"') % 2 or text.count("'") % 2 else "code"
    return f"\\{macro}{{{escaped(text)}}}"


def prose(text):
    text = re.sub(r"\w+", lambda word: WORDS.get(word[0], word[0]), text)
    # A setting's help spells a list as the command line does.
    text = re.sub(r"(?<![\d,])(\d[\d.]*),(?!\d{3})(\d+(?:\.\d+)?)", r"c(\1, \2)", text)
    return re.sub(r"\[(\w+)\]\(([\w-]+)\)", r"\\link[=\2]{\1}", escaped(text))


def rd(text):
    """Docstring text as Rd, with R's spelling of its code."""
    paragraphs = []
    for paragraph in text.strip().split("\n\n"):
        pieces = respell(" ".join(paragraph.split())).split("`")
        marked = "".join(code(x) if n % 2 else prose(x) for n, x in enumerate(pieces))
        paragraphs.append("".join(map(in_ascii, marked)))
    return "\n\n".join(paragraphs)


def in_ascii(sign):
    if sign.isascii() or unicodedata.name(sign).startswith("LATIN"):
        return sign
    return SIGNS.get(sign) or unicodedata.name(sign).split()[-1].lower()


def page(name, entry):
    found, told = arguments(name, entry), sections(name)
    title, _, description = told[""].partition("\n\n")
    title = entry.get("title", title).strip().removesuffix(".")
    items = (rf"\item{{{key}}}{{{rd(words)}}}" for key, (_, words) in found.items())
    example = re.sub(r"(?m)^DEMO$", DEMO, entry["example"]).replace("%", r"\%")
    parts = {
        "name": f"pygmh_{name}",
        "alias": f"pygmh_{name}",
        "title": re.sub(r"\\link\{(\w+)\}", r"\1", rd(title)),
        "description": rd(entry.get("description", description.strip() or f"{title}.")),
        "usage": f"\n{signature(f'pygmh_{name}(', found, ')')}\n",
        "arguments": "\n" + "\n".join(items) + "\n",
        "value": rd(entry.get("value", told.get("Returns", ""))),
        "details": rd(told.get("Notes", "")),
        "references": rd(told.get("References", "")),
        "examples": f"\n{example}\n",
    }
    return f"% {GENERATED}\n" + "".join(f"\\{key}{{{x}}}\n" for key, x in parts.items() if x)


def up_to_date():
    """The text of each file that is written here, by its path."""
    if absent := [name for name in MODULES if name not in SPECIFICATION]:
        raise SystemExit(f"Give {', '.join(absent)} an entry in tools/r_package.toml.")
    entries = {name: merged(entry) for name, entry in SPECIFICATION.items() if name != "kinds"}
    description = (PACKAGE / "DESCRIPTION").read_text("utf-8")
    functions = [function(name, entry) for name, entry in entries.items()]
    return {
        PACKAGE / "DESCRIPTION": re.sub(r"(?m)(?<=^Version: ).*", pygmh.__version__, description),
        PACKAGE / "R" / "exports.R": "\n".join([f"# {GENERATED}\n", *functions]),
        **{PACKAGE / "man" / f"pygmh_{name}.Rd": page(name, x) for name, x in entries.items()},
    }


def written_pages():
    return [path for path in PACKAGE.glob("man/*.Rd") if GENERATED in path.read_text("utf-8")]


if __name__ == "__main__":
    files = up_to_date()
    for path in written_pages():
        path.unlink()
    for path, text in files.items():
        path.write_text(text, encoding="utf-8", newline="\n")
