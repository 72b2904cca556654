"""The repair prompts as data: what each must hold, and their worked examples."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.runs.template_files import TemplateFile, template_text
from epic.runs.templates import TemplateKind, require_names

BUNDLED = Path(__file__).with_name("templates.toml")

_SAMPLING = {
    "samples": Annotated[int, Field(ge=1, le=128)],
    "output_tokens": Annotated[int, Field(ge=1)],
    "temperature": Annotated[float, Field(ge=0, le=2)],
    "context_lines": Annotated[int, Field(ge=0)],
    "lead_lines": Annotated[int, Field(ge=0)],
    "show_faulty": Literal["auto", "always", "never"],
}
_FAILURE = {
    "failure_detail": Literal["error", "assertion", "full"],
    "failure_characters": Annotated[int, Field(ge=20)],
}
_EVIDENCE = ("name", "test", "parameters", "failure", "traceback", "variables", "report")
_HISTORY = {"history_tokens": Annotated[int, Field(ge=0)]}
_EXPLORING = {
    **dict.fromkeys(("temperature", "retry_temperature"), _SAMPLING["temperature"]),
    **dict.fromkeys(
        ("code_characters", "most_code_characters", "place_characters"), Annotated[int, Field(ge=200)]
    ),
    **dict.fromkeys(("test_characters", "traceback_frames"), Annotated[int, Field(ge=0)]),
    "failure_characters": _FAILURE["failure_characters"],
    "reply_tokens": Annotated[int, Field(ge=16)],
    **dict.fromkeys(("tries", "most_calls"), Annotated[int, Field(ge=1)]),
}


def _kind(required: tuple[str, ...], optional: tuple[str, ...], settings: Mapping[str, Any]) -> TemplateKind:
    return TemplateKind(dict.fromkeys(("infill", "function"), required), optional, settings, BUNDLED)


_KINDS = {
    "initiation": _kind(
        ("code",), ("faulty", "failure", "example_code", "example_fix"), _SAMPLING | _FAILURE
    ),
    "improvement": _kind(("code", "attempts"), ("faulty", "failure"), _SAMPLING | _FAILURE | _HISTORY),
    "multiplication": _kind(("code", "patches"), ("faulty",), _SAMPLING | _HISTORY),
    "feedback": _kind(("failure",), (), _FAILURE),
    "explore": TemplateKind(
        dict.fromkeys(("started", "plain"), ("code",)),
        (*_EVIDENCE, "example", "hint", "feedback", "language"),
        _EXPLORING,
        BUNDLED,
    ),
    "follow_up": TemplateKind(dict.fromkeys(("started", "plain"), ()), ("language",), {}, BUNDLED),
}


@dataclass(frozen=True, slots=True)
class Example:
    function: str
    buggy: str
    fixed: str

    @property
    def size(self) -> int:
        return len(self.buggy + self.fixed)


@dataclass(frozen=True)
class Templates(TemplateFile):
    BUNDLED, KINDS, OPTIONAL = BUNDLED, _KINDS, ("examples",)

    prompts: Mapping[str, Prompt]
    examples: tuple[Example, ...]

    @classmethod
    def _of(cls, prompts: dict[str, Prompt], table: Mapping[str, Any], place: str) -> Self:
        return cls(prompts, _examples(table["examples"], place))

    def example_for(self, *functions: str) -> Example | None:
        """Return the smallest example that is about none of these functions."""
        names = {function.split(".")[-1] for function in functions}
        others = (example for example in self.examples if example.function.split(".")[-1] not in names)
        return min(others, key=lambda example: example.size, default=None)

    def sent_by(self, strategy: str) -> Self:
        """Return the templates without the prompts that this strategy is known never to send."""
        unused = ("explore", "follow_up") if strategy in ("cigar", "chatrepair") else ()
        return replace(self, prompts={name: one for name, one in self.prompts.items() if name not in unused})

    def to_toml(self) -> str:
        return template_text(self.prompts, examples=[asdict(example) for example in self.examples])


def _examples(tables: Any, place: str) -> tuple[Example, ...]:
    if not isinstance(tables, list):
        raise InputError(f"{place}: write each example under [[examples]].")
    for number, table in enumerate(tables, 1):
        require_names(table, ("function", "buggy", "fixed"), f"{place}, example {number}", "field", BUNDLED)
        if not all(isinstance(text, str) for text in table.values()) or table["buggy"] == table["fixed"]:
            raise InputError(f"{place}, example {number}: give its name, and two different texts.")
    return tuple(Example(**table) for table in tables)
