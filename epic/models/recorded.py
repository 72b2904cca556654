"""What a model says about itself and about prompts, asked once and then read from the ledger."""

from collections.abc import Callable
from typing import Any

from epic.core.calls import Model, Request
from epic.core.errors import InputError
from epic.core.ledger import Ledger
from epic.core.seeds import digest


class RecordedModel:
    """Searches decide by these answers, so they must not change with a server or a tokenizer."""

    def __init__(self, model: Model | None, ledger: Ledger, probe_prefill: Callable[[Model], bool]) -> None:
        """`probe_prefill` makes the calls that show whether a server continues a started reply."""
        self._probe_prefill = probe_prefill
        self._model = model
        self._ledger = ledger
        self._traits: dict[str, Any] | None = None

    @property
    def can_prefill(self) -> bool:
        known = self._trait("can_prefill")
        if known is None:
            known = self._fact("continues replies", "a started reply", self._probe_prefill)
        return bool(known)

    @property
    def is_small(self) -> bool:
        return bool(self._fact("is small", "the model's size", lambda model: model.is_small))

    @property
    def in_process(self) -> bool:
        return bool(self._fact("in process", "where the model runs", lambda model: model.in_process))

    @property
    def context(self) -> int | None:
        context: int | None = self._trait("context")
        return context

    def count(self, request: Request) -> int:
        prompt = digest([(message.role, message.content) for message in request.messages], request.prefill)
        return int(self._fact(f"count {prompt}", "a prompt's length", lambda model: model.count(request)))

    def live(self, wanted: str) -> Model:
        """The model itself, for something that the ledger lacks."""
        if self._model is None:
            raise InputError(
                f"The run has no record of {wanted}, and a replay uses no model. "
                "If it is unfinished, use `epic resume`; if not, use the release of EPiC that made it."
            )
        return self._model

    def _trait(self, name: str) -> Any:
        if self._traits is None:
            self._traits = self._fact("model", "any call", _first_traits)
        return self._traits[name]

    def _fact(self, name: str, wanted: str, learn: Callable[[Model], Any]) -> Any:
        known = self._ledger.fact(name)
        return self._ledger.establish(name, learn(self.live(wanted))) if known is None else known


def _first_traits(model: Model) -> dict[str, Any]:
    """`can_prefill` is None where a server offers it, since only a probe can tell whether it works."""
    offered_by_server = model.can_prefill and not model.in_process
    return {"can_prefill": None if offered_by_server else model.can_prefill, "context": model.context}
