"""Search code cannot import hidden tests or true fixes, however indirectly."""

from fnmatch import fnmatch

import grimp

ANSWERS = ("epic.core.hidden", "epic.datasets.bugs.solved", "epic.datasets.bugs.swebench_answers")
ABOVE_THE_SEARCH = (
    # These read, make or report the answers.
    *(f"epic.{package}.*" for package in ("cli", "report", "experiments", "datasets", "bugs")),
    # These start jobs. Search code that imported one of them would itself be caught.
    *("epic", "epic.api", "epic.__main__"),
    # A job's own parts hold them, and hand the search a task without them.
    *(f"epic.*.{part}" for part in ("job", "patch_job", "plan", "sources", "costs", "results", "grading")),
    "epic.solve.escalation",
    "epic.repair.stored_bugs",
    "epic.repair.made_bug_validator",
    "epic.repair.issues.validators",
    # Tuning scores its training items by their tests.
    *(f"epic.tune.{workload}" for workload in ("solutions", "repairs", "issues")),
    # A training bug's fix may serve as a worked example for other functions.
    "epic.tune.repair_genome",
)
"""Every other module counts as search code, so a new one is covered without being named."""


def test_no_search_code_reaches_the_answers():
    graph = grimp.build_graph("epic", cache_dir=None)
    reaching = {module for answers in ANSWERS for module in graph.find_downstream_modules(answers)}
    assert "epic.solve.job" in reaching
    assert {
        one for one in reaching if not any(fnmatch(one, allowed) for allowed in ABOVE_THE_SEARCH)
    } == set()
