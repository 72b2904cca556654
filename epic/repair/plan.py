"""All that a repair works from. It is recorded, so a replay needs no other file."""

import tomllib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.seeds import digest
from epic.datasets.bugs.catalog import Benchmark, load_bugs
from epic.datasets.bugs.made import Checkout
from epic.datasets.bugs.solved import SolvedBug
from epic.datasets.files import read_records
from epic.datasets.ids import TaskIds
from epic.repair.made_bug_validator import MadeBugValidator
from epic.repair.settings import BENCHMARK_ONLY, NOT_FOR_MADE_BUGS, PROJECT_ONLY, RepairSettings
from epic.repair.stored_bugs import record_bugs, recorded_bugs
from epic.repair.templates import Templates
from epic.repair.validators import PROJECT, FunctionValidator, PatchValidator, ProjectValidator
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

    @property
    def ids(self) -> list[str]:
        return [PROJECT] if self.project else [solved.bug.id for solved in self.bugs]

    @property
    def location(self) -> str:
        if self.project:
            return "given" if self.settings.at else "found"
        return self.settings.location

    @classmethod
    def recorded(cls, store: RunStore, **changes: Any) -> Self:
        return cls.from_store(store, recorded_settings(store, changes))

    @classmethod
    def from_store(cls, store: RunStore, settings: RepairSettings) -> Self:
        plan: Any = store.get("run", "plan")
        templates = Templates.parse(tomllib.loads(plan["templates"]), str(store.folder))
        checkout = Checkout(**plan["checkout"]) if plan.get("checkout") else None
        typed = {"templates": templates, "bugs": recorded_bugs(store), "checkout": checkout}
        if checkout:
            settings = settings.model_copy(update={"test": settings.test or checkout.test})
        return cls(settings, **plan | typed)

    def record(self, store: RunStore) -> None:
        record_bugs(store, self.bugs)
        plan = {"name": self.name, "checksum": self.checksum, "project": self.project}
        checkout = self.checkout and asdict(self.checkout)
        store.put("run", "plan", plan | {"templates": self.templates.to_toml(), "checkout": checkout})

    def identity(self) -> dict[str, Any]:
        """What decides the results, but for the model's own identity."""
        return {
            "job": "repair",
            **self.settings.model_dump(exclude={*RepairSettings.ADJUSTABLE, "templates"}),
            "templates checksum": digest(self.templates.to_toml())[:16],
            "project checksum" if self.project else "bugs checksum": self.checksum,
        }

    @contextmanager
    def validator(self) -> Iterator[PatchValidator]:
        """For a recorded plan. Refuses a project that has changed."""
        bugs = [solved.bug for solved in self.bugs]
        if self.checkout:
            self.checkout.texts("Put it back, or give the run's command again.")
            with closing(MadeBugValidator(Path(self.checkout.folder), bugs, self.settings)) as made:
                yield made
            return
        if self.project is None:
            with closing(FunctionValidator(bugs, self.settings)) as functions:
                yield functions
            return
        if not Path(self.project).is_dir():
            raise InputError(
                f"{self.project} is gone. Give the run's command again, with the project's path."
            )
        with closing(ProjectValidator(Path(self.project), self.settings)) as validator:
            if validator.checksum != self.checksum:
                raise InputError(
                    f"{self.project} has changed since the run began. Undo that, or start a new repair."
                )
            validator.case()
            yield validator


def recorded_settings(store: RunStore, changes: dict[str, Any]) -> RepairSettings:
    return RepairSettings.parse(store.opening("settings") | changes)


@contextmanager
def prepare(source: str, settings: RepairSettings) -> Iterator[tuple[RepairPlan, PatchValidator]]:
    """Read the bugs, or copy the project and run its tests. No model is needed yet."""
    templates = Templates.load(settings.templates)
    root = expanded(source)
    if holds_instances(root):
        raise InputError(f"{source} holds SWE-bench instances. Name their git clones with --clones FOLDER.")
    benchmark = None if settings.test and root.is_dir() else load_bugs(source)
    if benchmark:
        plan = benchmark_plan(benchmark, settings, templates)
        with plan.validator() as ready:
            yield plan, ready
        return
    refuse(settings, BENCHMARK_ONLY, "a project")
    settings = settings.model_copy(update={"test": settings.test or "pytest -q"})
    root = root.resolve()
    with closing(ProjectValidator(root, settings)) as validator:
        plan = RepairPlan(settings, root.name, templates, validator.checksum, str(root))
        validator.case()
        yield plan, validator


def benchmark_plan(benchmark: Benchmark, settings: RepairSettings, templates: Templates) -> RepairPlan:
    checkout = benchmark.checkout
    refuse(settings, NOT_FOR_MADE_BUGS if checkout else PROJECT_ONLY, "a benchmark")
    bugs = _picked(benchmark, settings)
    if checkout:
        settings = settings.model_copy(update={"test": settings.test or checkout.test})
    checksum = digest(bugs, checkout.files) if checkout else digest(bugs)
    return RepairPlan(settings, benchmark.name, templates, checksum[:16], bugs=bugs, checkout=checkout)


def refuse(settings: RepairSettings, names: Sequence[str], kind: str) -> None:
    for name in (*names, "split"):
        value = getattr(settings, name)
        if value != RepairSettings.model_fields[name].default:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}. Leave it out.")


def holds_instances(path: Path) -> bool:
    """Whether it is a SWE-bench file."""
    if not path.is_file() or not {".json", ".jsonl"} & {suffix.lower() for suffix in path.suffixes}:
        return False
    return any(record.has("instance_id") for record in islice(read_records(path), 1))


def picked(ids: Sequence[str], settings: RepairSettings) -> list[str]:
    known = TaskIds(ids)
    wanted = {known.resolve(written, "--task") for written in settings.task}
    return [name for name in ids if not wanted or name in wanted][:: settings.every][: settings.limit]


def _picked(benchmark: Benchmark, settings: RepairSettings) -> list[SolvedBug]:
    wanted = set(picked([solved.bug.id for solved in benchmark.bugs], settings))
    bugs = [solved for solved in benchmark.bugs if solved.bug.id in wanted]
    if settings.location == "hidden":
        return [replace(solved, bug=replace(solved.bug, location=None)) for solved in bugs]
    return bugs
