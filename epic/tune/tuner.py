"""A tuning from start to end: search on training, choose on validation, then score the test split once."""

from collections.abc import Callable, Sequence
from typing import Any

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.engine.individual import Individual
from epic.fitness.pareto import front
from epic.operators.rewording import Reword
from epic.operators.structure import differences
from epic.runs.lineage import record_of
from epic.store.run import RunStore
from epic.tune import evidence
from epic.tune.search import TemplateSearch, validate, winner
from epic.tune.splits import Splits
from epic.tune.trials import Trials
from epic.tune.workload import Trial

SCOPE = "templates"
_REWRITES_TO_JUDGE = 3


class Tuner:
    def __init__(
        self,
        trials: Trials,
        splits: Splits,
        reword: Reword,
        store: RunStore,
        note: Callable[[str, bool], None],
    ) -> None:
        self.trials, self.splits = trials, splits
        self.search = TemplateSearch(trials, splits.training, len(splits.validation), reword, self._record)
        self._store, self._note = store, note

    def run(self) -> dict[str, Any]:
        """The outcome, as it is recorded."""
        sizes = map(len, (self.splits.training, self.splits.validation, self.splits.test))
        self._note("{} for training, {} for validation, {} for the test".format(*sizes), False)
        return self.conclude(self.search.evolve())

    def conclude(self, search_stop: str) -> dict[str, Any]:
        search, trials = self.search, self.trials
        default, reflector = search.proven[0], search.variation.reflector
        finalists = search.finalists()
        validated = validate(trials, finalists, self.splits.validation)
        for one in validated:
            self._note(f"validation: {self._remark(one)}", False)
        chosen = winner(default, validated)
        if chosen is default and reflector.asked >= _REWRITES_TO_JUDGE and not reflector.usable:
            raise InputError(
                f"Nothing beat the default, but none of the {reflector.asked} rewrites was usable: "
                "each was empty, cut off or code. Raise --max-tokens, or choose another model."
            )
        best = front(
            search.proven,
            lambda one: one.score.objectives["solved"],
            lambda one: -one.score.objectives["neg_tokens"],
        )
        on_validation = {one.number: dict(one.score.evidence) for one in validated}
        shown = [one for one in search.proven if one in finalists or one in best]
        return {
            "search_stop": search_stop,
            "winner": chosen.number,
            "improved": chosen is not default,
            "unvalidated": [one.number for one in finalists[1:] if one.number not in on_validation],
            "rewrites": {"asked": reflector.asked, "usable": reflector.usable},
            "templates": [
                {
                    "number": one.number,
                    "front": one in best,
                    "changes": differences(default.prompt, one.prompt),
                    "training": dict(one.score.evidence),
                    "validation": on_validation.get(one.number),
                    "toml": trials.workload.to_toml(one.prompt),
                }
                for one in shown
            ],
            **self.examine(chosen.prompt),
        }

    def examine(self, chosen: Prompt) -> dict[str, Any]:
        """The test split is evidence and no part of the search, so the allowance does not bound it."""
        trials, items = self.trials, self.splits.test
        tuning_tokens, trials.allowance, default = trials.tokens, None, trials.workload.default
        self._note("scoring the test split", False)
        trials.score([default, chosen], items)
        old, new = ([trials.known[template, item] for item in items] for template in (default, chosen))
        compared = evidence.compare(
            old, new, [self.splits.groups[item] for item in items], trials.settings.seed
        )
        shown = compared["saving"] and (compared["saving"][1] or 0) > 0
        return {
            "tuning_tokens": tuning_tokens,
            "test": {
                "default": evidence.totals(old),
                "winner": evidence.totals(new),
                **compared,
                "payback": evidence.payback(tuning_tokens, old, new) if shown else None,
            },
            "rows": [
                {
                    "task_id": item,
                    "function": self.splits.groups[item],
                    **_row(after),
                    "default": _row(before),
                }
                for item, before, after in zip(items, old, new, strict=True)
            ],
        }

    def _record(self, raced: Sequence[Individual]) -> None:
        default = self.trials.workload.default
        self._store.add_individuals(
            SCOPE, (record_of(one, changes=differences(default, one.prompt)) for one in raced)
        )
        for place, one in enumerate(raced):
            self._note(f"generation {one.generation}: {self._remark(one)}", bool(place))

    def _remark(self, one: Individual) -> str:
        seen, changes = one.score.evidence, differences(self.trials.workload.default, one.prompt)
        each = -one.score.objectives["neg_tokens"]
        return (
            f"#{one.number} solves {seen['solved']} of {seen['tasks']} at {each:,.0f} "
            f"tokens each, fitness {seen['fitness']:.3f} ({', '.join(changes) or 'the default'})"
        )


def _row(trial: Trial) -> dict[str, Any]:
    return {name: getattr(trial, name) for name in ("solved", "progress", "tokens", "error")}
