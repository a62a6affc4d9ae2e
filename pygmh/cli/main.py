"""The `pygmh` program."""

import atexit
import gc
import io
import re
import sys
from typing import Annotated

import typer

from pygmh import __version__
from pygmh.cli import audit, compare, dif, simulation, table
from pygmh.cli.console import BAD_INPUT, notice, without_tracebacks

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    # The default traceback would print local variables, which hold people's responses.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module, name in (
    (dif, "demo"),
    (dif, "inspect"),
    (dif, "dif"),
    (dif, "run"),
    (table, "table"),
    (compare, "compare"),
    (audit, "review"),
    (audit, "verify"),
    (audit, "validate"),
    (simulation, "study"),
    (simulation, "power"),
):
    # A command with declared options has its own class, such as `DifCommand`.
    kind = getattr(module, f"{name.title()}Command", None)
    app.command(cls=kind)(without_tracebacks(getattr(module, name)))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"pygmh {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Generalized Mantel-Haenszel statistics, and test items that treat groups differently (DIF).

    Start with `pygmh demo`. Exit status: 0 done, 1 a check failed, 2 bad input.
    """


def without_single_quotes(arguments: list[str]) -> list[str]:
    """The arguments as sh and PowerShell would pass them. cmd.exe leaves single quotes in."""
    words = [re.sub(r"^(--[\w-]+=)?'(.*)'$", r"\1\2", word) for word in arguments]
    for position, word in enumerate(words):
        if re.match(r"(--[\w-]+=)?'", word) and any(x.endswith("'") for x in words[position + 1 :]):
            notice(
                f"Error: The text that starts with {word} was split at its spaces, because cmd.exe "
                "knows no single quotes. Put it in double quotes."
            )
            sys.exit(BAD_INPUT)
    return words


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output is then the same bytes on every system, whatever the names in it.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    # Searching the imported libraries for garbage, again and again and at exit, takes 0.3 s.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    arguments = without_single_quotes(sys.argv[1:]) if sys.platform == "win32" else None
    # On Windows, --items "Q*" would otherwise be expanded against the names of files.
    app(arguments, prog_name="pygmh", windows_expand_args=False)
