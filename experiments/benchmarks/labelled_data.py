"""Labelled sets from a checkout of github.com/beeevita/EvoPrompt, as files for `epic tune`."""

import csv
from pathlib import Path
from random import Random
from typing import NamedTuple


class LabelledSet(NamedTuple):
    instruction: str
    label: str
    classes: tuple[str, ...]


SETS = {
    "agnews": LabelledSet(
        "Classify the news article as World, Sports, Business or Tech.",
        "topic",
        ("World", "Sports", "Business", "Tech"),
    ),
    "sst-5": LabelledSet(
        "Classify the sentiment of the movie review as terrible, bad, okay, good or great.",
        "sentiment",
        ("terrible", "bad", "okay", "good", "great"),
    ),
    "trec": LabelledSet(
        "Classify what the question asks for as Description, Entity, Expression, Human, Location or Number.",
        "type",
        ("Description", "Entity", "Expression", "Human", "Location", "Number"),
    ),
    "subj": LabelledSet(
        "Classify the sentence as subjective or objective.", "label", ("subjective", "objective")
    ),
}


def write_set(
    checkout: Path, name: str, folder: Path, test_rows: int | None = None
) -> tuple[Path, dict[str, str]]:
    """The prompt's file, and the settings that name the data. The test rows are drawn from test.txt."""
    chosen, settings = SETS[name], {"label": SETS[name].label, "metric": "contains"}
    folder.mkdir(parents=True, exist_ok=True)
    for setting, file, most in (("data", "dev_500.txt", None), ("test_data", "test.txt", test_rows)):
        if (source := checkout / "data" / "cls" / name / "seed5" / file).exists():
            lines = source.read_text("utf-8").splitlines()
            rows = (line.rsplit("\t", 1) for line in (Random(0).sample(lines, most) if most else lines))
            with (path := folder / f"{name}-{setting}.csv").open("w", encoding="utf-8", newline="") as table:
                labelled = ((text, chosen.classes[int(number)]) for text, number in rows)
                csv.writer(table).writerows([("text", chosen.label), *labelled])
            settings[setting] = str(path)
    (prompt := folder / f"{name}.txt").write_text(f"{chosen.instruction}\n\n{{text}}\n")
    return prompt, settings
