"""The repair prompts as data: what each must hold, and their worked examples."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.datasets.files import read_toml
from epic.runs.templates import FORMAT, TemplateKind, prompt_tables, require_format, require_names, toml_table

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
        {"any": ("code",)},
        ("name", "test", "parameters", "failure", "traceback", "hint", "feedback"),
        _EXPLORING,
        BUNDLED,
    ),
}


@dataclass(frozen=True, slots=True)
class Example:
    function: str
    buggy: str
    fixed: str


@dataclass(frozen=True, slots=True)
class Templates:
    prompts: Mapping[str, Prompt]
    examples: tuple[Example, ...]

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """A prompt that the file leaves out is the bundled one."""
        bundled = read_toml(BUNDLED)
        return cls.parse(
            bundled | {"format": None} | read_toml(path) if path else bundled, str(path or BUNDLED)
        )

    @classmethod
    def parse(cls, table: Mapping[str, Any], place: str) -> Self:
        require_format(table, place)
        if "code" in table:
            raise InputError(f"{place} holds a template for writing code. Give it to `epic solve`.")
        if "edit" in table:
            raise InputError(
                f"{place} holds prompts for bug reports. Use it with --issue or their --strategy."
            )
        kinds = {name: kind for name, kind in _KINDS.items() if name in table or name != "explore"}
        require_names(table, ("format", *kinds, "examples"), place, "table", BUNDLED)
        prompts = {name: kind.parse(name, table[name], place) for name, kind in kinds.items()}
        return cls(prompts, _examples(table["examples"], place))

    def for_strategy(self, strategy: str) -> Self:
        """CigaR and ChatRepair leave out the prompt that they never send, as their runs' checksums do."""
        unused = "explore" if strategy in ("cigar", "chatrepair") else ""
        return replace(self, prompts={name: one for name, one in self.prompts.items() if name != unused})

    def example_for(self, function: str) -> Example | None:
        """The smallest example that is not about this function."""
        others = (e for e in self.examples if e.function.split(".")[-1] != function.split(".")[-1])
        return min(others, key=lambda example: len(example.buggy + example.fixed), default=None)

    def to_toml(self) -> str:
        parts = [f"format = {FORMAT}\n" + ("" if self.examples else "examples = []\n")]
        parts += (table for name, prompt in self.prompts.items() for table in prompt_tables(name, prompt))
        return "\n".join(
            [*parts, *(toml_table("[[examples]]", asdict(example)) for example in self.examples)]
        )


def _examples(tables: Any, place: str) -> tuple[Example, ...]:
    if not isinstance(tables, list):
        raise InputError(f"{place}: write each example under [[examples]].")
    for number, table in enumerate(tables, 1):
        require_names(table, ("function", "buggy", "fixed"), f"{place}, example {number}", "field", BUNDLED)
        if not all(isinstance(text, str) for text in table.values()) or table["buggy"] == table["fixed"]:
            raise InputError(f"{place}, example {number}: give its name, and two different texts.")
    return tuple(Example(**table) for table in tables)
