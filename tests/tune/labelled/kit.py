"""Reads a prompt and rows as a tuning does, and runs single trials, with no search."""

import json
from types import SimpleNamespace

from epic.core.calls import Reply, Sample, Usage
from epic.tune.labelled.plan import LabelledPlan
from epic.tune.settings import TuneSettings

ROWS = [{"review": f"Kettle {n} boils", "gold": ("good", "bad")[n % 2]} for n in range(24)]


def model(reply="", truncated=False):
    """A client that always gives this reply."""
    answer = Reply((Sample(reply, truncated),), Usage(1, 1))
    return SimpleNamespace(can_prefill=False, is_small=False, in_process=False, ask=lambda *_: answer)


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def planned(folder, prompt="Good or bad?\n\n{review}", rows=ROWS, name="prompt.txt", **settings):
    """The splits and the workload. A prompt that is no string is saved as JSON."""
    path = folder / (name if isinstance(prompt, str) else "prompt.json")
    path.write_text(prompt if isinstance(prompt, str) else json.dumps(prompt))
    given = {"data": write_rows(folder / "rows.jsonl", rows), "label": "gold", "model": "m"} | settings
    plan, splits = LabelledPlan.read(str(path), TuneSettings.parse(given))
    return splits, plan.workload(splits, model(), None)


def sent(workload, item="data/1", template=None):
    """The messages of a trial, as pairs of role and text."""
    [request] = workload.requests(template or workload.default, item, model())
    return [(message.role, message.content) for message in request.messages]
