"""The terms in which a method tells a dry run what it may spend."""

from collections.abc import Iterator
from typing import NamedTuple

from epic.solve.settings import SolveSettings


class PlannedCall(NamedTuple):
    """The most tokens that one call may take."""

    prompt: int
    output: int
    rewrites: bool = False
    """It goes to the `--rewriter`, if there is one."""


def mutation_calls(settings: SolveSettings, children: int, prompt: int) -> Iterator[PlannedCall]:
    """The calls that make these children, if the mutator may ask a model."""
    if settings.model_mutates:
        reply = settings.reply_tokens
        yield from [PlannedCall(prompt + reply, reply, rewrites=True)] * children
