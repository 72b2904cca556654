"""Tests patches for the bugs of BugsInPy and Defects4J, each on its own copy of its project."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace

from epic.core.errors import InputError, TaskError
from epic.core.suites import PatchVerdict
from epic.datasets.bugs.revisions import Revision
from epic.repair.codebase import Codebase
from epic.repair.search import Case
from epic.repair.settings import RepairSettings
from epic.repair.validators import CORES, ProjectValidator


class RevisionValidator:
    """For one search. A project is copied when it is first needed."""

    def __init__(self, revisions: Iterable[Revision], settings: RepairSettings) -> None:
        self._revisions, self._settings = {revision.id: revision for revision in revisions}, settings
        self._projects: dict[str, ProjectValidator] = {}
        self._stack = ExitStack()

    def case(self, bug_id: str) -> Case:
        return replace(self._project(bug_id).case(), id=bug_id)

    def check(self, bug_id: str, files: Mapping[str, bytes]) -> PatchVerdict:
        return self._project(bug_id).check(bug_id, files)

    def codebase(self, bug_id: str) -> Codebase:
        return self._project(bug_id).codebase(bug_id)

    def close(self) -> None:
        self._stack.close()

    def _project(self, bug_id: str) -> ProjectValidator:
        """One bug whose tests do not run here must not stop the others."""
        if bug_id not in self._projects:
            revision = self._revisions[bug_id]
            at = tuple(revision.at) if self._settings.location == "given" else ()
            settings = self._settings.model_copy(
                update={"test": revision.command(self._settings.test), "at": at}
            )
            try:
                with CORES:
                    root = self._stack.enter_context(revision.exported())
                    project = self._stack.enter_context(closing(ProjectValidator(root, settings)))
                    project.case()
            except InputError as error:
                raise TaskError(str(error)) from error
            self._projects[bug_id] = project
        return self._projects[bug_id]
