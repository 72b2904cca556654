"""All that a repair works from. It is recorded, so a replay needs no other file."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.seeds import digest
from epic.core.settings import flag
from epic.datasets.bugs import revisions
from epic.datasets.bugs.catalog import Benchmark, load_bugs
from epic.datasets.bugs.made import Checkout
from epic.datasets.bugs.revisions import Revision
from epic.datasets.bugs.solved import SolvedBug
from epic.datasets.files import read_records
from epic.datasets.ids import TaskIds
from epic.repair.made_bug_validator import MadeBugValidator
from epic.repair.revision_validator import RevisionValidator
from epic.repair.settings import (
    BENCHMARK_ONLY,
    EXPLORE,
    NOT_FOR_MADE_BUGS,
    PROJECT_ONLY,
    PatchSettings,
    RepairSettings,
)
from epic.repair.stored_bugs import record_bugs, recorded_bugs
from epic.repair.templates import Templates
from epic.repair.validators import PROJECT, FunctionValidator, PatchValidator, ProjectValidator
from epic.runs.identity import settings_identity
from epic.runs.pool import ResourcePool
from epic.source.trees import tree_digest
from epic.store.run import RunStore


@dataclass(frozen=True)
class RepairPlan:
    settings: RepairSettings
    name: str
    templates: Templates
    checksum: str
    project: str | None = None
    """Its folder. None for a benchmark."""
    bugs: Sequence[SolvedBug] = ()
    checkout: Checkout | None = None
    """The healthy project, for a benchmark that `epic bugs` made."""
    revisions: Sequence[Revision] = ()
    """The bugs of BugsInPy or Defects4J."""

    def __post_init__(self) -> None:
        if self.settings.strategy == EXPLORE and not (self.project or self.checkout or self.revisions):
            # A lone program has nothing to explore.
            object.__setattr__(self, "settings", self.settings.model_copy(update={"strategy": "cigar"}))

    @property
    def ids(self) -> list[str]:
        return [PROJECT] if self.project else [s.bug.id for s in self.bugs] + [r.id for r in self.revisions]

    @property
    def location(self) -> str:
        if self.project:
            return "given" if self.settings.at else "found"
        return self.settings.location

    @classmethod
    def recorded(cls, store: RunStore, **changes: Any) -> Self:
        return cls.from_store(store, RepairSettings.recorded(store.opening("settings"), **changes))

    @classmethod
    def from_store(cls, store: RunStore, settings: RepairSettings) -> Self:
        plan: Any = store.get("run", "plan")
        templates = Templates.parse(tomllib.loads(plan["templates"]), str(store.folder))
        checkout = Checkout(**plan["checkout"]) if plan["checkout"] else None
        typed = {"templates": templates, "bugs": recorded_bugs(store), "checkout": checkout}
        typed["revisions"] = [Revision(**fields) for fields in plan["revisions"]]
        if checkout:
            settings = settings.model_copy(update={"test": settings.test or checkout.test})
        return cls(settings, **plan | typed)

    def record(self, store: RunStore) -> None:
        record_bugs(store, self.bugs)
        plan: dict[str, Any] = {"name": self.name, "checksum": self.checksum, "project": self.project}
        plan |= {"revisions": list(map(asdict, self.revisions))}
        checkout = self.checkout and asdict(self.checkout)
        store.put("run", "plan", plan | {"templates": self.templates.to_toml(), "checkout": checkout})

    def identity(self) -> dict[str, Any]:
        return {
            "job": "repair",
            **settings_identity(self.settings),
            "templates checksum": digest(self.templates.sent_by(self.settings.strategy).to_toml())[:16],
            "project checksum" if self.project else "bugs checksum": self.checksum,
        }

    def without_locations(self) -> Self:
        return replace(self, bugs=_hidden(self.bugs))

    def true_fix(self, bug_id: str) -> Mapping[str, str | None]:
        """The syntax tree of each file with the true fix, if that is known."""
        own = {s.bug.path: tree_digest(s.bug.path, s.fix) for s in self.bugs if s.bug.id == bug_id}
        return next((revision.fix for revision in self.revisions if revision.id == bug_id), own)

    @contextmanager
    def validator(self, pool: ResourcePool) -> Iterator[PatchValidator]:
        """Where patches are tested. Searches with the same settings share a project's copy."""
        bugs = [solved.bug for solved in self.bugs]
        if self.checkout:
            key = digest(self.checksum, _sharing(self.settings))
            with pool.borrowed(key, partial(MadeBugValidator, self.checkout, bugs, self.settings)) as made:
                yield made
        elif self.revisions:
            with closing(RevisionValidator(self.revisions, self.settings)) as own:
                yield own
        elif self.project:
            with _project_validator(Path(self.project), self.settings, pool) as validator:
                if validator.checksum != self.checksum:
                    raise InputError(
                        f"{self.project} has changed since the run began. Undo that, or start a new repair."
                    )
                yield validator
        else:
            yield FunctionValidator(bugs, self.settings, pool.sandbox)

    def check(self, pool: ResourcePool) -> None:
        """Run the project's tests, and raise InputError for whatever would spoil every search."""
        with self.validator(pool) as validator:
            if self.project:
                validator.case(PROJECT)


def read_plan(source: str, settings: RepairSettings, pool: ResourcePool) -> RepairPlan:
    """Read the bugs, or copy the project and run its tests. No model is needed yet."""
    templates = Templates.load(settings.templates)
    sent = templates.sent_by(settings.strategy).prompts
    shown = sent[EXPLORE].text if EXPLORE in sent and settings.mode == "auto" else ""
    if settings.describe and "{report}" not in shown:
        raise InputError(
            "No prompt would show --describe. It needs the default --strategy and --mode, and {report} in a "
            "section under [explore.sections] of the templates."
        )
    settings = settings.model_copy(update={"keeps_locals": "{variables}" in shown})
    root = expanded(source)
    if holds_instances(root):
        raise InputError(f"{source} holds SWE-bench instances. Name their git clones with --clones FOLDER.")
    if (numbers := revisions.bug_numbers(root)) is not None:
        plan = _revisions_plan(root, numbers, settings, templates)
    elif benchmark := None if settings.test and root.is_dir() else load_bugs(source):
        plan = benchmark_plan(benchmark, settings, templates)
    else:
        refuse(settings, BENCHMARK_ONLY, "a project")
        settings, root = settings.model_copy(update={"test": settings.command}), root.resolve()
        with _project_validator(root, settings, pool) as validator:
            plan = RepairPlan(settings, root.name, templates, validator.checksum, str(root))
    plan.check(pool)
    return plan


def _project_validator(
    root: Path, settings: RepairSettings, pool: ResourcePool
) -> AbstractContextManager[ProjectValidator]:
    if not root.is_dir():
        raise InputError(f"{root} is gone. Give the run's command again, with the project's path.")
    return pool.borrowed(digest(str(root), _sharing(settings)), partial(ProjectValidator, root, settings))


def _sharing(settings: RepairSettings) -> dict[str, Any]:
    return settings.model_dump(exclude={"seed", *settings.ADJUSTABLE} - {"keeps_locals"})


def benchmark_plan(benchmark: Benchmark, settings: RepairSettings, templates: Templates) -> RepairPlan:
    checkout = benchmark.checkout
    refuse(settings, NOT_FOR_MADE_BUGS if checkout else PROJECT_ONLY, "a benchmark")
    refuse(settings, ("repository",), "this benchmark")
    bugs = _picked(benchmark, settings)
    if checkout:
        settings = settings.model_copy(update={"test": settings.test or checkout.test})
    checksum = digest(bugs, checkout.files) if checkout else digest(bugs)
    return RepairPlan(settings, benchmark.name, templates, checksum[:16], bugs=bugs, checkout=checkout)


def _revisions_plan(
    folder: Path, numbers: Sequence[str], settings: RepairSettings, templates: Templates
) -> RepairPlan:
    refuse(settings, NOT_FOR_MADE_BUGS, "a benchmark")
    if not settings.repository:
        raise InputError(
            f"{folder} lists a project's bugs. Name that project's git clone with --repository FOLDER."
        )
    if not numbers:
        raise InputError(f"{folder} holds no bug. Check the path.")
    clone = expanded(settings.repository).resolve()
    bugs = [revisions.read(folder, number, clone, settings.test) for number in picked(numbers, settings)]
    checksum = digest([replace(bug, clone="") for bug in bugs])[:16]
    return RepairPlan(settings, folder.resolve().name, templates, checksum, revisions=bugs)


def refuse(settings: PatchSettings, names: Sequence[str], kind: str) -> None:
    for name, default in settings.defaults().items():
        if name in (*names, "split") and getattr(settings, name) != default:
            raise InputError(f"{flag(name)} does not apply to {kind}. Leave it out.")


def holds_instances(path: Path) -> bool:
    """Whether it is a SWE-bench file."""
    if not path.is_file() or not {".json", ".jsonl"} & {suffix.lower() for suffix in path.suffixes}:
        return False
    return any(record.has("instance_id") for record in islice(read_records(path), 1))


def picked(ids: Sequence[str], settings: PatchSettings) -> list[str]:
    known = TaskIds(ids)
    wanted = {known.resolve(written, "--task") for written in settings.task}
    return [name for name in ids if not wanted or name in wanted][:: settings.every][: settings.limit]


def _picked(benchmark: Benchmark, settings: RepairSettings) -> list[SolvedBug]:
    wanted = set(picked([solved.bug.id for solved in benchmark.bugs], settings))
    bugs = [solved for solved in benchmark.bugs if solved.bug.id in wanted]
    return _hidden(bugs) if settings.location == "hidden" else bugs


def _hidden(bugs: Sequence[SolvedBug]) -> list[SolvedBug]:
    return [replace(solved, bug=replace(solved.bug, location=None)) for solved in bugs]
