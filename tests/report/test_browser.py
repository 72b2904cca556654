import shutil

import pytest

from epic.report.writing import write_report
from epic.store.run import RunStore
from tests.endpoint import serve
from tests.repair import kit as repairing
from tests.report.kit import HOSTILE

pytestmark = pytest.mark.slow


def opened(page, row):
    page.click(f'[data-row="{row}"]')
    return page.wait_for_selector(f'tr:has([data-row="{row}"]) + .opened')


def without(element, tag):
    return element.evaluate(
        f"e => [...e.childNodes].filter(n => n.nodeName != '{tag}').map(n => n.textContent).join('')"
    )


def test_hostile_text_stays_text_and_exports_match_the_files(runs, tmp_path, visit):
    named = shutil.copytree(runs / "evolved", tmp_path / "<img src=x>&amp;")
    page = visit(write_report([named, runs / "wrong"], tmp_path, export=tmp_path / "files"))
    assert page.inner_text("h1") == "<img src=x>&amp;, wrong"
    assert "&lt;img src=x&gt;&amp;amp;" in (tmp_path / "files/solved-against-tokens.svg").read_text()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 200)")
    assert page.inner_text('[data-row="0"]') == HOSTILE
    page.evaluate("document.querySelectorAll('[data-row]').forEach(button => button.click())")
    page.wait_for_selector('tr:has([data-row="7"]) + .opened')
    assert HOSTILE in page.inner_text("#table-tasks ins >> text=onerror >> nth=0 >> ..")
    assert (page.locator(":not(.chart) > img").count(), page.locator("script").count()) == (0, 2)
    for name in ("tasks.tex", "solved-against-tokens.svg"):
        with page.expect_download() as saved:
            page.click(f'[data-file="{name}"]')
        assert saved.value.suggested_filename == name
        assert saved.value.path().read_bytes() == (tmp_path / "files" / name).read_bytes()
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_lineage_shows_each_prompt_against_its_parent_with_its_code_and_failures(runs, tmp_path, visit):
    with RunStore.open(runs / "evolved", read_only=True) as store:
        row, family = max(enumerate(map(store.individuals, store.keys("problem"))), key=lambda p: len(p[1]))
    child = next(one for one in family if one.operator == "mutation" and one.objectives[0] < 1)
    page = visit(write_report([runs / "evolved"], tmp_path))
    details = opened(page, row)
    assert page.locator(".tree g").count() == len(family)
    page.click(f'[data-number="{child.number}"]')
    page.click("text=parent")
    old, new = (one.prompt.section("description").text.rstrip() for one in (family[child.parents[0]], child))
    prompt = details.query_selector(".pair pre")
    assert (without(prompt, "INS"), without(prompt, "DEL")) == (old, new)
    assert all(text.strip().isdigit() for text in page.locator("ins, del").all_inner_texts())
    assert child.evidence["completion"].strip() in details.inner_text()
    failing = [outcome for outcome in child.evidence["outcomes"] if outcome["status"] != "passed"]
    assert page.locator(".opened .bad").all_inner_texts() == [
        f"{o['status']}: {o['detail']}" for o in failing
    ]


def test_a_bug_opens_to_its_patches(runs, tmp_path, visit):
    page = visit(write_report([runs / "repaired"], tmp_path))
    assert "the true fix" in opened(page, 0).inner_text()
    assert [page.inner_text(f".{side} >> nth=0") for side in ("minus", "plus")] == [
        "-    y = x - 1",
        "+    y = x + 1",
    ]
    assert "The closest patch, which is no fix" in opened(page, 1).inner_text()


def test_a_projects_closest_patch_is_open_from_the_start(tmp_path, visit):
    with serve(repairing.in_turn(["return 'closest'"])) as server:
        project = repairing.sample_project(tmp_path)
        repairing.repair(project, tmp_path / "run", server, test=repairing.UNITTEST, rounds=1, allowance=3000)
    page = visit(write_report([tmp_path / "run"]))
    assert "return 'closest'" in page.inner_text(".panel .plus")
    assert "no fix" in page.inner_text(".tiles")
