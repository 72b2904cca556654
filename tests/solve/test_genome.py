"""The forms that a tuning of the code prompt tries first."""

from dataclasses import replace

import pytest

from epic.runs.rendering import sections_for
from epic.solve.genome import opens_with_code, planning_first
from epic.solve.template import BUNDLED_FORMS, Template


@pytest.mark.parametrize(("mode", "asked"), [("started", "# Approach:"), ("plain", "a short comment")])
def test_one_form_has_room_for_a_plan_before_the_code(mode, asked):
    def as_used(form):
        return replace(form, sections=tuple(sections_for(form, mode)))

    forms = [as_used(form) for form in Template.load(BUNDLED_FORMS).forms]
    planning = planning_first(as_used(Template.load().prompt), forms[::-1])
    assert [form for form in (*forms, planning) if asked in form.text] == [planning]
    assert opens_with_code(planning) and not dict(planning.settings).get("brief")
    assert not planning.demonstrations
