"""What the terminal and the page say of a tuning of a user's own prompt."""

import json
import re
import shutil

import pytest

from epic.report import tune_errors, tune_findings
from epic.report.writing import write_report
from tests.endpoint import Raw, completion, serve
from tests.repair.kit import invoke
from tests.report.kit import HOSTILE, report
from tests.tune import labelled_kit as kit

QUICK = {"generations": 1, "population_size": 2}


def summary(default, winner, gain, saving, tunes="prompt", **more):
    """Each side is the number solved of 100, and the tokens of one call."""
    sides = {
        name: {
            "solved": solved,
            "tokens": 100 * tokens,
            "tokens_per_solved": 100 * tokens / solved,
            "errors": 0,
        }
        for name, (solved, tokens) in {"default": default, "winner": winner}.items()
    }
    test = sides | {"solved_gain": gain, "saving": saving, "payback": 77}
    found = {
        "improved": True,
        "winner": 1,
        "templates": [],
        "margin": None,
        "tuning_tokens": 5000,
        "test": test,
    }
    return {"tunes": tunes, "tasks": 100, **found, **more}


def lines(found):
    return {one.label: one.text for one in tune_findings.findings(found)}


@pytest.mark.parametrize("tunes", ["prompt", "solve", "repair"])
def test_no_saving_is_claimed_while_each_bill_rose(tunes):
    said = lines(summary((40, 50), (90, 100), [0.5, 0.4, 0.6], [0.11, 0.02, 0.2], tunes))
    assert list(said)[:5] == ["test", "default", "winner", "gain", "dearer"]
    assert "(90%), at 100 tokens a" in said["winner"] and said["dearer"].startswith("2.00 times")
    assert not re.search("saving|pays for itself", str(said))


def test_cheaper_calls_repay_a_tuning_whatever_they_get_right():
    said = lines(summary((40, 100), (80, 90), [0.4, 0.3, 0.5], [0.55, 0.4, 0.7]))
    assert said["saving"] == "10% of the tokens for each call"
    assert said["tuning"] == "5,000 tokens; it pays for itself after 500 calls"


def test_with_prices_the_bill_is_in_dollars():
    found = summary((80, 100), (80, 90), [0, -0.1, 0.1], [0.1, 0.05, 0.15])
    found["test"]["default"]["usd"], found["test"]["winner"]["usd"] = 0.002, 0.003
    said = lines(found)
    assert "90 tokens ($0.0000300) a call" in said["winner"] and "saving" not in said
    assert said["result"] == "the test does not show that the winner is better than the default"


def test_effects_and_a_withdrawal_are_stated():
    effects = [{"change": "added a rule", "points": 12.04, "error": 3.1, "tokens": 8.2}]
    found = summary((80, 50), (60, 40), [-0.2, -0.3, -0.1], [0.1, 0.05, 0.15], effects=effects)
    effect = lines(found)["effect"]
    assert effect == "+12.0 points (standard error 3.1), +8 tokens a call: added a rule"
    said = lines(found | {"improved": False, "withdrawn": "it was worse"})
    assert said["choice"] == "the default stands: it was worse"
    assert not {"winner", "effect"} & said.keys() and said["tuning"] == "5,000 tokens"


def test_a_tuning_without_a_test_split_says_so():
    found = {"improved": True, "templates": [], "margin": None, "tuning_tokens": 9}
    assert list(lines(found)) == ["test", "tuning"] and not lines({})


def row(label, reply, solved=False):
    trial = {"reply": reply, "solved": solved}
    return {"label": label, "default": trial}


def test_the_confusion_matrix_never_calls_a_rejected_reply_right():
    rows = [
        *(row("spam", "spam", True), row("spam", "It is not spam."), row("Spam", "spam, I think")),
        *(row("not spam", "SPAM."), row("not spam", "not spam", True), row("not spam", "Hard to say")),
        row("not spam", "not spam", True),
    ]
    classes, matrix = tune_errors.class_tables(rows, compared=False)
    assert [[cell.text for cell in cells[1:]] for cells in matrix.rows] == [["2", "1", "1"], ["1", "1", "1"]]
    assert classes.rows[1] == ["spam", 3, pytest.approx(1 / 3), 0.5, 0.4]
    assert tune_errors.class_tables([row(f"answer {n}", "") for n in range(9)], compared=False) == []


def fussy(body):
    """Refuses a temperature and the old name of the limit, and thinks for 1,500 tokens."""
    for name in ("temperature", "max_tokens"):
        if name in body:
            return Raw(400, {"error": {"message": f"Unsupported parameter: '{name}'.", "param": name}})
    room = body["max_completion_tokens"]
    said = completion(body, "" if room < 1500 else "even" if "item" in kit.said(body) else "Be brief.")
    thought = min(room, 1500)
    said["choices"][0]["finish_reason"] = "length" if room < 1500 else "stop"
    said["usage"]["completion_tokens"] += thought
    said["usage"]["total_tokens"] += thought
    said["usage"]["completion_tokens_details"] = {"reasoning_tokens": thought}
    return Raw(200, said)


@pytest.mark.slow
def test_the_use_line_has_the_fields_that_the_server_last_received(tmp_path):
    kit.write_data(tmp_path, 20)
    with serve(fussy) as server:
        sent = kit.tune(tmp_path, server, param=["top_p=0.5"], **QUICK)["sent_settings"]
    assert sent == {"max_completion_tokens": 1024 + 8192, "top_p": 0.5}
    assert sent in [{k: v for k, v in r.items() if k not in ("model", "messages")} for r in server.requests]
    said = invoke("resume", tmp_path / "run").stdout
    assert "sent with max_completion_tokens=9216 (8,192 of them for thinking), top_p=0.5\n" in said


def learner(body):
    """Says "even" until it sees worked examples. Then it is right, but for every tenth number."""
    numbers = re.findall(r"item (\d+)", kit.said(body))
    if len(numbers) < 3 or "<instruction>" in kit.said(body):
        return "even"
    return HOSTILE if int(numbers[-1]) % 10 == 0 else kit.knows(body)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    kit.write_data(folder, 120)
    with pytest.MonkeyPatch.context() as patch, serve(learner) as server:
        patch.setenv("EPIC_VOCABULARY", "bytes")
        assert kit.tune(folder, server, allowance=25_000)["improved"]
    return folder / "run"


@pytest.mark.slow
def test_the_terminal_and_the_page_state_the_same_findings_and_the_whole_change(tuned, tmp_path, visit):
    said = invoke("resume", tuned).stdout
    page = visit(write_report([tuned], tmp_path))
    stated = page.locator("#section-1 .findings div").all_inner_texts()
    assert len(stated) > 5 and all(" ".join(one.split()) in " ".join(said.split()) for one in stated)
    page.wait_for_selector(".panel .pair")
    before, after = page.locator("#section-2 .pair pre").all_inner_texts()
    assert kit.PROMPT.strip() in before and len(re.findall(r"item \d+", after)) > 1
    diff = said[said.index("+++ the winner\n") : said.index("\n\ntest ")].split("\n")[1:]
    for text, left_out in ((before, "+"), (after, "-")):
        assert "\n".join(line[1:] for line in diff if line[:1] != left_out) == text


@pytest.mark.slow
def test_the_rows_filter_to_the_broken_ones_and_open_to_both_replies(tuned, tmp_path, visit):
    rows = [json.loads(line) for line in (tuned / "tasks.jsonl").read_text().splitlines()]
    broken = [row for row in rows if row["default"]["solved"] and not row["solved"]]
    _, table = report(tmp_path, tuned)
    assert {row["Label"]: row["(no class)"] for row in table("confusion-winner")} == {
        "even": str(len(broken)),
        "odd": "0",
    }
    page = visit(tmp_path / "report.html")
    page.click('[data-only="broken"]')
    shown = page.locator("#table-test-rows [data-row]:visible")
    assert shown.all_inner_texts() == [row["task_id"] for row in broken] != []
    shown.first.click()
    texts = page.wait_for_selector("#table-test-rows .opened").query_selector_all("pre")
    assert [one.inner_text() for one in texts] == [broken[0]["input"]["Number"], "even", "even", HOSTILE]
    page.click('[data-only="fixed"]')
    assert not page.locator("#table-test-rows .opened").is_visible()
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.slow
def test_an_edited_template_is_not_shown_as_the_one_that_was_measured(tuned, tmp_path):
    run = shutil.copytree(tuned, tmp_path / "run")
    for path in run.glob("templates-*.toml"):
        path.write_text(path.read_text().replace("even or odd", "prime"))
    page = write_report([run]).read_text()
    assert "The winner&#39;s changes" in page and "The prompt</h2>" not in page
