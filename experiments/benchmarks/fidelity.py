"""How closely the embedded 8-bit model follows the unquantised one, as transformers runs it in float32.

Both read the same HumanEval stubs and reference solutions, and their next-token predictions are compared.
Needs `torch` and `transformers`, which are no dependencies of the project.
"""

import argparse
import json
from importlib import import_module

import numpy as np
from scipy.special import log_softmax

from epic.core.calls import Message, Request
from epic.datasets.catalog import load_problems
from epic.models.embedded import files
from epic.models.embedded.chat import Chat
from epic.models.embedded.network import Network
from epic.models.embedded.prefixes import PromptReader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--tasks", type=int, default=8)
    options = parser.parse_args()
    torch, transformers = import_module("torch"), import_module("transformers")
    path = files.locate(options.model)
    checkpoint = files.read_checkpoint(path)
    chat, network = (
        Chat(checkpoint.vocabulary),
        Network(files.converted(path, checkpoint), checkpoint.shape, 2),
    )
    exact = transformers.AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32)
    ask = (Message("user", "Write this Python function."),)
    ours, theirs, reader = [], [], PromptReader(network)
    for problem in load_problems("humaneval").problems[: options.tasks]:
        start = len(chat.encode(Request(ask, 1, prefill=f"```python\n{problem.task.stub.rstrip()}"))) - 1
        tokens = chat.encode(Request(ask, 1, prefill=f"```python\n{problem.reference}"))
        reader.read(0, tuple(tokens[:start]))
        ours += [network.step([tokens[at]], [at])[0] for at in range(start, len(tokens))]
        with torch.no_grad():
            theirs += list(exact(torch.tensor([tokens])).logits[0, start:].numpy())
    q, p = log_softmax(np.array(ours), axis=1), log_softmax(np.array(theirs), axis=1)
    figures = {
        "positions": len(p),
        "same_top_token": round(float((p.argmax(1) == q.argmax(1)).mean()), 4),
        "mean_kl_divergence": round(float((np.exp(p) * (p - q)).sum(1).mean()), 5),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
