"""The base of everything that users configure: settings, plans, study designs and records."""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from pygmh._base.errors import InputError, suggestion

Function = TypeVar("Function", bound=Callable[..., Any])


class Schema(BaseModel):
    # A command uses few of the schemas, so each is built when it is first needed.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    advice: ClassVar[Mapping[str, str]] = {}
    """What to do instead, for keys that users give here although they belong elsewhere."""

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: str = "") -> Self:
        """The model, or an `InputError` that names the first wrong key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A misspelt key also shows up as a missing one, and the misspelling says more.
            problem = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
        place = _place(problem["loc"])
        if problem["type"] == "extra_forbidden":
            message = f"Unknown key {place!r}. {_hint(cls, problem['loc'])}"
        elif problem["type"] == "missing" and isinstance(problem["loc"][-1], int):
            message = f"{place.rpartition(' > ')[0]} has too few values: {problem['input']}."
        elif problem["type"] == "missing":
            message = f"The key {place!r} is required."
        elif problem["type"] == "value_error":
            message = _after(place, problem["ctx"]["error"])
        else:
            message = f"{place} cannot be {problem['input']!r:.80}. {problem['msg']}."
        raise InputError(_after(source, message))


def option(default: Any, help: str, metavar: str, **bounds: Any) -> Any:
    """A field that users set. Keywords, command-line options and the docs all come from this."""
    return Field(default, description=help, json_schema_extra={"metavar": metavar}, **bounds)


def metavar(field: FieldInfo) -> str:
    extra = field.json_schema_extra
    return str(extra.get("metavar", "TEXT")) if isinstance(extra, dict) else "TEXT"


def help_text(field: FieldInfo) -> str:
    default = None if field.default_factory else field.default
    if default is None or default is False or default == () or field.is_required():
        return str(field.description)
    shown = ",".join(f"{x:g}" for x in default) if isinstance(default, tuple) else default
    return f"{field.description} The default is {shown}."


def takes_keywords(schema: type[Schema]) -> Callable[[Function], Function]:
    """Show a schema's fields in place of a function's `**keywords`, for `help()` and editors.

    The function itself receives only the keywords that were given, so it can tell a default from
    the same value chosen on purpose.
    """

    def decorate(function: Function) -> Function:
        signature, fields = inspect.signature(function), schema.model_fields
        *own, rest = signature.parameters.values()
        added = [
            inspect.Parameter(name, rest.KEYWORD_ONLY, default=field.default)
            for name, field in fields.items()
        ]
        function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        wrapper = textwrap.TextWrapper(96, " " * 4, " " * 8, break_on_hyphens=False)
        entries = [wrapper.fill(f"{name}: {help_text(field)}") for name, field in fields.items()]
        lines = inspect.cleandoc(function.__doc__ or "").splitlines()
        function.__doc__ = "\n".join(
            "\n".join(entries) if line.lstrip().startswith(f"**{rest.name}:") else line
            for line in lines
        )
        return function

    return decorate


def _after(place: str, message: object) -> str:
    return f"{place}: {message}" if place else str(message)


def _hint(whole: type[Schema], path: tuple[int | str, ...]) -> str:
    *steps, key = path
    if not steps and key in whole.advice:
        return whole.advice[str(key)]
    model: type[BaseModel] = whole
    for step in steps:
        if step in model.model_fields:
            model = next(_models_in(model.model_fields[str(step)].annotation), model)
    nearby = [(*steps, *place) for place in _places_of(key, model)]
    places = sorted(nearby or _places_of(key, whole), key=len)
    if not places:
        return suggestion(key, model.model_fields)
    if not places[0]:
        return "It belongs at the top level, above the first [table]."
    return f"It belongs under {_place(places[0])!r}."


def _places_of(key: int | str, model: type[BaseModel]) -> Iterator[tuple[int | str, ...]]:
    """The paths of the tables within a model that take the key."""
    if key in model.model_fields:
        yield ()
    for name, field in model.model_fields.items():
        for inner in _models_in(field.annotation):
            yield from ((name, *place) for place in _places_of(key, inner))


def _place(path: tuple[int | str, ...]) -> str:
    return " > ".join(f"entry {step + 1}" if isinstance(step, int) else step for step in path)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
