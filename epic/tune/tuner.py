"""A tuning from start to end: search on training, choose on validation, then score the test split once."""

from collections.abc import Callable, Sequence
from typing import Any

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.engine.individual import Individual
from epic.operators.rewording import Reword
from epic.operators.selection import fittest
from epic.operators.structure import differences
from epic.runs.lineage import record_of
from epic.tune import evidence
from epic.tune.halving.search import HalvingSearch
from epic.tune.optimizer import RacingSearch
from epic.tune.search import Decision, TemplateSearch, mean_tokens
from epic.tune.sequence import run_sequence
from epic.tune.splits import Splits
from epic.tune.trials import Trials
from epic.tune.workload import Sequenced, Trial

SCOPE = "templates"
_REWRITES_TO_JUDGE = 3


class Tuner:
    """Runs a search, and sums up what it found."""

    def __init__(
        self, trials: Trials, splits: Splits, reword: Reword, note: Callable[[str, bool], None]
    ) -> None:
        self.trials, self.splits, self._reword, self._note = trials, splits, reword, note
        self._released = trials.settings.method == "halving"

    def run(self) -> dict[str, Any]:
        """The outcome, as it is recorded."""
        trials, splits = self.trials, self.splits
        sizes = map(len, (splits.training, splits.validation, splits.test))
        self._note("{} for training, {} for validation, {} for the test".format(*sizes), False)
        if not self._released:
            splits = splits.interleaved()
        kind = HalvingSearch if self._released else RacingSearch
        search = kind(trials, splits.training, len(splits.validation), self._reword, self._record)
        search_stop = search.evolve()
        decision = search.decide(splits.validation)
        for one in decision.validated:
            self._note(f"validation: {self._remark(one)}", False)
        default, reflector = search.proven[0], trials.reflector()
        if not search.front() and reflector.asked >= _REWRITES_TO_JUDGE and not reflector.usable:
            raise InputError(
                f"Nothing was solved, and none of the {reflector.asked} rewrites was usable: "
                "each was empty, cut off or code. Raise --max-tokens, or choose another model."
            )
        validated = {one.number for one in decision.validated}
        return {
            "search_stop": search_stop,
            "winner": decision.winner.number,
            "improved": decision.winner is not default,
            "unvalidated": [one.number for one in decision.finalists[1:] if one.number not in validated],
            "rewrites": {"asked": reflector.asked, "usable": reflector.usable},
            "templates": self._templates(search, decision),
            **decision.figures,
            **self.examine(decision.winner.prompt, decision.then),
        }

    def examine(self, chosen: Prompt, then: Sequence[Prompt] = ()) -> dict[str, Any]:
        """The test split is evidence and no part of the search, so the allowance does not bound it."""
        trials, items, default = self.trials, self.splits.test, self.trials.workload.default
        tuning_tokens, tuning_cost, trials.allowance = trials.tokens, trials.total_cost(), None
        self._note("scoring the test split", False)
        trials.score([default, chosen], items)
        old, new = ([trials.known[template, item] for item in items] for template in (default, chosen))
        groups = [self.splits.groups[item] for item in items]
        compared = evidence.compare(old, new, groups, trials.settings.seed, trials.cost)
        shown = compared["saving"] and (compared["saving"][1] or 0) > 0
        test = {
            "default": evidence.totals(old, trials.price),
            "winner": evidence.totals(new, trials.price),
            **compared,
            "payback": evidence.payback(tuning_cost, old, new, trials.cost) if shown else None,
        }
        rows = [
            {"task_id": item, "function": group, **trial_row(after), "default": trial_row(before)}
            for item, group, before, after in zip(items, groups, old, new, strict=True)
        ]
        outcome = {"tuning_tokens": tuning_tokens, "test": test, "rows": rows}
        if then and isinstance(trials.workload, Sequenced):
            results = run_sequence(trials, [chosen, *then], items)
            test["sequence"] = evidence.totals(results, trials.price)
            for row, result in zip(rows, results, strict=True):
                row["sequence"] = trial_row(result)
            outcome["sequence"] = {
                "changes": [differences(default, prompt) for prompt in then],
                "toml": trials.workload.sequence_toml([chosen, *then]),
            }
        return outcome

    def _templates(self, search: TemplateSearch, decision: Decision) -> list[dict[str, Any]]:
        """The finalists and the Pareto front."""
        workload, best = self.trials.workload, search.front()
        on_validation = {one.number: dict(one.score.evidence) for one in decision.validated}
        return [
            {
                "number": one.number,
                "front": one in best,
                "changes": differences(workload.default, one.prompt),
                "training": dict(one.score.evidence),
                "validation": on_validation.get(one.number),
                "toml": workload.to_toml(one.prompt),
            }
            for one in search.proven
            if one in decision.finalists or one in best
        ]

    def _record(self, raced: Sequence[Individual], proven: Sequence[Individual]) -> None:
        default = self.trials.workload.default
        self.trials.store.add_individuals(
            SCOPE, (record_of(one, changes=differences(default, one.prompt)) for one in raced)
        )
        for one in raced:
            self._note(f"generation {one.generation}: {self._remark(one)}", True)
        [leader] = fittest(proven, 1)
        news = self._remark(leader) if leader in raced else f"#{leader.number} still leads"
        self._note(f"generation {raced[0].generation}: {news}", False)

    def _remark(self, one: Individual) -> str:
        seen, changes = one.score.evidence, differences(self.trials.workload.default, one.prompt)
        return (
            f"#{one.number} solves {round(seen['solved'], 1):g} of {seen['tasks']} "
            f"at {mean_tokens(one):,.0f} tokens each, fitness {seen['fitness']:.3f} "
            f"({', '.join(changes) or 'the default'})"
        )


def trial_row(trial: Trial) -> dict[str, Any]:
    reply = {"reply": trial.answer} if trial.graded else {}
    return {name: getattr(trial, name) for name in ("solved", "progress", "tokens", "error")} | reply
