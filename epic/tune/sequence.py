"""Learns a sequence of prompts that solve different items, for a job that can test its own answers."""

from collections.abc import Sequence
from contextlib import suppress

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.solve.template import LONGEST_SEQUENCE
from epic.tune.trials import Trials
from epic.tune.tuning import Tuning
from epic.tune.workload import Trial, in_turn

_CANDIDATES = 4
_OPEN_ITEMS = 12
"""The most open training items on which the candidates for the next place are compared."""


def learn_sequence(tuning: Tuning, first: Prompt, validation: Sequence[str]) -> list[Prompt]:
    """Extend the sequence greedily, each time by the prompt that solves most training items still open.

    A prompt stays only if it also solves a validation item that is still open.

    Returns:
        The sequence, which starts with `first`.
    """
    trials, sequence = tuning.trials, [first]
    candidates = [prompt for prompt in tuning.results if prompt != first]
    candidates.sort(key=tuning.estimates().fitness, reverse=True)
    with suppress(AllowanceSpent):
        while candidates and len(sequence) < LONGEST_SEQUENCE:
            left = _still_open(trials, sequence, list(tuning.results[first]))
            candidates.sort(key=lambda prompt: -_solved(trials, prompt, left))
            left = sorted(left, key=lambda item: -sum(_solved(trials, p, [item]) for p in candidates))
            trials.results(candidates[:_CANDIDATES], left[:_OPEN_ITEMS])
            best = max(
                candidates[:_CANDIDATES], key=lambda prompt: _solved(trials, prompt, left[:_OPEN_ITEMS])
            )
            if not _solved(trials, best, left) or not _solves_an_open_item(
                trials, sequence, best, validation
            ):
                break
            candidates.remove(best)
            sequence.append(best)
    return sequence


def run_sequence(trials: Trials, sequence: Sequence[Prompt], items: Sequence[str]) -> list[Trial]:
    """Return what a run would get for each item, trying the prompts in turn until its own tests pass."""
    tried: dict[str, list[Trial]] = {item: [] for item in items}
    for prompt in sequence:
        left = [item for item, own in tried.items() if not (own and own[-1].ends_a_run)]
        for item, trial in zip(left, trials.results([prompt], left)[0], strict=True):
            tried[item].append(trial)
    return [in_turn(own) for own in tried.values()]


def _solves_an_open_item(
    trials: Trials, sequence: Sequence[Prompt], prompt: Prompt, items: Sequence[str]
) -> bool:
    for start in range(0, len(items), _OPEN_ITEMS):
        left = _still_open(trials, sequence, items[start : start + _OPEN_ITEMS])
        if any(trial.solved for trial in trials.results([prompt], left)[0]):
            return True
    return False


def _still_open(trials: Trials, sequence: Sequence[Prompt], items: Sequence[str]) -> list[str]:
    results = run_sequence(trials, sequence, items)
    return [item for item, trial in zip(items, results, strict=True) if not trial.ends_a_run]


def _solved(trials: Trials, prompt: Prompt, items: Sequence[str]) -> int:
    return sum(trials.known.get((prompt, item), Trial()).solved for item in items)
