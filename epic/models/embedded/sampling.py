"""One sample in the making: how its next token is drawn, and when it ends."""

from concurrent.futures import Future

import numpy as np

from epic.core.calls import Request, Sample
from epic.models.embedded.chat import Chat
from epic.models.embedded.checkpoint import Floats

TOP_K = 64
TOP_P = 0.95


class Draft:
    def __init__(self, chat: Chat, request: Request, prompt: tuple[int, ...], number: int) -> None:
        self.prompt = prompt
        self.output: list[int] = []
        self.result: Future[Sample] = Future()
        self._chat, self._request = chat, request
        self._rng = np.random.default_rng([request.seed, number])

    def extend(self, logits: Floats) -> None:
        """Draw a token, and set `result` if that ends the sample."""
        token = self._draw(logits)
        self.output.append(token)
        ended = token in self._chat.end_ids
        text = self._chat.continuation(self.prompt[-1], self.output[:-1] if ended else self.output)
        if stops := [text.index(stop) for stop in self._request.stop if stop in text]:
            self.result.set_result(Sample(text[: min(stops)]))
        elif ended or len(self.output) >= self._request.max_tokens:
            self.result.set_result(Sample(text, truncated=not ended))

    def _draw(self, logits: Floats) -> int:
        if self._request.temperature == 0:
            return int(logits.argmax())
        count = min(TOP_K, len(logits))
        best = np.argpartition(logits, -count)[-count:]
        best = best[np.lexsort((best, -logits[best]))]
        mass = np.exp(
            (logits[best].astype(np.float64) - logits[best[0]]) / self._request.temperature
        ).cumsum()
        nucleus = mass[np.searchsorted(mass, TOP_P * mass[-1])]
        return int(best[np.searchsorted(mass, self._rng.random() * nucleus)])
