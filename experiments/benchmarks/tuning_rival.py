"""What a rival tuner is given: the same models, splits, trials and allowance as `epic tune` has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from epic.models.account import Account
from epic.runs.run import Run
from epic.tune.sizing import search_size
from epic.tune.tuner import Tuner
from epic.tune.workload import Workload

_PASSES, _FEWEST = 20, 24


@dataclass(frozen=True)
class Contest:
    tuner: Tuner
    workload: Workload
    run: Run

    @property
    def validation(self) -> list[str]:
        """As many validation items as the allowance covers 20 times. More would use it up at once."""
        tuner, splits = self.tuner, self.tuner.splits.interleaved()
        typical = search_size(self.workload, splits.training, self.account("model", "traits"), None).typical
        return splits.validation[: max(_FEWEST, int(tuner.allowance) // (_PASSES * typical.total))]

    def account(self, role: str, scope: str) -> Account:
        return self.run.gateway_for(role).account(scope)


Rival = Callable[[Contest], dict[str, Any]]
"""Returns an outcome, as `Tuner.run` does."""
