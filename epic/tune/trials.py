"""Every trial of a tuning. Each pair of prompt and item runs once, and all stay within the allowance."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from epic.core.calls import Usage
from epic.core.errors import AllowanceSpent
from epic.core.evaluation import Evaluation
from epic.core.prompt import Prompt
from epic.core.registry import Plugin
from epic.engine.individual import Score
from epic.models.account import Account
from epic.models.prices import Price
from epic.runs.operators import objectives
from epic.tune.evaluator import Evaluator, Pair
from epic.tune.workload import Trial

_CHEAPER = 0.95


def is_cheaper(cost: float, default: float) -> bool:
    """Return whether a prompt saves enough of the default's cost to be worth a change for that alone."""
    return cost < _CHEAPER * default


@dataclass
class Trials:
    """The trials so far, what they have spent, and the scores that follow from them."""

    evaluator: Evaluator
    fitness: Plugin
    allowance: float = float("inf")
    """The limit on `spent`. The tuner moves it, to reserve a share for each later step."""
    price: Price | None = None
    reflection: Account | None = None
    """The model that operators may call. Its tokens count against an allowance in tokens."""
    counts_trials: bool = False
    """If true, the allowance is a number of trials, for an evaluator that reports no tokens."""
    known: dict[Pair, Trial] = field(default_factory=dict, init=False)
    _usage: Usage = field(default_factory=Usage, init=False)

    @property
    def usage(self) -> Usage:
        """The tokens of all trials and reflections so far."""
        return self._usage + self.reflection.tally.usage if self.reflection else self._usage

    @property
    def spent(self) -> int:
        """What counts against the allowance."""
        return len(self.known) if self.counts_trials else self.usage.total

    @property
    def room(self) -> float:
        return self.allowance - self.spent

    def charge(self, trial: Trial) -> int:
        """Return what this trial took from the allowance."""
        return 1 if self.counts_trials else trial.tokens

    def limit_reflection(self) -> None:
        """Allow the reflecting model only what is left of the allowance."""
        if self.reflection and not self.counts_trials and self.room < float("inf"):
            self.reflection.allowance = self.reflection.tokens + int(self.room)

    def cost(self, trial: Trial) -> float:
        """Return the trial's tokens. With prices, input and output are weighed so that they average 1."""
        if not self.price:
            return trial.tokens
        return trial.usd(self.price) / (self.price.cost(Usage(1, 1)) / 2)

    def total_cost(self) -> float:
        """Return the cost of all calls so far. Reflections count at the tuned model's price."""
        return self.cost(Trial(tokens=self.usage.total, output_tokens=self.usage.output_tokens))

    def run(self, pairs: Sequence[Pair]) -> None:
        """Run those of these trials that have not run, in order.

        Raises:
            AllowanceSpent: The allowance ended first. The trials that ran are in `known`.
        """
        left = [pair for pair in dict.fromkeys(pairs) if pair not in self.known]
        while left:
            if self.counts_trials:
                done = self.evaluator.evaluate(left[: int(max(0, min(len(left), self.room)))], float("inf"))
            else:
                done = self.evaluator.evaluate(left, self.room)
            for pair, trial in done.items():
                self._usage += Usage(trial.tokens - trial.output_tokens, trial.output_tokens)
                if not trial.cut_thinking:
                    self.known[pair] = trial
            # A trial that had all the room to itself and was still thinking cannot be given more.
            if not done or (len(done) == 1 and not done.keys() & self.known.keys()):
                raise AllowanceSpent(f"The allowance of {self.allowance:,.0f} is spent.")
            left = [pair for pair in left if pair not in self.known]

    def results(self, prompts: Sequence[Prompt], items: Sequence[str]) -> list[list[Trial]]:
        """Return each prompt's trials on the items. A prompt's calls go together, so prefix caches hit."""
        self.run([(prompt, item) for prompt in prompts for item in items])
        return [[self.known[prompt, item] for item in items] for prompt in prompts]

    def evaluation(self, trial: Trial) -> Evaluation:
        """Return the trial as a fitness function takes it."""
        return Evaluation(trial.worth > 0, trial.progress, round(self.cost(trial)), trial.wrong)

    def score(self, trials: Sequence[Trial]) -> Score:
        """Return the fitness function's objectives, the share `solved`, and mean cost as `neg_tokens`."""
        results, count = [self.evaluation(trial) for trial in trials], len(trials)
        solved, cost = sum(trial.worth for trial in trials), sum(result.tokens for result in results)
        found = Score(
            objectives(self.fitness, results) | {"solved": solved / count, "neg_tokens": -cost / count}
        )
        evidence = {
            "tasks": count,
            "solved": solved,
            "tokens": sum(trial.tokens for trial in trials),
            "progress": fmean(trial.progress for trial in trials),
            "fitness": found.fitness,
            **({"usd": sum(trial.usd(self.price) for trial in trials)} if self.price else {}),
        }
        return Score(found.objectives, evidence)
