"""The order in which faults are tried, so that bugs spread over as many functions as they can."""

import random
from collections.abc import Callable, Iterator
from itertools import islice

from epic.bugs.faults import InjectedFault, faults_by_line, in_turn
from epic.bugs.subject import Mutant, Subject
from epic.core.seeds import derive_seed
from epic.datasets.bugs.made import Edit, MadeBug
from epic.source.regions import Region

_TRIES_A_TURN = 3


def injected(subject: Subject, seed: int, attempt: Callable[[Mutant], MadeBug | None]) -> Iterator[MadeBug]:
    """Each function has its turn, which ends with its first bug, before any has a second."""
    chance = random.Random(derive_seed("functions", seed))
    queues = list(_queues(subject, seed))
    while queues:
        chance.shuffle(queues)
        for queue in list(queues):
            tried = 0
            for candidate in islice(queue, _TRIES_A_TURN):
                tried += 1
                if found := attempt(candidate):
                    yield found
                    break
            if not tried:
                queues.remove(queue)


def _queues(subject: Subject, seed: int) -> Iterator[Iterator[Mutant]]:
    for path, functions in subject.functions.items():
        faults, covered = faults_by_line(path, subject.files[path].text), subject.covered(path)
        for function in functions:
            lines = range(subject.body_start(path, function), function.last + 1)
            pools = [faults[line] for line in lines if line in faults and line in covered]
            chance = random.Random(derive_seed("faults", seed, path, function.name))
            yield _candidates(function, in_turn(pools, chance))


def _candidates(function: Region, faults: Iterator[InjectedFault]) -> Iterator[Mutant]:
    for fault in faults:
        yield Mutant(
            fault.path, function, Edit(fault.line, (fault.old,), (fault.new,)), "injected", fault.kind
        )
