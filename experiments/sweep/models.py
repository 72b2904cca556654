"""The models that a study uses: each is opened once, however many cells call it."""

from typing import Any

from epic.core.calls import Model
from epic.models.budget import Budget
from epic.models.factory import open_model
from epic.runs.settings import RunSettings


class Models:
    def __init__(self, *, check: bool = True) -> None:
        self._check = check
        self._models: dict[tuple[Any, ...], Model] = {}
        self._budgets: dict[tuple[Any, ...], Budget] = {}

    def get(self, settings: RunSettings) -> Model:
        key = (settings.model, settings.base_url, settings.context)
        if key not in self._models:
            self.budget(settings)
            self._models[key] = model = open_model(*key)
            if self._check:
                model.check()
        return self._models[key]

    def budget(self, settings: RunSettings) -> Budget:
        key = (settings.model, settings.base_url, settings.price_input, settings.price_output)
        if key not in self._budgets:
            self._budgets[key] = settings.budget()
        return self._budgets[key]

    def close(self) -> None:
        for model in self._models.values():
            model.close()
