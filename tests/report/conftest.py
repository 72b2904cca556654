"""Real runs against a scripted model, made once. Tests must not change them."""

import json
import shutil

import pytest

from tests.endpoint import serve
from tests.repair import kit as repairing
from tests.report.kit import HOSTILE
from tests.solve import kit as solving

OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


def _model(body):
    """Rewrites and code carry markup, and so does a wrong answer's value."""
    if solving.purpose(body) != "code":
        return [f"{text} {HOSTILE}" for text in solving.model(body)]
    return solving.model(body).replace("return None", f"return {HOSTILE!r}")


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    tasks = solving.write_tasks(folder / "tasks.jsonl", 8)
    tasks.write_text(tasks.read_text().replace('"add/0"', json.dumps(HOSTILE)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EPIC_VOCABULARY", "bytes")
        patch.delenv("OPENAI_API_KEY", raising=False)
        with serve(_model) as server:
            solving.solve(tasks, folder / "evolved", server, preset="paper", tests="auto", mutator="model")
        with serve(lambda body: solving.model(body, code="N - x")) as server:
            solving.solve(tasks, folder / "wrong", server, method="direct")
        with serve(lambda body: solving.model(body, code="x + N")) as server:
            solving.solve(tasks, folder / "right", server, method="direct")
        with serve(repairing.in_turn(["y = x * 1", "y = 1 + x", "y = x + 1"])) as server:
            repairing.repair(repairing.write_bugs(folder, 2), folder / "repaired", server, rounds=1)
    return folder


@pytest.fixture(scope="package")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE.split())
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a report, and fails the test if it asks for anything, or logs an error."""
    context, faults = browser.new_context(offline=True), []

    def visit(path):
        page = context.new_page()
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert faults == []
