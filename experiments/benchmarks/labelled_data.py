"""Public labelled sets, as files for `epic tune`. Each is read from a checkout of its repository."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

Rows = list[tuple[str, str]]
_TUNING_ROWS = 500
_BBH_TEST_ROWS = 100
TRANSFERS = (
    "balance_not_updated_after_bank_transfer",
    "beneficiary_not_allowed",
    "cancel_transfer",
    "declined_transfer",
    "failed_transfer",
    "pending_transfer",
    "transfer_fee_charged",
    "transfer_into_account",
    "transfer_not_received_by_recipient",
    "transfer_timing",
)
"""The ten classes of Banking77 that are about transfers."""


class LabelledSet(NamedTuple):
    instruction: str
    label: str
    repository: str
    """Its name on GitHub. The checkout's folder has the name's last part."""
    read: Callable[[Path], tuple[Rows, Rows]]
    """Takes the checkout, and returns the rows to tune on and the rows to test on."""
    metric: str = "contains"
    max_tokens: int | None = None
    """The limit on a reply, where the default for a classification would leave no room to reason."""


def _evoprompt(name: str, label: str, instruction: str, classes: str) -> LabelledSet:
    def rows(file: Path) -> Rows:
        lines = (line.rsplit("\t", 1) for line in file.read_text("utf-8").splitlines())
        return [(text, classes.split()[int(number)]) for text, number in lines]

    def read(checkout: Path) -> tuple[Rows, Rows]:
        folder = checkout / "data" / "cls" / name / "seed5"
        test = folder / "test.txt"  # TREC has none, so the tuner splits its test rows off.
        return rows(folder / "dev_500.txt"), rows(test) if test.exists() else []

    return LabelledSet(instruction, label, "beeevita/EvoPrompt", read)


def _banking(checkout: Path) -> tuple[Rows, Rows]:
    def rows(name: str) -> Rows:
        with (checkout / "banking_data" / name).open(encoding="utf-8", newline="") as table:
            return [(text.strip(), intent) for text, intent in csv.reader(table) if intent in TRANSFERS]

    return Random(0).sample(rows("train.csv"), _TUNING_ROWS), rows("test.csv")


def _bbh(task: str, instruction: str, metric: str, max_tokens: int | None = None) -> LabelledSet:
    def read(checkout: Path) -> tuple[Rows, Rows]:
        examples = json.loads((checkout / "bbh" / f"{task}.json").read_text("utf-8"))["examples"]
        rows = [(one["input"], one["target"]) for one in examples]
        return rows[:-_BBH_TEST_ROWS], rows[-_BBH_TEST_ROWS:]

    return LabelledSet(instruction, "answer", "suzgunmirac/BIG-Bench-Hard", read, metric, max_tokens)


SETS = {
    "agnews": _evoprompt(
        "agnews",
        "topic",
        "Classify the news article as World, Sports, Business or Tech.",
        "World Sports Business Tech",
    ),
    "trec": _evoprompt(
        "trec",
        "type",
        "Classify what the question asks for as Description, Entity, Expression, Human, Location or Number.",
        "Description Entity Expression Human Location Number",
    ),
    "sst-5": _evoprompt(
        "sst-5",
        "sentiment",
        "Classify the sentiment of the movie review as terrible, bad, okay, good or great.",
        "terrible bad okay good great",
    ),
    "banking": LabelledSet(
        f"Classify the customer's message as {', '.join(TRANSFERS[:-1])} or {TRANSFERS[-1]}.",
        "intent",
        "PolyAI-LDN/task-specific-datasets",
        _banking,
    ),
    "counting": _bbh("object_counting", "Count the objects. Answer with only the number.", "number"),
    "lies": _bbh("web_of_lies", "Answer the question with only Yes or No.", "contains", 256),
}


def read_set(checkouts: Path, name: str, test_rows: int | None = None) -> tuple[Rows, Rows]:
    """Return a set's rows to tune on and to test on. The arguments are as for `write_set`."""
    tuning, test = SETS[name].read(checkouts / SETS[name].repository.split("/")[1])
    return tuning, Random(0).sample(test, min(test_rows, len(test))) if test_rows else test


def write_set(
    checkouts: Path, name: str, folder: Path, test_rows: int | None = None
) -> tuple[Path, dict[str, str | int]]:
    """Write a set's prompt and rows.

    Args:
        checkouts: The folder that holds the repositories.
        name: One of `SETS`.
        folder: Where the files go.
        test_rows: How many test rows to draw, or None for all.

    Returns:
        The prompt's file, and the settings that name the data and the metric.
    """
    chosen = SETS[name]
    tuning, test = read_set(checkouts, name, test_rows)
    settings: dict[str, str | int] = {"label": chosen.label, "metric": chosen.metric}
    settings |= {"max_tokens": chosen.max_tokens} if chosen.max_tokens else {}
    folder.mkdir(parents=True, exist_ok=True)
    for setting, rows in (("data", tuning), ("test_data", test)):
        if not rows:
            continue
        with (path := folder / f"{name}-{setting}.csv").open("w", encoding="utf-8", newline="") as table:
            csv.writer(table).writerows([("text", chosen.label), *rows])
        settings[setting] = str(path)
    (prompt := folder / f"{name}.txt").write_text(f"{chosen.instruction}\n\n{{text}}\n")
    return prompt, settings
