"""One sample in the making: how its next token is drawn, and when it ends."""

from concurrent.futures import Future
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from epic.core.calls import Request, Sample
from epic.models.embedded.chat import Chat
from epic.models.embedded.checkpoint import Floats

TOP_K = 64
TOP_P = 0.95


class Prediction:
    """The logits of a next token. Drafts that agree so far share one, so its tokens are ranked once."""

    def __init__(self, logits: Floats) -> None:
        self.logits = logits

    def draw(self, temperature: float, rng: np.random.Generator) -> int:
        logits = self.logits
        if temperature == 0:
            return int(logits.argmax())
        best = self._likeliest
        mass = np.exp((logits[best].astype(np.float64) - logits[best[0]]) / temperature).cumsum()
        nucleus = mass[np.searchsorted(mass, TOP_P * mass[-1])]
        return int(best[np.searchsorted(mass, rng.random() * nucleus)])

    @cached_property
    def _likeliest(self) -> NDArray[np.intp]:
        count = min(TOP_K, len(self.logits))
        best = np.argpartition(self.logits, -count)[-count:]
        return best[np.lexsort((best, -self.logits[best]))]


class Draft:
    def __init__(self, chat: Chat, request: Request, prompt: tuple[int, ...], number: int) -> None:
        self.prompt = prompt
        self.longest = len(prompt) + request.max_tokens
        self.output: list[int] = []
        self.result: Future[Sample] = Future()
        self._chat, self._request = chat, request
        self._rng = np.random.default_rng([request.seed, number])

    def extend(self, prediction: Prediction) -> None:
        """Draw a token, and set `result` if that ends the sample."""
        token = prediction.draw(self._request.temperature, self._rng)
        self.output.append(token)
        ended = token in self._chat.end_ids
        text = self._chat.continuation(self.prompt[-1], self.output[:-1] if ended else self.output)
        if stops := [text.index(stop) for stop in self._request.stop if stop in text]:
            self.result.set_result(Sample(text[: min(stops)]))
        elif ended or len(self.output) >= self._request.max_tokens:
            self.result.set_result(Sample(text, truncated=not ended))
