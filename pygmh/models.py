"""The base of everything that users configure: settings, plans, study designs and records."""

from collections.abc import Iterator, Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from pygmh.errors import InputError, suggestion


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: str = "") -> Self:
        """The model, or an `InputError` that names the first wrong key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A misspelt key also shows up as a missing one, and the misspelling says more.
            problem = min(error.errors(), key=lambda entry: entry["type"] != "extra_forbidden")
        place = " > ".join(
            f"entry {step + 1}" if isinstance(step, int) else step for step in problem["loc"]
        )
        if problem["type"] == "extra_forbidden":
            keys = _keys_at(cls, problem["loc"][:-1])
            message = f"Unknown key {place!r}. {suggestion(problem['loc'][-1], keys)}"
        elif problem["type"] == "missing":
            message = f"The key {place!r} is required."
        elif problem["type"] == "value_error":
            message = f"{place}: " * bool(place) + str(problem["ctx"]["error"])
        else:
            message = f"{place} cannot be {problem['input']!r:.80}. {problem['msg']}."
        raise InputError(f"{source}: " * bool(source) + message)


def _keys_at(model: type[BaseModel], path: tuple[int | str, ...]) -> list[str]:
    for step in path:
        if step in model.model_fields:
            model = next(_models_in(model.model_fields[str(step)].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
