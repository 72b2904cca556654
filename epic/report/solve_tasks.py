"""Each task of `epic solve`: its lineage, its code and its failing visible tests."""

from collections.abc import Callable, Sequence
from itertools import chain, count

from epic.core.notices import counted
from epic.report import parts
from epic.report.blocks import Cell, Column, PageSection, Status
from epic.report.listing import listing
from epic.report.parts import Part
from epic.report.reading import Record, RunView
from epic.store.run import IndividualRecord

_STOPS = {
    "target": "all visible tests pass",
    "samples": "no samples left",
    "tries": "no tries left",
    "generations": "the last generation",
    "stalled": "no more gain",
    "repeating": "the samples kept making the same mistake",
    "settled": "more samples were unlikely to change the choice",
}
_COLUMNS: dict[Column, Callable[[Record], Cell]] = {
    Column("Result"): lambda r: Status(r["status"], True if r["status"] == "verified" else r["solved"]),
    Column("Visible tests", ","): lambda r: (
        f"{r['tests_passed']} of {len(r['tests'])}" if r["tests"] else "none"
    ),
    Column("Generation", ","): lambda r: r["generation"],
    Column("Calls", ","): lambda r: r["calls"],
    Column("Tokens", ","): lambda r: r["tokens"],
}


def tasks_section(runs: Sequence[RunView]) -> PageSection:
    caption = "Open a task for its prompts, their code and the visible tests that they fail."
    tasks = [(run, run.keys("problem") or list(run.results)) for run in runs]
    return PageSection("Tasks", [listing("task", caption, tasks, _COLUMNS, _details)])


def _details(run: RunView, task: str) -> list[Part]:
    result, individuals = run.results.get(task, {}), run.individuals(task)
    found, tests = [], result.get("tests", [])
    if result:
        facts = {
            "Hidden tests": None if result["solved"] is None or result["error"] else result["status"],
            "Visible tests": f"{len(tests)}, source: {result['tests_from']}" if tests else "none",
            "Written by": result["model"] if run.identity.get("escalate") else None,
            "Found by": None if result["error"] else result["found_by"],
            "Ended by": _STOPS.get(result["stop_reason"], result["stop_reason"]),
            "Error": result["error"],
        }
        found.append(parts.facts(facts))
    if individuals:
        found.append(parts.lineage((_node(one, tests) for one in individuals), result.get("individual")))
        if result.get("prompt") and all(
            one.evidence.get("completion") != result["completion"] for one in individuals
        ):
            found.append(
                parts.code("Returned code: another sample of the chosen prompt", result["completion"])
            )
    elif result.get("prompt"):
        found += [parts.code("Prompt", result["prompt"]), parts.code("Code", result["completion"])]
    if sent := result.get("messages"):
        found.append(parts.folded("All that was sent", [parts.code(m["role"], m["content"]) for m in sent]))
    if tests:
        found.append(parts.folded("All visible tests", [parts.code("", "\n".join(tests))]))
    return found


def _node(individual: IndividualRecord, tests: Sequence[str]) -> Part:
    evidence = individual.evidence
    outcomes = evidence.get("outcomes", ())
    # An unfinished task's tests are not on record yet.
    names = chain(tests, (f"test {number}" for number in count(len(tests) + 1)))
    failing = [
        (name, ": ".join(filter(None, (outcome["status"], outcome.get("detail")))))
        for outcome, name in zip(outcomes, names, strict=False)
        if outcome["status"] != "passed"
    ]
    remarks = (
        f"passes {len(outcomes) - len(failing)} of {counted(len(outcomes), 'visible test')}"
        if outcomes
        else "",
        f"{evidence['tokens']:,} tokens" if evidence.get("tokens") else "no new call",
        f"the best of {evidence['samples']} samples" if evidence.get("samples", 1) > 1 else "",
        f"temperature {evidence['temperature']:g}" if evidence.get("temperature") else "",
        "the reply was cut off" if evidence.get("truncated") else "",
    )
    shown = [parts.code("Code", evidence.get("completion", ""))]
    if failing:
        shown.append(parts.failures("Failing visible tests", failing))
    fitness = individual.fitness if outcomes else None
    return parts.node(individual, fitness, ", ".join(filter(None, remarks)), shown)
