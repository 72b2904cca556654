"""Runs a candidate through a trial."""

import re
from collections.abc import Callable, Sequence

from epic.core.observation import Observation, Probes
from epic.core.task import Suite
from epic.core.verdict import Outcome
from epic.sandbox.functions import Sandbox

_PATIENCE = 2
_INNER_IMPORT = re.compile(r"^[ \t]+(?:import|from) +([A-Za-z_][\w.]*)", re.MULTILINE)


def observe(
    sandbox: Sandbox,
    program: str,
    trial: Probes,
    worth_probing: Callable[[Sequence[Outcome]], bool] = lambda examples: True,
) -> Observation:
    """An endless loop is waited for twice in each of the trial's three parts, however long they are."""
    program += _early_imports(program)

    def outcomes(suite: Suite) -> tuple[Outcome, ...]:
        return sandbox.run(program, suite, patience=_PATIENCE).outcomes if suite.cases else ()

    examples = outcomes(trial.examples)
    outputs: tuple[str | None, ...] = (None,) * len(trial.probes.cases)
    if outputs and worth_probing(examples):
        outputs = sandbox.outputs(program, trial.probes, patience=_PATIENCE)
    return Observation(examples, outcomes(trial.tests), outputs)


def _early_imports(program: str) -> str:
    """An import inside a function would use up a case's short time. Loading has more."""
    modules = dict.fromkeys(_INNER_IMPORT.findall(program))
    return "".join(f"\ntry: __import__({module!r})\nexcept Exception: pass\n" for module in modules)
