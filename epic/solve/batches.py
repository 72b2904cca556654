"""How many samples a call asks for, and how long each may be."""

from dataclasses import dataclass, replace

from epic.core.calls import Reply, Request
from epic.core.errors import AllowanceSpent
from epic.engine.individual import Individual
from epic.solve.prompt_builder import is_brief
from epic.solve.search import SolveSearch

OUTPUT_PER_PROMPT_TOKEN = 2
"""Times the generation: a task that needs a later one is unlikely to stop early, so its calls are larger."""
HEADROOM = 4
"""An endpoint's batch may run to this many times its expected length. A budget must reserve it all."""
_LEAST_HOSTED_LIMIT = 256


@dataclass
class _Lengths:
    """Of the replies to prompts of one style, in tokens."""

    least_limit: int
    expected: float
    """Until some have finished."""
    tokens: int = 0
    finished: int = 0

    @property
    def mean(self) -> float:
        return max(1.0, self.tokens / self.finished if self.finished else self.expected)

    @property
    def limit(self) -> int:
        return max(self.least_limit, round(2 * self.mean))

    def learn(self, request: Request, reply: Reply) -> None:
        cut = sum(sample.truncated for sample in reply.samples)
        self.tokens += max(0, reply.usage.output_tokens - cut * request.max_tokens)
        self.finished += len(reply.samples) - cut
        if cut > max(1, len(reply.samples) / 2):
            self.least_limit = 2 * request.max_tokens


class Sampler:
    """A prompt is paid for once a call, so the shorter its replies, the more are worth drawing at once."""

    def __init__(self, search: SolveSearch) -> None:
        self._search = search
        self._free, self._brief = _Lengths(least_limit=64, expected=48), _Lengths(least_limit=48, expected=24)
        self._billed_prompt = 0
        self._most = search.settings.samples

    def draw(self, individual: Individual) -> tuple[Request, Reply]:
        """The original prompt gets one answer, at temperature 0."""
        lengths = self._brief if is_brief(individual.prompt) else self._free
        request = (
            self._batch(individual, lengths) if individual.generation else self._search.request(individual)
        )
        reply = self._search.ask(request, "code")
        lengths.learn(request, reply)
        if not individual.generation and not request.prefill:
            # An endpoint repeats the stub, however brief its code. And only its bill gives an exact count.
            self._brief.expected = self._free.expected = reply.usage.output_tokens
            self._billed_prompt = reply.usage.prompt_tokens
        elif 0 < 0.9 * self._billed_prompt * request.n <= reply.usage.prompt_tokens and request.n > 1:
            self._most = 1  # This server charges for the prompt with every sample.
        return request, reply

    def _batch(self, individual: Individual, lengths: _Lengths) -> Request:
        search, settings = self._search, self._search.settings
        request = search.request(individual, settings.temperature)
        if request.prefill and settings.uses("trimming"):
            # A small model's long replies are mostly loops.
            request = replace(request, max_tokens=min(request.max_tokens, lengths.limit))
        prompt_tokens = search.client.count(request)
        wanted = OUTPUT_PER_PROMPT_TOKEN * individual.generation * (self._billed_prompt or prompt_tokens)
        count = min(self._most, round(wanted / lengths.mean))
        if len(search.tried) == 1 and search.standing(search.tried[0]) == 1:
            count = 1  # A second program mostly agrees with a first answer that passes, which settles it.
        if count > 1 and not request.prefill:
            limit = min(request.max_tokens, max(_LEAST_HOSTED_LIMIT, lengths.limit))
            count = min(count, max(request.max_tokens, HEADROOM * wanted) // limit)
            request = replace(request, max_tokens=limit)
        if search.room is not None:
            room = search.room - prompt_tokens
            if room < lengths.mean:
                raise AllowanceSpent("A reply of the usual length would be cut off.")
            # No more than surely fit, or the call would be split and its prompt paid for twice.
            count = min(count, room // request.max_tokens)
        return replace(request, n=max(1, min(count, search.tries_left or count)))
