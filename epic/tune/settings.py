"""The settings of `epic tune`."""

from functools import partial
from typing import Annotated, Literal

from pydantic import Field

from epic.core.settings import Count, Name, Share, option
from epic.models.spec import MODEL
from epic.operators.words.mutator import WordMutator
from epic.repair.settings import ProjectSettings
from epic.runs.settings import SEARCH, TASKS, ReplyTokens, RunSettings

REPAIR_ONLY = (*ProjectSettings.OPTIONS, "mode", "calls", "strategy")
_search = partial(option, group=SEARCH)
_bugs = partial(option, group="For bugs")


class TuneSettings(ProjectSettings, RunSettings):
    allowance: Count | None = option(None, "Tokens for the search and validation, cache hits included.")
    limit: Count | None = option(
        None, "Bugs or tasks in all.", group=TASKS, shown="200 for a project, else all"
    )
    templates: str | None = option(
        None, "Start from these, and not the bundled ones.", "FILE.toml", file=True, checksummed=True
    )
    token_weight: Annotated[float, Field(ge=0, le=4)] = option(
        0.33, "0: only fixes count. 1: fixes per token.", "W"
    )
    selection: Name = _search("weighted", "By fitness, or along the Pareto front.", plugin="selection")
    mutator: Name | None = _search(None, "What changes a template.", shown="a mix of edits", plugin="mutator")
    crossover: Name = _search("sections", "What joins two templates.", plugin="crossover")
    fitness: Name = _search("blend", "What a template is judged by.", plugin="fitness")
    population_size: Annotated[int, Field(ge=2, le=1000)] = _search(8, "Templates in a generation.")
    generations: Annotated[int, Field(ge=1, le=1000)] = _search(5, "The most generations after the default.")
    mutation_probability: Share = _search(0.4, "The chance that a word with a synonym is replaced.", "P")
    max_tokens: ReplyTokens | None = option(None, "For each reply.", group=MODEL, shown="as in the tuned job")
    strategy: Literal["cigar", "patchpilot", "tot"] = _bugs("cigar", "Whose prompts to tune.")
    mode: Literal["infill", "function"] = _bugs("infill", "What a repair rewrites.")
    calls: Annotated[int, Field(ge=1, le=10)] = _bugs(2, "For each bug. 1 tunes the first prompt alone.")

    def words(self) -> WordMutator:
        return WordMutator(self.mutation_probability)

    def unused(self) -> set[str]:
        unused = super().unused() - (set() if self.mutator else {"mutation_probability"})
        return unused | (set() if self.strategy == "cigar" else {"mode", "calls"})
