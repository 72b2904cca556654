"""Finds out, with two small calls, whether a server really continues a reply that EPiC starts.

A server may refuse a started reply. Worse, a chat template may close it and begin another, with no error.
"""

from collections.abc import Callable

from epic.core.calls import Message, Reply, Request
from epic.core.errors import TaskError

PURPOSE = "probe"
_START, _REST = "Seven green lanterns hung above the quiet harbour wall, and the old man", " counted"
PLAIN = Request((Message("user", "What is the capital of France?"),), max_tokens=64)
"""Even a tiny model ends its answer to this. Prose that is cut off would be taken for unmarked thinking."""
STARTED = Request(
    (Message("user", f'Repeat this sentence exactly: "{_START}{_REST} them twice."'),),
    max_tokens=4,  # Too few to write the start anew, so a model that never saw it cannot pass.
    prefill=_START,
)


def continues_replies(ask: Callable[[Request], Reply]) -> bool:
    """Return whether to start this model's replies. `ask` makes one call.

    A model that thinks is left to think, since a started reply would cut out its reasoning.
    """
    try:
        if ask(PLAIN).usage.reasoning_tokens:
            return False
        reply = ask(STARTED)
    except TaskError:
        return False
    # The leading space matters: a server that trims it would also trim the indentation of code.
    return reply.samples[0].text.startswith(_REST) and not reply.usage.reasoning_tokens
