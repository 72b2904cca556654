"""Tokens a second of the embedded runtime, or of OpenVINO GenAI on the same prompts.

OpenVINO is no dependency of the project: install `openvino-genai`, and name an 8-bit GGUF of the model.

With --workload, the processor time of fixed calls like those of a job, and a checksum of their replies. To
compare with another version, run this file with that version's folder as PYTHONPATH.
"""

import argparse
import hashlib
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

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


def openvino(gguf: str, chat: Chat, threads: int) -> Generate:
    genai, tensor = import_module("openvino_genai"), import_module("openvino").Tensor
    scheduler = genai.SchedulerConfig()
    scheduler.cache_size, scheduler.enable_prefix_caching = 1, True
    pipeline = genai.ContinuousBatchingPipeline(gguf, scheduler, "CPU", {"INFERENCE_NUM_THREADS": threads})

    def generate(requests: list[Request]) -> list[tuple[str, int]]:
        prompts = [chat.encode(request) for request in requests]
        configs = [genai.GenerationConfig(max_new_tokens=request.max_tokens) for request in requests]
        results = pipeline.generate([tensor(np.array([prompt], np.int64)) for prompt in prompts], configs)
        outputs = [result.m_generation_ids[0] for result in results]
        return [(chat.continuation(p[-1], o), len(o)) for p, o in zip(prompts, outputs, strict=True)]

    return generate


def tune_calls(data: Path) -> list[list[Request]]:
    """Two prompts with 8 examples each, on 32 items. A line of the file is a text, a tab and a label."""
    rows = [line.rsplit("\t", 1) for line in data.read_text("utf-8").splitlines()]
    calls = []
    for instruction, examples in ("Label the text.", rows[:8]), ("Which class is each text in?", rows[8:16]):
        shown = "".join(f"Text: {text}\nLabel: {label}\n\n" for text, label in examples)
        ask = (Message("user", instruction),)
        calls += [
            [Request(ask, 4, prefill=f"{shown}Text: {text}\nLabel:", stop=("\n",))] for text, _ in rows[16:48]
        ]
    return calls


def solve_calls() -> list[list[Request]]:
    """For each of 16 stubs a greedy call, and then one for 4 to 16 samples."""
    greedy = [replace(request, stop=("\ndef ", "\n```", "\nprint")) for request in stub_requests(16)]
    return [[r, replace(r, temperature=0.8, n=4 + 4 * (i % 4))] for i, r in enumerate(greedy)]


def repair_calls() -> list[list[Request]]:
    """Four prompts of about 300 to 2,000 tokens, with 8 samples each."""
    stubs = [problem.task.stub for problem in load_problems("humaneval").problems]
    files = ["".join(stubs[start:end]) for start, end in ((0, 2), (2, 8), (8, 18), (18, 36))]
    return [[Request((Message("user", f"Complete this file.\n\n{file}"),), 32, 0.8, 8)] for file in files]


def stub_requests(count: int) -> list[Request]:
    ask = (Message("user", "Write this Python function."),)
    problems = load_problems("humaneval").problems[:count]
    return [Request(ask, 48, prefill=f"```python\n{p.task.stub.rstrip()}") for p in problems]


def measure(name: str, items: list[list[Request]], workers: int) -> dict[str, object]:
    """Time workers that each take an item, and make its calls in turn."""
    with closing(EmbeddedModel(name)) as model, ThreadPoolExecutor(workers) as pool:
        model.complete(Request((Message("user", "Hello."),), 2))
        start = time.process_time()
        answered = pool.map(lambda calls: [model.complete(request) for request in calls], items)
        replies = [reply for item in answered for reply in item]
        seconds = time.process_time() - start
    texts = [[sample.text for sample in reply.samples] for reply in replies]
    return {
        "prompt_tokens": sum(reply.usage.prompt_tokens for reply in replies),
        "output_tokens": sum(reply.usage.output_tokens for reply in replies),
        "processor_seconds": round(seconds, 1),
        "replies": hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--openvino", metavar="GGUF")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--workload", choices=["tune", "solve", "repair"])
    parser.add_argument("--data", type=Path, help="Labelled text for the tune workload.")
    parser.add_argument("--workers", type=int, default=16)
    options = parser.parse_args()
    os.environ["EPIC_THREADS"] = str(options.threads)
    if options.workload == "tune" and not options.data:
        parser.error("--workload tune needs --data")
    if options.workload:
        calls = {"tune": lambda: tune_calls(options.data), "solve": solve_calls, "repair": repair_calls}
        print(json.dumps(measure(options.model, calls[options.workload](), options.workers)))
        return
    chat = Chat(files.read_checkpoint(files.locate(options.model)).vocabulary)
    generate = (
        openvino(options.openvino, chat, options.threads) if options.openvino else embedded(options.model)
    )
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
