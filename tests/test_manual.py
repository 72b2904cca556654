"""The manual's commands run, its links lead somewhere, and its page of options is current."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from epic.cli.manual import options_page
from tests.endpoint import serve
from tests.repair.kit import SAMPLE, block, invoke
from tests.solve.kit import endpoint_options

ROOT = Path(__file__).parents[1]
HEALTHY = (SAMPLE / "gradebook.py").read_text().replace("highest + lowest", "highest - lowest")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reply", "made"),
    [
        ("prompt", "billing", "runs/routing/templates.toml"),
        ("repair", block(HEALTHY), "samples/gradebook/epic-templates.toml"),
        ("study", block("return None"), "paper/solved-against-tokens.pdf"),
    ],
    ids=["prompt", "repair", "study"],
)
def test_a_tutorials_commands_run(tmp_path, monkeypatch, name, reply, made):
    """EPiC's own commands run in this process, since starting each would take seconds."""
    script = "".join(
        re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/tutorial-{name}.md").read_text(), re.DOTALL)
    )
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    with serve(lambda body: reply) as server:
        for command in re.split(r"^((?:epic|cd) .*)\n", script, flags=re.MULTILINE):
            if command.startswith("epic "):
                words = shlex.split(command)[1:]
                done = invoke(
                    *words, *(() if words[0] in ("samples", "report") else endpoint_options(server))
                )
                assert done.exit_code == 0, done.stderr
            elif command.startswith("cd "):
                monkeypatch.chdir(command.removeprefix("cd "))
            else:
                subprocess.run(["bash", "-ec", command], check=True)
    assert (tmp_path / made).exists()


def test_the_page_of_options_is_current():
    assert (ROOT / "docs/options.md").read_text() == options_page()


def test_every_link_leads_to_a_page_and_its_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name}: {target}#{anchor}"
