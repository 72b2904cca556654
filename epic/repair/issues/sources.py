"""Reads reports: the user's own, SWE-bench instances, or those of the bugs that `epic bugs` made."""

from collections.abc import Sequence
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.seeds import digest
from epic.datasets.bugs import swebench
from epic.datasets.bugs.catalog import Benchmark, load_bugs
from epic.datasets.bugs.reports import read_report
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.templates import IssueTemplates
from epic.repair.issues.validators import project_copy, validator_of
from epic.repair.issues.values import Issue
from epic.repair.issues.verifying import require_crosshair
from epic.repair.plan import holds_instances, picked, refuse
from epic.repair.settings import BENCHMARK_ONLY, IssueSettings
from epic.repair.validators import PROJECT, project_checksum
from epic.runs.pool import ResourcePool
from epic.source.syntax import parse
from epic.source.textfile import TextFile

_PROJECT_ONLY = ("issue", "script")


def read_plan(source: str, settings: IssueSettings, pool: ResourcePool) -> IssuePlan:
    """Read the reports, and try the project's tests. No model is needed yet."""
    if settings.verify:
        require_crosshair()
    path, templates = expanded(source), IssueTemplates.load(settings.templates)
    if holds_instances(path):
        plan = _instances_plan(path, settings, templates)
    elif not (settings.issue and path.is_dir()) and (benchmark := load_bugs(source)):
        plan = bugs_plan(benchmark, settings, templates)
    else:
        refuse(settings, (*BENCHMARK_ONLY, "clones"), "a project")
        if not settings.issue:
            raise InputError(f"--strategy {settings.strategy} works from a bug report. Add --issue FILE.")
        root = path.resolve()
        issues, script = [Issue(PROJECT, read_report(settings.issue), root.name)], _script(settings.script)
        checksum = project_checksum(project_copy(root, settings, pool))
        plan = IssuePlan(settings, root.name, templates, checksum, issues, str(root), script)
    validator_of(plan, pool).check()
    return plan


def bugs_plan(benchmark: Benchmark, settings: IssueSettings, templates: IssueTemplates) -> IssuePlan:
    if (checkout := benchmark.checkout) is None:
        raise InputError(
            f"{benchmark.name} has no bug reports. Give a project with --issue, a file from `epic bugs`, "
            "or SWE-bench instances."
        )
    refuse(settings, (*_PROJECT_ONLY, "clones"), "a file of bugs")
    wanted = set(picked([solved.bug.id for solved in benchmark.bugs], settings))
    bugs = [solved for solved in benchmark.bugs if solved.bug.id in wanted]
    if silent := [solved.bug.id for solved in bugs if not solved.bug.report.strip()]:
        raise InputError(f'The bug {silent[0]} has no "report". Write one, or remove the bug.')
    issues = [Issue(solved.bug.id, solved.bug.report, Path(checkout.folder).name) for solved in bugs]
    checksum = digest(bugs, checkout.files)[:16]
    return IssuePlan(settings, benchmark.name, templates, checksum, issues, bugs=bugs, checkout=checkout)


def _instances_plan(path: Path, settings: IssueSettings, templates: IssueTemplates) -> IssuePlan:
    refuse(settings, _PROJECT_ONLY, "SWE-bench instances")
    if not settings.clones:
        raise InputError(f"{path} holds SWE-bench instances. Name their git clones with --clones FOLDER.")
    instances: Sequence[swebench.Instance] = swebench.read_instances(path)
    wanted = set(picked([instance.id for instance in instances], settings))
    issues = [Issue(i.id, i.report, i.repository, i.base_commit) for i in instances if i.id in wanted]
    clones = str(expanded(settings.clones).resolve())
    checksum = digest(issues)[:16]
    return IssuePlan(
        settings, path.name, templates, checksum, issues, instances=str(path.resolve()), clones=clones
    )


def _script(path: str | None) -> str | None:
    if path is None:
        return None
    try:
        text = TextFile.of(expanded(path).read_bytes()).text
    except OSError as error:
        raise InputError(f"Cannot read the script {path}: {error.strerror}. Give a Python file.") from None
    if not (tree := parse(text)) or not tree.body:
        raise InputError(f"{path} is empty or is not valid Python. Give a script that shows the bug.")
    return text
