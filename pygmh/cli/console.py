"""What the commands share: output, exit statuses, and options made from schemas."""

import ast
import errno
import inspect
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from enum import StrEnum
from functools import cache, wraps
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TextIO, Union, get_args, get_origin

import typer
from typer.core import TyperCommand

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
    _write(sys.stdout, str(result))


def show_aside(result: object) -> None:
    """To standard error, where standard output holds CSV or JSON."""
    _write(sys.stderr, str(result))


def notice(message: str) -> None:
    _write(sys.stderr, printable(message))


def _write(stream: TextIO, lines: str) -> None:
    try:
        stream.write(lines.rstrip("\n") + "\n")
        stream.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # This is how Windows reports a closed pipe.
            raise BrokenPipeError from error
        raise


def csv_output(frame: "pd.DataFrame") -> str:
    """Redirected to a new file, CSV is as in a run's folder. A pipe gets no byte-order mark."""
    from pygmh.io.write import csv_file, to_csv

    try:
        target = os.fstat(sys.stdout.fileno())
    except io.UnsupportedOperation:
        return to_csv(frame)
    is_new_file = stat.S_ISREG(target.st_mode) and target.st_size == 0
    return csv_file(frame).decode() if is_new_file else to_csv(frame)


def as_options(message: str, context: typer.Context | None) -> str:
    """The settings that a message names, as options. Double quotes work in every shell.

    What is no option of the command stays as it is, such as the keys of a plan.
    """
    known = {each.name for each in context.command.get_params(context)} if context else set()

    def option(found: re.Match[str]) -> str:
        if found[1] in known:
            with suppress(ValueError, SyntaxError):  # The backticks may be a user's own.
                return _typed(found[1], ast.literal_eval(found[2] or "True"))
        return found[0]

    return re.sub(r"`([a-z_]+)(?:=([^`]+))?`", option, message)


def _typed(name: str, value: Any) -> str:
    flag = f"--{name.replace('_', '-')}"
    if value is True:
        return flag
    typed = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return f"{flag} {typed}" if re.fullmatch(r"[\w.,:=+/-]+", typed) else f'{flag} "{typed}"'


def without_tracebacks(command: Callable[..., None]) -> Callable[..., None]:
    """Bad input and the usual accidents end in one message and a telling exit status."""

    @wraps(command)
    def guarded(*arguments: Any, **options: Any) -> None:
        try:
            command(*arguments, **options)
        except InputError as error:
            context, notes = options.get("context"), getattr(error, "__notes__", ())
            error.__notes__ = [as_options(note, context) for note in notes]
            message = as_options(str(error), context)
            _stop(f"Error: {message}", BAD_INPUT, error)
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


_GIVEN = "pygmh.given"


def with_options_of(
    *schemas: str, hidden: Sequence[str] = (), headings: Mapping[str, Sequence[str]] | None = None
) -> type[TyperCommand]:
    """A kind of command that also has an option for each described field of these schemas.

    They are named as `module:Class`, and are imported only when the command is used, which keeps
    `pygmh --help` quick. The command reads their values with `given_options`. The `hidden` ones
    are accepted, and left out of the help. `headings` groups the rest there, by their names.
    """

    class Command(TyperCommand):
        def get_params(self, ctx: Any) -> list[Any]:
            own = {parameter.name for parameter in self.params}
            declared = [
                option for option in _options(schemas, tuple(hidden)) if option.name not in own
            ]
            *parameters, help_option = super().get_params(ctx)
            return [*parameters, *declared, help_option]

        def format_options(self, ctx: Any, formatter: Any) -> None:
            if headings is None:
                super().format_options(ctx, formatter)
                return
            entries = {each.name: each.get_help_record(ctx) for each in self.get_params(ctx)}
            for heading, names in {**headings, "Other options": list(entries)}.items():
                if rows := [row for name in names if (row := entries.pop(name, None))]:
                    with formatter.section(heading):
                        formatter.write_dl(rows)

    return Command


def given_options(context: typer.Context) -> dict[str, Any]:
    """The declared options that the user typed. A default is the schema's to supply."""
    return dict(context.meta.get(_GIVEN, {}))


@cache
def _options(schemas: tuple[str, ...], hidden: tuple[str, ...]) -> list[Any]:
    parameters = [
        _parameter(name, field, name in hidden)
        for schema in schemas
        for name, field in resolve_name(schema).model_fields.items()
        if field.description
    ]

    def holder() -> None: ...

    holder.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    holder.__annotations__ = {each.name: each.annotation for each in parameters}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(holder)
    return list(typer.main.get_command(app).params)


def _parameter(name: str, field: Any, is_hidden: bool) -> inspect.Parameter:
    """Values stay text, which the schema then converts and checks as it does a plan's."""
    from pygmh._base.schema import help_text, metavar
    from pygmh.io.item_spec import split_list

    kind = _first_type(field.annotation)
    is_list = get_origin(kind) is list or ... in get_args(kind)
    is_fixed_list = get_origin(kind) is tuple and not is_list

    def keep(context: typer.Context, value: Any) -> None:
        if value not in (None, False, [], ()):
            given = context.meta.setdefault(_GIVEN, {})
            given[name] = split_list(value) if is_fixed_list else value

    option = typer.Option(
        f"--{name.replace('_', '-')}",
        help=help_text(field),
        metavar=None if kind is bool else metavar(field),
        callback=keep,
        expose_value=False,
        show_default=False,
        hidden=is_hidden,
    )
    # An option that takes a list adds up when it is repeated.
    typed: Any = bool if kind is bool else list[str] | None if is_list else str | None
    default = False if kind is bool else None
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed, option]
    )


def _first_type(annotation: Any) -> Any:
    """The type within `Annotated` and `| None`."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        return _first_type(next(each for each in get_args(annotation) if each is not NoneType))
    return annotation
