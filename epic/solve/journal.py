"""Records one task's prompts as they are scored, in one lineage for all the models that work on it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from epic.engine.individual import Individual
from epic.runs.lineage import record_of
from epic.runs.watcher import Watcher
from epic.store.run import RunStore


class Journal:
    def __init__(self, task_id: str, store: RunStore, watcher: Watcher, spent: Callable[[], int]) -> None:
        self._task_id, self._store, self._watcher, self._spent = task_id, store, watcher, spent
        self._next = self._start = (0, 0)
        """A number and a generation."""
        self._handed_over: tuple[int, ...] = ()
        self._choices: list[tuple[int, str]] = []

    def scored(self, individual: Individual, choice: Individual) -> None:
        one = self.placed(individual)
        self._next = (max(self._next[0], one.number + 1), one.generation + 1)
        row = record_of(one)
        self._store.add_individuals(self._task_id, [row])
        self._watcher.scored(self._task_id, row)
        self._choices.append((self._spent(), choice.score.evidence["completion"]))

    def escalate(self, chosen: Individual | None) -> None:
        """Another search begins, and counts from 0 again."""
        self._start, self._handed_over = self._next, (chosen.number,) if chosen else ()

    def placed(self, individual: Individual) -> Individual:
        """With its numbers in the task's lineage."""
        numbers, generations = self._start
        parents = tuple(numbers + parent for parent in individual.parents)
        return replace(
            individual,
            number=numbers + individual.number,
            generation=generations + individual.generation,
            parents=parents or self._handed_over,
            operator="escalation" if numbers and not parents else individual.operator,
        )

    def close(self) -> None:
        """Keep what the search would have returned after each call, to plot results against tokens."""
        if not self._store.read_only:
            codes = list(dict.fromkeys(code for _, code in self._choices))
            steps = [(tokens, codes.index(code)) for tokens, code in self._choices]
            self._store.put("choices", self._task_id, {"completions": codes, "steps": steps})


def found_by(operator: str, evidence: Mapping[str, Any]) -> str:
    """What brought a program. A sample that follows a change may owe nothing to the change."""
    if operator in ("original", "resample", "elite"):
        return "the first call" if operator == "original" else "a new sample"
    operator = "mutation" if operator == "first population" else operator
    return f"a new sample, after {operator}" if evidence.get("temperature") else operator
