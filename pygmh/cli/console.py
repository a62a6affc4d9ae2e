"""Results go to standard output, and everything else to standard error."""

import io
import os
import stat
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from enum import StrEnum
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from pygmh._base.errors import FindingsError, InputError
from pygmh._base.text import printable

if TYPE_CHECKING:
    import pandas as pd

CHECK_FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="CSV and JSON keep full precision.")]
SheetOption = Annotated[
    str | None, typer.Option(help="The worksheet, if several could hold the data.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
WorkersOption = Annotated[
    int | None, typer.Option(help="Local processes. [default: one for each core]")
]


def show(result: object) -> None:
    sys.stdout.write(str(result).rstrip("\n") + "\n")
    sys.stdout.flush()


def csv_output(frame: "pd.DataFrame") -> str:
    """Redirected to a new file, CSV is as in a run's folder. A pipe gets no byte-order mark."""
    from pygmh.io.write import csv_file, to_csv

    try:
        target = os.fstat(sys.stdout.fileno())
    except io.UnsupportedOperation:
        return to_csv(frame)
    is_new_file = stat.S_ISREG(target.st_mode) and target.st_size == 0
    return csv_file(frame).decode() if is_new_file else to_csv(frame)


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def without_tracebacks(command: Callable[..., None]) -> Callable[..., None]:
    """Bad input and the usual accidents end in one message and a telling exit status."""

    @wraps(command)
    def guarded(*arguments: Any, **options: Any) -> None:
        try:
            command(*arguments, **options)
        except InputError as error:
            _stop(f"Error: {error}", BAD_INPUT, error)
        except BrokenPipeError:
            _discard_output()
            raise typer.Exit(PIPE_CLOSED) from None
        except OSError as error:
            _discard_output()
            place = f" ({error.filename})" if error.filename else ""
            remedy = "Check the path, its permissions and the free space on the disk."
            _stop(f"Error: {error.strerror or error}{place}. {remedy}", BAD_INPUT, error)
        except MemoryError as error:
            _stop(
                "Error: The data do not fit in memory. Use fewer items or people.", BAD_INPUT, error
            )
        except BrokenExecutor as error:
            _stop(
                "Error: A worker process was killed before it finished. The usual cause is too "
                "little memory. Free some, or use fewer cores, and run the command again.",
                BAD_INPUT,
                error,
            )
        except KeyboardInterrupt as error:
            _stop("Interrupted before it finished.", INTERRUPTED, error)

    return guarded


def _stop(message: str, status: int, error: BaseException) -> NoReturn:
    # Only the line breaks between findings are ours. Any other came in with a user's text.
    lines = message.split("\n") if isinstance(error, FindingsError) else [message]
    for line in (*lines, *getattr(error, "__notes__", ())):
        notice(line)
    raise typer.Exit(status)


def _discard_output() -> None:
    """Python flushes standard output as it exits, which would fail a second time."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())
