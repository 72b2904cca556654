"""LDB (Zhong et al., 2024): the model debugs its program from a trace of a failing test, block by block."""

from collections.abc import Iterator
from dataclasses import replace

from epic.core.calls import Message, Request
from epic.core.registry import register
from epic.engine.individual import Individual
from epic.solve.methods.baselines import direct
from epic.solve.search import SolveSearch
from epic.solve.settings import SolveSettings
from epic.solve.tracing import traced_blocks
from epic.solve.worst_case import PlannedCall
from epic.source.replies import clean

_ROUNDS, _CHAT_TOKENS = 10, 3000
_JUDGE = """{failure}

The first of these tests ran these blocks. After each come the values of its variables.

{blocks}

Say of each block, in one sentence, whether it is right for the task, and why. Do not write code."""
_REWRITE = "Write a corrected version. Reply with it in one code block, and nothing else."


def _rounds(settings: SolveSettings) -> int:
    return settings.tries - 1 if settings.tries else _ROUNDS


def _worst_case(settings: SolveSettings, prompt: int) -> list[PlannedCall]:
    reply = settings.reply_tokens
    return [PlannedCall(prompt + _CHAT_TOKENS + 2 * reply, reply)] * (2 * _rounds(settings))


@register("method", "ldb", uses=(), worst_case=_worst_case)
def ldb(search: SolveSearch) -> str:
    """At temperature 0. The answer is the first program that passes, or else the last."""
    direct(search)
    if not search.cases:
        return "no tests"
    rounds: list[tuple[Message, ...]] = []
    for number in range(1, _rounds(search.settings) + 1):
        last = search.tried[-1].score
        if not (failures := search.failures(last)):
            break
        individual = Individual(number, number, search.original, "debugging", (number - 1,))
        first, code = search.request(individual), last.evidence["completion"]
        blocks = "\n\n".join(traced_blocks(search, search.task.stub + code, failures[0][0]))
        question = _JUDGE.format(failure=search.builder.failure(code, failures), blocks=blocks or "(none)")
        rounds.append(
            (Message("assistant", f"```python\n{search.task.stub}{code}\n```"), Message("user", question))
        )
        asked = replace(_chat(search, first, rounds), prefill="", stop=())
        judgement = clean(search.ask(asked, "reflection").samples[0].text).strip()
        rounds[-1] += (Message("assistant", judgement or "(none)"), Message("user", _REWRITE))
        search.score(individual, _chat(search, first, rounds))
        search.choice = search.tried[-1]
    return "samples" if search.failures(search.tried[-1].score) else "target"


def _chat(search: SolveSearch, first: Request, rounds: list[tuple[Message, ...]]) -> Request:
    """The task, the last round, and as many rounds before it as fit."""

    def longest_first() -> Iterator[Request]:
        for start in range(len(rounds)):
            yield replace(first, messages=sum(rounds[start:], first.messages))

    *longer, shortest = longest_first()
    return next((one for one in longer if search.client.count(one) <= _CHAT_TOKENS), shortest)
