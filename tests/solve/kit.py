"""Small tasks, and a scripted model that answers them by a hash of the request."""

import hashlib
import json
import re
import subprocess
import sys

import epic


def write_tasks(path, count, examples=True):
    with path.open("w") as file:
        for n in range(count):
            example = (
                f"\n\n    >>> add_{n}(1)\n    {n + 1}\n    >>> add_{n}(-1)\n    {n - 1}\n    " * examples
            )
            record = {
                "task_id": f"add/{n}",
                "entry_point": f"add_{n}",
                "prompt": f'def add_{n}(x):\n    """Take x, compute and return it plus {n}.{example}"""\n',
                "canonical_solution": f"    return x + {n}  # REFERENCE_MARKER\n",
                "test": f"def check(f):\n    assert f(7001) == 7001 + {n}, 'HIDDEN_MARKER'\n",
            }
            print(json.dumps(record), file=file)
    return path


def purpose(body):
    text = body["messages"][-1]["content"]
    starts = {
        "Write": "tests",
        "Rewrite": "rewrite",
        "Say": "mutation",
        "The": "reflection",
        "Programmers": "rewrite",
        "This": "reflection",
        "Complete": "code",
    }
    if "Complete this" in text or "```python\ndef" in text[:20] or "corrected version" in text:
        return "code"
    return starts.get(text.split()[0], "code")


def digest_of(body, *salt):
    return int(hashlib.sha256(json.dumps([body, salt], sort_keys=True).encode()).hexdigest()[:8], 16)


def chance(body, *salt):
    """Blind to the output limit, as a real model is. Timing decides which first calls get a lowered one."""
    return digest_of({name: value for name, value in body.items() if name != "max_tokens"}, *salt)


def model(body, code=None, tests=None, chance=chance):
    """`code` is the expression to return, with N for the task's number. By default one in ten is right."""
    n = int(re.search(r"add_(\d+)", json.dumps(body["messages"]))[1])
    if purpose(body) == "tests":
        return tests or f"```python\nassert add_{n}(2) == {n + 2}\nassert add_{n}(-2) == {n - 2}\n```"
    if purpose(body) == "code":
        code = code or ["x + N", *["abs(x) + N", "N - x", "None"] * 3][chance(body) % 10]
        expression = re.sub(r"\bN\b", str(n), code)
        return f"Here it is:\n```python\ndef add_{n}(x):\n    return {expression}\n```"
    return [
        f"This function takes a value, computes and returns it plus {n} (case {chance(body, i)})."
        for i in range(body.get("n", 1))
    ]


def solve(tasks, out, server, **settings):
    return epic.solve_tasks(
        tasks, out, **{"model": "scripted", "base_url": server.url, "cache": False, **settings}
    )


def rows(run, name="tasks.jsonl"):
    return [json.loads(line) for line in (run / name).read_text().splitlines()]


def command(*arguments):
    return [sys.executable, "-m", "epic", *map(str, arguments)]


def run_epic(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, check=False, **options)


def endpoint_options(server):
    return "--model", "scripted", "--base-url", server.url, "--no-cache"
