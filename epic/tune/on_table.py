"""Runs a whole tuning on a recorded table, in memory."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from epic.tune.settings import TuneSettings
from epic.tune.sizing import PASSES, USUAL_ITEMS
from epic.tune.splits import ROW_SHARES, by_function
from epic.tune.table import TableEvaluator, read_table
from epic.tune.trials import Trials
from epic.tune.tuner import Tuner


def tune_on_table(path: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the tuning's outcome, with the recommended row's genes as `best`."""
    settings = TuneSettings.parse(values)
    rows = read_table(path)
    evaluator = TableEvaluator(rows, settings.seed)
    groups = {item: item for item in evaluator.items}
    splits = by_function(groups, settings.seed, "item", "Record more items.", ROW_SHARES)
    typical = fmean(cell[0] for row in rows for cell in row.tokens)
    allowance = settings.allowance or PASSES * min(len(splits.training), USUAL_ITEMS) * max(typical, 1)
    tuner = Tuner(Trials(evaluator, settings.plugins()["fitness"]), splits, settings, allowance)
    outcome = tuner.run()
    return outcome | {"best": dict(tuner.chosen[0].settings)}
