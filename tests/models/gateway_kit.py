"""A scripted model that keeps its own bill, and a gateway on real stores."""

import threading
from contextlib import contextmanager

from epic.core.calls import Message, Reply, Request, Sample, Usage
from epic.core.errors import CallFailed
from epic.models.gateway import Budget, Gateway, RetryPolicy
from epic.store.run import RunStore

QUICK = RetryPolicy(tries=3, first_delay=0.001, max_delay=0.004, max_retry_after=5)
UNCAPPED = Budget()


def request(name="a", max_tokens=50, **settings):
    """Its prompt is 60 tokens. With the defaults it reserves 120, and costs 100."""
    return Request((Message("user", str(name).ljust(60)),), max_tokens, **settings)


class Scripted:
    """A character of prompt is a token, and a sample takes 40 if it may. `script` may raise or block."""

    identity = "scripted"
    can_prefill = is_small = in_process = True

    def __init__(self, script=lambda request: None, *, context=None, most_samples=99, silent=False):
        self.script, self.context, self.most_samples, self.silent = script, context, most_samples, silent
        self.requests = []
        self.bill = Usage()
        self.lock = threading.Lock()

    @property
    def adaptations(self):
        return {}

    def count(self, request):
        return sum(len(message.content) for message in request.messages)

    def bound(self, request):
        return self.count(request) + 10

    def complete(self, request):
        self.requests.append(request)
        n, length = min(request.n, self.most_samples), min(request.max_tokens, 40)
        usage = Usage(self.count(request), n * length)
        try:
            scripted = self.script(request)
        except CallFailed as failure:
            self.charge(usage if failure.billed else Usage())
            raise
        self.charge(scripted.usage if scripted else usage)
        name = request.messages[0].content.strip()
        samples = tuple(Sample(f"{name} {request.seed} {index}", length < 40) for index in range(n))
        return scripted or Reply(samples, Usage(1, 1, estimated=True) if self.silent else usage)

    def charge(self, usage):
        with self.lock:
            self.bill += usage


def in_turn(*steps):
    """A script that raises or returns each step once, and then lets every call through."""
    remaining = iter(steps)

    def script(request):
        step = next(remaining, None)
        if isinstance(step, BaseException):
            raise step
        return step

    return script


@contextmanager
def running(folder, model, budget=UNCAPPED, cache=None, retries=QUICK):
    """Start or resume the run in `folder`; with no model, replay it."""
    with RunStore.start(folder, {}) if model else RunStore.open(folder, read_only=True) as store:
        yield Gateway(model, store.ledger, cache, budget, retries)


def ask(gateway, name="a", **settings):
    return gateway.account(str(name)).ask(request(name, **settings), "code")
