"""Scores a system's parts with the user's own function."""

import re
import threading
from collections.abc import Sequence

from epic.core.errors import InputError, Paused
from epic.core.notices import warn_once
from epic.core.prompt import Prompt
from epic.core.seeds import digest
from epic.models.gateway import Gateway
from epic.runs.operators import Memo
from epic.runs.template_files import template_text
from epic.tune.evaluator import Evaluator, Pair
from epic.tune.system.calling import Caller, Result
from epic.tune.system.plan import System, abridged
from epic.tune.workload import Trial

TRIAL = "trial"
"""The kind of record that holds a `Result`."""
_PARTICULARS = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`[^`]*`|\d[\d.,]*""")
_CAUSE_WORDS = 8


class SystemEvaluator(Evaluator):
    """A trial is one call of the function. Its result is recorded, so a resumed run does not repeat it."""

    def __init__(
        self, system: System, caller: Caller, memo: Memo, gateway: Gateway | None, reported: int = 0
    ) -> None:
        """`gateway` leads to the reflecting model, and `reported` is the tokens of the recorded trials."""
        self.genome, self.reported = system.parts.genome, reported
        self._system, self._caller, self._memo, self._gateway = system, caller, memo, gateway
        self._longest: dict[Prompt, int] = {}
        self._lock = threading.Lock()

    def evaluate(self, pairs: Sequence[Pair], room: float) -> dict[Pair, Trial]:
        wave = list(pairs) if room == float("inf") else self._affordable(pairs, room)
        done = dict(zip(wave, self._caller.each(self._trial, wave), strict=True))
        for (prompt, _), trial in done.items():
            self._longest[prompt] = max(self._longest.get(prompt, 0), trial.tokens)
        return done

    def accepts(self, prompt: Prompt) -> bool:
        return self._system.parts.accepts(prompt)

    def behaviour(self, prompt: Prompt, items: Sequence[str]) -> str:
        return digest(self._system.parts.described(prompt))

    def to_toml(self, prompt: Prompt) -> str:
        return template_text({}, parts=self._system.parts.described(prompt))

    def require_budget(self) -> None:
        """Raise Paused once the function's reported tokens and reflection's bill reach `budget_tokens`."""
        budget = self._system.settings.budget_tokens
        if budget is None:
            return
        spent = self.reported + (self._gateway.totals().billed_tokens if self._gateway else 0)
        if spent >= budget:
            raise Paused("budget", f"budget_tokens={budget} is spent. Raise it to go on.")

    def _affordable(self, pairs: Sequence[Pair], room: float) -> list[Pair]:
        """A trial's cost is known only afterwards, so each is taken to be as long as its prompt's longest.

        A new prompt runs one trial alone, and is taken to be as long as any so far.
        """
        wave: list[Pair] = []
        for prompt, item in pairs:
            is_new = prompt not in self._longest
            room -= max(self._longest.values(), default=0) if is_new else self._longest[prompt]
            if room < 0 or (is_new and wave):
                break
            wave.append((prompt, item))
            if is_new:
                break
        return wave

    def _trial(self, pair: Pair) -> Trial:
        prompt, item = pair
        key = f"{self.behaviour(prompt, ())[:16]} {item}"
        score, feedback, tokens = Result(*self._memo(TRIAL, key, lambda: self._called(prompt, item)))
        lines = [f"Item: {abridged(self._system.texts[item])}", f"Score: {score:.2g} of 1"]
        wrong = "\n".join([*lines, f"Feedback: {feedback}"] if feedback else lines)
        return Trial(
            solved=score == 1,
            progress=score,
            tokens=tokens or 0,
            wrong="" if score == 1 else wrong,
            cause=_cause(feedback),
            answer=feedback or f"score {score:.3g}",
            graded=True,
        )

    def _called(self, prompt: Prompt, item: str) -> Result:
        system, settings = self._system, self._system.settings
        self.require_budget()
        parts = system.parts.values(system.parts.described(prompt))
        result = self._caller.call(parts, system.items[item], item)
        if result.tokens is None and settings.allowance and not self._longest:
            raise InputError(
                'allowance counts the "tokens" that evaluate returns, and it returned none. Return them, or '
                "give trials instead."
            )
        if settings.budget_usd is not None or (result.tokens is None and settings.budget_tokens is not None):
            warn_once(
                "The budget does not cover the calls that evaluate makes, since EPiC is not told what they "
                'cost. trials limits them, and so does budget_tokens if evaluate returns its "tokens".'
            )
        with self._lock:
            self.reported += result.tokens or 0
        return result._replace(feedback=abridged(result.feedback))


def _cause(feedback: str) -> str:
    """Return the feedback's opening words. Numbers, quotations and what follows a colon vary by item."""
    opening = _PARTICULARS.sub("_", feedback).partition(":")[0]
    return " ".join(opening.casefold().split()[:_CAUSE_WORDS])
