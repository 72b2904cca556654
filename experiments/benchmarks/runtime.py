"""Tokens a second of the embedded runtime, and whether batching changes a reply."""

import argparse
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from epic.core.calls import Message, Request
from epic.datasets.catalog import load_problems
from epic.models.embedded import files
from epic.models.embedded.chat import Chat
from epic.models.embedded.model import EmbeddedModel

Generate = Callable[[list[Request]], list[tuple[str, int]]]
"""Answers requests together, with the text and the number of output tokens of each."""


def embedded(name: str) -> Generate:
    model = EmbeddedModel(name)
    model.check()

    def generate(requests: list[Request]) -> list[tuple[str, int]]:
        with ThreadPoolExecutor(len(requests)) as pool:
            return [(r.samples[0].text, r.usage.output_tokens) for r in pool.map(model.complete, requests)]

    return generate


def stub_requests(count: int) -> list[Request]:
    ask = (Message("user", "Write this Python function."),)
    problems = load_problems("humaneval").problems[:count]
    return [Request(ask, 48, prefill=f"```python\n{p.task.stub.rstrip()}") for p in problems]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch", type=int, default=8)
    options = parser.parse_args()
    os.environ["EPIC_THREADS"] = str(options.threads)
    chat = Chat(files.read_checkpoint(files.locate(options.model)).vocabulary)
    generate = embedded(options.model)
    requests = stub_requests(options.batch)

    def timed(batch: list[Request]) -> tuple[list[tuple[str, int]], float]:
        start = time.perf_counter()
        return generate(batch), time.perf_counter() - start

    generate([Request((Message("user", "Hello."),), 2)])
    together, seconds = timed(requests)
    # The prompts are now remembered, so these two time decoding.
    again, seconds_again = timed(requests)
    alone, seconds_alone = timed(requests[:1])
    alone += [generate([request])[0] for request in requests[1:]]
    tokens = sum(len(chat.encode(request)) for request in requests) + sum(count for _, count in together)
    figures = {
        "tokens": tokens,
        "all_tokens_per_second": round(tokens / seconds, 1),
        "decode_batch_per_second": round(sum(count for _, count in again) / seconds_again, 1),
        "decode_alone_per_second": round(alone[0][1] / seconds_alone, 1),
        "replies_changed_by_batching": sum(a != b for a, b in zip(together, alone, strict=True)),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
