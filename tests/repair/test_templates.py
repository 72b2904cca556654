import json

import pytest

from epic import InputError
from epic.repair.templates import BUNDLED, Templates
from tests.endpoint import serve
from tests.repair.kit import asked, in_turn, invoke, repair, write_bugs
from tests.solve.kit import endpoint_options


def edited(tmp_path, old, new):
    text = BUNDLED.read_text()
    assert old in text
    (path := tmp_path / "mine.toml").write_text(text.replace(old, new, 1))
    return path


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "", "format = 1"),
        ("format = 1", "format = 2", "newer release"),
        ("bug:\\n{code}", "bug", r"\[initiation\]: \{code\} is missing in function mode"),
        ("{attempts}", "{atempts}", r'"attempts" has the unknown placeholder \{atempts\}'),
        ("samples = 50", "sample = 10", 'no setting "sample"'),
        ("samples = 50", "", 'setting "samples" is missing'),
        ("samples = 50", "samples = true", "samples should be a valid integer"),
        ("temperature = 1.0", "temperature = 9", "temperature should be less than"),
        ('"code:infill"', '"code:line"', "only in :infill or :function"),
        ("[feedback.settings]", "[feedback.options]", 'no table "options"'),
        ('function = "is_even"', "", 'example 1: the field "function" is missing'),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        Templates.load(edited(tmp_path, old, new))


def test_templates_survive_being_written(tmp_path):
    templates = Templates.load(edited(tmp_path, "repair tool.", '\\"tool\\" \\u007f \\\\ é 🙂'))
    (tmp_path / "again.toml").write_text(templates.to_toml(), encoding="utf-8")
    assert Templates.load(tmp_path / "again.toml") == templates != Templates.load()


def test_show_prompt_prints_what_is_sent_and_a_template_is_only_text(tmp_path):
    settings = BUNDLED.read_text().partition("[initiation.settings]")[2].partition("[improvement")[0]
    inert = "{code.__class__} {{ 7*7 }} {% raw %}"
    (mine := tmp_path / "mine.toml").write_text(
        f'format = 1\n[initiation.sections]\nlast = "{{failure}}"\nfirst = "{inert}\\n{{code}}"\n'
        f"[initiation.settings]{settings.replace('samples = 50', 'samples = 3')}"
    )
    bugs = write_bugs(tmp_path)
    with serve(in_turn(["y = x + 1"])) as server:
        options = ("--templates", mine, "--show-prompt", "--json", *endpoint_options(server))
        shown = json.loads(invoke("repair", bugs, *options).stdout)
        assert not server.requests
        repair(bugs, tmp_path / "run", server, templates=mine, patches=1)
    [body] = server.requests
    assert (shown["messages"], shown["n"]) == (body["messages"], 3)
    assert shown["prompt_tokens"] > 0
    assert asked(body).startswith(f"assert f(1) == 2\nreturned 0\n\n{inert}\n```python\ndef add_1")
    assert Templates.load(tmp_path / "run" / "templates.toml") == Templates.load(mine)
