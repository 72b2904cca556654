"""How a setting is declared and checked. Options, config files, studies and keywords all derive from it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from epic.core.errors import InputError, unknown_name
from epic.core.registry import Plugin, built_ins, lookup, name_of

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Name = Annotated[str, Field(min_length=1)]
COMMON = "Common options"


@dataclass(frozen=True)
class Option:
    """What a setting declares beside its type and default."""

    help: str | None
    """None for a setting that only a file or a keyword can give."""
    metavar: str = ""
    group: str = COMMON
    shown: str = ""
    """The default as help shows it, where the value alone does not say enough."""
    adjustable: bool = False
    """It does not affect results, so it may change when a run resumes."""
    file: bool = False
    """It may name a file, which is first sought beside the config file or study."""
    checksummed: bool = False
    """A run's identity holds a checksum of what it names, and not the path."""
    secret: bool = False
    """A run stores only its harmless parts, so it may be given again in full when the run resumes."""
    grant: bool = False
    """It loosens the sandbox, sends a key or may load code, so a project's own file may not set it."""
    plugin: str = ""
    """The kind of plug-in that it names, such as "mutator". Choosing one may import the user's code."""


def option(default: Any, *described: Any, **more: Any) -> Any:
    """Return the field for a setting with this default. The other arguments are those of `Option`."""
    field = Field(default)
    field.metadata.append(Option(*described, **more))
    return field


def flag(name: str) -> str:
    """Return the command-line option for a setting, such as `--max-tokens` for `max_tokens`."""
    return f"--{name.replace('_', '-')}"


def demand(error: ErrorDetails) -> str:
    """Return the end of the message for a wrong value, such as "should be a valid integer, not 'x'"."""
    problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
    given = error["input"] if error["type"].endswith(("than", "than_equal")) else repr(error["input"])
    return f"{problem.partition(', unable to')[0]}, not {given}"


class Settings(BaseModel):
    """A checked set of settings. Each field is declared with `option`."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    OPTIONS: ClassVar[dict[str, Option]] = {}
    ADJUSTABLE: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        fields = cls.model_fields.items()
        cls.OPTIONS = {name: one for name, field in fields for one in field.metadata if type(one) is Option}
        cls.ADJUSTABLE = frozenset(name for name, one in cls.OPTIONS.items() if one.adjustable)

    @classmethod
    def parse(cls, values: Mapping[str, Any], origins: Mapping[str, str] | None = None) -> Self:
        """Check the values and return them as settings.

        Args:
            values: The settings that were given, by name.
            origins: For each value that came from a file, the file's name, which an error then cites.

        Raises:
            InputError: A name is unknown, or a value is wrong.
        """
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise InputError(cls._explain(error.errors()[0], origins or {})) from None

    @classmethod
    def known_names(cls) -> list[str]:
        """Return the names to suggest for a misspelt setting."""
        return list(cls.OPTIONS)

    @classmethod
    def value_type(cls, name: str) -> Any:
        """Return the type of the named setting, without None and without its bounds."""
        kind = cls.model_fields[name].annotation
        while get_origin(kind) in (Annotated, Union, UnionType):
            kind = get_args(kind)[0]
        return kind

    def defaults(self) -> dict[str, Any]:
        """Return each setting's default. Some depend on other settings, such as the chosen method."""
        declared = {name: field.default for name, field in type(self).model_fields.items()}
        return declared | self.plugin_defaults(dict(self))

    def unused(self) -> set[str]:
        """The settings that have no effect, given the others."""
        return self.unused_by(self.plugins())

    def plugins(self) -> dict[str, Plugin]:
        """The plug-ins in use, by the setting that names each."""
        return {name: one.given(dict(self)) for name, one in self.plugins_of(dict(self)).items()}

    @classmethod
    def plugins_of(cls, values: Mapping[str, Any]) -> dict[str, Plugin]:
        """Return the plug-ins that these values choose, by the setting that names each.

        One is left out if those before it do not use its setting, as a method without mutation needs no
        mutator.
        """
        chosen: dict[str, Plugin] = {}
        for name, declared in cls.OPTIONS.items():
            value = declared.plugin and name_of(
                declared.plugin, values.get(name, cls.model_fields[name].default)
            )
            if value and isinstance(value, str):
                plugin = lookup(declared.plugin, value)
                if name not in cls.unused_by(chosen) or not chosen:
                    chosen[name] = plugin
        return chosen

    @classmethod
    def plugin_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the defaults that the plug-ins chosen by these values declare for other settings."""
        plugins = cls.plugins_of(values).values()
        return {name: value for one in plugins for name, value in one.defaults.items() if name in cls.OPTIONS}

    @classmethod
    def unused_by(cls, chosen: Mapping[str, Plugin]) -> set[str]:
        """Return the settings that belong to some built-in plug-in, but to none of the `chosen` ones."""
        kinds = (one.plugin for one in cls.OPTIONS.values() if one.plugin)
        offered = {name for kind in kinds for one in built_ins(kind).values() for name in one.settings}
        return offered.difference(*(one.settings for one in chosen.values()))

    @model_validator(mode="before")
    @classmethod
    def _with_plugin_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        kinds = {name: one.plugin for name, one in cls.OPTIONS.items() if one.plugin and name in values}
        values = values | {name: name_of(kind, values[name]) for name, kind in kinds.items()}
        return cls.plugin_defaults(values) | values

    @field_validator("*", mode="before")
    @classmethod
    def _as_users_give_it(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.value_type(str(info.field_name))
        if isinstance(value, bool) and kind is not bool:
            raise ValueError("is no switch, and needs a value")
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        return (value,) if get_origin(kind) is tuple and isinstance(value, str | int) else value

    @classmethod
    def _explain(cls, error: ErrorDetails, origins: Mapping[str, str]) -> str:
        problem = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            return problem
        name = str(error["loc"][0])
        place = f"{origins[name]}: " if name in origins else ""
        if len(error["loc"]) > 1 and (isinstance(error["loc"][-1], str) or isinstance(error["input"], dict)):
            field = f"{error['loc'][-1]}: " if isinstance(error["loc"][-1], str) else ""
            return f"{place}An entry under [[{name}]] is wrong: {field}{problem.removesuffix('.')}."
        if error["type"] == "extra_forbidden":
            return place + unknown_name(name, cls.known_names())
        return f"{place}{name if place else flag(name)} {demand(error)}."
