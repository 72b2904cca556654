"""A small labelled set, and scripted models for it."""

import re

import epic

PROMPT = "Say whether the number is even or odd.\n\n{Number}\n"


def write_data(folder, count=70, text=None):
    """With fewer rows than the default, a tuning is cross-validated and so searches four times."""
    (folder / "prompt.txt").write_text(PROMPT)
    rows = "".join(f"item {n},{('even', 'odd')[n % 2]}\n" for n in range(count))
    (folder / "data.csv").write_text(text or f"Number,Parity\n{rows}")


def said(body):
    return "\n".join(message["content"] for message in body["messages"])


def knows(body):
    return ("even", "odd")[int(re.findall(r"item (\d+)", said(body))[-1]) % 2]


def needs_examples(body):
    """Right only once it has seen worked examples."""
    if "<instruction>" in said(body):
        return "Answer in one word."
    return knows(body) if len(re.findall(r"item \d+", said(body))) > 2 else "Hard to say."


def tune(folder, server, out="run", **settings):
    if not (folder / "data.csv").exists():
        write_data(folder)
    given = {"model": "scripted", "base_url": server.url, "cache": False, "label": "Parity"}
    given |= {"workers": 1} | settings  # A scripted model answers at once, so more threads only contend.
    return epic.tune_prompt(folder / "prompt.txt", folder / out, data=folder / "data.csv", **given)
