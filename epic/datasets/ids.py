"""Match the task ids that people write with a dataset's own."""

from collections import defaultdict
from collections.abc import Iterable

from epic.core.errors import InputError


class TaskIds:
    """`HumanEval/3` also answers to `humaneval/3` and to `3`, unless another task does too."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = dict.fromkeys(known)
        self._loose: dict[str, list[str]] = defaultdict(list)
        for task_id in self._known:
            for spelling in {task_id.casefold(), task_id.casefold().rpartition("/")[2]}:
                self._loose[spelling].append(task_id)

    def matches(self, written: str) -> list[str]:
        return [written] if written in self._known else self._loose.get(written.strip().casefold(), [])

    def resolve(self, written: str, place: str) -> str:
        matches = self.matches(written)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f'{place}: "{written}" could be {" or ".join(matches)}. Write the id in full.')
        ids = list(self._known)
        listed = ", ".join(ids if len(ids) <= 12 else [*ids[:3], "...", ids[-1]]) or "none"
        raise InputError(f'{place}: there is no task "{written}". The ids are: {listed}.')
