"""The settings of `epic tune`."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from epic.core.settings import Count, Name, Share, flag, option
from epic.models.budget import Budget
from epic.models.spec import MODEL, ModelSpec
from epic.operators.words.mutator import WordMutator
from epic.repair.settings import COMMIT_MESSAGES, ProjectSettings
from epic.runs.settings import MAIN, SEARCH, TASKS, ReplyTokens, RunSettings
from epic.solve.settings import REWRITER

REPAIR_ONLY = (*ProjectSettings.OPTIONS, "mode", "calls", "bug_allowance", "strategy", "commit_messages")
DATA_ONLY = (
    "label",
    "user",
    "metric",
    "rubric",
    "judge",
    "validation_data",
    "test_data",
    "retrieve_examples",
)
OF_THE_SEARCH = (
    *("seed", "allowance", "token_weight", "margin", "method", "without", "selection", "mutator"),
    *("add_mutator", "crossover", "fitness", "population_size", "generations"),
)
"""The settings that apply whatever is tuned."""
JUDGE = "judge"
"""The role of the model that grades replies."""
Part = Literal[
    "forms",
    "reflect",
    "examples",
    "words",
    "layout",
    "settings",
    "shorten",
    "leap",
    "crossover",
    "undo",
    "inheritance",
    "sequence",
]
_search = partial(option, group=SEARCH)
_bugs = partial(option, group="For bugs")
_own = partial(option, group="For your own prompt")
_table = partial(_own, None, metavar="FILE", file=True, checksummed=True)


class TuneSettings(ProjectSettings, RunSettings):
    allowance: Count | None = option(
        None, "Tokens for the search and validation, cache hits included.", shown="see --dry-run"
    )
    limit: Count | None = option(
        None, "Rows, bugs or tasks in all.", group=TASKS, shown="1000 rows, 200 bugs for a project, else all"
    )
    templates: str | None = option(
        None, "Start from these, and not the bundled ones.", "FILE.toml", file=True, checksummed=True
    )
    tests: Literal["auto", "examples"] = option(
        "auto", "examples: show a task's first assert, as `epic solve --tests examples` does.", group=TASKS
    )
    token_weight: Annotated[float, Field(ge=0, le=4)] = option(
        0.33, "0: only what is solved counts. 1: solved per token.", "W", shown="0.33; 0.05 with --data"
    )
    margin: Share = option(0.05, "The most that a cheaper winner may score below the default.", "SHARE")
    data: str | None = _table("Your rows, as CSV, TSV, .xlsx, JSON or JSON Lines.")
    label: Name | None = _own(None, "The column with the right answers.", "COLUMN")
    user: Name | None = _own(
        None, "The user's message, such as '{question}'. PROMPT is the system's.", "TEXT"
    )
    metric: Name = _own("exact", "What scores a reply against its label.", plugin="metric")
    rubric: Name | None = _own(None, "For --metric judge: what a good reply is like.", "TEXT|FILE")
    judge: Name | None = _own(None, "For --metric judge: the model that grades.", "NAME", shown="--model")
    validation_data: str | None = _table("Your own validation split.")
    test_data: str | None = _table("Your own test split.")
    retrieve_examples: bool = _own(
        False, "Let examples be chosen for each input. The saved prompt then holds all training rows."
    )
    method: Name = _search("racing", "How to search.", plugin="search")
    without: tuple[Part, ...] = _search((), "Leave out an operator, or another part of the search.", "PART")
    selection: Name = _search("weighted", "What chooses the parents.", plugin="selection")
    mutator: Name | None = _search(None, "What changes a template.", shown="a mix of edits", plugin="mutator")
    add_mutator: Name | None = _search(None, "Add this one to the mix of edits.", plugin="mutator")
    crossover: Name = _search("sections", "What joins two templates.", plugin="crossover")
    fitness: Name = _search("blend", "What a template is judged by.", plugin="fitness")
    population_size: Annotated[int, Field(ge=2, le=1000)] = _search(8, "Templates in a generation.")
    generations: Annotated[int, Field(ge=1, le=1000)] = _search(30, "The most generations after the default.")
    mutation_probability: Share = _search(0.4, "The chance that a word with a synonym is replaced.", "P")
    max_tokens: ReplyTokens | None = option(None, "For each reply.", group=MODEL, shown="as in the tuned job")
    rewriter: Name | None = option(None, "Another model, for reflecting on failures.", "NAME", MODEL)
    strategy: Literal["explore", "cigar", "patchpilot", "tot"] = _bugs(
        "explore", "Whose prompts to tune.", shown="explore; for standalone programs, cigar"
    )
    bug_allowance: Annotated[int, Field(ge=500)] = _bugs(
        6000, "Tokens for one trial, which is a whole repair."
    )
    mode: Literal["infill", "function"] = _bugs(
        "infill", "Whose wording to tune: for holes or for functions."
    )
    calls: Annotated[int, Field(ge=1, le=10)] | None = _bugs(
        None, "Make a trial just this many of CigaR's calls, at the bug's true place."
    )
    commit_messages: bool = _bugs(False, COMMIT_MESSAGES)
    without_model: bool = option(False, None, adjustable=True)
    """True for a recorded table, and for a system of choices alone. It follows from what is tuned."""

    @property
    def for_reports(self) -> bool:
        return self.strategy in ("patchpilot", "tot")

    @property
    def reflecting_role(self) -> str:
        return REWRITER if self.rewriter else MAIN

    def words(self) -> WordMutator:
        return WordMutator(self.mutation_probability)

    def helpers(self) -> dict[str, ModelSpec]:
        named = {REWRITER: self.rewriter, JUDGE: self.judge}
        return {role: self.model_named(name) for role, name in named.items() if name}

    def roles(self) -> dict[str, ModelSpec]:
        return {} if self.without_model else super().roles()

    def budgets(self) -> dict[str, Budget]:
        return {MAIN: Budget()} if self.without_model else super().budgets()

    def defaults(self) -> dict[str, Any]:
        return super().defaults() | _defaults_given(dict(self))

    def unused(self) -> set[str]:
        rules = (
            (self.for_reports, {"mode", "calls", "bug_allowance"}),
            (self.without_model, {"model", "base_url", "rewriter"}),
            (self.calls is not None, {"bug_allowance"}),
        )
        unused = super().unused() - (set() if self.mutator else {"mutation_probability", "rewriter"})
        return unused.union(*(names for applies, names in rules if applies))

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_given(cls, values: dict[str, Any]) -> dict[str, Any]:
        return _defaults_given(values) | values

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if not self.data and (given := [n for n in DATA_ONLY if getattr(self, n) != self.defaults()[n]]):
            raise ValueError(f"{flag(given[0])} is for tuning your own prompt, which needs --data FILE.")
        if self.calls and self.strategy == "explore":
            raise ValueError("--calls tunes CigaR's prompts. Leave out --strategy explore.")
        own = self.mutator or self.add_mutator
        if not own and {*get_args(Part)} - {"forms", "undo", "inheritance", "sequence"} <= {*self.without}:
            raise ValueError("--without leaves no operator.")
        return self


def _defaults_given(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults that depend on other settings.

    Worked examples multiply the tokens of a user's short prompt, so the usual weight would keep them out.
    """
    defaults: dict[str, Any] = {"strategy": "cigar"} if values.get("calls") else {}
    return defaults | ({"token_weight": 0.05} if values.get("data") else {})
