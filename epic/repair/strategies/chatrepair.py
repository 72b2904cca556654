"""ChatRepair (Xia and Zhang, 2023): one sample a call, in short conversations with feedback."""

from dataclasses import replace

from epic.core.registry import register
from epic.repair.prompt_builder import RepairPromptBuilder
from epic.repair.search import RepairSearch

CHAT_TRIES = 200
CHAT_LENGTH = 3


@register("strategy", "chatrepair")
def chatrepair(search: RepairSearch) -> None:
    tries = 0
    for builder, calls in search.each_round(CHAT_LENGTH, CHAT_TRIES):
        tries += _converse(search, builder, min(calls, CHAT_TRIES - tries))
        if search.plausible or tries == CHAT_TRIES:
            break
    for _ in range(CHAT_TRIES - tries):
        if not search.satisfied:
            search.ask(builder, replace(builder.multiplication(search.plausible), n=1), "multiplication")


def _converse(search: RepairSearch, builder: RepairPromptBuilder, most: int) -> int:
    """Return the number of tries made."""
    request = replace(builder.initiation(), n=1)
    for tries in range(1, most + 1):
        [sample] = search.sample(request, "initiation" if tries == 1 else "feedback")
        attempt = search.attempt(builder, request, sample)
        if search.plausible or not (longer := builder.feedback(request, sample, attempt)):
            break
        request = longer
    return tries
