import pytest

from epic.core import registry


@pytest.fixture(autouse=True)
def own_metrics_are_forgotten(monkeypatch):
    """A metric that a test registers would otherwise show in other tests' help texts."""
    monkeypatch.setitem(registry._registered, "metric", registry.built_ins("metric"))
