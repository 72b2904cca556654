"""Learns a sequence of prompts that solve different items, for a job that can test its own answers."""

from collections.abc import Sequence
from contextlib import suppress

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.solve.template import LONGEST_SEQUENCE
from epic.tune.racing import RacingRule, paired_race
from epic.tune.trials import Trials
from epic.tune.workload import Trial, in_turn

_CANDIDATES = 5


def learn_sequence(
    trials: Trials, first: Prompt, raced: Sequence[Prompt], training: Sequence[str], validation: Sequence[str]
) -> list[Prompt]:
    """Greedy set cover: the next prompt is the fittest on the training items that are still open.

    It stays only if it also solves a validation item that is still open.
    """
    sequence, candidates = [first], [prompt for prompt in raced if prompt != first]
    with suppress(AllowanceSpent):
        while len(sequence) < LONGEST_SEQUENCE and (left := _still_open(trials, sequence, training)):
            candidates.sort(key=lambda prompt: -_solved(trials, prompt, left))
            met = paired_race(candidates[:_CANDIDATES], None, left, trials.by_item, RacingRule())
            finished = [p for p in met if met[p] == len(left) and _solved(trials, p, left)]
            if not finished:
                break
            best = max(finished, key=lambda prompt: trials.score([prompt], left)[0].fitness)
            unseen = _still_open(trials, sequence, validation)
            trials.run([(best, item) for item in unseen])
            if not _solved(trials, best, unseen):
                break
            sequence.append(candidates.pop(candidates.index(best)))
    return sequence


def run_sequence(trials: Trials, sequence: Sequence[Prompt], items: Sequence[str]) -> list[Trial]:
    """What a run would get for each item, trying the prompts in turn until its own tests pass."""
    tried: dict[str, list[Trial]] = {item: [] for item in items}
    for prompt in sequence:
        left = [item for item, own in tried.items() if not (own and own[-1].ends_a_run)]
        trials.run([(prompt, item) for item in left])
        for item in left:
            tried[item].append(trials.known[prompt, item])
    return [in_turn(own) for own in tried.values()]


def _still_open(trials: Trials, sequence: Sequence[Prompt], items: Sequence[str]) -> list[str]:
    results = run_sequence(trials, sequence, items)
    return [item for item, trial in zip(items, results, strict=True) if not trial.ends_a_run]


def _solved(trials: Trials, prompt: Prompt, items: Sequence[str]) -> int:
    return sum(trials.known.get((prompt, item), Trial()).solved for item in items)
