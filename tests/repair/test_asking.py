"""Getting an edit out of a model that explains, runs on or is cut off, and the evidence that it is shown."""

import pytest

from epic.core.errors import InputError
from epic.models.endpoint.model import Endpoint
from epic.repair.replies import intent_of
from epic.runs.runner import replay
from tests.endpoint import serve
from tests.models.test_started_replies import START, owned_by, start_of
from tests.released.archives import sql
from tests.repair.kit import UNITTEST, asked, block, repair
from tests.repair.test_as_it_is import write
from tests.repair.test_explore import RATES, SHOP, TESTS, TRUE_FIX, in_order
from tests.solve.kit import rows

FIXED = "def rate(region):\n    return min(2, RATES[region])"
DIAGNOSIS = "The fault is elsewhere. " + "The rate of the south is three, where the test needs two. " * 6


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", **{"shop.py": SHOP, "rates.py": RATES, "test_shop.py": TESTS})


def starting(*replies):
    """A model on a server that continues started replies. It passes the probe, and then gives these."""
    answer = in_order(*replies)

    def reply(body):
        if "def total" not in str(body):
            return " counted them" if start_of(body) == START else "OK"
        return answer(body)

    return serve(reply, pages=owned_by("vllm"))


def about_the_bug(server):
    return [body for body in server.requests if "def total" in str(body)]


@pytest.mark.parametrize(
    ("reply", "asks", "declines"),
    [
        ("SHOW spare", True, False),
        ("Could you share `spare`?", True, False),
        ("I see nothing wrong in this code.", False, True),
        ("It is not here, but perhaps in spare_parts.", False, True),
        ("`rate` returns 3. You need to return 2.", False, False),
        (DIAGNOSIS, False, False),
        ("`add_item` looks correct.\nSHOW Cart.total", True, False),
        ("I need to see `parse_date` first.", True, False),
        ("This code is correct.", False, True),
        ("I don't see an error in this code.", False, True),
        ("The line `if key not in this_map` has the test reversed.", False, False),
        ("The loop looks correct, but `max_len` is off by one.", False, False),
        ("The bug is in `parse_date`: it has to provide a default of 0.", False, False),
        ("", False, False),
    ],
)
def test_what_a_reply_without_an_edit_wants(reply, asks, declines):
    assert intent_of(reply)[1:] == (asks, declines)


@pytest.mark.slow
@pytest.mark.parametrize(
    "first", [DIAGNOSIS, block("def rate(region):\n    return RATES[region]"), "So " * 2000]
)
def test_a_reply_that_changes_nothing_is_asked_for_its_edit_on_the_same_page(project, tmp_path, first):
    with serve(lambda body: TRUE_FIX if body["messages"][2:] else first) as server:
        assert repair(project, tmp_path / "run", server, test=UNITTEST)["solved"] == 1
    opening, *_, follow_up = (body["messages"] for body in server.requests)
    assert follow_up[:2] == opening and first.startswith(follow_up[2]["content"])
    assert "elsewhere" not in str(opening) and "Write the corrected function" in follow_up[3]["content"]


@pytest.mark.slow
def test_a_pages_first_reply_is_started_and_the_next_may_ask_for_code(project, tmp_path):
    with starting("return RATES[region]`\nWith: `return 0`", TRUE_FIX) as server:
        assert repair(project, tmp_path / "run", server, test=UNITTEST)["solved"] == 1
    first, second = about_the_bug(server)
    assert start_of(first) == "Replace: `" and "SHOW" not in str(first) and "n" not in first
    assert not start_of(second) and "SHOW" in asked(second) and "+    return 0" in asked(second)


@pytest.mark.slow
def test_a_replaced_line_counts_although_its_explanation_is_cut_off(project, tmp_path):
    with starting("RATES[region]`\n\nWith: `min(2, RATES[region])`\n\nThis " + "and so on " * 200) as server:
        assert repair(project, tmp_path / "run", server, test=UNITTEST)["solved"] == 1
    assert len(about_the_bug(server)) == 1


@pytest.mark.slow
def test_a_replaced_line_that_occurs_twice_is_tried_at_each_place(tmp_path):
    code = "def total(n):\n    if n < 0:\n        return 0\n    if n > 9:\n        return 0\n    return n\n"
    tests = (
        "import unittest\nfrom shop import total\n\n\nclass Test(unittest.TestCase):\n"
        "    def test_ends(self):\n        self.assertEqual([total(-1), total(12)], [0, 9])\n"
    )
    project = write(tmp_path / "twice", **{"shop.py": code, "test_shop.py": tests})
    with starting("return 0`\nWith: `return min(abs(n), 9)`") as server:
        assert repair(project, tmp_path / "run", server, test=UNITTEST)["solved"] == 1
    assert len(about_the_bug(server)) == 1
    assert rows(tmp_path / "run")[0]["samples"] == {"failing": 1, "plausible": 1}


@pytest.mark.slow
def test_a_model_in_the_process_offers_several_lines_for_one_prompt(project, tmp_path, monkeypatch):
    offers = ["no such line`\nWith: `x`"] * 2 + [
        f"RATES[region]`\nWith: `{new}`" for new in ("0", "min(2, RATES[region])")
    ]
    monkeypatch.setattr(Endpoint, "in_process", True)
    with starting(offers) as server:
        assert repair(project, tmp_path / "run", server, test=UNITTEST)["solved"] == 1
    assert [body["n"] for body in about_the_bug(server)] == [4]
    assert rows(tmp_path / "run")[0]["samples"] == {"invalid": 2, "failing": 1, "plausible": 1}


@pytest.mark.slow
def test_an_edit_that_is_cut_off_is_continued(project, tmp_path):
    whole = f"return RATES[region]`, which is too high.\n{block(FIXED)}"
    with starting(whole, whole[80:]) as server:
        assert repair(project, tmp_path / "run", server, test=UNITTEST, max_tokens=20)["solved"] == 1
    assert start_of(about_the_bug(server)[1]).endswith(whole[:80])
    assert rows(tmp_path / "run")[0]["samples"] == {"plausible": 1}
    assert replay(tmp_path / "run", None).summary["solved"] == 1


@pytest.mark.slow
def test_variables_are_shown_only_if_the_template_asks_and_never_with_a_secret(project, tmp_path):
    hidden = "hunter2", "a1B2" * 12, {"to": "postgres://me:pw@db"}
    lines = f"db_pass, blob, options = {hidden}\n        basket ="
    (project / "test_shop.py").write_text(TESTS.replace("basket =", lines))
    with serve(lambda body: TRUE_FIX) as server:
        repair(project, tmp_path / "plain", server, test=UNITTEST, describe="The south pays too much.")
        text = (tmp_path / "plain/templates.toml").read_text()
        (own := tmp_path / "own.toml").write_text(text.replace("The bug in words:", "Locals: {variables}."))
        repair(project, tmp_path / "own", server, test=UNITTEST, templates=own)
    plain, with_variables = map(asked, server.requests)
    assert "The south pays too much." in plain and "Locals" not in plain
    assert "Locals: basket = [4, 6]." in with_variables
    assert "basket = [4, 6]" not in str(sql(tmp_path / "plain", "SELECT value FROM records"))


@pytest.mark.parametrize("other", [{"strategy": "cigar"}, {"mode": "function"}])
def test_a_description_that_no_prompt_would_show_is_refused(project, tmp_path, other):
    with serve(lambda body: TRUE_FIX) as server, pytest.raises(InputError, match="--describe"):
        repair(project, tmp_path / "run", server, test=UNITTEST, describe="It is wrong.", **other)
