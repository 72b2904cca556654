"""Compares the cells that `tuning` wrote: their results, the leads between them, and the mean ranks."""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import rankdata

from epic.experiments.benchmarks.labelled_data import SETS
from epic.stats.seeds_and_items import difference_over_seeds_and_items

Cell = dict[str, Any]
RANKED = ("epic", "random", "gepa", "mipro")
_ALL = "all sets"


def applies(method: str, name: str) -> bool:
    """MIPROv2 tunes a DSPy program, which the jobs with tests are not."""
    return method != "mipro" or name in SETS


def lead(pairs: Sequence[tuple[Cell, Cell]]) -> str:
    """Return how much more the first cells solve than the second, as text.

    With several seeds it has a paired 95% interval, which includes the variation between them. A function
    with all its bugs counts as one item.
    """
    if any(ours["groups"] != theirs["groups"] for ours, theirs in pairs):
        raise ValueError("Cells of one set and seed must have the same test items.")
    ours, theirs = ({seed: _by_group(pair[side]) for seed, pair in enumerate(pairs)} for side in (0, 1))
    found = difference_over_seeds_and_items(ours, theirs)
    if found is None:
        return f"{fmean(ours[0].values()) - fmean(theirs[0].values()):+.1%} (one seed)"
    return f"{found.value:+.1%} ({found.low:+.1%} to {found.high:+.1%})"


def _by_group(cell: Cell) -> dict[Hashable, float]:
    results: dict[Hashable, list[int]] = defaultdict(list)
    for group, solved in zip(cell["groups"].split(), cell["solved"], strict=True):
        results[group].append(int(solved))
    return {group: fmean(own) for group, own in results.items()}


def table(cells: Mapping[str, Cell], base: str = "epic") -> Iterator[str]:
    runs: dict[str, dict[str, dict[str, Cell]]] = defaultdict(lambda: defaultdict(dict))
    for key, cell in sorted(cells.items()):
        name, method, seed = key.split()
        if method == base:
            default = {"solved": cell["default_solved"], "tuning_tokens": 0}
            runs[name]["default"][seed] = cell | default | {"test": {"winner": cell["test"]["default"]}}
        runs[name][method][seed] = cell
    if len(runs) > 1:
        runs[_ALL] = _pooled(runs)
    ranks: dict[str, list[float]] = defaultdict(list)
    for name, methods in runs.items():
        ours = methods.get(base, {})
        for method, seeds in methods.items():
            pairs = [(ours[seed], cell) for seed, cell in seeds.items() if seed in ours and method != base]
            ahead = f"; {base} leads by {lead(pairs)}" if pairs else ""
            yield f"{name:8} {method:13} {_results(list(seeds.values()))}{ahead}"
        field = [method for method in RANKED if applies(method, name)]
        for seed in ours if name != _ALL else ():
            if all(seed in methods.get(method, ()) for method in field):
                solved = [methods[method][seed]["solved"].count("1") for method in field]
                for method, rank in zip(field, rankdata(np.negative(solved)), strict=True):
                    ranks[method].append(rank)
    for method, own in ranks.items():
        yield f"mean rank of {method}: {fmean(own):.2f} in {len(own)} runs"
    yield from _operators([cell for key, cell in cells.items() if key.split()[1] == base])


def _pooled(runs: Mapping[str, Mapping[str, Mapping[str, Cell]]]) -> dict[str, dict[str, Cell]]:
    """Join the sets' test items into one cell for each method and seed that every set has."""
    pooled: dict[str, dict[str, Cell]] = defaultdict(dict)
    for method, seeds in next(iter(runs.values())).items():
        for seed in seeds:
            cells = {name: own[method][seed] for name, own in runs.items() if seed in own.get(method, ())}
            if len(cells) == len(runs):
                pooled[method][seed] = {
                    "groups": " ".join(
                        f"{n}/{g}" for n, cell in cells.items() for g in cell["groups"].split()
                    ),
                    "solved": "".join(cell["solved"] for cell in cells.values()),
                    "tuning_tokens": fmean(cell["tuning_tokens"] for cell in cells.values()),
                    "test": {
                        "winner": {"tokens": sum(c["test"]["winner"]["tokens"] for c in cells.values())}
                    },
                }
    return pooled


def _operators(cells: Sequence[Cell]) -> Iterator[str]:
    records: dict[str, Counter[str]] = defaultdict(Counter)
    for record in (record for cell in cells for record in cell.get("operators", ())):
        records[record["name"]].update({name: record[name] for name in ("children", "survived", "led")})
    for name, counts in records.items():
        yield "{}: {children} children, {survived} survived, {led} led".format(name, **counts)


def _results(cells: Sequence[Cell]) -> str:
    solved, items = [cell["solved"].count("1") for cell in cells], sum(len(cell["solved"]) for cell in cells)
    tokens = sum(cell["test"]["winner"]["tokens"] for cell in cells) / items
    search = fmean(cell["tuning_tokens"] for cell in cells)
    return f"{sum(solved) / items:6.1%} {solved} at {tokens:,.0f} tokens an item, {search:,.0f} to search"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--base", default="epic", help="the method that the others are compared with")
    options = parser.parse_args(arguments)
    cells = {key: cell for file in options.files for key, cell in json.loads(file.read_text()).items()}
    print(*table(cells, options.base), sep="\n")


if __name__ == "__main__":
    main()
