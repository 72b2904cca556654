"""What providers do without a refusal: retire a model, ignore the temperature, or end a reply early."""

import re
from datetime import date, timedelta
from pathlib import Path

import pytest
from openai.types.shared import chat_model

from epic.core.calls import Sample
from epic.core.errors import InputError
from epic.models.reasoning import ThinkingLimits
from tests.endpoint import Raw
from tests.models.gateway_kit import running
from tests.models.services import Service
from tests.models.test_endpoint import ask, connect, counts, raw
from tests.models.test_endpoint_check import listing

ROOT = Path(__file__).parents[2]


def shutting_down(day):
    return listing({"id": "scripted", "shutdown_date": day and str(day)})


def test_a_model_that_was_shut_down_is_refused():
    pages = shutting_down("2020-02-03")
    with connect("x", pages=pages) as (model, _), pytest.raises(InputError, match="shut down on 2020-02-03"):
        model.check()


@pytest.mark.parametrize(
    ("day", "warned"), [(date.today() + timedelta(15), True), (None, False), ("?", False)]
)
def test_a_coming_shutdown_is_a_warning(caplog, day, warned):
    with connect("x", pages=shutting_down(day)) as (model, _):
        model.check()
    assert (f"shuts down on {day}" in caplog.text) == warned


def test_the_manual_names_no_model_that_openai_is_retiring():
    retiring = set(
        re.findall(r'"([^"\s]+)"', Path(chat_model.__file__).read_text().partition("Deprecated")[2])
    )
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    named = set(re.findall(r'(?:--model|--escalate|--rewriter|model ?=) ?"?(gpt-[\w.-]+)', pages))
    assert "gpt-5-mini" in retiring and named
    assert not named & retiring


@pytest.mark.parametrize(
    ("answer", "parameters", "calls"),
    [
        ("x", ["temperature"], 1),
        ("x", ["max_tokens"], 3),
        (Service(lambda body: "x", thinking=9, field="reasoning_content"), None, 3),
    ],
    ids=["honoured", "dropped by OpenRouter", "ignored while thinking"],
)
def test_seeds_share_a_reply_only_if_the_temperature_holds(tmp_path, answer, parameters, calls):
    pages = listing({"id": "scripted", "supported_parameters": parameters})
    with connect(answer, pages=pages) as (model, server):
        model.check()
        with running(tmp_path, model) as gateway:
            for number, seed in enumerate((0, 1, 2, 0)):
                part = gateway.within(gateway._ledger, seed, ThinkingLimits())
                part.account(str(number)).ask(ask(), "answer")
    assert len(server.requests) == calls


@pytest.mark.parametrize(
    ("response", "text"),
    [
        (raw("<think>Hm.</think>\n\nspam\nBecause"), "spam"),
        (raw("<think>\n\n</think>\n\nspam\nBecause"), "spam"),
        (raw("\n\n    return 1\nBecause", reasoning_content="Hm."), "    return 1"),
        (raw("\n\nspam\n", usage=counts(9, 9, completion_tokens_details={"reasoning_tokens": 5})), "spam"),
        (raw("\nspam"), ""),
    ],
)
def test_the_blank_lines_after_a_thought_do_not_meet_a_newline_stop(response, text):
    with connect(response) as (model, _):
        assert model.complete(ask(stop=("\n",), thinking=99)).samples == (Sample(text),)


def test_a_reply_that_met_its_reasoning_deadline_is_kept_as_cut_off():
    response = {
        "status": "incomplete",
        "incomplete_details": {"reason": "reasoning_deadline_exceeded"},
        "output": [{"type": "message", "content": [{"type": "output_text", "text": "return 1"}]}],
        "usage": {"input_tokens": 9, "output_tokens": 90, "output_tokens_details": {"reasoning_tokens": 87}},
    }
    with connect(Raw(200, response), api="responses") as (model, _):
        [sample] = model.complete(ask()).samples
    assert (sample.text, sample.truncated, sample.cut_thinking) == ("return 1", True, False)
