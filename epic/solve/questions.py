"""Tells apart two programs that both pass the trusted tests, by asking the model about an input."""

import re
from collections.abc import Sequence
from dataclasses import replace

from epic.solve.search import SolveSearch
from epic.solve.worst_case import PlannedCall

_ASK = """```python
{stub}
```
It passes this test:
{test}

What must `{call}` return?
A: {first}
B: {second}
Reply with A or B."""
_LETTER = re.compile(r"\b[AB]\b")
_ANSWER_TOKENS = 8
_LONGEST_CODE = 300
"""The most characters of the test and of the call. The sandbox shortens the two values."""
_MORE_TOKENS = 600
"""The most that the question adds to the stub."""


def planned_questions(prompt: int) -> list[PlannedCall]:
    return [PlannedCall(prompt + _MORE_TOKENS, _ANSWER_TOKENS)] * 2


def prefers_rival(search: SolveSearch, leader: str, rival: str, calls: Sequence[str]) -> bool:
    """Return whether the model holds the rival's result to be the right one.

    Models favour one position in a list of choices, so the question is put in both orders, and the rival
    must win both times.

    Args:
        search: The task's search.
        leader: The completion that would be returned.
        rival: Another completion.
        calls: Calls for which the two return different values. The shortest is used.
    """
    call = min(calls, key=len)
    ours, theirs = (_result(search, completion, call) for completion in (leader, rival))
    if len(call) > _LONGEST_CODE or not ours or not theirs or ours == theirs:
        return False
    return _choice(search, call, ours, theirs) == "B" and _choice(search, call, theirs, ours) == "A"


def _result(search: SolveSearch, completion: str, call: str) -> str:
    """Return the call's value as text, which the sandbox reports for an assert that fails."""
    suite = replace(search.visible[1], cases=(f"assert {call} is NotImplemented",))
    [outcome] = search.run(search.task.stub + completion, suite).outcomes
    return outcome.detail.partition("returned ")[2] if outcome.status == "failed" else ""


def _choice(search: SolveSearch, call: str, first: str, second: str) -> str:
    stub, test = search.task.stub.strip(), min(search.cases, key=len)[:_LONGEST_CODE]
    asked = _ASK.format(stub=stub, test=test, call=call, first=first, second=second)
    request = search.builder.choice_request(asked, _ANSWER_TOKENS)
    letter = _LETTER.search(search.ask(request, "question").samples[0].text)
    return letter[0] if letter else ""
