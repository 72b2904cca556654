"""A tuning from start to end: search on training, choose on validation, then score the test split once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from reprlib import repr as shortened
from statistics import fmean
from typing import Any

from epic.core.errors import AllowanceSpent, InputError
from epic.core.prompt import Prompt
from epic.engine.individual import Individual, Score
from epic.operators.reflecting import Reflector
from epic.runs.operators import Memo, unrecorded
from epic.tune import evidence, validation
from epic.tune.outcome import describe_search
from epic.tune.rare_classes import lost_class, rare_items
from epic.tune.sequence import learn_sequence
from epic.tune.settings import TuneSettings
from epic.tune.sizing import least_allowance
from epic.tune.splits import FEWEST, Splits, folds
from epic.tune.trials import Trials, is_cheaper
from epic.tune.tuning import Tuning
from epic.tune.wording import result_of
from epic.tune.workload import Trial

_FOR_VALIDATION, _FOR_THE_SEQUENCE = 0.3, 0.2
"""The largest shares of the allowance that are reserved for these steps."""
_FOR_THE_FOLDS = 0.6
_FOLDS = 3
_RESERVED_ITEMS = 100
"""Tokens are reserved for at most this many validation items. More are used if the search leaves room."""
_RARE_ITEMS = 8
_REWRITES_TO_JUDGE = 3


@dataclass
class Tuner:
    """Owns the splits and the allowance. It runs any search, and puts its finalists through one gate."""

    trials: Trials
    splits: Splits
    settings: TuneSettings
    allowance: float
    reflector: Reflector | None = None
    memo: Memo = unrecorded
    note: Callable[[str, bool], None] = lambda remark, detail: None
    record: Callable[[Sequence[Individual]], None] = lambda individuals: None
    """Takes the measured individuals when the search has ended."""
    cross_validates: bool = False
    """If true, the search uses the validation items too, and is judged by repeating it on folds."""
    learns_a_sequence: bool = False
    stretches: bool = False
    """If true, the allowance is only a guess, which grows if the default's trials turn out much longer."""
    chosen: list[Prompt] = field(default_factory=list, init=False)
    """After `run`: the recommended prompt, and then any that a job should try where it fails."""

    def run(self) -> dict[str, Any]:
        """Run the whole tuning.

        Returns:
            The outcome, whose fields are those of a tuning's `summary.json`.
        """
        splits = self.splits.interleaved()
        sizes = map(len, (splits.training, splits.validation, splits.test))
        self.note("{} for training, {} for validation, {} for the test".format(*sizes), False)
        pooled = splits.training + splits.validation
        if self.cross_validates:
            tuning, finalists = self.search(pooled, (), 1 - _FOR_THE_FOLDS)
            finalists = finalists[:1]
            scores = self._cross_validate(tuning, finalists, pooled) if finalists else []
        else:
            tuning, finalists = self.search(splits.training, splits.validation, self._share)
            scores = self._validate(finalists, splits.validation) if finalists else []
        validated = dict(zip([tuning.default, *finalists], scores, strict=False))
        winner, refused = self._choose(validated, pooled)
        self.chosen = [winner]
        if self.learns_a_sequence:
            self.trials.allowance = self.allowance
            self.chosen = learn_sequence(tuning, winner, splits.validation)
        tested = self.examine(self.chosen)
        self.record([tuning.scored(prompt) for prompt in tuning.results])
        self._require_a_result(tuning)
        reflector = self.reflector
        return {
            **describe_search(tuning, finalists, validated, self.chosen[0]),
            "allowance": int(self.allowance),
            "margin": self.settings.margin,
            "confidence": validation.CONFIDENCE,
            "rewrites": {
                "asked": reflector.asked if reflector else 0,
                "usable": reflector.usable if reflector else 0,
            },
            **({"folds": _FOLDS} if self.cross_validates else {}),
            **({"withdrawn": refused} if refused and winner == tuning.default else {}),
            **tested,
        }

    def search(
        self, items: Sequence[str], held_out: Sequence[str], share: float, *, quiet: bool = False
    ) -> tuple[Tuning, list[Prompt]]:
        """Run the search that the settings name.

        Args:
            items: The items that it may use.
            held_out: The items on which its finalists will be judged. Tokens are reserved for them.
            share: The search and that judging end before this share of the whole allowance is spent.
            quiet: Whether its progress is reported only as detail.

        Returns:
            The search's record, and its finalists apart from the default.
        """
        if self.stretches:
            self._stretch(items)
        start, evaluator = self.trials.spent, self.trials.evaluator
        # A trial starts only if it fits at its longest, so validation needs that room beyond what it uses.
        headroom = max(
            (evaluator.longest(evaluator.genome.default, item) for item in held_out[:8]), default=0
        )

        def limit(tuning: Tuning) -> float:
            end = share * self.allowance
            return (
                end
                - headroom
                - min(_FOR_VALIDATION * (end - start), self._validation_needs(tuning, len(held_out)))
            )

        def note(remark: str, detail: bool) -> None:
            self.note(remark, detail or quiet)

        tuning = Tuning(self.trials, items, self.settings, self.reflector, self.memo, limit, note)
        plugin = self.settings.plugins()["method"]
        try:
            found = plugin(tuning)
        except AllowanceSpent:
            tuning.stop_reason, found = "allowance", tuning.ranked()[:1] if tuning.results else []
        if not isinstance(found, Sequence) or not all(isinstance(one, Prompt) for one in found):
            raise plugin.error(f"must return a list of prompts, not {shortened(found)}.")
        finalists = [one for one in dict.fromkeys(found) if one != tuning.default][: validation.FINALISTS]
        tuning.lift_limit(share * self.allowance)
        with suppress(AllowanceSpent):  # The report needs some trial of each.
            tuning.evaluate([p for p in (tuning.default, *finalists) if p not in tuning.results], items[:1])
        if tuning.default not in tuning.results and not quiet:
            raise InputError("--allowance does not cover the default template's trials. Raise it.")
        return tuning, [prompt for prompt in finalists if prompt in tuning.results]

    def examine(self, chosen: Sequence[Prompt]) -> dict[str, Any]:
        """Score the default and the chosen prompts on the test split. The allowance does not bound this.

        A winner that the test shows to be harmful is withdrawn, and `self.chosen` becomes the default.
        """
        trials, items, default = self.trials, self.splits.test, self.trials.evaluator.genome.default
        outcome: dict[str, Any] = {"tuning_tokens": trials.usage.total}
        if not items:
            return outcome | {"rows": []}
        tuning_cost, trials.allowance = trials.total_cost(), float("inf")
        self.note("scoring the test split", False)
        old, new = trials.results([default, chosen[0]], items)
        if harm := self._harm(chosen[0], old, new):
            self.chosen = [default, *(prompt for prompt in chosen[1:] if prompt != default)]
            chosen, outcome["withdrawn"] = self.chosen, harm
        return outcome | evidence.on_test_split(trials, chosen, self.splits, tuning_cost, self.settings.seed)

    @property
    def _share(self) -> float:
        """The share of the allowance for the search and validation."""
        return 1 - _FOR_THE_SEQUENCE * self.learns_a_sequence

    def _stretch(self, items: Sequence[str]) -> None:
        """Raise a guessed allowance if the default's first trials are far longer than was expected."""
        [first] = self.trials.results([self.trials.evaluator.genome.default], items[:FEWEST])
        each = fmean(map(self.trials.charge, first))
        self.allowance = max(self.allowance, least_allowance(len(items), each))
        self.stretches = False

    def _validation_needs(self, tuning: Tuning, count: int) -> float:
        """Return what it would take to run the default and a finalist on the validation items."""
        if not count or tuning.default not in tuning.results:
            return 0.0
        pair = tuning.default, tuning.likely_finalist()
        each = sum(fmean(map(self.trials.charge, tuning.results[prompt].values())) for prompt in pair)
        return min(count, _RESERVED_ITEMS) * each

    def _validate(self, finalists: Sequence[Prompt], items: Sequence[str]) -> list[Score]:
        """Score the default and the finalists. Later finalists take only the room that is left."""
        trials, default = self.trials, self.trials.evaluator.genome.default
        prompts = [default, finalists[0]]
        met = validation.affordable_items(trials, prompts, items)
        if not met:
            return []
        for prompt in finalists[1:]:
            if validation.affordable_items(trials, [prompt], met) != met:
                break
            prompts.append(prompt)
        groups = [self.splits.groups[item] for item in met]
        results = trials.results(prompts, met)
        return validation.judged(trials, results, groups, self.settings.margin, len(finalists))

    def _cross_validate(
        self, tuning: Tuning, finalists: Sequence[Prompt], items: Sequence[str]
    ) -> list[Score]:
        """Repeat the search without each fold, and pool what its finalists score on their own folds."""
        trials, groups = self.trials, list[str]()
        results: list[list[Trial]] = [[], []]
        self.note(f"too few items for a validation split, so repeating the search on {_FOLDS} folds", False)
        for number, held_out in enumerate(folds(items, self.splits.groups, _FOLDS), 1):
            share = 1 - _FOR_THE_FOLDS * (1 - number / _FOLDS)
            _, found = self.search([i for i in items if i not in held_out], held_out, share, quiet=True)
            pair = [tuning.default, (*found, tuning.default)[0]]
            met = validation.affordable_items(trials, pair, held_out, fewest=1)
            groups += [self.splits.groups[item] for item in met]
            for pooled, own in zip(results, trials.results(pair, met), strict=True):
                pooled += own
        if not groups:
            return []
        # The margin is for a prompt that is itself cheaper, whatever the folds' own finalists cost.
        estimates = tuning.estimates()
        cheaper = is_cheaper(estimates.cost(finalists[0]), estimates.cost(tuning.default))
        return validation.judged(trials, results, groups, self.settings.margin if cheaper else 0.0, 1)

    def _choose(self, validated: dict[Prompt, Score], items: Sequence[str]) -> tuple[Prompt, str]:
        """Return the fittest finalist that passed, or else the default and why any was refused."""
        trials, default, refused = self.trials, self.trials.evaluator.genome.default, ""
        for prompt, score in validated.items():
            self.note(
                f"validation: {result_of('the default' if prompt == default else 'a finalist', score)}", False
            )
        passed = [prompt for prompt, score in validated.items() if score.evidence.get("passes")]
        rare = rare_items(trials.evaluator, items)
        checked = [item for own in rare.values() for item in own[:_RARE_ITEMS]]
        for prompt in sorted(passed, key=lambda one: -validated[one].fitness):
            validation.affordable_items(trials, [default, prompt], checked)
            loss = lost_class(trials, prompt, rare)
            if not loss:
                return prompt, ""
            refused = f"the best finalist {loss}"
        return default, refused

    def _harm(self, winner: Prompt, old: Sequence[Trial], new: Sequence[Trial]) -> str:
        """Return why the test forbids recommending the winner, or "" if it does not."""
        splits = self.splits
        losses = validation.paired_gains(old, new)
        if validation.least_gain(losses, [splits.groups[item] for item in splits.test]) > 0:
            was, now = (round(sum(trial.worth for trial in side), 1) for side in (old, new))
            return (
                f"the test shows that the best finalist is worse, with {now:g} of {len(old)} against {was:g}"
            )
        everything = splits.training + splits.validation + splits.test
        loss = lost_class(self.trials, winner, rare_items(self.trials.evaluator, everything))
        return loss and f"the best finalist {loss}"

    def _require_a_result(self, tuning: Tuning) -> None:
        reflector = self.reflector
        solved = any(trial.worth for own in tuning.results.values() for trial in own.values())
        if not solved and reflector and reflector.asked >= _REWRITES_TO_JUDGE and not reflector.usable:
            raise InputError(
                f"Nothing was solved, and none of the {reflector.asked} rewrites was usable: "
                "each was empty, cut off or code. Raise --max-tokens, or choose another model."
            )
