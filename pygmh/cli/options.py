"""Options that come from the fields of a schema, so that each is declared once."""

import inspect
from collections.abc import Sequence
from functools import cache
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer
from typer.core import TyperCommand

_GIVEN = "pygmh.given"


def with_options_of(*schemas: str, hidden: Sequence[str] = ()) -> type[TyperCommand]:
    """A kind of command that also has an option for each described field of these schemas.

    They are named as `module:Class`, and are imported only when the command is used, which keeps
    `pygmh --help` quick. The command reads their values with `given_options`. The `hidden` ones
    are accepted, and left out of the help.
    """

    class Command(TyperCommand):
        def get_params(self, ctx: Any) -> list[Any]:
            own = {parameter.name for parameter in self.params}
            declared = [
                option for option in _options(schemas, tuple(hidden)) if option.name not in own
            ]
            *parameters, help_option = super().get_params(ctx)
            return [*parameters, *declared, help_option]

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
