"""The models that a study uses: each is opened once, however many cells call it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from epic.core.calls import Model
from epic.core.errors import InputError
from epic.experiments.sweep.sandbox_pool import SandboxPool
from epic.models.budget import Budget
from epic.models.factory import open_model
from epic.runs.settings import RunSettings

if TYPE_CHECKING:
    from epic.experiments.sweep.cluster import Cluster


class Models:
    def __init__(self, cluster: "Cluster | None" = None, *, check: bool = True) -> None:
        self._cluster, self._check = cluster, check
        self._models: dict[tuple[Any, ...], Model] = {}
        self._budgets: dict[tuple[Any, ...], dict[str, Budget]] = {}

    def get(self, settings: RunSettings) -> Model:
        key = (settings.model, settings.base_url, settings.context)
        if key not in self._models:
            self._models[key] = model = open_model(*key)
            if self._check:
                model.check()
            if self._cluster:
                self._models[key] = self._cluster.serving(model, settings.context)
        return self._models[key]

    def helpers(self, settings: RunSettings) -> dict[str, Model]:
        return {role: self.get(one) for role, one in settings.helpers().items()}

    def budgets(self, settings: RunSettings) -> dict[str, Budget]:
        roles = settings.roles()
        key = tuple((role, s.model, s.base_url, s.price_input, s.price_output) for role, s in roles.items())
        if key not in self._budgets:
            self._budgets[key] = settings.budgets()
        return self._budgets[key]

    def opened(self) -> list[Model]:
        return list(self._models.values())

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
        for model in self._models.values():
            model.close()


@contextmanager
def equipment(scheduler: str | None) -> Iterator[tuple[Models, SandboxPool]]:
    """On this machine, or on the workers of a Dask scheduler."""
    cluster = None
    if scheduler:
        if not find_spec("distributed"):
            raise InputError("--scheduler needs Dask. In a clone of EPiC, run `pip install '.[dask]'`.")
        from epic.experiments.sweep.cluster import Cluster

        cluster = Cluster(scheduler)
    elsewhere = cluster.run_tests if cluster else None
    with closing(Models(cluster)) as models, closing(SandboxPool(elsewhere)) as sandboxes:
        yield models, sandboxes
