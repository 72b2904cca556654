"""Checks the arguments of the public functions."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from pydantic import TypeAdapter, ValidationError

from epic.core.errors import InputError, unknown_name
from epic.core.settings import demand

P = ParamSpec("P")
T = TypeVar("T")


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a function so that a wrong keyword or type raises InputError.

    Each argument is converted to its annotated type before the call.
    """
    signature = inspect.signature(function)
    parameters = signature.parameters
    open_ended = any(one.kind is one.VAR_KEYWORD for one in parameters.values())

    def converted(name: str, value: object) -> object:
        kind = parameters[name].annotation
        if parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
            kind = tuple[kind, ...]  # type: ignore[valid-type]
        try:
            return TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            raise InputError(f"{function.__name__}: {name} {demand(error.errors()[0])}.") from None

    @wraps(function)
    def check_and_call(*args: P.args, **keywords: P.kwargs) -> T:
        if unknown := [name for name in keywords if name not in parameters and not open_ended]:
            raise InputError(f"{function.__name__}: {unknown_name(unknown[0], parameters, 'keyword')}")
        try:
            bound = signature.bind(*args, **keywords)
        except TypeError as error:
            raise InputError(f"{function.__name__}: {error}.") from None
        bound.arguments.update({name: converted(name, value) for name, value in bound.arguments.items()})
        return function(*bound.args, **bound.kwargs)

    return check_and_call
