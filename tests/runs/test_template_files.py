import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from epic import InputError
from epic.core.prompt import Demonstration, Prompt, Section
from epic.repair.issues.templates import IssueTemplates
from epic.repair.templates import Example, Templates
from epic.runs.template_files import template_text
from epic.runs.templates import TemplateKind
from epic.solve.template import BUNDLED_FORMS, Template

ANY_PROMPT = TemplateKind({"": ()}, None, {}, Path())
TEXTS = st.text() | st.text("\r\n\t \"'\\\x00\x7f\u2028é🙂")


@given(TEXTS, TEXTS)
@example("a\r\nb\n", '\n"""\\\n  x\n"')
def test_any_text_and_any_name_survive_a_file(text, name):
    prompt = Prompt((Section(name, text),), (("stop", text),), (Demonstration(name, ((name, text),), text),))
    assert ANY_PROMPT.parse("p", tomllib.loads(template_text({"p": prompt}))["p"], "") == prompt


@pytest.mark.parametrize(
    "templates",
    [
        Templates.load(),
        replace(Templates.load(), examples=()),
        IssueTemplates.load(),
        replace(Template.load(BUNDLED_FORMS), tuned_on=("a1", "b2")),
    ],
)
def test_each_jobs_file_is_read_back_whole(templates, tmp_path):
    (tmp_path / "saved.toml").write_text(templates.to_toml(), encoding="utf-8")
    assert templates.load(tmp_path / "saved.toml") == templates


def test_a_saved_file_shows_lines_as_lines_and_takes_a_further_example():
    text = replace(Templates.load(), examples=(Example("f", "1", "2"),)).to_toml()
    assert "bug:\n{code}" in text
    more = '[[examples]]\nfunction = "g"\nbuggy = "3"\nfixed = "4"\n'
    assert [one.function for one in Templates.parse(tomllib.loads(text + more), "").examples] == ["f", "g"]


@pytest.mark.parametrize(
    ("reader", "file", "advice"),
    [
        (Templates, Template, "epic solve"),
        (Template, IssueTemplates, "--issue"),
        (IssueTemplates, Templates, "epic repair"),
    ],
)
def test_another_jobs_file_is_named_as_such(reader, file, advice):
    with pytest.raises(InputError, match=advice):
        reader.load(file.BUNDLED)
