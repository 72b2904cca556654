"""Judges a finished search's patch by the tests that it never saw."""

import os
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from epic.core.errors import InputError, TaskError
from epic.core.seeds import digest
from epic.datasets.bugs import swebench
from epic.datasets.bugs.swebench_answers import InstanceAnswer, read_answers
from epic.repair.issues.environment import Files
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.validators import IssueValidator, instance_of, with_test
from epic.repair.issues.values import Issue
from epic.store.run import RunStore


def grade(
    plan: IssuePlan, issue: Issue, patch: Files, store: RunStore, validator: IssueValidator | None
) -> dict[str, Any]:
    """`resolved`, which is None if it cannot be told here, and a `remark`."""

    def compute() -> dict[str, Any]:
        assert validator  # A replay's store is read-only, and refuses to add a record.
        try:
            if plan.instances:
                resolved, remark = _instance(plan, issue, patch, validator)
                return {"resolved": resolved, "remark": remark}
            verdict = validator.judge(issue.id, patch)
        except (InputError, TaskError) as error:
            return {"resolved": None, "remark": str(error)}
        remark = "".join(f": {failure.test}" for failure in verdict.failures[:1])
        return {"resolved": verdict.status == "plausible", "remark": verdict.status + remark}

    if not patch:
        return {"resolved": False, "remark": "no patch"}
    return store.memo("grade", digest(issue.id, {path: data.hex() for path, data in patch.items()}), compute)


def _instance(
    plan: IssuePlan, issue: Issue, patch: Files, validator: IssueValidator
) -> tuple[bool | None, str]:
    """The true fix is run too, so that a test which cannot pass in this environment blames no patch."""
    assert plan.instances
    answer = read_answers(plan.instances).get(issue.id)
    if answer is None or not answer.fail_to_pass:
        return None, "the instance names no test that the fix must pass"
    passing = partial(_passing, plan, issue, answer, validator)
    possible = passing(None)
    if lacking := [test for test in answer.fail_to_pass if test not in possible]:
        return None, f"even the true fix does not pass {lacking[0]} with this test command"
    wanted = [test for test in (*answer.fail_to_pass, *answer.pass_to_pass) if test in possible]
    try:
        passed = passing(patch)
    except InputError:
        return False, "the tests do not start"
    if failed := [test for test in wanted if test not in passed]:
        return False, f"fails {len(failed)} of {len(wanted)} tests: {failed[0]}"
    unused = len(answer.fail_to_pass) + len(answer.pass_to_pass) - len(wanted)
    left_out = f"; {unused} do not pass here with the true fix" if unused else ""
    return True, (f"passes {len(wanted)} tests{left_out}")


def _passing(
    plan: IssuePlan, issue: Issue, answer: InstanceAnswer, validator: IssueValidator, patch: Files | None
) -> set[str]:
    """With the patch, or else with the true fix."""
    with validator.room, swebench.exported(instance_of(issue), Path(str(plan.clones))) as root:
        for path, data in (patch or {}).items():
            (root / path).write_bytes(data)
        for diff in filter(None, (answer.patch if patch is None else "", answer.test_patch)):
            _apply(diff, root)
        with validator.runner(root, with_test(plan.settings)) as runner:
            baseline = runner.baseline(coverage=False)
    failing = {name for failure in baseline.failures for name in _spellings(failure.test)}
    return {name for test in baseline.passing for name in _spellings(test)} - failing


def _spellings(test: str) -> tuple[str, ...]:
    """SWE-bench cuts pytest's names at a space, and has unittest's as `method (module.Class)`."""
    owner, _, method = test.rpartition(".")
    return test, test.partition(" ")[0], f"{method} ({owner})", f"{method} ({test})"


def _apply(diff: str, root: Path) -> None:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    variables["GIT_CEILING_DIRECTORIES"] = str(root.parent)
    data = diff.encode(errors="replace").removesuffix(b"\n") + b"\n"
    done = subprocess.run(["git", "apply"], cwd=root, env=variables, input=data, capture_output=True)
    if done.returncode:
        raise InputError(
            f"The instance's own patch does not apply: {done.stderr.decode(errors='replace')[:200]}"
        )
