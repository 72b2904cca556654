"""A recorded table of prompts by items, on which a whole tuning runs with no model."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from epic.core.errors import InputError
from epic.core.prompt import Prompt, Value
from epic.core.seeds import derive_seed
from epic.datasets.files import read_records
from epic.operators.genome import Genome
from epic.tune.evaluator import Evaluator, Pair
from epic.tune.workload import Trial

_as_samples = BeforeValidator(lambda cell: cell if isinstance(cell, list) else [cell])


class Row(BaseModel):
    """One prompt of a table. Each item has one number, or one for each of several samples."""

    genes: dict[str, Value]
    scores: list[Annotated[list[Annotated[float, Field(ge=0, le=1)]], _as_samples, Field(min_length=1)]]
    tokens: list[Annotated[list[Annotated[int, Field(ge=0)]], _as_samples, Field(min_length=1)]]


def read_table(path: Path) -> list[Row]:
    """Read a table from JSON Lines. The first row is the default prompt.

    Raises:
        InputError: A row is malformed, or differs from the first in its genes or its number of items.
    """
    rows: list[Row] = []
    for record in read_records(path):
        try:
            row = Row.model_validate(record.fields)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{record.place}: {problem['loc'][0]}: {problem['msg']}.") from None
        first = rows[0] if rows else row
        if row.genes.keys() != first.genes.keys() or not len(row.scores) == len(row.tokens) == len(
            first.scores
        ):
            raise InputError(
                f"{record.place}: each row needs the same genes, and a score and tokens for each item."
            )
        rows.append(row)
    if not rows:
        raise InputError(f"{path} has no rows.")
    return rows


class TableEvaluator(Evaluator):
    """A trial looks up one recorded sample. A prompt is valid if the table has its combination of genes."""

    def __init__(self, rows: Sequence[Row], seed: int) -> None:
        """The seed chooses which of an item's samples serves."""
        names = list(rows[0].genes)
        self.rows = {Prompt((), tuple((name, row.genes[name]) for name in names)): row for row in rows}
        self.items = [str(number) for number in range(len(rows[0].scores))]
        choices = {name: _ordered([row.genes[name] for row in rows]) for name in names}
        self.genome = Genome(next(iter(self.rows)), choices, places=())
        rng = Random(derive_seed(seed, "samples"))
        self._draws = [rng.random() for _ in self.items]

    def evaluate(self, pairs: Sequence[Pair], room: float) -> dict[Pair, Trial]:
        done = {}
        for prompt, item in pairs:
            row, number = self.rows[prompt], int(item)
            scores, tokens = row.scores[number], row.tokens[number]
            score, spent = (own[int(self._draws[number] * len(own))] for own in (scores, tokens))
            room -= spent
            if room < 0:
                break
            done[prompt, item] = Trial(score == 1, score, int(spent), graded=True)
        return done

    def accepts(self, prompt: Prompt) -> bool:
        return prompt in self.rows


def _ordered(values: Sequence[Value]) -> list[Value]:
    distinct = list(dict.fromkeys(values))
    return distinct if any(isinstance(value, str) for value in distinct) else sorted(distinct)
